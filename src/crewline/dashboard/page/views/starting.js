// The forms that start a run of a pipeline, and a night's work.

import { form, input, labelled, lines, menu, passage, send, tick } from '../controls.js'
import { h } from '../dom.js'
import { act, choice, look } from '../live.js'
import { title } from '../parts.js'
import { to } from '../route.js'
import { nextAt } from '../words.js'

const CANDIDATES = 100

// What the hub says at the start stays on the run's page.
async function start(operation, args) {
  const done = ({ id, warnings }) => {
    choice(`warnings ${id}`)[1](warnings)
    location.hash = to('runs', id)
    return 'Started.'
  }
  return act(operation, args, { done })
}

const checkField = () =>
  labelled(
    'What must pass',
    passage('checks', 'What must pass', { placeholder: 'Such as pytest', rows: 1 }),
    "A command on each line. With none, the project's own check is used.",
  )

export function newRunPanel() {
  const submit = ({ pipeline: [pipeline], story, checks }) =>
    start('run.start', { pipeline, story, checks: lines(checks) })
  const pipelines = (look('run.pipelines') ?? []).map((name) => [name, name])
  const story = passage('story', 'The story', {
    required: true,
    autofocus: true,
    placeholder: null,
  })
  const terms = { name: 'run', about: 'A new run', look: '.stack', submit }
  return [
    title('Start a run'),
    form({ ...terms, initial: { pipeline: ['story'] } }, () => [
      labelled('The story', story, 'What should be done?'),
      labelled('Pipeline', menu('pipeline', 'Pipeline', pipelines)),
      checkField(),
      h('.row', send('Start', '.primary')),
    ]),
  ]
}

export function nightPanel() {
  const submit = ({ tasks, checks, hosts, until, into, workers, dollars, reserve }) => {
    const chosen = { tasks, checks: lines(checks), hosts: hosts.split(/[\s,]+/).filter(Boolean) }
    return start('run.work', { ...chosen, into, workers, dollars, reserve, until: nextAt(until) })
  }
  const columns = look('columns', { limit: CANDIDATES })
  const waiting = ['queued', 'blocked', 'backlog'].flatMap((name) => columns?.[name].tasks ?? [])
  const ready = columns ? columns.queued.total + columns.blocked.total : '…'
  const hosts = look('about')?.hosts.join(', ')
  const number = { inputmode: 'decimal' }
  return [
    title("Start the night's work", `Waiting tasks: ${ready}`),
    form({ name: 'night', about: "A night's work", look: '.stack', submit }, () => [
      checkField(),
      h(
        '.pairs',
        input('workers', 'Workers at a time', { ...number, placeholder: '3' }),
        input('until', 'Pause at', { type: 'time' }),
        input('dollars', 'Pause at this many dollars', number),
        input('reserve', 'Percent of each quota left to you', { ...number, placeholder: '10' }),
      ),
      input('hosts', 'Hosts', {}, `In order of preference: ${hosts}, or HOST:ACCOUNT`),
      input('into', 'Branch to land on', { placeholder: 'A new one' }),
      waiting.length > 0 &&
        h(
          'details.extra',
          h('summary', 'Only some tasks'),
          h(
            '.choices',
            waiting.map((task) => tick('tasks', task.title, task.id)),
          ),
        ),
      h('.row', send('Start', '.primary')),
    ]),
  ]
}
