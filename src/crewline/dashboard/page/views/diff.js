// A diff, file by file. A line's number opens a comment on it.

import { passage } from '../controls.js'
import { h } from '../dom.js'
import { choice } from '../live.js'
import { button, code, sheet, warnings } from '../parts.js'
import { counted } from '../words.js'

const OPEN_AT_FIRST = 400 // lines
const KINDS = { '+': '.added', '-': '.removed' }

const parsed = new WeakMap()

// Each row has `line`: its number in the new file or, if it was removed, in the old.
function rowsOf(file) {
  if (parsed.has(file)) return parsed.get(file)
  let [before, after] = [0, 0]
  const row = (text) => {
    const hunk = text.match(/^@@ -(\d+)\S* \+(\d+)/)
    if (hunk) [before, after] = [Number(hunk[1]), Number(hunk[2])]
    if (hunk || text[0] === '\\') return { text }
    const line = text[0] === '-' ? before : after
    before += text[0] !== '+'
    after += text[0] !== '-'
    return { text, line, name: `line ${text[0] === '-' ? '-' : '+'}${line} ${file.path}` }
  }
  parsed.set(file, file.patch.split(/\r?\n/).filter(Boolean).map(row))
  return parsed.get(file)
}

// From the values of a form that holds `changes`, whether or not their files are unfolded.
export const commentsIn = ({ files }, values) =>
  files.flatMap((file) =>
    rowsOf(file)
      .filter(({ name }) => values[name]?.trim())
      .map(({ name, line, text }) => ({
        path: file.path,
        line,
        code: text.slice(1),
        is_removed: text[0] === '-',
        text: values[name],
      })),
  )

// `edit` is that of the form around it. Without it there are no comments.
export function changes(name, diff, values = {}, edit = null) {
  const own = diff.files.filter((file) => !file.is_older)
  const older = diff.files.filter((file) => file.is_older)
  const size = own.reduce((sum, file) => sum + rowsOf(file).length, 0)
  const view = (isOpen) => (each) => file(name, each, isOpen, values, edit)
  const isSmall = size <= OPEN_AT_FIRST
  const folds = own.map((each) => fold(name, each, isSmall, values))
  const areOpen = folds.every(([isOpen]) => isOpen)
  const onclick = () => folds.forEach(([, open]) => open(!areOpen))
  return [
    own.length > 1 &&
      h('.row', h('button', { type: 'button', onclick }, areOpen ? 'Fold all' : 'Unfold all')),
    sheet(own, view(isSmall)),
    older.length > 0 && [
      h('p.faint', `${counted(older.length, 'file')} had been changed before the task began:`),
      sheet(older, view(false)),
    ],
    warnings(diff.left_out.map(({ path, why }) => `Left out: ${path} (${why}).`)),
  ]
}

const commentedIn = (path, values) => Object.keys(values).filter((key) => key.endsWith(` ${path}`))

const fold = (name, { path }, isUsuallyOpen, values) =>
  choice(`file ${name} ${path}`, isUsuallyOpen || commentedIn(path, values).length > 0)

function file(name, found, isUsuallyOpen, values, edit) {
  const { path, how, added, removed, note } = found
  const commented = commentedIn(path, values)
  const written = commented.filter((key) => values[key].trim()).length
  const [isOpen, open] = fold(name, found, isUsuallyOpen, values)
  const size = added === null ? 'binary' : [h('ins', `+${added}`), ' ', h('del', `−${removed}`)]
  const rows = () => {
    const first = rowsOf(found).find((each) => each.name && !(each.name in values))
    return rowsOf(found).map((each) => row(each, path, values, edit, each === first))
  }
  // Folded from far down, it would leave the reader in some later file.
  const onclick = ({ currentTarget: heading }) =>
    isOpen && requestAnimationFrame(() => heading.scrollIntoView({ block: 'nearest' }))
  return h(
    'details.file',
    { key: path, open: isOpen, ontoggle: ({ target }) => target.open !== isOpen && open(!isOpen) },
    h(
      'summary',
      { onclick },
      code(found.old_path ? `${found.old_path} → ${path}` : path),
      how !== 'modified' && h('span.tag', how),
      written > 0 && h('span.tag', counted(written, 'comment')),
      h('small', size),
    ),
    note && h('p.faint', note),
    isOpen && h('.patch', { same: `${name} ${Boolean(edit)} ${commented}`, onkeydown: step }, rows),
  )
}

// Tab stops once in a file, and the arrows go from line to line.
function step(event) {
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key]
  if (!by || !event.target.matches('.line > button')) return
  event.preventDefault()
  const numbers = [...event.currentTarget.querySelectorAll('.line > button')]
  numbers[numbers.indexOf(event.target) + by]?.focus()
}

function row({ text, line, name }, path, values, edit, isFirst) {
  if (!name) return h('.hunk', text)
  const where = `${text[0] === '-' ? 'removed ' : ''}line ${line} of ${path}`
  const begin = ({ currentTarget: { parentElement } }) => {
    edit(name, values[name] ?? '')
    setTimeout(() => parentElement.nextSibling.querySelector('textarea').focus())
  }
  const props = {
    type: 'button',
    'aria-label': `Comment on ${where}`,
    onclick: begin,
    tabindex: isFirst ? 0 : -1,
  }
  const number = edit && !(name in values) ? h('button', props, line) : h('span', line)
  return [
    h(`.line${KINDS[text[0]] ?? ''}`, { key: name }, number, h('code', text)),
    edit &&
      name in values &&
      h(
        '.comment',
        { key: name },
        passage(name, `Your comment on ${where}`),
        button('Remove', () => edit(name, null), '.quiet'),
      ),
  ]
}
