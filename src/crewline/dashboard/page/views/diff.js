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
  return [
    sheet(own, view(size <= OPEN_AT_FIRST)),
    older.length > 0 && [
      h('p.faint', `${counted(older.length, 'file')} had been changed before the task began:`),
      sheet(older, view(false)),
    ],
    warnings(diff.left_out.map(({ path, why }) => `Left out: ${path} (${why}).`)),
  ]
}

function file(name, found, isUsuallyOpen, values, edit) {
  const { path, how, added, removed, note } = found
  const commented = Object.keys(values).filter((key) => key.endsWith(` ${path}`))
  const [isOpen, open] = choice(`file ${name} ${path}`, isUsuallyOpen || commented.length > 0)
  const size = added === null ? 'binary' : [h('ins', `+${added}`), ' ', h('del', `−${removed}`)]
  const rows = () => rowsOf(found).map((each) => row(each, path, values, edit))
  return h(
    'details.file',
    { key: path, open: isOpen, ontoggle: ({ target }) => target.open !== isOpen && open(!isOpen) },
    h(
      'summary',
      code(found.old_path ? `${found.old_path} → ${path}` : path),
      how !== 'modified' && h('span.tag', how),
      h('small', size),
    ),
    note && h('p.faint', note),
    isOpen && h('.patch', { same: `${name} ${Boolean(edit)} ${commented}` }, rows),
  )
}

function row({ text, line, name }, path, values, edit) {
  if (!name) return h('.hunk', text)
  const where = `${text[0] === '-' ? 'removed ' : ''}line ${line} of ${path}`
  const begin = ({ currentTarget: { parentElement } }) => {
    edit(name, values[name] ?? '')
    setTimeout(() => parentElement.nextSibling.querySelector('textarea').focus())
  }
  const props = { type: 'button', 'aria-label': `Comment on ${where}`, onclick: begin }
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
