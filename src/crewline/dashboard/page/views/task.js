// One task with its history, briefs and changes; and the form for a new one.

import { h } from '../dom.js'
import { act, look } from '../live.js'
import {
  code,
  facts,
  field,
  form,
  options,
  section,
  state,
  taskLink,
  when,
  who,
  writing,
} from '../parts.js'
import { closePanel } from '../route.js'
import { ago, capital, clock, spaced } from '../words.js'
import { move } from './board.js'
import { briefLine } from './briefs.js'
import { changes } from './diff.js'
import { card } from './needs.js'

export const taskPanel = (id) => when('tasks', { id }, ([found]) => task(found))

function task(task) {
  const { id } = task
  const moves = look('columns', { limit: 0 })?.[task.state].moves ?? []
  const button = (target) =>
    h('button', { key: target, onclick: () => move(task, target) }, capital(spaced(target)))
  const comment = (fields) => act('task', { action: 'update', id, text: fields.get('text') })
  return [
    h(
      'header.title',
      h(
        'div',
        h('h2', { id: 'panel-title' }, task.title),
        h('small.chips', state(task.state), code(id)),
      ),
    ),
    look('needs')
      ?.filter((need) => need.task_id === id)
      .map(card),
    facts({
      'Asked by': [who(task.requester), ` ${ago(task.created_at)}`],
      Assignee: task.assignee ? who(task.assignee) : 'anyone',
      After:
        task.after.length > 0 &&
        h(
          '.chips',
          task.after.map((each) => taskLink(each)),
        ),
      'Done when':
        task.criteria.length > 0 &&
        h(
          'ul',
          task.criteria.map((each) => h('li', each)),
        ),
      Files: task.files.length > 0 && h('.chips', task.files.map(code)),
      'Move to': h('.row', moves.map(button)),
    }),
    section(
      'History',
      null,
      h('ol.history', task.history.map(entry)),
      form('.row', comment, writing('Add a comment'), h('button', 'Add')),
    ),
    task.briefs.length > 0 &&
      section(
        'Briefs',
        null,
        h(
          '.sheet',
          task.briefs.map((each) => briefLine(each)),
        ),
      ),
    changes(id),
  ]
}

const entry = ({ at, actor, what, text }) =>
  h('li', h('div', who(actor), ` ${what} `, h('time', clock(at))), text && h('p.prose', text))

export function newTaskPanel() {
  const create = async (fields) => {
    const isDone = await act(
      'task.create',
      { action: 'create', ...Object.fromEntries(fields) },
      (task) => `Created. ${task.outlook}`,
    )
    if (isDone) closePanel()
    return isDone
  }
  const crew = (look('crew') ?? []).map(({ address }) => [address, address])
  const tick = (name, text) => h('label.tick', h('input', { type: 'checkbox', name }), text)
  return [
    h('header.title', h('h2', { id: 'panel-title' }, 'New task')),
    form(
      '.stack',
      create,
      field('title', 'Title', { required: true, maxlength: 200, autofocus: true }),
      writing('What is to be done?', { required: false, rows: 6, onkeydown: null }),
      h(
        'select',
        { name: 'assignee', 'aria-label': 'Assignee' },
        options([['', 'For anyone'], ...crew]),
      ),
      tick('review', 'I sign it off'),
      tick('backlog', 'Keep it in the backlog'),
      h('.row', h('button.primary', 'Create')),
    ),
  ]
}
