// Runs of pipelines, and the form that starts one.

import { h } from '../dom.js'
import { act, look } from '../live.js'
import { code, deed, empty, field, form, options, some, state, when, writing } from '../parts.js'
import { closePanel, panel, to } from '../route.js'
import { ago, compact, duration, price } from '../words.js'
import { graph } from './graph.js'
import { card } from './needs.js'

export function runsPage() {
  const advice =
    'A run takes a story through a pipeline of workers, and leaves a checked branch for you to sign off.'
  const all = (runs) =>
    runs.length
      ? h('.stack', some('runs', runs.toReversed(), 10, run))
      : empty('No runs yet', advice)
  return [
    h('.row.tools', h('a.button.primary', { href: panel('new-run') }, 'Start a run')),
    when('run.list', {}, all),
  ]
}

function run(run) {
  const { id, spent } = run
  const cost =
    spent.tokens > 0 &&
    `${duration(spent.seconds)} · ${compact(spent.tokens)} tokens · ${price(spent)}`
  const details = [run.pipeline, `started ${ago(run.created_at)}`, cost].map(
    (each) => each && h('span', each),
  )
  return h(
    'article.run',
    { key: id, 'aria-label': run.title },
    h('header', h('h2', run.title), h('small.chips', state(run.state), details, code(run.branch))),
    graph(run),
    run.needs.length > 0 && h('.needs', run.needs.map(card)),
    run.warnings.map((each) => h('p.detail', each)),
    run.state === 'done' &&
      h('p.command', 'To bring it into your checkout: ', code(`crewline runs apply ${id}`)),
    run.state !== 'applied' && controls(run),
  )
}

function controls({ id, state, stages, room, is_night: isNight, is_at_rest: isAtRest }) {
  const restart = (fields) =>
    confirm(`Do ${fields.get('stage')} and all that follows it again?`) &&
    act('run.restart', { id, stage: fields.get('stage') }, 'Restarted.')
  return form(
    '.row',
    restart,
    state === 'running' && deed('Pause', 'run.pause', { id }),
    (isAtRest || ['paused', 'stopped'].includes(state)) &&
      deed('Resume', 'run.resume', { id }, { look: '.primary' }),
    !isNight && h('button', 'Restart'),
    !isNight &&
      h(
        'select',
        { name: 'stage', 'aria-label': 'Restart from' },
        options(Object.keys(stages).map((each) => [each, `from ${each}`])),
      ),
    h('a.button.quiet', { href: to('talk', room) }, 'Its room'),
    ['running', 'paused'].includes(state) &&
      deed('Stop', 'run.stop', { id }, { warning: 'Stop this run?', look: '.danger' }),
  )
}

export function newRunPanel() {
  const start = async (fields) => {
    const { pipeline, story, check } = Object.fromEntries(fields)
    const done = ({ warnings }) => ['Started.', ...warnings].join(' ')
    const isDone = await act('run.start', { pipeline, story, checks: check ? [check] : [] }, done)
    if (isDone) closePanel()
    return isDone
  }
  const pipelines = (look('run.pipelines') ?? []).map((name) => [name, `Pipeline: ${name}`])
  return [
    h('header.title', h('h2', { id: 'panel-title' }, 'Start a run')),
    form(
      '.stack',
      start,
      writing('The story: what should be done?', {
        name: 'story',
        autofocus: true,
        onkeydown: null,
      }),
      h(
        'select',
        { name: 'pipeline', 'aria-label': 'Pipeline', required: true },
        options(pipelines),
      ),
      field('check', 'A command that must pass, such as pytest'),
      h('.row', h('button.primary', 'Start')),
    ),
  ]
}
