// All that happens, the latest first.

import { filter } from '../controls.js'
import { h } from '../dom.js'
import { asked, choice } from '../live.js'
import { button, code, empty, folded, given, steadily, warnings, who } from '../parts.js'
import { panel, to } from '../route.js'
import { clock, counted, person } from '../words.js'

const MAX_ENTRIES = 1000
const NOT_WHOLE = 'The log is long, and its oldest part was not read. Search reads all of it.'

export function activityPage() {
  const [limit, setLimit] = choice('entries', 100)
  const [words, filtering] = filter('activity search', 'Filter by words')
  const more = limit < MAX_ENTRIES && button('Show more', () => setLimit(MAX_ENTRIES), '.more')
  const matches = (page) => [
    h('p.faint', { role: 'status' }, `${counted(page.entries.length, 'line')} with those words.`),
    warnings([!page.is_whole && NOT_WHOLE]),
    entries(page, limit, more),
  ]
  return [
    h('.row.tools', filtering),
    words ? given(asked('log.find', { words, limit }), matches) : feed(limit, more),
  ]
}

export function feed(limit, more = null) {
  const page = steadily('log', 'log', { limit })
  if (page?.entries.length === 0)
    return empty('All quiet', 'Mail, tasks, leases and handoffs show here as they happen.')
  return page && entries(page, limit, more)
}

function entries(page, limit, more) {
  const latest = page.entries.slice(-limit).toReversed()
  const view = (each) => entry(each, page.titles[each.subject])
  return [h('ol.feed', latest.map(view)), latest.length >= limit && more]
}

function entry({ at, kind, actor, what, subject, text }, title) {
  const key = `${at} ${what} ${subject}`
  return h(
    'li',
    { key },
    h('div', who(actor), ' ', deed(kind, what, subject, title)),
    h('time', clock(at)),
    text && h('.said', folded(key, text, 4, 200)),
  )
}

function deed(kind, what, subject, title) {
  if (kind === 'mail')
    return [what === 'question' ? 'asked ' : 'wrote to ', h('b', person(subject))]
  if (kind === 'task')
    return [`${what} `, h('a', { href: panel('task', subject) }, title ?? subject)]
  if (kind === 'brief') return h('a', { href: to('briefs', subject) }, what)
  if (kind === 'run') return [`${what} `, h('a', { href: to('runs', subject) }, 'a run')]
  if (kind === 'room') return [`${what} `, h('a', { href: to('talk', subject) }, subject)]
  return [`${what} `, subject && code(subject)]
}
