// The pieces that views share.

import { h } from './dom.js'
import { choice, look, outcome } from './live.js'
import { panel } from './route.js'
import { toast } from './toast.js'
import { capital, person, spaced } from './words.js'

const ICONS = {
  crew: 'M9 11a3.5 3.5 0 100-7 3.5 3.5 0 000 7zM2.5 20c0-4 3-6 6.5-6s6.5 2 6.5 6M16 4.5a3.5 3.5 0 010 6.5M18 14.5c2 .8 3.5 2.5 3.5 5.5',
  board: 'M4 4h4v16H4zM10 4h4v10h-4zM16 4h4v13h-4z',
  runs: 'M3 9h5v6H3zM16 3h5v6h-5zM16 15h5v6h-5zM8 12h4M16 6h-4v12h4',
  talk: 'M4 5h16v11H10l-4 4v-4H4z',
  briefs: 'M6 3h8l4 4v14H6zM9 12h6M9 16h6M14 3v4h4',
  activity: 'M3 12h4l3-7 4 14 3-7h4',
  report: 'M5 3h14v18H5zM9 8l1.5 1.5L14 6M9 13h6M9 17h6',
  search: 'M10.5 17a6.5 6.5 0 100-13 6.5 6.5 0 000 13zM15.5 15.5L20 20',
  more: 'M4 6h16M4 12h16M4 18h16',
  theme: 'M12 3a9 9 0 100 18 9 9 0 000-18zM12 3v18M12 8l4-3M12 13l8-5M12 18l9-6',
  close: 'M6 6l12 12M18 6L6 18',
}

export const icon = (name) =>
  h('svg.icon', { viewBox: '0 0 24 24', 'aria-hidden': true }, h('path', { d: ICONS[name] }))

// Shows a query's result once there is one, or else why not.
export const when = (operation, args, view) => given(outcome(operation, args) ?? {}, view)

export function given({ result, error, again }, view) {
  if (result !== undefined) return view(result)
  if (!error) return h('p.empty', { 'aria-busy': true }, 'Loading…')
  return h('.empty', h('p', error.reason), again && button('Try again', again))
}

const latest = new Map()

// Like `look`, but while new arguments are looked up it gives what `subject` last showed.
export function steadily(subject, operation, args) {
  const found = outcome(operation, args)
  if (found) latest.set(subject, found.result)
  return latest.get(subject)
}

export const button = (label, onclick, look = '') =>
  h(`button${look}`, { type: 'button', key: label, onclick }, label)

export const link = (label, href, look = '') => h(`a.button${look}`, { href }, label)

export const title = (text, ...details) =>
  h('header.title', h('div', h('h2', { id: 'panel-title' }, text), h('small.chips', details)))

export const warnings = (lines) => lines.filter(Boolean).map((each) => h('p.warning.prose', each))

const listOf = (selector, items, view) =>
  items.length > 0 &&
  h(
    selector,
    items.map((it) => view(it)),
  )

export const chips = (items, view = code) => listOf('.chips', items, view)

export const sheet = (items, view = (each) => each) => listOf('.sheet', items, view)

// A row of a sheet: a name, a line about it, and its controls.
export const item = (key, name, about, ...controls) =>
  h('.item', { key }, h('div', h('b', name), about && h('small.prose', about)), controls)

export function copy(label, text) {
  const onclick = async ({ currentTarget }) => {
    // A page on plain HTTP has no `clipboard`.
    if (navigator.clipboard) await navigator.clipboard.writeText(text)
    else {
      const box = Object.assign(document.createElement('textarea'), { value: text })
      currentTarget.after(box)
      box.select()
      document.execCommand('copy')
      box.remove()
    }
    toast('Copied.')
  }
  return button(label, onclick, '.quiet')
}

// A long text shows its start until the rest is asked for.
export function folded(name, text, lines = 12, characters = 1200) {
  const [isOpen, open] = choice(`unfolded ${name}`, false)
  const start = text.slice(0, characters).split('\n').slice(0, lines).join('\n')
  const isLong = start.length < text.trimEnd().length
  const label = isOpen ? 'Show less' : 'Show all'
  return [
    h('p.prose', isOpen || !isLong ? text : `${start}…`),
    isLong && h('button.fold', { type: 'button', onclick: () => open(!isOpen) }, label),
  ]
}

export const empty = (title, ...advice) => h('.empty', h('b', title), h('p', advice))

export const code = (text) => h('code', text)

export const badge = (number) => number > 0 && h('span.badge', number > 99 ? '99+' : number)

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

export const peerNamed = (name) =>
  look('crew')?.find((peer) => peer.address === name || peer.id === name)

export function avatar(name, peer = peerNamed(name)) {
  const glyph = peer?.glyph ?? (name.startsWith('#') ? '#' : name.charAt(0).toUpperCase())
  // The selector after the glyph keeps phones from drawing an emoji.
  return h('span.avatar', { '--hue': peer?.colour, 'aria-hidden': true }, `${glyph}\ufe0e`)
}

export function who(name) {
  const peer = peerNamed(name)
  return peer ? h('a.who', { href: panel('agent', peer.id) }, name) : h('b.who', person(name))
}

export const taskLink = (id, text = id.slice(0, 8)) => h('a.ref', { href: panel('task', id) }, text)

// The start of a long list, and a button for more of it.
export function some(name, items, step, view) {
  const [shown, show] = choice(`shown ${name}`, step)
  const more = button('Show more', () => show(shown + 4 * step), '.more')
  return [items.slice(0, shown).map(view), items.length > shown && more]
}
