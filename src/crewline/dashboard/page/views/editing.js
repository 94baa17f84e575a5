// The forms that make a task and change one.

import { draftKey, form, input, labelled, lines, menu, passage, send, tick } from '../controls.js'
import { h } from '../dom.js'
import { draft } from '../drafts.js'
import { act, look } from '../live.js'
import { title, when } from '../parts.js'
import { closePanel, panel } from '../route.js'
import { seeing } from './task.js'

const CANDIDATES = 50
const OPEN = ['active', 'needs_input', 'review', 'queued', 'blocked', 'backlog']

export function newTaskPanel() {
  const submit = async ({ title, text, assignee: [assignee], after, criteria, files, flags }) => {
    const terms = { title, text, assignee, after, criteria: lines(criteria), files: lines(files) }
    const ticked = Object.fromEntries(flags.map((flag) => [flag, true]))
    const done = (task) => `Created. ${task.outlook}`
    const isDone = await act('task.create', { action: 'create', ...terms, ...ticked }, { done })
    if (isDone) closePanel()
    return isDone
  }
  return [
    title('New task'),
    form({ name: 'new task', about: 'A new task', look: '.stack', submit }, (values) => [
      fields({ after: [] }, values),
      tick('flags', 'I sign it off', 'review'),
      tick('flags', 'Keep it in the backlog', 'backlog'),
      look('team.show') && tick('flags', 'Share it with the team', 'shared'),
      h('.row', send('Create', '.primary')),
    ]),
  ]
}

export const editTaskPanel = (id) => when('tasks', { id }, ([task]) => editing(task))

// Only what the operator has touched is sent, so nobody else's change is undone.
function editing(task) {
  const { id } = task
  const name = `edit ${id}`
  const initial = {
    title: task.title,
    text: task.history[0].text,
    assignee: [task.assignee ?? 'nobody'],
    after: task.after,
    criteria: task.criteria.join('\n'),
    files: task.files.join('\n'),
  }
  const submit = async () => {
    const isNew = ([key, value]) => String(value) !== String(initial[key])
    const changed = Object.fromEntries(Object.entries(draft(draftKey(name))).filter(isNew))
    const { text, assignee, after = task.after, criteria, files } = changed
    const args = {
      id,
      title: changed.title,
      description: text === '' ? ' ' : text,
      assignee: assignee?.[0],
      criteria: criteria === undefined ? null : lines(criteria),
      files: files === undefined ? null : lines(files),
      after: after.filter((each) => !task.after.includes(each)),
      not_after: task.after.filter((each) => !after.includes(each)),
    }
    const options = { ...seeing(task), done: ({ outlook }) => `Saved. ${outlook}` }
    const isDone = !Object.keys(changed).length || (await act('task.edit', args, options))
    if (isDone) location.hash = panel('task', id)
    return isDone
  }
  return [
    title('Edit the task', id),
    form({ name, about: `Changes to ${id}`, look: '.stack', initial, submit }, (values) => [
      fields(task, values),
      h('.row', send('Save', '.primary')),
    ]),
  ]
}

function fields(task, values) {
  const crew = look('crew') ?? []
  const roles = crew.filter(({ role }) => role).map(({ role }) => `role:${role}`)
  const names = [...crew.map(({ address }) => address), ...roles, task.assignee]
  const people = new Map([
    ['nobody', 'Anyone'],
    ['human', 'You'],
  ])
  for (const each of [...names, ...(values.assignee ?? [])])
    if (each && !people.has(each)) people.set(each, each)
  const area = (name, label, hint) => labelled(label, passage(name, label, BARE), hint)
  return [
    input('title', 'Title', { required: true, autofocus: true }),
    area('text', 'Description'),
    labelled('Assignee', menu('assignee', 'Assignee', [...people])),
    dependencies(task, values.after ?? []),
    h(
      'details.extra',
      h('summary', 'Criteria and files'),
      area('criteria', 'Done when', 'One on each line'),
      area('files', 'Files', 'One on each line'),
    ),
  ]
}

const BARE = { placeholder: null }

function dependencies(task, chosen) {
  const columns = look('columns', { limit: CANDIDATES })
  const open = OPEN.flatMap((name) => columns?.[name].tasks ?? [])
  const titles = new Map([...task.after, ...chosen].map((id) => [id, id]))
  for (const each of Object.values(columns ?? {}).flatMap(({ tasks }) => tasks))
    if (titles.has(each.id) || (open.includes(each) && each.id !== task.id))
      titles.set(each.id, each.title)
  return (
    titles.size > 0 &&
    h(
      'fieldset',
      h('legend', 'It comes after'),
      h(
        '.choices',
        [...titles].map(([id, text]) => tick('after', text, id)),
      ),
    )
  )
}
