// Briefs: the list, one of them rendered, and its place in its chain.

import { h } from '../dom.js'
import { choice } from '../live.js'
import { avatar, code, copy, empty, section, steadily, taskLink, when } from '../parts.js'
import { to } from '../route.js'
import { ago, clock, compact, forPerson } from '../words.js'

const MAX_BRIEFS = 1000
const REASONS = {
  context: 'Context full',
  compaction: 'Compacted',
  fresh: 'Fresh session',
  handed: 'Handed over',
  limit: 'Usage limit',
  crash: 'Crash',
  exit: 'Session ended',
  moved: 'Moved by you',
  released: 'Task given up',
}

export function briefsPage(id) {
  const [limit, setLimit] = choice('briefs', 100)
  const all = steadily('briefs', 'briefs', { limit })?.toReversed()
  if (!all) return when('briefs', { limit })
  if (!all.length && !id) {
    const advice =
      'One is written when a context fills up, a usage limit is hit or an agent hands off. To try it, open an agent and choose Hand off.'
    return empty('No briefs yet', advice)
  }
  const shown = id ?? all[0].id
  const more =
    all.length === limit &&
    limit < MAX_BRIEFS &&
    h('button.more', { onclick: () => setLimit(MAX_BRIEFS) }, 'Show more')
  return h(
    '.split',
    { 'data-chosen': Boolean(id) },
    h(
      '.list',
      section(
        'Briefs',
        null,
        all.map((each) => briefLine(each, each.id === shown)),
        more,
      ),
    ),
    h(
      '.pane',
      { key: shown },
      when('brief', { id: shown }, (found) => brief(found, all)),
    ),
  )
}

const reason = (brief) => REASONS[brief.reason] ?? brief.reason

const mark = (brief) => brief.needs_person && forPerson(brief)

export const briefLine = (brief, isCurrent) =>
  h(
    'a.entry',
    { key: brief.id, href: to('briefs', brief.id), 'aria-current': isCurrent },
    avatar(brief.agent),
    h(
      'div',
      h('b', brief.title || reason(brief)),
      h('small', [brief.agent, sizes(brief), mark(brief)].filter(Boolean).join(' · ')),
    ),
    h('time', ago(brief.created_at)),
  )

function sizes({ tokens_before: before, tokens_after: after }) {
  if (before === null && after === null) return ''
  const size = (tokens) => (tokens === null ? '?' : compact(tokens))
  return after === null ? `${size(before)} tokens` : `${size(before)} → ${size(after)} tokens`
}

function brief(found, all) {
  const short = `/b/${found.id.slice(2, 8)}`
  return [
    h(
      'header',
      h('a.back', { href: to('briefs') }, '← Briefs'),
      h('h2', found.title || reason(found)),
      h(
        'small.chips',
        clock(found.created_at),
        found.tasks.map((id) => taskLink(id)),
        copy('Copy its text', found.text),
        copy('Copy its link', location.origin + short),
      ),
    ),
    h(
      '.scroll',
      { tabindex: 0 },
      h(
        'ol.chain',
        { 'aria-label': 'Chain' },
        chain(found, all).map((each, place) => link(each, place + 1, found)),
      ),
      h('article.document', found.document.map(element)),
      h('p.faint', 'On disk: ', code(found.path)),
    ),
  ]
}

// All that led to it, and the latest line of what came of it.
function chain(brief, all) {
  const links = [brief]
  const fresh = (belongs) =>
    all.find((each) => belongs(each) && !links.some(({ id }) => id === each.id))
  for (let each; (each = fresh(({ id }) => id === links[0].previous));) links.unshift(each)
  for (let each; (each = fresh(({ previous }) => previous === links.at(-1).id));) links.push(each)
  return links[0].previous ? [{ id: links[0].previous }, ...links] : links
}

function link(brief, number, current) {
  const label = brief.reason
    ? [
        h('b', `${number}. ${reason(brief)}`),
        h('small', `${brief.agent} on ${brief.host}, ${clock(brief.created_at)}`),
        h('small', sizes(brief) || 'size unknown'),
      ]
    : [h('b', 'Earlier'), h('small', brief.id)]
  return h(
    'li',
    h('a', { href: to('briefs', brief.id), 'aria-current': brief.id === current.id }, label),
  )
}

function element(node) {
  if (typeof node === 'string') return node
  const [tag, attributes, ...children] = node
  const outward = tag === 'a' && {
    target: '_blank',
    rel: 'noopener noreferrer',
    title: attributes.href,
  }
  return h(tag, { ...attributes, ...outward }, children.map(element))
}
