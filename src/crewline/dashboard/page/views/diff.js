// A task's changes. Git is asked only when the operator looks.

import { h } from '../dom.js'
import { call } from '../line.js'
import { choice } from '../live.js'
import { code, section } from '../parts.js'
import { counted } from '../words.js'

const LINES = { '+': 'ins', '-': 'del', '@': 'i' }

function asked(args) {
  const [found, keep] = choice(`diff ${JSON.stringify(args)}`, {})
  return [found, async () => keep(await call('task.diff', args))]
}

export function changes(id) {
  const [{ result, error }, ask] = asked({ id })
  const button = h('button.quiet', { onclick: ask }, result ? 'Refresh' : 'Show the diff')
  return section(
    'Changes',
    button,
    error && h('p.faint', error.reason),
    result && files(id, result),
  )
}

function files(id, { worktree, base, files, more_files: more }) {
  const where = [' in ', code(worktree), ' since ', code(base.slice(0, 8)), ', by anyone.']
  return [
    h('p.faint', counted(files.length + more, 'changed file'), where),
    files.length > 0 &&
      h(
        '.sheet',
        files.map((each) => file(id, each)),
      ),
  ]
}

function file(id, { path, added, removed, is_new: isNew }) {
  const [{ result, error }, ask] = asked({ id, path })
  const size =
    added === null
      ? isNew
        ? 'new'
        : 'binary'
      : [h('ins', `+${added}`), ' ', h('del', `−${removed}`)]
  const line = (text) => h(LINES[text[0]] ?? 'span', `${text}\n`)
  return h(
    'details.file',
    { key: path, ontoggle: ({ target }) => target.open && ask() },
    h('summary', code(path), h('small', size)),
    h('pre.patch', error?.reason ?? result?.patch.trimEnd().split('\n').map(line)),
  )
}
