// Teammates' and paired devices, and how far each is trusted.

import { setting } from '../controls.js'
import { h } from '../dom.js'
import { act, look } from '../live.js'
import { avatar, section, state } from '../parts.js'
import { ago } from '../words.js'

const TRUST = [
  ['inform', 'May inform'],
  ['act', 'May ask for work'],
]

export function devices() {
  const team = look('team.show')
  const paired = look('pair.list')?.filter(({ pairing }) => pairing === 'paired') ?? []
  const byKey = new Map([...paired, ...(team?.members ?? [])].map((each) => [each.key, each]))
  const others = [...byKey.values()].filter((each) => each.state !== 'this device')
  const name = team && h('small', `team ${team.name}`)
  return others.length > 0 && section('Devices', name, h('.sheet', others.map(device)))
}

function device({ name, key, fingerprint, state: presence, trust, seen_at: seen }) {
  const change = (level) =>
    act('team.trust', { other: key, level }, { done: `${name} is now at ${level}.` })
  return h(
    '.entry.device',
    { key },
    avatar(name, null),
    h('div', h('b', name), h('small', fingerprint)),
    h('small', state(presence), presence === 'away' && seen && `, seen ${ago(seen)}`),
    setting(`Trust in ${name}`, trust, TRUST, change),
  )
}
