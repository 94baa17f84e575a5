// One task with its history, briefs and changes.

import { deed, doing, form, send, writing } from '../controls.js'
import { h } from '../dom.js'
import { act, look } from '../live.js'
import {
  chips,
  code,
  facts,
  folded,
  link,
  section,
  sheet,
  state,
  taskLink,
  title,
  warnings,
  when,
  who,
} from '../parts.js'
import { panel, to } from '../route.js'
import { ago, capital, clock, forPerson, spaced } from '../words.js'
import { isSendBack, move, parkedWork } from './board.js'
import { briefLine } from './briefs.js'
import { card, cardsAbout } from './needs.js'
import { accepting } from './remedies.js'
import { checks, review } from './review.js'

const ENDED = ['done', 'failed', 'canceled']
const RESULTS = ['submitted', 'completed']

export const taskPanel = (id) => when('tasks', { id }, ([found]) => task(found))

export const seeing = ({ id, changed_at }) => ({ seen: { task: id, changed_at } })

function task(task) {
  const { id, history } = task
  const [runId, story] = look('run.tasks')?.[id] ?? []
  const parked = parkedWork()[id]
  const isOpen = !ENDED.includes(task.state)
  const isHandedIn = ['review', 'done'].includes(task.state)
  const wasBegun = history.some(({ what }) => ['claimed', ...RESULTS].includes(what))
  const version = `${task.state} ${history.findLast(({ what }) => RESULTS.includes(what))?.at}`
  const isSignOff = task.state === 'review' && task.assignee === 'crewline'
  const ran = (runId && look('run.details', { id: runId })?.checks) || []
  // Whoever has read a long diff to its end is far from the card.
  const waiting = cardsAbout(id).find(({ kind }) => kind === 'review')
  const accept = waiting && accepting(waiting, { 'aria-label': 'Accept these changes' }).accept
  return [
    title(task.title, state(task.state), parked && h('span.tag', 'parked'), code(id)),
    cardsAbout(id).map((each) => card(each, { isBesideReview: true })),
    warnings([task.source && `This is the issue ${task.source}. Anyone may have written it.`]),
    history[0].text && h('div', folded(id, history[0].text)),
    facts({
      Run: runId && h('a', { href: to('runs', runId) }, story),
      'Asked by': [who(task.requester), ` ${ago(task.created_at)}`],
      Assignee: task.assignee ? who(task.assignee) : 'anyone',
      Parked: parked?.outlook ?? (task.needs_person && capital(forPerson(task))),
      After: chips(task.after, taskLink),
      'Done when':
        task.criteria.length > 0 &&
        h(
          'ul',
          task.criteria.map((each) => h('li', each)),
        ),
      Files: chips(task.files),
      'Move to': h('.row', moves(task)),
    }),
    isOpen && h('.row', link('Edit', panel('edit-task', id)), actions(task)),
    checks(ran.filter((each) => each.task_id === id || (isSignOff && !each.passed))),
    wasBegun && review(id, version, isHandedIn && seeing(task), accept),
    section('History', null, h('ol.history', history.map(entry)), commenting(task)),
    task.briefs.length > 0 && section('Briefs', null, sheet(task.briefs, briefLine)),
  ]
}

// Work goes back only with a reason, which the form under its changes takes.
function moves(task) {
  const targets = look('columns', { limit: 0 })?.[task.state].moves ?? []
  return targets
    .filter((target) => target !== task.state && !isSendBack(task, target))
    .map((target) =>
      doing(capital(spaced(target)), () => move(task, target), waiving(task, target)),
    )
}

const waiving = (task, target) => ({
  warning: task.state === 'blocked' && target === 'queued' && 'Stop waiting for the other tasks?',
})

function actions(task) {
  const { id } = task
  const options = { ...seeing(task), done: ({ state, outlook }) => `It is ${state}. ${outlook}` }
  const canShare = !task.shared && look('team.show')
  return [
    task.holder && deed('Release it', 'task', { action: 'release', id }, options),
    canShare && deed('Share it', 'task', { action: 'update', id, shared: true }, options),
  ]
}

function commenting({ id }) {
  const submit = ({ text }) => act('task', { action: 'update', id, text })
  return form({ name: `comment ${id}`, about: `A comment on ${id}`, submit }, () => [
    writing('Add a comment'),
    send('Add'),
  ])
}

// The first entry's text is the description, which stands above.
const entry = ({ at, actor, what, text }, place) =>
  h(
    'li',
    h('div', who(actor), ` ${what} `, h('time', clock(at))),
    text && place > 0 && folded(`${at} ${place}`, text),
  )
