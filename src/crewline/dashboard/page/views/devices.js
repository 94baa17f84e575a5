// Teammates' and paired devices, and how far each is trusted.

import { field, form, send, setting } from '../controls.js'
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
  const list = h('.sheet', others.map(device))
  return others.length > 0 && section('Devices', name, list, naming(others))
}

function naming(others) {
  const row = ({ key, name: was, calls_itself: own }) => {
    const done = ({ name }) => `It is now ${name}.`
    const submit = ({ name }) => act('team.rename', { other: key, name: name.trim() }, { done })
    return form({ name: `rename ${key}`, about: `A name for ${was}`, submit }, () => [
      field('name', `A name for ${was}`, { required: !own }),
      send('Rename'),
    ])
  }
  return h(
    'details.extra',
    h('summary', 'Name a device'),
    others.map(row),
    h('small', 'A name holds on this device alone. With none, a device has its own again.'),
  )
}

function device({ name, calls_itself: own, key, fingerprint, state: presence, trust, seen_at: seen }) {
  const change = (level) =>
    act('team.trust', { other: key, level }, { done: `${name} is now at ${level}.` })
  return h(
    '.entry.device',
    { key },
    avatar(name, null),
    h('div', h('b', name), h('small', fingerprint, own && ` · calls itself ${own}`)),
    h('small', state(presence), presence === 'away' && seen && `, seen ${ago(seen)}`),
    setting(`Trust in ${name}`, trust, TRUST, change),
  )
}
