// What waits for the operator, each with the means to settle it.

import { h } from '../dom.js'
import { act, look } from '../live.js'
import {
  avatar,
  badge,
  code,
  deed,
  field,
  form,
  section,
  some,
  taskLink,
  when,
  who,
} from '../parts.js'
import { to } from '../route.js'
import { capital, spaced } from '../words.js'
import { questionnaire } from './questions.js'

const KINDS = {
  question: ['Question', questionnaire],
  review: ['Sign-off', signOff],
  task: ['Your task', (need) => h('.row', move(need, 'Mark done', 'done', '.primary'))],
  blocked: ['Blocked', unblocking],
  paused: ['Paused', resuming],
  undelivered: ['Not delivered', redelivery],
  handoffs: [
    'Handoffs paused',
    () => h('.row', h('a.button', { href: to('briefs') }, 'Read the briefs')),
  ],
  parked: ['Parked', watching],
  limit: ['Usage limit', clearing],
  login: ['Not logged in', () => null],
  budget: ['Budget', granting],
  worker: ['Work paused', granting],
  run: ['Run held', unholding],
  approval: ['Approval', approving],
  knock: ['Knock', pairing],
}

export function needsYou() {
  const all = (needs) =>
    needs.length
      ? h('.needs', some('needs', needs, 12, card))
      : h('p.calm', 'Nothing needs you. Questions and sign-offs appear here as they come.')
  return section('Needs you', badge(look('needs')?.length), when('needs', {}, all))
}

export function card(need) {
  const [title, settle] = KINDS[need.kind] ?? [capital(spaced(need.kind)), () => null]
  // A stranger chooses its own name, and must not pass for an agent.
  const about =
    need.kind === 'knock' ? 'Unknown device' : need.agent === 'crewline' ? need.id : need.agent
  const [first, ...rest] = need.text.split('\n')
  const text = [h('p.ask', first), rest.length > 0 && h('p.prose.detail', rest.join('\n'))]
  return h(
    'article.need',
    { key: `${need.kind} ${need.id}`, 'aria-label': `${title}: ${about}` },
    h(
      'header',
      avatar(about),
      who(about),
      need.task_id && taskLink(need.task_id),
      h('span.kind', title),
    ),
    need.kind !== 'question' && text,
    settle(need) ?? h('p.command', 'In a terminal: ', code(need.command)),
  )
}

const move = (need, label, state, look) =>
  deed(label, 'task.move', { id: need.task_id, state }, { look })

function signOff({ task_id: id }) {
  const accepting = { id, state: 'done', only_from: 'review' }
  return form(
    '.row',
    (fields) => act('task', { action: 'send_back', id, text: fields.get('text') }, 'Sent back.'),
    deed('Accept', 'task.move', accepting, { done: 'Accepted.', look: '.primary' }),
    field('text', 'What to fix', { required: true }),
    h('button', 'Send back'),
  )
}

function unblocking(need) {
  return h(
    '.row',
    move(need, 'Go ahead anyway', 'queued', '.primary'),
    move(need, 'Cancel it', 'canceled'),
  )
}

function resuming(need) {
  const pair = look('guard.list')?.find(({ agents }) => agents.join(' and ') === need.id)
  if (!pair) return null
  return h(
    '.row',
    deed('Let them go on', 'guard.resume', { items: pair.agents }, { look: '.primary' }),
    h('a.button', { href: to('talk', ...pair.agents.toSorted()) }, 'Read the thread'),
  )
}

function redelivery(need) {
  const hasFailed = ({ recipient, state }) => recipient === need.id && state === 'failed'
  const failed = look('mail.failed')?.filter(({ receipts }) => receipts.some(hasFailed))
  if (!failed?.length) return null
  const items = failed.map(({ id }) => id)
  return [
    failed
      .slice(0, 3)
      .map(({ sender, text }) => h('p.detail.clamped', who(sender), ' ', text.slice(0, 300))),
    h(
      '.row',
      deed('Try again', 'mail.retry', { items }, { look: '.primary' }),
      deed('Discard', 'mail.discard', { items }, { warning: `Discard this mail for ${need.id}?` }),
    ),
  ]
}

function watching() {
  const warning = "Turn the watcher on? It starts workers for this project's parked work."
  return h('.row', deed('Start the watcher', 'watch.start', {}, { warning, look: '.primary' }))
}

function clearing() {
  const warning = 'Forget every usage limit? All work that waits for one is tried again.'
  return h('.row', deed('Try again now', 'usage.clear', {}, { warning, done: String }))
}

function granting({ kind, id }) {
  const label = kind === 'budget' ? 'Allow as much again' : 'Let it go on'
  return h('.row', deed(label, 'job.resume', { id }, { done: String, look: '.primary' }))
}

function unholding({ id, command }) {
  const which = { id, job: Number(command.split(' ').at(-1)) }
  return h(
    '.row',
    deed('Resume', 'run.resume', which, { look: '.primary' }),
    deed('Skip', 'run.skip', which),
  )
}

// What is approved is the very content that was shown.
function approving(need) {
  const file = look('approval.list')?.find(({ path }) => path === need.id)
  if (!file) return null
  const { path, digest } = file
  return h(
    'details.file',
    { key: digest },
    h('summary', 'Read ', code(path), ' to approve it'),
    h('pre.prose', file.text),
    h('.row', deed('Approve', 'approval.grant', { path, digest }, { look: '.primary' })),
  )
}

function pairing({ id: other }) {
  const warning = `Does the other device show the fingerprint ${other}?`
  return h(
    '.row',
    deed('Accept', 'pair.accept', { other }, { warning, done: 'Paired.', look: '.primary' }),
    deed('Reject', 'pair.end', { other }),
  )
}
