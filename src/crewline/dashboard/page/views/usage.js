// What each account has left, and what has been used by day.

import { deed, setting } from '../controls.js'
import { h } from '../dom.js'
import { choice, look, now } from '../live.js'
import { code, empty, item, section, sheet, state, when } from '../parts.js'
import { ago, compact, duration, price } from '../words.js'

const NEARLY_FULL = 75
const DAYS = [
  ['7', 'The last week'],
  ['30', 'The last 30 days'],
]

export function usagePage() {
  const [days, setDays] = choice('days', '7')
  const period = setting('Period', days, DAYS, (to) => setDays(to) ?? true)
  const accounts = (all) =>
    sheet(all, account) || empty('No account yet', 'Run ', code('crewline setup'), '.')
  const spent = (all) => sheet(all, day) || h('p.calm', 'No use has been reported in that time.')
  return h(
    '.stack.wide',
    section('Accounts', null, when('usage.list', {}, accounts)),
    section('Used', period, when('usage.spent', { days }, spent)),
  )
}

function account(found) {
  const { host, account: name, windows, reported_at: reportedAt } = found
  const label = name === 'default' ? host : `${host}:${name}`
  const isBlocked = found.limited || found.login_failed
  const about = windows.length ? `Reported ${ago(reportedAt)}` : 'Its host has reported no quota'
  const clear = deed(
    'Try again now',
    'usage.clear',
    { account: `${host}:${name}` },
    { done: String },
  )
  return item(label, label, about, windows.map(quota), standing(found), isBlocked && clear)
}

function standing({ limited, limited_models: models, login_failed: hasFailed, resets_at: end }) {
  if (!limited)
    return hasFailed ? state('failed', 'not logged in') : state('idle', 'no known limit')
  const which = models.length ? ` on ${models.join(', ')}` : ''
  return state('limited', `limited${which}${end ? ` for ${duration(end - now())}` : ''}`)
}

function quota({ name, used_percent: used, resets_at: end }) {
  const percent = Math.min(100, Math.round(used))
  const bar = { role: 'meter', 'aria-label': name, 'aria-valuenow': percent }
  return h(
    '.gauge',
    { 'data-full': percent >= NEARLY_FULL },
    h('small', h('b', `${percent}%`), ` of ${name}`, end && `, resets in ${duration(end - now())}`),
    h('.track', { ...bar, '--filled': `${percent}%` }),
  )
}

function day({ day, project: folder, host, tokens, dollars, unpriced_tokens }) {
  const name = look('cards')?.find((each) => each.folder === folder)?.name ?? folder
  const paid = price({ dollars: dollars ?? 0, unpriced_tokens })
  return item(
    `${day} ${folder} ${host}`,
    day,
    `${name} · ${host}`,
    `${compact(tokens)} tokens · ${paid}`,
  )
}
