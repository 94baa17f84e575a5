// All that happens, the latest first.

import { h } from '../dom.js'
import { choice } from '../live.js'
import { code, empty, field, steadily, who } from '../parts.js'
import { panel, to } from '../route.js'
import { clock, person } from '../words.js'

const MAX_ENTRIES = 1000
const MAX_TEXT = 400

export function activityPage() {
  const [limit, setLimit] = choice('entries', 100)
  const [search, setSearch] = choice('activity search', '')
  const oninput = ({ target }) => setSearch(target.value)
  const more =
    limit < MAX_ENTRIES && h('button.more', { onclick: () => setLimit(MAX_ENTRIES) }, 'Show more')
  return [
    h(
      '.row.tools',
      field('search', 'Filter by any word', { type: 'search', value: search, oninput }),
    ),
    feed(limit, search.toLowerCase(), more),
  ]
}

export function feed(limit, search = '', more = null) {
  const page = steadily('log', 'log', { limit })
  if (!page) return null
  const entries = page.entries
    .slice(-limit)
    .toReversed()
    .map((each) => ({ ...each, title: page.titles[each.subject] }))
  if (!entries.length)
    return empty('All quiet', 'Mail, tasks, leases and handoffs show here as they happen.')
  const matches = (each) => Object.values(each).join(' ').toLowerCase().includes(search)
  return [h('ol.feed', entries.filter(matches).map(entry)), entries.length >= limit && more]
}

function entry({ at, kind, actor, what, subject, text, title }) {
  return h(
    'li',
    { key: `${at} ${what} ${subject}` },
    h('div', who(actor), ' ', deed(kind, what, subject, title)),
    h('time', clock(at)),
    text && h('p.clamped', text.slice(0, MAX_TEXT)),
  )
}

function deed(kind, what, subject, title) {
  if (kind === 'mail')
    return [what === 'question' ? 'asked ' : 'wrote to ', h('b', person(subject))]
  if (kind === 'task')
    return [`${what} `, h('a', { href: panel('task', subject) }, title ?? subject)]
  if (kind === 'brief') return h('a', { href: to('briefs', subject) }, what)
  if (kind === 'run') return [`${what} `, h('a', { href: to('runs') }, 'a run')]
  if (kind === 'room') return [`${what} `, h('a', { href: to('talk', subject) }, subject)]
  return [`${what} `, subject && code(subject)]
}
