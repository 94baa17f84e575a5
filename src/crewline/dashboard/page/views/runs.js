// Runs of pipelines and nights: all of them in short, and one in full.

import { deed, form, input, lines, menu, send } from '../controls.js'
import { h } from '../dom.js'
import { act, asked, choice, look } from '../live.js'
import {
  button,
  code,
  copy,
  empty,
  folded,
  given,
  item,
  link,
  section,
  sheet,
  some,
  state,
  taskLink,
  warnings,
  when,
} from '../parts.js'
import { panel, to } from '../route.js'
import { ago, compact, counted, duration, nextAt, price } from '../words.js'
import { graph, titled } from './graph.js'
import { card, cardsAbout } from './needs.js'
import { skip } from './remedies.js'
import { checks, review } from './review.js'

const NO_CHECK = 'No check is set, so nothing here is verified.'
const ADVICE =
  "A night's work takes the board's tasks, and a run takes one story through a pipeline. Each leaves a checked branch."

export function runsPage(id) {
  if (id) return when('run.list', {}, (runs) => inFull(runs.find((each) => each.id === id)))
  const all = (runs) =>
    runs.length
      ? h('.stack', some('runs', runs.toReversed(), 10, inShort))
      : empty('No runs yet', ADVICE)
  return [
    h(
      '.row.tools',
      h('a', { href: to('workers') }, 'Workers'),
      link("Start the night's work", panel('night'), '.primary'),
      link('Start a run', panel('new-run')),
    ),
    when('run.list', {}, all),
  ]
}

const canApply = (run) => run.state === 'done' || (run.night && run.state === 'stopped')

function inShort(run) {
  const label = canApply(run) ? 'Review and apply' : 'Open'
  return summary(run, link(label, to('runs', run.id), canApply(run) ? '.primary' : ''))
}

function summary(run, opening) {
  const { id, spent } = run
  const cost =
    spent.tokens > 0 &&
    `${duration(spent.seconds)} · ${compact(spent.tokens)} tokens · ${price(spent)}`
  const details = [run.pipeline, `started ${ago(run.created_at)}`, cost].map(
    (each) => each && h('span', each),
  )
  const standing = run.at_rest && run.state === 'running' ? 'at rest' : run.state
  const cards = cardsAbout(id, ...run.needs.map((need) => need.id))
  const [atStart] = choice(`warnings ${id}`, [])
  const red = Object.keys(run.failed_at_start).map((it) => `${it} already failed at the start.`)
  const others = [...atStart, ...run.warnings].filter((each) => !each.startsWith('No check is set'))
  return h(
    'article.run',
    { key: id, 'aria-label': run.title },
    h('header', h('h2', run.title), h('small.chips', state(standing), details, code(run.branch))),
    warnings([run.refusal, !run.with_checks && NO_CHECK, ...red, ...new Set(others)]),
    graph(run),
    cards.length > 0 &&
      h(
        '.needs',
        cards.map((each) => card(each)),
      ),
    controls(run, opening),
  )
}

function controls({ id, state, stages, room, night: isNight, at_rest: isAtRest }, opening) {
  const submit = ({ stage: [stage] }) =>
    confirm(`Do ${stage} and all that follows it again?`) &&
    act('run.restart', { id, stage }, { done: 'Restarted.' })
  const isOpen = ['running', 'paused'].includes(state)
  const from = Object.keys(stages).map((each) => [each, `from ${each}`])
  const hasRoom = look('rooms')?.some(({ name }) => `#${name}` === room)
  const warning = 'Forget this run, and delete its worktrees? Its branch stays.'
  return form({ name: `restart ${id}`, submit }, () => [
    opening,
    state === 'running' && deed('Pause', 'run.pause', { id }),
    (isAtRest || ['paused', 'stopped'].includes(state)) &&
      deed('Resume', 'run.resume', { id }, { look: '.primary' }),
    !isNight && state !== 'applied' && [send('Restart'), menu('stage', 'Restart from', from)],
    hasRoom && link('Its room', to('talk', room), '.quiet'),
    isOpen
      ? deed('Stop', 'run.stop', { id }, { warning: 'Stop this run?', look: '.danger' })
      : deed('Remove', 'run.remove', { id }, { warning, look: '.danger', done: 'Removed.' }),
  ])
}

