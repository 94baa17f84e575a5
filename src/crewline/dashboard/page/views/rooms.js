// Making a room, and changing who is in one and how they hear it.

import { deed, form, input, labelled, menu, send, setting, tick } from '../controls.js'
import { h } from '../dom.js'
import { act, asked, look } from '../live.js'
import { item, section, sheet, title, when } from '../parts.js'
import { to } from '../route.js'

const MODES = [
  ['digest', 'In a digest'],
  ['push', 'At once'],
  ['mute', 'Not at all'],
]

function members(without = []) {
  const shutOut = (asked('policy.list').result ?? []).filter(({ rooms }) => rooms === 'off')
  const others = (look('crew') ?? []).filter(({ name }) => !without.includes(name))
  const box = ({ id, name, address, state }) => {
    const disabled = shutOut.some((each) => each.name === name)
    const why = disabled ? ' (its policy: rooms = off)' : state === 'offline' ? ' (offline)' : ''
    return tick('members', address + why, id, { disabled })
  }
  return others.length > 0 && h('fieldset', h('legend', 'Members'), h('.choices', others.map(box)))
}

export function newRoomPanel() {
  const submit = ({ name, topic, members, mode: [mode] }) => {
    const done = ([room]) => {
      location.hash = to('talk', `#${room.name}`)
      return 'Created.'
    }
    return act('room', { action: 'create', name, topic, members, mode }, { done })
  }
  const hearing = 'They hear posts that are not for them'
  return [
    title('New room'),
    form({ name: 'room', about: 'A new room', look: '.stack', submit }, () => [
      input('name', 'Name', { required: true, autofocus: true }),
      input('topic', 'Topic'),
      members(),
      labelled(hearing, menu('mode', hearing, MODES)),
      h('.row', send('Create', '.primary')),
    ]),
  ]
}

export const roomPanel = (name) =>
  when('rooms', {}, (rooms) => {
    const found = rooms.find((each) => each.name === name)
    return found ? room(found) : title(`#${name} is closed`)
  })

function room({ name, topic, members: modes }) {
  const member = ([agent, mode]) => {
    const change = (to) => act('room', { action: 'mode', name, members: [agent], mode: to })
    const remove = deed('Remove', 'room', { action: 'leave', name, members: [agent] })
    return item(agent, agent, '', setting(`How ${agent} hears it`, mode, MODES, change), remove)
  }
  const submit = ({ members }) => act('room', { action: 'invite', name, members })
  const others = members(Object.keys(modes))
  const closing = { warning: `Close #${name}?`, done: 'Closed.', look: '.danger' }
  return [
    title(`#${name}`, topic),
    section('In it', null, sheet(Object.entries(modes), member) || h('p.faint', 'Only you.')),
    others &&
      form({ name: `invite ${name}`, look: '.stack', submit }, () => [
        others,
        h('.row', send('Invite')),
      ]),
    h('.row', deed('Close the room', 'room.close', { name }, closing)),
  ]
}
