// Rooms and threads, with where each message stands.

import { h } from '../dom.js'
import { act, choice, look } from '../live.js'
import {
  avatar,
  badge,
  empty,
  field,
  form,
  section,
  state,
  steadily,
  taskLink,
  when,
  who,
  writing,
} from '../parts.js'
import { to } from '../route.js'
import { ago, clock, receipts } from '../words.js'

const MAX_MESSAGES = 1000
const NEAR_THE_END = 80

const titleOf = (parties) => parties.join(' and ')
const isRoom = ([first]) => first.startsWith('#')

export function talkPage(...parties) {
  const advice = 'Choose a room or a thread, or write to everyone who is online.'
  return h(
    '.split',
    { 'data-chosen': parties.length > 0 },
    h(
      '.list',
      when('threads', {}, (threads) => lists(threads, parties)),
    ),
    parties.length
      ? thread(parties)
      : h('.pane', empty('Listen in, or speak up', advice), composer('all')),
  )
}

function lists(threads, chosen) {
  const line = ({ parties, at, preview, unread }) =>
    h(
      'a.entry',
      {
        key: parties.join(),
        href: to('talk', ...parties),
        'aria-current': parties.join() === chosen.join(),
      },
      avatar(parties[0]),
      h('div', h('b', titleOf(parties)), h('small', preview || 'No posts yet')),
      badge(unread) || (at > 0 && h('time', ago(at))),
    )
  const group = (belongs) => threads.filter(({ parties }) => belongs(parties)).map(line)
  const withYou = group((parties) => parties.length === 1 && !isRoom(parties))
  const between = group((parties) => parties.length === 2)
  const create = (fields) => {
    const members = (look('crew') ?? [])
      .filter((peer) => peer.state !== 'offline')
      .map((peer) => peer.address)
    return act(
      'room',
      { action: 'create', name: fields.get('name'), members },
      'Created, with all who are online.',
    )
  }
  return [
    section(
      'Rooms',
      null,
      group(isRoom),
      form('.row', create, field('name', 'New room', { required: true }), h('button', 'Add')),
    ),
    section(
      'With you',
      null,
      withYou.length ? withYou : h('p.faint', 'Open an agent on the Crew page to write to it.'),
    ),
    between.length > 0 && section('Between agents', null, between),
  ]
}

function thread(parties) {
  const name = titleOf(parties)
  const [limit, setLimit] = choice(`thread ${name}`, 50)
  const page = steadily(name, 'thread', { parties, limit })
  const room = isRoom(parties) && look('rooms')?.find((each) => `#${each.name}` === name)
  const about =
    room && [room.topic, Object.keys(room.members).join(', ')].filter(Boolean).join(' · ')
  const earlier = h(
    'button.more',
    { onclick: () => setLimit(Math.min(4 * limit, MAX_MESSAGES)) },
    'Show earlier',
  )
  const canWrite = parties.length === 1 && name !== 'crewline'
  if (page) markRead(parties)
  return h(
    '.pane',
    { key: name },
    h('header', h('a.back', { href: to('talk') }, '← Talk'), h('h2', name), h('small', about)),
    h(
      '.messages',
      { role: 'log', tabindex: 0, after: keepToTheEnd, onscroll: noteWhere },
      page
        ? [page.remaining > 0 && limit < MAX_MESSAGES && earlier, page.messages.map(message)]
        : when('thread', { parties, limit }),
      page?.messages.length === 0 && h('p.empty', 'Nothing has been said yet.'),
    ),
    canWrite && composer(name),
  )
}

function message({ id, sender, source, kind, level, text, sent_at: at, task_id: task, receipts }) {
  const receipt = ({ recipient, state: name, detail }) =>
    recipient !== 'human' && state(name, `${name} · ${recipient}${detail ? `: ${detail}` : ''}`)
  const tags = [kind !== 'message' && kind, level !== 'info' && level].map(
    (each) => each && h('span.tag', each),
  )
  return h(
    'article.message',
    { key: id, 'data-own': source === 'self' },
    avatar(sender),
    h(
      'div',
      h('header', who(sender), h('time', clock(at)), tags, task && taskLink(task)),
      h('p.prose', text),
      h(
        'small.chips',
        receipts.slice(0, 12).map(receipt),
        receipts.length > 12 && `+${receipts.length - 12}`,
      ),
    ),
  )
}

export function composer(recipient) {
  const send = (fields) => act('send', { to: recipient, text: fields.get('text') }, receipts)
  return form('.row.composer', send, writing(`Message ${recipient}`), h('button.primary', 'Send'))
}

let lastMarked = ''

function markRead(parties) {
  const found = look('threads')?.find((each) => each.parties.join() === parties.join())
  const mark = JSON.stringify(found)
  if (!found?.unread || mark === lastMarked) return
  lastMarked = mark
  act('thread.read', { parties })
}

function noteWhere({ target }) {
  target.dataset.isAbove =
    target.scrollHeight - target.scrollTop - target.clientHeight > NEAR_THE_END
}

function keepToTheEnd(element) {
  if (element.dataset.isAbove !== 'true')
    requestAnimationFrame(() => (element.scrollTop = element.scrollHeight))
}
