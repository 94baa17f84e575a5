// The pieces that views share.

import { h } from './dom.js'
import { act, choice, look, outcome } from './live.js'
import { panel } from './route.js'
import { capital, person, spaced } from './words.js'

const ICONS = {
  crew: 'M9 11a3.5 3.5 0 100-7 3.5 3.5 0 000 7zM2.5 20c0-4 3-6 6.5-6s6.5 2 6.5 6M16 4.5a3.5 3.5 0 010 6.5M18 14.5c2 .8 3.5 2.5 3.5 5.5',
  board: 'M4 4h4v16H4zM10 4h4v10h-4zM16 4h4v13h-4z',
  runs: 'M3 9h5v6H3zM16 3h5v6h-5zM16 15h5v6h-5zM8 12h4M16 6h-4v12h4',
  talk: 'M4 5h16v11H10l-4 4v-4H4z',
  briefs: 'M6 3h8l4 4v14H6zM9 12h6M9 16h6M14 3v4h4',
  activity: 'M3 12h4l3-7 4 14 3-7h4',
  theme: 'M12 3a9 9 0 100 18 9 9 0 000-18zM12 3v18M12 8l4-3M12 13l8-5M12 18l9-6',
  close: 'M6 6l12 12M18 6L6 18',
}

export const icon = (name) =>
  h('svg.icon', { viewBox: '0 0 24 24', 'aria-hidden': true }, h('path', { d: ICONS[name] }))

// Shows a query's result once there is one, or else why not.
export function when(operation, args, view) {
  const found = outcome(operation, args)
  if (!found) return h('p.empty', { 'aria-busy': true }, 'Loading…')
  return found.error ? h('p.empty', found.error.reason) : view(found.result)
}

const latest = new Map()

// Like `look`, but while new arguments are looked up it gives what `subject` last showed.
export function steadily(subject, operation, args) {
  const result = look(operation, args) ?? latest.get(subject)
  latest.set(subject, result)
  return result
}

export const empty = (title, ...advice) => h('.empty', h('b', title), h('p', advice))

export const code = (text) => h('code', text)

export const badge = (number) => number > 0 && h('span.badge', number)

// Each state has a word and a shape, so colour only repeats them.
export const state = (name, words = spaced(name)) =>
  h('span.state', { 'data-state': name }, capital(words))

export const section = (title, aside, ...body) =>
  h('section', { key: title, 'aria-label': title }, h('header', h('h2', title), aside), body)

export const facts = (rows) =>
  h(
    'dl.facts',
    Object.entries(rows).map(([term, value]) => value && [h('dt', term), h('dd', value)]),
  )

export const peerNamed = (name) => look('crew')?.find((peer) => peer.address === name)

export function avatar(name, peer = peerNamed(name)) {
  const glyph = peer?.glyph ?? (name.startsWith('#') ? '#' : name.charAt(0).toUpperCase())
  // The selector after the glyph keeps phones from drawing an emoji.
  return h('span.avatar', { '--hue': peer?.colour, 'aria-hidden': true }, `${glyph}\ufe0e`)
}

export const who = (name) =>
  peerNamed(name) ? h('a.who', { href: panel('agent', name) }, name) : h('b.who', person(name))

export const taskLink = (id, text = id.slice(0, 8)) => h('a.ref', { href: panel('task', id) }, text)

// The start of a long list, and a button for more of it.
export function some(name, items, step, view) {
  const [shown, show] = choice(`shown ${name}`, step)
  const more = h('button.more', { onclick: () => show(shown + 4 * step) }, 'Show more')
  return [items.slice(0, shown).map(view), items.length > shown && more]
}

async function busy(element, work) {
  if (element.ariaBusy) return
  element.ariaBusy = true
  try {
    await work()
  } finally {
    element.ariaBusy = null
  }
}

// A button for one operation. With a `warning`, it asks first.
export function deed(label, operation, args, { done, warning, look = '' } = {}) {
  const onclick = ({ currentTarget }) =>
    (!warning || confirm(warning)) && busy(currentTarget, () => act(operation, args, done))
  return h(`button${look}`, { type: 'button', key: label, onclick }, label)
}

// `submit` gets the fields and gives whether it was done. If not, what was typed stays.
export function form(selector, submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault()
    const { target, submitter } = event
    busy(target, async () => (await submit(new FormData(target, submitter))) && target.reset())
  }
  return h(`form${selector}`, { onsubmit }, children)
}

export const field = (name, label, props) =>
  h('input', { name, placeholder: label, 'aria-label': label, autocomplete: 'off', ...props })

export function writing(label, props) {
  const onkeydown = (event) => {
    const hasKeyboard = matchMedia('(pointer: fine)').matches
    if (event.key !== 'Enter' || event.shiftKey || event.isComposing || !hasKeyboard) return
    event.preventDefault()
    event.target.form.requestSubmit()
  }
  const usual = { name: 'text', rows: 1, required: true, placeholder: label, 'aria-label': label }
  return h('textarea', { ...usual, onkeydown, ...props })
}

// A setting that changes at once. If the hub refuses, it goes back to what it was.
export function setting(label, value, pairs, change) {
  const onchange = async ({ target }) => {
    if (!(await change(target.value))) target.value = value
  }
  return h('select', { value, onchange, 'aria-label': label }, options(pairs))
}

export const options = (pairs) =>
  pairs.map(([value, text]) => h('option', { key: value, value }, text))