function inFull(run) {
  const back = h('a', { href: to('runs') }, '← Runs')
  if (!run) return [back, empty('There is no such run', 'It may have been removed.')]
  const { id } = run
  const details = look('run.details', { id })
  const finished = run.jobs.filter((job) => ['done', 'landed'].includes(job.state))
  const version = `${run.state} ${finished.map((job) => `${job.number}:${job.commit}`)}`
  // Its branch is made only after the trial.
  const hasBegun = finished.length > 0 || run.jobs.some((job) => job.agent)
  // What a night has given up never lands, so its failure says nothing about the branch.
  const isGivenUp = ({ task_id: task }) =>
    run.night && run.jobs.some((job) => job.task_id === task && job.state === 'skipped')
  const notTaken = Object.entries(run.not_taken)
  const columns = notTaken.length > 0 && look('columns', { limit: 100 })
  const tasks = Object.values(columns || {}).flatMap((each) => each.tasks)
  const row = ([task, why]) =>
    item(task, taskLink(task, tasks.find((each) => each.id === task)?.title), why)
  return h(
    '.stack.wide',
    back,
    summary(run),
    canApply(run) && applying(run, version, details?.checks ?? []),
    details && !run.night && section('The story', null, folded(id, details.story)),
    notTaken.length > 0 && section('Not taken', null, sheet(notTaken, row)),
    skipping(run),
    checks((details?.checks ?? []).filter((each) => !isGivenUp(each))),
    hasBegun && [review(id, version, run.state !== 'applied' && {}), pullRequest(id, version)],
    run.state !== 'applied' && changingTerms(run),
  )
}

// What is applied is the commit whose diff is on the page.
function applying({ id, night: isNight }, version, ran) {
  const preview = asked('run.preview', { id }, version)
  const diff = asked('review.diff', { id, number: null }, version)
  const latest = new Map(ran.toReversed().map((each) => [`${each.job} ${each.command}`, each]))
  const failed = [...latest.values()].filter((each) => !each.passed && each.job !== 'trial')
  const again = () => [preview, diff].forEach((each) => each.again())
  const view = ({ commit, commits, onto, problems, uncommitted }) => {
    const warning = `Merge ${counted(commits.length, 'commit')} into ${onto}?`
    const isSeen = diff.result?.diff.commit === commit
    const options = { warning, look: '.primary', done: `Applied to ${onto}.` }
    return h(
      '.stack',
      h('p', `${counted(commits.length, 'commit')} for `, code(onto), ' in ', code(folder())),
      warnings([
        ...(isNight ? [] : failed).map((each) => `The check ${each.command} failed.`),
        uncommitted.length > 0 && `Left out, as not committed: ${uncommitted.join(', ')}.`,
        ...problems,
      ]),
      h(
        '.row',
        isSeen && !problems.length && deed('Apply', 'run.apply', { id, commit }, options),
        button('Look again', again, '.quiet'),
      ),
    )
  }
  return section('Apply', null, given(preview, view))
}

const folder = () => look('about')?.folder ?? ''

// A night's task that waits, or has asked something, is in no card that could skip it.
function skipping({ id, jobs, state, night: isNight }) {
  const isAside = (job) => ['waiting', 'asking', 'stalled', 'in review'].includes(job.state)
  const aside = isNight && ['running', 'paused'].includes(state) ? jobs.filter(isAside) : []
  const row = ({ number, piece, detail }) =>
    item(number, piece, titled(detail, jobs), skip({ id, job: number }))
  return (
    aside.length > 0 && section('Waiting', null, h('.sheet', some(`aside ${id}`, aside, 8, row)))
  )
}

function pullRequest(id, version) {
  const found = asked('run.pull_request', { id }, version)
  const command = `crewline runs pr ${id} --open`
  const view = (text) => [
    h('pre.output.prose', { tabindex: 0 }, text),
    h('p.command', 'To push and open it with your own login: ', code(command)),
  ]
  return section('Pull request', found.result && copy('Copy', found.result), given(found, view))
}

function changingTerms({ id, night: isNight }) {
  const submit = ({ check, reserve, until }) => {
    const changes = { checks: lines(check), reserve, until: nextAt(until) }
    return act('run.resume', { id, ...changes }, { done: 'It goes on.' })
  }
  const lacking = ({ check, reserve, until }) =>
    check.trim() || reserve?.trim() || until ? null : 'check'
  const terms = { name: `terms ${id}`, about: `A check for ${id}`, look: '.stack', submit, lacking }
  return h(
    'details.extra',
    h('summary', isNight ? 'Change the check, reserve or deadline' : 'Change the check'),
    form(terms, () => [
      input('check', 'The new check'),
      isNight && input('reserve', 'Percent of each quota left to you', { inputmode: 'decimal' }),
      isNight && input('until', 'Pause at', { type: 'time' }),
      h('.row', send('Go on with that')),
    ]),
  )
}
