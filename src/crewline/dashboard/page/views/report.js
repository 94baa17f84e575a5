// The morning's report, for all projects: what landed, what is held, and what it cost.

import { setting } from '../controls.js'
import { h } from '../dom.js'
import { asked, choice, look, now } from '../live.js'
import {
  button,
  code,
  empty,
  given,
  item,
  link,
  section,
  sheet,
  state,
  warnings,
} from '../parts.js'
import { panel, to, within } from '../route.js'
import { capital, clock, compact, counted, duration, price } from '../words.js'

const PERIODS = [
  ['0', 'The last day, or the latest night'],
  ['8', 'The last 8 hours'],
  ['72', 'The last 3 days'],
  ['168', 'The last week'],
]
const INCIDENTS = { limit: 'hit a usage limit', login: 'failed to log in', host: 'changed host' }

export function reportPage() {
  const [{ hours, since }, setPeriod] = choice('period', { hours: '0', since: null })
  const choose = (to) => {
    setPeriod({ hours: to, since: Number(to) ? now() - 3600 * to : null })
    return true
  }
  const found = asked('report', { since })
  return h(
    '.stack.wide',
    h(
      '.row.tools',
      setting('Period', hours, PERIODS, choose),
      button('Refresh', found.again, '.quiet'),
      link('Usage', to('usage')),
    ),
    given(found, report),
  )
}

function report({ since, until, projects, incidents, limited, spent, warnings: notes }) {
  const work = projects.flatMap((each) => each.work)
  const count = (name) => work.reduce((sum, each) => sum + each[name].length, 0)
  const needs = projects.reduce((sum, each) => sum + each.needs.length, 0)
  const figure = (label, value, detail) => h('div', h('dt', label), h('dd', h('b', value), detail))
  const incident = ({ at, kind, subject, text }, place) =>
    item(place, `${subject} ${INCIDENTS[kind]}`, text, h('time', clock(at)))
  return [
    h('p.faint', `From ${clock(since)} to ${clock(until)}. In all: ${cost(spent)}.`),
    h(
      'dl.totals',
      { 'data-waiting': needs > 0 },
      figure('Needs you', needs, needs > 0 && h('a', { href: to() }, 'See')),
      figure('Landed', count('landed')),
      figure('Held', count('held')),
      figure('Under way', count('under_way')),
    ),
    warnings([...limited, ...notes]),
    !work.length && empty('No night, run or job', 'None was at work in this period.'),
    projects.filter((each) => each.work.length).map(ofProject),
    incidents.length > 0 &&
      section('Limits and changes of host', null, h('.sheet', incidents.map(incident))),
  ]
}

function cost({ seconds, tokens, dollars, unpriced_tokens, unmeasured_jobs: unmeasured }) {
  const time = seconds === null ? 'time unknown' : `${duration(seconds)} of work`
  if (tokens === null) return `${time}, tokens and cost unknown`
  const paid = dollars === null ? 'price unknown' : price({ dollars, unpriced_tokens })
  const rest = unmeasured ? `, and ${counted(unmeasured, 'job')} not measured` : ''
  return `${time}, ${compact(tokens)} tokens, ${paid}${rest}`
}

function ofProject({ folder, work }) {
  const { id, name = folder } = look('cards')?.find((each) => each.folder === folder) ?? {}
  const views = work.map((each) => ofWork(each, id))
  return section(name, null, h('.stack', views))
}

function ofWork(work, where) {
  const row = (mark) => (each) => {
    const href = within(where, panel('task', each.task_id, to('report')))
    const name = each.task_id ? h('a', { href }, each.title) : each.title
    return item(`${each.task_id} ${each.title}`, name, each.detail, h('small', mark(each)))
  }
  const landed = ({ checked: isChecked, commit }) => [
    isChecked ? state('done', 'landed') : state('paused', 'landed, unverified'),
    ' ',
    commit ? code(commit.slice(0, 8)) : 'no change',
  ]
  const rows = [
    ...work.held.map(row((each) => state('paused', each.state))),
    ...work.landed.map(row(landed)),
    ...work.done.map(row(() => state('queued', 'done, not checked or merged'))),
    ...work.under_way.map(row((each) => state('active', each.state))),
    ...work.canceled.map(row(() => state('canceled'))),
    ...work.not_taken.map(row(() => state('canceled', 'not taken'))),
  ]
  const heading = `${capital(work.kind)}: ${work.title}`
  const href = within(where, work.kind === 'job' ? to('workers') : to('runs', work.id))
  return h(
    'article.run',
    { key: work.id },
    h(
      'header',
      h('h3', h('a', { href }, heading)),
      h('small.chips', state(work.state), work.branch && code(work.branch), cost(work.spent)),
    ),
    sheet(rows),
    work.landed_before > 0 && h('p.faint', `${work.landed_before} more landed before this period.`),
    warnings(work.warnings),
  )
}
