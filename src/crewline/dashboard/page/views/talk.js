// Rooms and threads, with where each message stands. A thread is known by its agents' ids.

import { form, send, writing } from '../controls.js'
import { h } from '../dom.js'
import { act, choice, look, outcome } from '../live.js'
import {
  avatar,
  badge,
  button,
  empty,
  folded,
  link,
  peerNamed,
  section,
  state,
  steadily,
  taskLink,
  when,
  who,
} from '../parts.js'
import { panel, rename, route, to } from '../route.js'
import { ago, clock, receipts } from '../words.js'
import { card, cardsAbout } from './needs.js'
import { keepingPlace } from './place.js'

const MAX_MESSAGES = 1000
const CUT_AT = 20_000
const EVERYONE = 'all'

const isRoom = ([first]) => first.startsWith('#')
const isSame = (some, others) => some.toSorted().join() === others.toSorted().join()

export function talkPage(...typed) {
  const ids = typed.map((each) => peerNamed(each)?.id ?? each)
  if (!isSame(ids, typed) && !route().panel.length) rename(to('talk', ...ids))
  return h(
    '.split',
    { 'data-chosen': ids.length > 0 },
    h(
      '.list',
      when('threads', {}, (threads) => lists(threads, ids)),
    ),
    ids.length && ids[0] !== EVERYONE ? thread(ids) : broadcast(),
  )
}

const back = () => h('a.back', { href: to('talk') }, '← Talk')

const broadcast = () =>
  h(
    '.pane',
    h('header', back(), h('h2', 'Everyone')),
    empty('Listen in, or speak up', 'This goes to every agent that is online in this project.'),
    composer(EVERYONE, EVERYONE),
  )

function lists(threads, chosen) {
  const line = ({ parties, ids, at, preview, unread }) =>
    h(
      'a.entry',
      { key: ids.join(), href: to('talk', ...ids), 'aria-current': isSame(ids, chosen) },
      avatar(parties[0]),
      h('div', h('b', parties.join(' and ')), h('small', preview || 'No posts yet')),
      badge(unread) || (at > 0 && h('time', ago(at))),
    )
  const group = (belongs) => threads.filter(({ parties }) => belongs(parties)).map(line)
  const withYou = group((parties) => parties.length === 1 && !isRoom(parties))
  const between = group((parties) => parties.length === 2)
  return [
    section(
      'With you',
      link('Message all', to('talk', EVERYONE), '.quiet'),
      withYou.length ? withYou : h('p.faint', 'Open an agent on the Crew page to write to it.'),
    ),
    section('Rooms', link('New room', panel('new-room'), '.quiet'), group(isRoom)),
    between.length > 0 && section('Between agents', null, between),
  ]
}

// Its first message stays first, so that nothing slides away under the reader.
const firsts = new Map()

function thread(parties) {
  const key = parties.join()
  const listed = look('threads')?.find(({ ids }) => isSame(ids, parties))
  const name = (listed?.parties ?? parties.map((id) => peerNamed(id)?.address ?? id)).join(' and ')
  const [limit, setLimit] = choice(`thread ${key}`, 50)
  const [whole, setWhole] = choice(`whole ${key}`, [])
  const args = { parties, limit, whole, first: firsts.get(key) }
  const page = steadily(key, 'thread', args)
  if (look('thread', args)?.messages.length && !args.first) firsts.set(key, page.messages[0].id)
  const room = isRoom(parties) && look('rooms')?.find((each) => `#${each.name}` === name)
  const about =
    room && [room.topic, Object.keys(room.members).join(', ')].filter(Boolean).join(' · ')
  const shown = page?.messages ?? []
  const showEarlier = () => {
    firsts.delete(key)
    setLimit(Math.min(shown.length + 150, MAX_MESSAGES))
  }
  const earlier =
    shown.length < MAX_MESSAGES
      ? button('Show earlier', showEarlier, '.more')
      : h('p.faint', 'For older messages, use Search.')
  const uncut = (id) => !whole.includes(id) && (() => setWhole([...whole.slice(-19), id]))
  const canWrite = parties.length === 1 && name !== 'crewline' && !outcome('thread', args)?.error
  const [open] = shown.length ? cardsAbout(shown.at(-1).id) : []
  if (page) markRead(parties, listed)
  return h(
    '.pane',
    { key },
    h(
      'header',
      back(),
      room && link('Members', panel('room', room.name), '.quiet'),
      h('h2', name),
      h('small', about),
    ),
    h(
      '.messages',
      { role: 'log', 'aria-label': name, tabindex: 0, ...keepingPlace(key) },
      page
        ? [page.remaining > 0 && earlier, shown.map((each) => message(each, uncut(each.id)))]
        : when('thread', args),
      page?.messages.length === 0 && h('p.empty', 'Nothing has been said yet.'),
    ),
    canWrite && composer(parties[0], name, open),
  )
}

function message(mail, uncut) {
  const { id, sender, source, kind, level, text, sent_at: at, task_id: task, receipts } = mail
  const receipt = ({ recipient, state: name, detail }) =>
    recipient !== 'human' && state(name, `${name} · ${recipient}${detail ? `: ${detail}` : ''}`)
  const tags = [mail.role, kind !== 'message' && kind, level !== 'info' && level].map(
    (each) => each && h('span.tag', each),
  )
  const [open] = kind === 'question' ? cardsAbout(id) : []
  const runId = sender === 'crewline' && text.match(/^r-\w{12}/)?.[0]
  const run = runId && h('a.ref', { href: to('runs', runId) }, runId.slice(0, 8))
  const isCut = uncut && [...text].length > CUT_AT
  return h(
    'article.message',
    { key: id, 'data-id': id, 'data-own': source === 'self' },
    avatar(sender),
    h(
      'div',
      h('header', who(sender), h('time', clock(at)), tags, task && taskLink(task), run),
      open ? card(open) : folded(id, text),
      isCut && button('Load the rest', uncut, '.fold'),
      h(
        'small.chips',
        receipts.slice(0, 12).map(receipt),
        receipts.length > 12 && `+${receipts.length - 12}`,
      ),
    ),
  )
}

// Words that were begun under an open question answer that one, and none that comes meanwhile.
export function composer(recipient, name, question) {
  let answering
  const submit = ({ text }) =>
    answering
      ? act('answer', { id: answering, text }, { done: `Answered ${name}.` })
      : act('send', { to: recipient, text }, { done: receipts })
  const terms = { name: `message ${recipient}`, about: `A message to ${name}`, submit }
  return form({ ...terms, look: '.row.composer' }, (values, edit) => {
    const isBegun = Boolean(values.text?.trim())
    ;[answering] = isBegun ? (values.answering ?? []) : [question?.id]
    const begin = ({ target }) => {
      if (isBegun) return
      edit('text', target.value)
      edit('answering', question ? [question.id] : [])
    }
    const [asked] = answering ? cardsAbout(answering) : []
    return [
      answering &&
        h(
          'small.answering',
          asked ? `This answers: ${asked.questions[0].text}` : 'That question is no longer open.',
          isBegun && button('Send it as a message', () => edit('answering', []), '.fold'),
        ),
      writing(`Message ${name}`, { oninput: begin }),
      send(answering ? 'Send the answer' : 'Send', '.primary'),
    ]
  })
}

let lastMarked = ''

function markRead(parties, listed) {
  const mark = JSON.stringify(listed)
  if (!listed?.unread || mark === lastMarked) return
  lastMarked = mark
  act('thread.read', { parties })
}
