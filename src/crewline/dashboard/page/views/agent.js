// One agent: all that is known of it, and the operator's controls.

import { deed, form, input, menu, send, setting } from '../controls.js'
import { h } from '../dom.js'
import { act, look } from '../live.js'
import { avatar, chips, code, facts, link, section, taskLink, when } from '../parts.js'
import { panel, rename, to } from '../route.js'
import { capital } from '../words.js'
import { standing } from './crew.js'
import { gauge, spending } from './gauges.js'
import { composer } from './talk.js'
import { jobControls, jobOf } from './workers.js'

// It is known by its id, which a rename does not change.
export const agentPanel = (typed) =>
  when('agent.show', { agent: typed }, (found) => {
    if (found.agent.id !== typed) rename(panel('agent', found.agent.id))
    return agent(found)
  })

function agent({ agent: peer, policy, ...status }) {
  const parked = Object.entries(status.parked)
  const isHere = !peer.address.includes('@')
  const history = h('a', { href: to('talk', peer.id) }, 'History')
  const job = isHere && jobOf(peer.name)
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
      'Started by': status.started_by,
      Team: status.team,
      Repository: peer.repository,
      Worktree: status.worktree && status.worktree !== peer.cwd && code(status.worktree),
      Branch: peer.branch && code(peer.branch),
      Folder: peer.cwd && code(peer.cwd),
      Tasks: chips(peer.tasks, taskLink),
      Parked: parked.length > 0 && parked.map(([id, text]) => h('div', taskLink(id), ` ${text}`)),
      'If parked': capital(status.if_parked),
      Leases: chips(peer.leases),
      Files: chips(peer.working_on),
      Context: gauge(peer),
      Used: spending(look('meters')?.[peer.id]),
    }),
    section('Message', history, composer(peer.id, peer.address)),
    job &&
      section('Worker', link('Follow', panel('worker', job.task_id)), h('.row', jobControls(job))),
    isHere && peer.state !== 'offline' && section('Steer', null, steering(peer)),
    isHere &&
      section(
        'Policy',
        null,
        Object.entries(policy).map((each) => rule(peer, ...each)),
      ),
    isHere && naming(peer),
  ]
}

function steering({ id: agent, address }) {
  const others = (look('crew') ?? []).filter(({ id, state }) => id !== agent && state !== 'offline')
  const heirs = [
    ['fresh', 'to a fresh session'],
    ['queue', 'to the queue'],
    ...(look('team.show') ? [['team', 'to the team']] : []),
    ...others.map((each) => [each.id, `to ${each.address}`]),
  ]
  const submit = ({ to: [to] }, pressed) =>
    pressed === 'now'
      ? act('handoff.move', { agent, to }, { done: ({ outlook }) => outlook })
      : act('agent.handoff', { agent, to }, { done: String })
  const stopping = { done: String, warning: `Stop ${address}?`, look: '.danger' }
  return [
    form({ name: `hand off ${agent}`, submit }, () => [
      menu('to', 'Hand off to', heirs),
      send('Hand off'),
      send('Move it now', '', 'now'),
      deed('Stop', 'agent.stop', { agent }, stopping),
    ]),
    h('small', 'Hand off asks the agent to write its brief. Move it now asks no model.'),
  ]
}

function naming({ id: agent, name, role }) {
  const submit = (values) => act('agent.set', { agent, ...values }, { done: 'Saved.' })
  const terms = { name: `naming ${agent}`, about: `A name for ${name}`, look: '.stack', submit }
  return h(
    'details.extra',
    h('summary', 'Name and role'),
    form({ ...terms, initial: { name, role } }, () => [
      h('.pairs', input('name', 'Name', { required: true }), input('role', 'Role')),
      h('.row', send('Save')),
    ]),
  )
}

function rule({ id: agent, address }, name, value) {
  const [meaning, values] = look('about')?.policies[name] ?? ['', [value]]
  const change = (to) => {
    const done = `${address} now has ${name} = ${to}.`
    return act('policy.set', { agent, changes: { [name]: to } }, { done })
  }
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
