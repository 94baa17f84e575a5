// How full an agent's context is, and what it has used.

import { h } from '../dom.js'
import { compact, price } from '../words.js'

const NEARLY_FULL = 75
const [WIDTH, HEIGHT] = [64, 24]

export function gauge({ context_tokens: tokens, context_window: size }) {
  if (tokens === null) return h('.gauge', h('small.faint', 'context unknown'))
  if (!size) return h('.gauge', h('small', `${compact(tokens)} in context`))
  const percent = Math.min(100, Math.round((100 * tokens) / size))
  const bar = { role: 'meter', 'aria-label': 'Context', 'aria-valuenow': percent }
  return h(
    '.gauge',
    { 'data-full': percent >= NEARLY_FULL },
    h('small', h('b', `${percent}%`), ` of ${compact(size)}`),
    h('.track', { ...bar, '--filled': `${percent}%` }),
  )
}

export function spending(meter) {
  if (!meter) return h('.spending', h('small.faint', 'use unknown'))
  const figures = h('div', h('b', compact(meter.tokens)), h('small', price(meter)))
  return h('.spending', sparkline(meter.recent), figures)
}

function sparkline(values) {
  const shown = values.slice(-WIDTH / 4)
  const most = Math.max(...shown)
  const stroke = (value, place) =>
    `M${WIDTH - 4 * (shown.length - place) + 2} ${HEIGHT}v-${Math.max(1, (HEIGHT * value) / most)}`
  const label = { role: 'img', 'aria-label': 'Tokens used lately' }
  const bars = h('path', { d: shown.map(stroke).join('') })
  return h(
    'svg.sparkline',
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: 'none', ...label },
    bars,
  )
}
