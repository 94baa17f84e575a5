// For each kind of need, its title and the controls that settle it. With none, its command shows.

import { deed, doing, draftKey, field, form, menu, send } from '../controls.js'
import { h } from '../dom.js'
import { drafts } from '../drafts.js'
import { act, look } from '../live.js'
import { code, link, warnings } from '../parts.js'
import { to, within } from '../route.js'
import { relinking } from './projects.js'
import { questionnaire } from './questions.js'

export const KINDS = {
  question: ['Question', questionnaire],
  review: ['Sign-off', signOff],
  task: ['Your task', (need, scope) => h('.row', move(need, scope, 'Mark done', 'done', FIRST))],
  blocked: ['Blocked', unblocking],
  paused: ['Paused', resuming],
  undelivered: ['Not delivered', redelivery],
  handoffs: ['Handoffs paused', reading],
  parked: ['Parked', unparking],
  limit: ['Usage limit', unparking],
  login: ['Not logged in', loggingIn],
  budget: ['Budget', granting],
  worker: ['Work paused', granting],
  stalled: ['Stalled', prodding],
  stranded: ['Stranded', releasing],
  walled: ['Out of reach', unassigning],
  run: ['Run held', unholding],
  waiting: ['Run waits', goingOn],
  remark: ['Remark', routing],
  approval: ['Approval', approving],
  missing: ['Folder gone', ({ id }, { seen }) => relinking(id, { seen, project: id })],
  knock: ['Knock', pairing],
}

const FIRST = '.primary'

function move(need, scope, label, state, look) {
  return deed(label, 'task.move', { id: need.task_id, state }, { ...scope, look })
}

export function accepting({ task_id: id, run, agent, text, where, version }, props) {
  const hasComments = drafts(draftKey(`review ${id}`, where)).length > 0
  const isOfRun = run && agent === 'crewline'
  const doubts = [
    isOfRun && /^The check .* failed/m.test(text) && 'A check has failed.',
    hasComments && 'You have comments on this that are not sent.',
  ].filter(Boolean)
  const warning = doubts.length > 0 && `${doubts.join(' ')} Accept it anyway?`
  const args = { id, state: 'done', only_from: 'review' }
  const options = { project: where, seen: { card: version }, done: 'Accepted.' }
  const accept = doing('Accept', () => act('task.move', args, options), {
    warning,
    look: FIRST,
    ...props,
  })
  return { accept, doubts, isBesideDiff: hasComments || isOfRun }
}

function signOff(need, scope, { place, isBesideReview }) {
  const id = need.task_id
  const { accept, doubts, isBesideDiff } = accepting(need)
  if (isBesideReview) return [warnings(doubts), h('.row', accept)]
  const review = link('Review', place('task', id))
  // Who gets a run's work back is chosen beside its diff.
  if (isBesideDiff) return [warnings(doubts), h('.row', accept, review)]
  const submit = ({ text }) =>
    act('review.send_back', { id, text }, { ...scope, done: 'Sent back.' })
  const terms = { name: `objection ${id}`, about: `What to fix in ${id}`, submit }
  return form({ ...terms, project: scope.project }, () => [
    accept,
    review,
    h('.row.rest', field('text', 'What to fix', { required: true }), send('Send back')),
  ])
}

function unblocking(need, scope) {
  return h(
    '.row',
    move(need, scope, 'Go ahead anyway', 'queued', FIRST),
    move(need, scope, 'Cancel it', 'canceled'),
  )
}

function resuming(need, scope) {
  const pairs = look('guard.list', {}, scope.project)
  const items = pairs?.find(({ agents }) => agents.join(' and ') === need.id)?.agents
  if (!items) return null
  return h(
    '.row',
    deed('Let them go on', 'guard.resume', { items }, { ...scope, look: FIRST }),
    link('Read the thread', within(scope.project, to('talk', ...items))),
  )
}

function redelivery(need, scope) {
  const hasFailed = ({ recipient, state }) => recipient === need.id && state === 'failed'
  const failed = look('mail.failed', {}, scope.project)?.filter((it) => it.receipts.some(hasFailed))
  if (!failed?.length) return null
  const items = failed.map(({ id }) => id)
  const warning = `Discard this mail for ${need.id}?`
  return [
    failed
      .slice(0, 3)
      .map(({ sender, text }) => h('p.detail.clamped', h('b', sender), ' ', text.slice(0, 300))),
    h(
      '.row',
      deed('Try again', 'mail.retry', { items }, { ...scope, look: FIRST }),
      deed('Discard', 'mail.discard', { items }, { ...scope, warning }),
    ),
  ]
}

function reading(_, scope) {
  return h('.row', link('Read the briefs', within(scope.project, to('briefs'))))
}

