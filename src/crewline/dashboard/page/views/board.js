// The board. Which moves are allowed is the hub's to say.

import { h } from '../dom.js'
import { act, choice } from '../live.js'
import { avatar, code, empty, field, state, steadily } from '../parts.js'
import { panel } from '../route.js'
import { ago, person } from '../words.js'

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

export function boardPage() {
  const [search, setSearch] = choice('search', '')
  const [limit, setLimit] = choice('cards', 25)
  const found = steadily('board', 'columns', { search, limit })
  const oninput = ({ target }) => setSearch(target.value)
  const more =
    limit < MAX_CARDS &&
    h('button.more', { onclick: () => setLimit(Math.min(4 * limit, MAX_CARDS)) }, 'Show more')
  const isEmpty = found && !search && Object.values(found).every(({ total }) => !total)
  const advice = [
    'Add one here or with ',
    code('crewline task create'),
    ', or ask an agent to plan its work on the board.',
  ]
  return [
    h(
      '.row.tools',
      field('search', 'Find a task', { type: 'search', maxlength: 100, value: search, oninput }),
      h('small.hint', 'Drag a card, or focus it and press Shift with ← or →'),
      h('a.button.primary', { href: panel('new-task') }, 'New task'),
    ),
    isEmpty && empty('No tasks yet', advice),
    found &&
      !isEmpty &&
      h(
        '.columns',
        COLUMNS.map((each) => column(each, found, more)),
      ),
  ]
}

function column({ title, states, target }, found, more) {
  const [moving] = choice('moving', null)
  const accepts = (task) => task && found[task.state].moves.includes(target)
  const tasks = states.toReversed().flatMap((name) => found[name].tasks)
  const total = states.reduce((sum, name) => sum + found[name].total, 0)
  const dropping = {
    'data-accepts': moving ? String(accepts(moving)) : null,
    ondragover: (event) => accepts(dragged) && event.preventDefault(),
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
      tasks.map((task) => card(task, target, found[task.state].moves)),
      total > tasks.length && more,
    ),
  )
}

function card(task, usual, moves) {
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
    task.state !== usual && h('small', state(task.state)),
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

// If an agent has moved it meanwhile, the hub refuses.
export function move({ id, state: only_from }, state) {
  choice('moving')[1]((dragged = null))
  return act(
    'task.move',
    { id, state, only_from },
    (task) => `Moved to ${task.state}. ${task.outlook}`,
  )
}
