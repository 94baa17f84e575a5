// One agent: all that is known of it, and the operator's controls.

import { h } from '../dom.js'
import { act, look } from '../live.js'
import {
  avatar,
  code,
  deed,
  facts,
  form,
  options,
  section,
  setting,
  taskLink,
  when,
} from '../parts.js'
import { to } from '../route.js'
import { capital } from '../words.js'
import { standing } from './crew.js'
import { gauge, spending } from './gauges.js'
import { composer } from './talk.js'

export const agentPanel = (name) => when('agent.show', { agent: name }, agent)

function agent({ agent: peer, policy }) {
  const list = (items, view) =>
    items.length > 0 &&
    h(
      '.chips',
      items.map((each) => view(each)),
    )
  const isHere = !peer.address.includes('@')
  const history = h('a', { href: to('talk', peer.address) }, 'History')
  return [
    h(
      'header.title',
      avatar(peer.address, peer),
      h('div', h('h2', { id: 'panel-title' }, peer.address), h('small.chips', standing(peer))),
    ),
    facts({
      Summary: peer.summary,
      Goal: peer.goal,
      Role: peer.role,
      Host: `${peer.host} on ${peer.device}`,
      Branch: peer.branch && code(peer.branch),
      Folder: peer.cwd && code(peer.cwd),
      Tasks: list(peer.tasks, taskLink),
      Leases: list(peer.leases, code),
      Files: list(peer.working_on, code),
      Context: gauge(peer),
      Used: spending(look('meters')?.[peer.id]),
    }),
    section('Message', history, composer(peer.address)),
    isHere && peer.state !== 'offline' && section('Steer', null, steering(peer)),
    isHere &&
      section(
        'Policy',
        null,
        Object.entries(policy).map((each) => rule(peer, ...each)),
      ),
  ]
}

function steering({ address: agent }) {
  const others = (look('crew') ?? []).filter(
    (each) => each.address !== agent && each.state !== 'offline',
  )
  const heirs = [
    ['fresh', 'to a fresh session'],
    ['queue', 'to the queue'],
    ...others.map(({ address }) => [address, `to ${address}`]),
  ]
  return form(
    '.row',
    (fields) => act('agent.handoff', { agent, to: fields.get('to') }, String),
    h('button', 'Hand off'),
    h('select', { name: 'to', 'aria-label': 'Hand off to' }, options(heirs)),
    deed(
      'Stop',
      'agent.stop',
      { agent },
      { done: String, warning: `Stop ${agent}?`, look: '.danger' },
    ),
  )
}

function rule({ address: agent }, name, value) {
  const [meaning, values] = look('about')?.policies[name] ?? ['', [value]]
  const change = (to) =>
    act('policy.set', { agent, changes: { [name]: to } }, `${agent} now has ${name} = ${to}.`)
  return h(
    'label.rule',
    h('div', h('b', capital(name)), h('small', meaning)),
    setting(
      `Policy for ${name}`,
      value,
      values.map((each) => [each, each]),
      change,
    ),
  )
}
