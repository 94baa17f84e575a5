// What `crewline search` finds: conversations, briefs, tasks, notes and mail.

import { field, form, send, tick } from '../controls.js'
import { h } from '../dom.js'
import { project } from '../line.js'
import { asked, choice, look } from '../live.js'
import { button, empty, given, sheet, warnings } from '../parts.js'
import { panel, to, within } from '../route.js'
import { ago, counted, spaced } from '../words.js'

const MAX_HITS = 200

export function searchPage() {
  const [search, setSearch] = choice('search for', null)
  const submit = ({ query, all }) => {
    setSearch({ query, all: all.length > 0, limit: 20, at: Date.now() })
    return true
  }
  const initial = { query: search?.query ?? '', all: search?.all ? ['on'] : [] }
  const more = () => setSearch({ ...search, limit: MAX_HITS })
  const results = ({ hits, remaining, caveat }) => [
    warnings([caveat]),
    sheet(hits, (each) => hit(each, search.query)) ||
      empty('Nothing has all of these words', 'A session is searched once it has a brief.'),
    remaining > 0 &&
      (search.limit < MAX_HITS
        ? button(`Show more of ${counted(remaining, 'other passage')}`, more, '.more')
        : h('p.faint', `${counted(remaining, 'more passage')}. Add a word.`)),
  ]
  // `autofocus` holds only for a page that has just loaded.
  const after = (element, isNew) => isNew && !search && element.focus()
  return h(
    '.stack.wide',
    form({ name: 'search', about: 'A search', initial, submit }, () => [
      field('query', 'Words, or a "phrase"', { type: 'search', required: true, after }),
      send('Search', '.primary'),
      tick('all', 'In every project'),
    ]),
    search && given(asked('search', search), results),
  )
}

function hit({ kind, id, what, speaker, author, at, about, text, project: folder }, query) {
  const { id: where = project, name } = look('cards')?.find((it) => it.folder === folder) ?? {}
  const places = {
    task: panel('task', id, to('search')),
    note: panel('note', id, to('search')),
    brief: to('briefs', id),
    conversation: to('briefs', id),
  }
  const heading = `${kind} ${id}`
  const isNamed = author && ['agent', 'other_operator'].includes(speaker)
  return h(
    'article.hit',
    h(
      'small.chips',
      // Whose words they are comes first, before anything that somebody else could choose.
      h('b', isNamed ? `${spaced(speaker)} ${author}` : spaced(speaker)),
      places[kind] ? h('a', { href: within(where, places[kind]) }, heading) : h('span', heading),
      [what, about, where !== project && name].map((each) => each && h('span', each)),
      h('time', ago(at)),
    ),
    h('p.prose', marked(text, query)),
  )
}

// A passage can fill a phone's screen, so the words that were sought stand out.
function marked(text, query) {
  const words = query.match(/[\p{L}\p{N}]{2,}/gu)
  if (!words) return text
  const parts = text.split(new RegExp(`(?<![\\p{L}\\p{N}])(${words.join('|')})`, 'iu'))
  return parts.map((part, place) => (place % 2 ? h('mark', part) : part))
}