// Only a terminal can open a host, so `crewline continue` stays a command.
function unparking(need, scope, { inTerminal }) {
  const warning = "Turn the watcher on? It starts workers for this project's parked work."
  const watch = deed('Start the watcher', 'watch.start', {}, { ...scope, warning })
  const isPaused = need.command.startsWith('crewline worker resume')
  const isWatched = look('watch.status', {}, scope.project)?.running
  const wouldHelp =
    !need.text.includes('no worker will take it') &&
    (!isWatched || need.command.endsWith('watch start'))
  return [
    giving(need, scope),
    h(
      '.row',
      isPaused && deed('Let it go on', 'job.resume', { id: need.id }, { ...scope, done: String }),
      need.kind === 'limit' && clearing(scope),
      need.kind === 'parked' && wouldHelp && watch,
    ),
    need.command.startsWith('crewline continue') && inTerminal,
  ]
}

function giving({ task_id: id }, scope) {
  const isFree = ({ state }) => !['offline', 'limited'].includes(state)
  const crew = (look('crew', {}, scope.project) ?? []).filter(isFree)
  if (!id || !crew.length) return null
  const done = ({ outlook }) => outlook || 'Given.'
  const submit = ({ to: [assignee] }) => act('task.edit', { id, assignee }, { ...scope, done })
  const names = crew.map((peer) => [peer.id, peer.address])
  return form({ name: `give ${id}`, project: scope.project, submit }, () => [
    send('Give it to', FIRST),
    menu('to', 'Agent', names),
  ])
}

function clearing(scope) {
  const warning = 'Forget every usage limit and failed login? Work that waits is tried again.'
  return deed('Try again now', 'usage.clear', {}, { ...scope, warning, done: String })
}

function loggingIn(_, scope, { inTerminal }) {
  return [inTerminal, h('.row', clearing(scope))]
}

function granting({ kind, id }, scope) {
  const label = kind === 'budget' ? 'Allow as much again' : 'Let it go on'
  return h('.row', deed(label, 'job.resume', { id }, { ...scope, done: String, look: FIRST }))
}

function prodding(need, scope) {
  if (!need.command.startsWith('crewline worker prompt')) return giving(need, scope)
  const { id } = need
  const submit = ({ text }) => act('job.prompt', { id, text }, { ...scope, done: String })
  const terms = { name: `prompt ${id}`, about: `A prompt for ${need.agent}`, submit }
  return form({ ...terms, project: scope.project }, () => [
    field('text', 'What to tell it', { required: true }),
    send('Prompt it', FIRST),
  ])
}

function releasing({ id }, scope) {
  const args = { action: 'release', id }
  return h('.row', deed('Put it back in the queue', 'task', args, { ...scope, look: FIRST }))
}

function unassigning({ id }, scope) {
  const args = { action: 'update', id, assignee: 'nobody' }
  return h('.row', deed('Leave it to others', 'task', args, { ...scope, look: FIRST }))
}

function unholding({ id, command, text }, scope) {
  const which = { id, job: Number(command.split(' ').at(-1)) }
  const way = text.match(/^To go on (.*): crewline runs skip /m)?.[1]
  return h(
    '.row',
    deed('Resume', 'run.resume', which, { ...scope, look: FIRST }),
    text.includes(`crewline runs skip ${id}`) && skip(which, scope, way),
  )
}

export const skip = (which, scope, way = 'without it') =>
  deed('Skip', 'run.skip', which, { ...scope, warning: `Skip this, and go on ${way}?` })

function goingOn({ id }, scope) {
  const warning = 'End this run without the tasks that wait?'
  return h(
    '.row',
    deed('Resume', 'run.resume', { id }, { ...scope, look: FIRST }),
    deed('End it', 'run.stop', { id }, { ...scope, warning }),
  )
}

function routing(need, scope) {
  const [id, remark] = need.id.split(' ')
  const options = { ...scope, done: String }
  const dismiss = deed('Dismiss', 'run.dismiss_remark', { id, remark }, options)
  if (!need.command.includes('--send')) return h('.row', dismiss)
  const run = look('run.list', {}, scope.project)?.find((each) => each.id === id)
  const jobs = (run?.jobs ?? []).filter((job) => job.agent)
  const tasks = jobs.map((job) => [job.task_id, job.piece ?? job.stage])
  const submit = ({ to }) => act('run.send_remark', { id, remark, to: to?.[0] }, options)
  return form({ name: `remark ${need.id}`, project: scope.project, submit }, () => [
    send('Send it back', FIRST),
    need.command.includes('--to') && menu('to', 'To the task', tasks),
    dismiss,
  ])
}

// What is approved is the very content that was shown.
function approving(need, scope) {
  const file = look('approval.list', {}, scope.project)?.find(({ path }) => path === need.id)
  if (!file) return null
  const { path, digest } = file
  return h(
    'details.file',
    { key: digest },
    h('summary', 'Read ', code(path), ' to approve it'),
    h('pre.prose', file.text),
    h('.row', deed('Approve', 'approval.grant', { path, digest }, { ...scope, look: FIRST })),
  )
}

function pairing({ id: other }, scope) {
  const warning = `Does the other device show the fingerprint ${other}?`
  return h(
    '.row',
    deed('Accept', 'pair.accept', { other }, { ...scope, warning, done: 'Paired.', look: FIRST }),
    deed('Reject', 'pair.end', { other }, scope),
  )
}
