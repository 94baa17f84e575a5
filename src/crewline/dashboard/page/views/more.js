// The pages that have no tab, and whatever was typed and not sent.

import { h } from '../dom.js'
import { discard, drafts } from '../drafts.js'
import { redraw } from '../live.js'
import { button, copy, item, link, section, sheet } from '../parts.js'
import { to } from '../route.js'

const PAGES = [
  ['Workers', 'Start, follow and pause workers, and see parked work'],
  ['Usage', 'What each account has left, and what has been used'],
  ['Search', 'Conversations, briefs, tasks, notes and mail'],
  ['Briefs', 'What each handoff has written'],
  ['Activity', 'All that happens'],
  ['Notes', "The project's shared notes"],
  ['Upkeep', 'Leases, approvals, and spare worktrees and branches'],
]

export function morePage() {
  const page = ([name, about]) =>
    h('a.entry', { href: to(name.toLowerCase()) }, h('div', h('b', name), h('small', about)))
  const unsent = sheet(drafts(), row)
  return h('.stack.wide', sheet(PAGES, page), unsent && section('Typed and not sent', null, unsent))
}

function row({ key, about, place, text }) {
  const forget = () => {
    if (confirm('Discard what you typed?')) discard(key)
    redraw()
  }
  const controls = [link('Go there', `/${place}`), copy('Copy', text), button('Discard', forget)]
  return item(key, about, text.slice(0, 500), controls)
}
