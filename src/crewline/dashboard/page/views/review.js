// Reading a task's or a run's changes, and sending them back with comments on their lines.

import { draftKey, form, passage, send, tick } from '../controls.js'
import { h } from '../dom.js'
import { draft } from '../drafts.js'
import { act, asked, choice } from '../live.js'
import { button, code, given, section, sheet, state, warnings } from '../parts.js'
import { clock, counted } from '../words.js'
import { changes, commentsIn } from './diff.js'

// `version` changes with the work, and no older diff is shown under it. With `scope`, the work can
// be sent back, and `accept` is the button beside that.
export function review(id, version, scope, accept) {
  const [number, choose] = choice(`result ${id} ${version}`, null)
  const found = asked('review.diff', { id, number }, version)
  const { diff, results = [], number: stored } = found.result ?? {}
  const isLive = diff && !diff.commit && !stored && !diff.problem
  const result = (at, place) =>
    place + 1 !== stored && button(`Result ${place + 1}`, () => choose(place + 1), '.quiet')
  const tools = [
    results.map(result),
    number && button('The latest', () => choose(null), '.quiet'),
    isLive && button('Refresh', found.again, '.quiet'),
  ]
  const isEarlier = number && number < results.length
  return section(
    'Changes',
    h('.row', tools),
    given(found, (whole) => body(id, whole, isEarlier ? null : scope, accept)),
  )
}

function body(id, { diff, number, results, authors }, scope, accept) {
  const name = `review ${id} ${diff.commit || number || 'now'}`
  const files = counted(diff.files.length, 'changed file')
  const since = [' since ', code(diff.base.slice(0, 8))]
  let origin = [files, since, ', up to ', code(diff.commit.slice(0, 8)), '.']
  if (number) origin = [files, since, `, as handed in at ${clock(results[number - 1])}.`]
  else if (!diff.commit)
    origin = [files, since, ', by anyone, as ', code(diff.worktree), ' is now.']
  const opening = diff.problem
    ? warnings([`There is no diff. ${diff.problem}`])
    : h('p.faint', origin, scope && diff.files.length > 0 && COMMENTING)
  // A file that is being worked on has other lines each time that it is read.
  const shown = `${name} ${diff.commit || number ? '' : diff.files.map((each) => each.patch)}`
  if (!scope) return h('.stack', opening, changes(shown, diff))
  const submit = ({ text, to = [] }) => {
    const comments = commentsIn(diff, draft(draftKey(name)))
    const args = { id, text, comments, to: to.map(Number), commit: diff.commit }
    return act('review.send_back', args, { ...scope, done: (outlook) => `Sent back. ${outlook}` })
  }
  const lacking = ({ text }) =>
    text.trim() || commentsIn(diff, draft(draftKey(name))).length ? null : 'text'
  return form(
    { name, about: `A review of ${id}`, look: '.stack', submit, lacking },
    (now, edit) => {
      const comments = commentsIn(diff, now).length
      return [
        opening,
        changes(shown, diff, now, edit),
        passage('text', 'What must change'),
        authors.length > 1 && recipients(authors),
        h(
          '.row',
          send('Send back'),
          comments > 0 ? h('small', `With ${counted(comments, 'comment')}.`) : accept,
        ),
      ]
    },
  )
}

const COMMENTING = " Press a line's number to comment on it."

const recipients = (authors) =>
  h(
    'fieldset',
    h('legend', h('small', "A comment goes to its line's author. Send the words above to:")),
    authors.map(({ number, title, agent }) =>
      tick('to', agent ? `${title} (${agent})` : title, String(number)),
    ),
  )

// A run's checks, with the end of each failure in view.
export function checks(all) {
  const check = ({ job, command, commit, passed, ending, doubt, output }, place) => {
    const verdict = passed ? state('done', 'passed') : state('failed', `failed, ${ending}`)
    const toTheEnd = (element, isNew) =>
      isNew && requestAnimationFrame(() => (element.scrollTop = element.scrollHeight))
    return h(
      'details.file',
      { key: `${job} ${command} ${commit} ${place}`, open: !passed },
      h(
        'summary',
        doubt ? state('paused', 'unverified') : verdict,
        code(command),
        h('small', `${job}, on ${commit.slice(0, 8)}`),
      ),
      doubt && h('p.faint', `It passed, but ${doubt}.`),
      h('pre.output', { tabindex: 0, after: toTheEnd }, output || 'It printed nothing.'),
    )
  }
  return all.length > 0 && section('Checks', null, sheet(all.map(check)))
}
