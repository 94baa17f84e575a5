// Making tasks of a Markdown plan, which is typed, pasted or read from a file.

import { form, labelled, passage, send, tick } from '../controls.js'
import { h } from '../dom.js'
import { act, choice } from '../live.js'
import { item, link, section, sheet, state, taskLink, title, warnings } from '../parts.js'
import { panel, to } from '../route.js'
import { toast } from '../toast.js'
import { counted } from '../words.js'

const MAX_BYTES = 300_000
const HINT = 'Each open checkbox or numbered item is a task. "After: 1, 2" names earlier ones.'

export function importPanel() {
  const [last, show] = choice('import', null)
  const submit = async ({ plan, again }, pressed) => {
    const isTrial = pressed === 'preview'
    const done = (result) => show({ ...result, isTrial })
    const args = { plan, again: again.length > 0, dry_run: isTrial }
    return (await act('task.import', args, { done })) && !isTrial
  }
  return [
    title('Import a plan'),
    form({ name: 'plan', about: 'A plan', look: '.stack', submit }, (_, edit) => [
      labelled(
        'The plan',
        passage('plan', 'The plan', { required: true, placeholder: null }),
        HINT,
      ),
      labelled('Or a file', h('input', { type: 'file', onchange: (it) => read(it.target, edit) })),
      tick('again', 'Repeat items whose tasks have ended'),
      h('.row', send('Preview', '', 'preview'), send('Import', '.primary', 'import')),
    ]),
    last && outcome(last),
  ]
}

async function read({ files: [file] }, edit) {
  if (!file) return
  if (file.size > MAX_BYTES)
    return toast(`A plan has at most ${counted(MAX_BYTES, 'byte')}. Split it.`, 'Not read.')
  try {
    edit('plan', new TextDecoder('utf-8', { fatal: true }).decode(await file.arrayBuffer()))
  } catch {
    toast(`${file.name} is not UTF-8. Save it as UTF-8.`, 'Not read.')
  }
}

function outcome({ items, notes, isTrial }) {
  const made = counted(items.filter((each) => each.outcome === 'new').length, 'task')
  const words = { new: 'new', known: 'there already', skipped: 'ticked' }
  const row = ({ position, id, title, after, outcome, differs }) => {
    const about = [
      after.length > 0 && `After ${after.join(', ')}.`,
      differs.length > 0 &&
        `It differs from its task in ${differs.join(', ')}, which is left as is.`,
    ]
    const mark = state(outcome === 'new' ? 'done' : 'canceled', words[outcome])
    const line = about.filter(Boolean).join(' ')
    return item(position, `${position}. ${title}`, line, id && taskLink(id), mark)
  }
  return section(
    isTrial ? `It would create ${made}` : `Created ${made}`,
    !isTrial && link("Start the night's work", panel('night', '', to('runs'))),
    warnings(notes),
    sheet(items, row),
  )
}
