// Workers and the watcher: the list, one worker at work, and the form that starts one.

import { deed, form, input, labelled, menu, passage, send, tick, writing } from '../controls.js'
import { h } from '../dom.js'
import { act, asked, look } from '../live.js'
import {
  avatar,
  code,
  empty,
  facts,
  item,
  link,
  section,
  sheet,
  some,
  state,
  taskLink,
  title,
  when,
} from '../parts.js'
import { panel } from '../route.js'
import { compact, duration, price } from '../words.js'

const ENDED = ['done', 'failed', 'canceled']
const OVER = [...ENDED, 'review', 'backlog']

export const jobOf = (agent) =>
  look('job.list')?.findLast((job) => job.agent === agent && !OVER.includes(job.state))

export function workersPage() {
  const byState = (a, b) => OVER.includes(a.state) - OVER.includes(b.state)
  const all = (jobs) =>
    jobs.length
      ? h('.sheet', some('workers', jobs.toReversed().sort(byState), 30, row))
      : empty('No workers', 'A worker is a host that Crewline runs for one task.')
  const start = link('Start a worker', panel('new-worker'), '.primary')
  return h(
    '.stack.wide',
    section('Workers', start, when('job.list', {}, all)),
    when('watch.status', {}, watcher),
  )
}

const row = (job) =>
  h(
    'a.entry',
    { key: job.task_id, href: panel('worker', job.task_id) },
    avatar(job.agent),
    h('div', h('b', job.title), h('small', [job.agent, engine(job), job.detail].join(' · '))),
    h('small', state(job.state)),
  )

const engine = ({ host, account, model }) =>
  [host && account && account !== 'default' ? `${host}:${account}` : host, model]
    .filter(Boolean)
    .join(' ') || 'not started'

function watcher({ running, work }) {
  const warning = "Turn the watcher on? It starts workers for this project's parked work."
  const toggle = running
    ? deed('Stop the watcher', 'watch.stop')
    : deed('Start the watcher', 'watch.start', {}, { warning })
  const parked = ({ task, title, outlook }) => item(task, title, outlook, taskLink(task))
  return section(
    'Parked work',
    toggle,
    h('p.faint', `The watcher is ${running ? 'on' : 'off'} in this project.`),
    sheet(work, parked) || h('p.calm', 'No work is parked.'),
  )
}

export const workerPanel = (id) => when('job.follow', { id }, worker)

function worker({ info: job, lines }) {
  const { task_id: id, spent } = job
  const submit = ({ text, now }) =>
    act('job.prompt', { id, text, force: now.length > 0 }, { done: String })
  const isAtWork = job.worker_id && ![...OVER, 'paused'].includes(job.state)
  return [
    title(job.agent, state(job.state), job.detail),
    facts({
      Task: taskLink(id, job.title),
      Host: engine(job),
      Persona: job.persona,
      Branch: job.branch && code(job.branch),
      Folder: code(job.worktree),
      Spent: `${duration(spent.seconds)} · ${compact(spent.tokens)} tokens · ${price(spent)}`,
    }),
    h('.row', jobControls(job)),
    isAtWork &&
      form({ name: `prompt ${id}`, about: `A prompt for ${job.agent}`, submit }, () => [
        writing('Give it a prompt'),
        send('Prompt it'),
        tick('now', 'Interrupt its turn'),
      ]),
    lines.length > 0 && section('Lately', null, h('pre.output', { tabindex: 0 }, lines.join('\n'))),
  ]
}

export function jobControls({ task_id: id, state }) {
  const control = (label, operation, options) =>
    deed(label, operation, { id }, { done: String, ...options })
  const ending = 'Cancel its task and end its processes? Its files stay.'
  const removing = 'Take it off the list, and delete its worktree? Its branch stays.'
  if (ENDED.includes(state)) return control('Remove', 'job.remove', { warning: removing })
  if (OVER.includes(state)) return null
  return [
    state === 'paused' ? control('Resume', 'job.resume') : control('Pause', 'job.pause'),
    control('Cancel its task', 'job.stop', { warning: ending, look: '.danger' }),
  ]
}

export function newWorkerPanel() {
  const submit = ({ host: [host], persona: [persona], tier: [tier], ...terms }) => {
    const done = (task) => {
      location.hash = panel('worker', task.id)
      return `Created ${task.id} for ${task.assignee}. ${task.outlook}`
    }
    return act('job.start', { host, persona, tier, ...terms }, { done })
  }
  const named = (first, names) => [['', first], ...names.map((each) => [each, each])]
  const personas = (asked('persona.list').result ?? []).filter(({ problem }) => !problem)
  const choose = (name, label, names) =>
    labelled(label, menu(name, label, named('The usual', names)))
  const task = passage('text', 'The task', { required: true, autofocus: true, placeholder: null })
  const number = { inputmode: 'decimal' }
  return [
    title('Start a worker'),
    form({ name: 'worker', about: "A worker's task", look: '.stack', submit }, () => [
      labelled('The task', task),
      h(
        '.pairs',
        choose('host', 'Host', look('about')?.hosts ?? []),
        choose(
          'persona',
          'Persona',
          personas.map(({ name }) => name),
        ),
      ),
      input('branch', 'Branch', {}, 'With one, it gets a worktree of its own.'),
      h(
        'details.extra',
        h('summary', 'Account, model and limits'),
        h(
          '.pairs',
          input('account', 'Account'),
          input('model', 'Model'),
          choose('tier', 'Tier', ['easy', 'normal', 'hard']),
          input('minutes', 'Pause after this many minutes', number),
          input('tokens', 'Pause at this many tokens', number),
          input('dollars', 'Pause at this many dollars', number),
        ),
      ),
      h('.row', send('Start', '.primary')),
    ]),
  ]
}
