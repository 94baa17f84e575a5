// The project's shared notes.

import { deed, form, input, labelled, passage, send } from '../controls.js'
import { h } from '../dom.js'
import { act } from '../live.js'
import { empty, link, section, sheet, title, when } from '../parts.js'
import { closePanel, panel } from '../route.js'
import { ago, person } from '../words.js'

export function notesPage() {
  const row = ({ topic, text, at }) =>
    h(
      'a.entry',
      { key: topic, href: panel('note', topic) },
      h('div', h('b', topic), h('small', text)),
      h('time', ago(at)),
    )
  const all = (notes) =>
    sheet(notes, row) || empty('No notes', 'Agents keep here what the whole crew should know.')
  const add = link('New note', panel('note'), '.primary')
  return h('.stack.wide', section('Notes', add, when('note.list', {}, all)))
}

export const notePanel = (topic) => (topic ? when('note', { topic }, ([it]) => note(it)) : note({}))

function note({ topic, text = '', files, author, at }) {
  const submit = async (values) => {
    const args = { action: 'write', topic, files, ...values }
    const isDone = await act('notes', args, { done: 'Saved.' })
    if (isDone) closePanel()
    return isDone
  }
  const done = () => closePanel() ?? 'Deleted. Activity still has its text for a time.'
  const deleting = { warning: `Delete the note ${topic}?`, look: '.danger', done }
  const terms = {
    name: `note ${topic}`,
    about: 'A note',
    look: '.stack',
    initial: { text },
    submit,
  }
  return [
    title(topic ?? 'New note', author && `By ${person(author)}, ${ago(at)}`),
    form(terms, () => [
      !topic && input('topic', 'Topic', { required: true, autofocus: true }),
      labelled('Text', passage('text', 'Text', { required: true, placeholder: null })),
      h(
        '.row',
        send('Save', '.primary'),
        topic && deed('Delete', 'notes', { action: 'delete', topic }, deleting),
      ),
    ]),
  ]
}
