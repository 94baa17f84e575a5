// The board. Which moves are allowed is the hub's to say.

import { filter } from '../controls.js'
import { h } from '../dom.js'
import { act, choice, look, outcome } from '../live.js'
import { avatar, button, code, empty, link, state, steadily, warnings } from '../parts.js'
import { panel, rename, to } from '../route.js'
import { toast } from '../toast.js'
import { ago, counted, forPerson, person } from '../words.js'

const MAX_CARDS = 1000
// The first state of each is the one to which a card is moved.
const COLUMNS = [
  ['Backlog', 'backlog'],
  ['Queued', 'queued', 'blocked'],
  ['Active', 'active', 'needs_input'],
  ['Review', 'review'],
  ['Done', 'done'],
  ['Closed', 'canceled', 'failed'],
].map(([title, ...states]) => ({ title, states, target: states[0] }))

let dragged = null
let toFocus = null

export const parkedWork = () =>
  Object.fromEntries((look('watch.status')?.work ?? []).map((each) => [each.task, each]))

export const isSendBack = ({ state }, target) =>
  ['review', 'done'].includes(state) && target === 'queued'

// A notification's link names a task.
export function boardPage(linked) {
  if (linked) rename(panel('task', linked, to('board')))
  const [search, searching] = filter('search', 'Find a task')
  const [limit, setLimit] = choice('cards', 25)
  const found = steadily('board', 'columns', { search, limit })
  const showMore = () => setLimit(Math.min(4 * limit, MAX_CARDS))
  const more = limit < MAX_CARDS && button('Show more', showMore, '.more')
  const total = Object.values(found ?? {}).reduce((sum, each) => sum + each.total, 0)
  const advice = [
    'Add one here or with ',
    code('crewline task create'),
    ', import a plan, or ask an agent to plan its work on the board.',
  ]
  // A search shows only the columns with hits, so that on a phone none lies off the screen unseen.
  const shown = COLUMNS.filter(({ states }) => !search || states.some((it) => found?.[it].total))
  const marks = { parked: parkedWork(), runs: look('run.tasks') ?? {} }
  const { result, error } = outcome('columns', { search, limit }) ?? {}
  return [
    h(
      '.row.tools',
      searching,
      search
        ? h('small', { role: 'status' }, result ? `${counted(total, 'task')} found` : 'Looking…')
        : h('small.hint', 'Drag a card, or focus it and press Shift with ← or →'),
      link('Import a plan', panel('import')),
      link('New task', panel('new-task'), '.primary'),
    ),
    warnings([error?.reason]),
    found && !total && !search && empty('No tasks yet', advice),
    total > 0 &&
      h(
        '.columns',
        { 'data-searched': Boolean(search) },
        shown.map((each) => column(each, found, more, marks)),
      ),
  ]
}

function column({ title, states, target }, found, more, marks) {
  const [moving] = choice('moving', null)
  const accepts = (task) =>
    task && !states.includes(task.state) && found[task.state].moves.includes(target)
  const tasks = states.toReversed().flatMap((name) => found[name].tasks)
  const total = states.reduce((sum, name) => sum + found[name].total, 0)
  const dropping = {
    'data-accepts': moving ? String(accepts(moving)) : null,
    ondragover: (event) => {
      if (accepts(dragged)) event.preventDefault()
    },
    ondrop: (event) => {
      event.preventDefault()
      move(dragged, target)
    },
  }
  return h(
    'section.column',
    { key: title, 'aria-label': title, ...dropping },
    h('header', h('h2', state(target, title)), h('small', total.toLocaleString('en'))),
    h(
      '.cards',
      tasks.map((task) => card(task, target, found[task.state].moves, marks)),
      total > tasks.length && more,
    ),
  )
}

function card(task, usual, moves, { parked, runs }) {
  const [, setMoving] = choice('moving', null)
  const props = {
    key: task.id,
    href: panel('task', task.id),
    ondragstart: () => setMoving((dragged = task)),
    ondragend: () => setMoving((dragged = null)),
    onkeydown: (event) => step(event, task, moves),
    after: (element) => {
      if (toFocus?.id !== task.id || toFocus.state === task.state) return
      toFocus = null
      element.focus()
    },
  }
  const { assignee } = task
  return h(
    'a.card',
    props,
    h('p', task.title),
    runs[task.id] && h('small.clamped', runs[task.id][1]),
    task.state !== usual && h('small', state(task.state)),
    parked[task.id] && h('small', state('paused', `parked by ${parked[task.id].agent}`)),
    task.needs_person && h('small', state('waiting', forPerson(task))),
    h(
      'footer',
      assignee && avatar(assignee),
      h('span', assignee ? person(assignee) : 'anyone'),
      h('time', ago(task.changed_at)),
    ),
  )
}

// To the nearest column on that side which takes the card.
async function step(event, task, moves) {
  const order = { ArrowRight: COLUMNS, ArrowLeft: COLUMNS.toReversed() }[event.key]
  if (!order || !event.shiftKey) return
  event.preventDefault()
  const beyond = order.slice(order.findIndex(({ states }) => states.includes(task.state)) + 1)
  const next = beyond.find(({ target }) => moves.includes(target))
  if (!next) return
  toFocus = task
  if (!(await move(task, next.target))) toFocus = null
}

// If anyone has changed it meanwhile, the hub refuses.
export async function move(task, state) {
  const { id, changed_at } = task
  choice('moving')[1]((dragged = null))
  if (isSendBack(task, state)) {
    location.hash = panel('task', id)
    setTimeout(() => toast('To send it back, say under its changes what must change.'))
    return false
  }
  const done = (moved) => `Moved to ${moved.state}. ${moved.outlook}`
  const seen = { task: id, changed_at }
  return act('task.move', { id, state, keeps_assignee: true }, { done, seen })
}
