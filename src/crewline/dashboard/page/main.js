// The frame around the views: navigation, the theme, the panel, and the state of the line.

import { h, render } from './dom.js'
import { takeKeyFromLink } from './line.js'
import { connection, look, outcome, redraw, start } from './live.js'
import { badge, code, icon, options } from './parts.js'
import { closePanel, route, to } from './route.js'
import { keepToast } from './toast.js'
import { activityPage } from './views/activity.js'
import { agentPanel } from './views/agent.js'
import { boardPage } from './views/board.js'
import { briefsPage } from './views/briefs.js'
import { crewPage } from './views/crew.js'
import { newRunPanel, runsPage } from './views/runs.js'
import { talkPage } from './views/talk.js'
import { newTaskPanel, taskPanel } from './views/task.js'

const AGES_MS = 30_000
const PAGES = {
  '': { title: 'Crew', view: crewPage, count: () => look('needs')?.length },
  board: { title: 'Board', view: boardPage },
  runs: { title: 'Runs', view: runsPage },
  talk: { title: 'Talk', view: talkPage, count: unread },
  briefs: { title: 'Briefs', view: briefsPage },
  activity: { title: 'Activity', view: activityPage },
}
const PANELS = {
  agent: agentPanel,
  task: taskPanel,
  'new-task': newTaskPanel,
  'new-run': newRunPanel,
}
const LINE = {
  live: 'Live',
  connecting: 'Connecting',
  lost: 'Reconnecting',
  'shut-out': 'Logged out',
}

const dialog = document.getElementById('panel')
let isLookout = !navigator.locks

function unread() {
  return look('threads')?.reduce((sum, thread) => sum + thread.unread, 0)
}

function draw() {
  // A browser has few connections for each host, so of the hidden tabs only one keeps its own.
  if (document.hidden && !isLookout) return
  const waiting = look('needs')?.length
  const about = look('about')
  const project = about?.projects.find(([id]) => id === about.project)[1]
  document.title = `${waiting ? `(${waiting}) ` : ''}${project ? `${project} · ` : ''}Crewline`
  if (document.hidden) return
  const { page, parts, panel } = route()
  const current = Object.hasOwn(PAGES, page) ? page : ''
  const { title, view } = PAGES[current]
  render(document.getElementById('app'), [
    bar(about, current),
    notices(about),
    h('main', { key: current, 'data-page': title }, h('h1.unseen', title), view(...parts)),
  ])
  drawPanel(...panel)
}

function bar(about, current) {
  const tab = ([page, { title, count }]) =>
    h('a', { href: to(page), 'aria-current': page === current && 'page' }, [
      icon(title.toLowerCase()),
      h('span', title),
      badge(count?.()),
    ])
  const onchange = ({ target }) => location.assign(`/?project=${target.value}`)
  const projects = { 'aria-label': 'Project', value: about?.project, onchange }
  return h(
    'header.bar',
    h('a.brand', { href: to() }, h('img', { src: '/icon.svg', alt: '' }), 'Crewline'),
    about && h('select.project', projects, options(about.projects)),
    h('nav', { 'aria-label': 'Pages' }, Object.entries(PAGES).map(tab)),
    h('span.state.line', { 'data-state': connection, role: 'status' }, LINE[connection]),
    h('button.quiet', { 'aria-label': 'Light or dark', onclick: switchTheme }, icon('theme')),
  )
}

function notices(about) {
  const lines = [
    connection === 'lost' && [
      'The hub does not answer, so this may be out of date. If it has stopped, run ',
      code('crewline dashboard'),
    ],
    connection === 'shut-out' && [
      'Your login has ended. For a new link, run ',
      code('crewline dashboard'),
    ],
    outcome('about')?.error?.reason,
    ...(about?.problems ?? []),
  ]
  return h(
    '.notices',
    lines.map((line) => line && h('p', { role: 'alert' }, line)),
  )
}

function drawPanel(kind, id) {
  const isOpen = Object.hasOwn(PANELS, kind)
  const close = h(
    'button.quiet.close',
    { 'aria-label': 'Close', onclick: closePanel },
    icon('close'),
  )
  render(
    dialog.firstChild,
    isOpen && h('.panel', { key: `${kind} ${id}` }, close, PANELS[kind](id)),
  )
  if (isOpen && !dialog.open) dialog.showModal()
  if (!isOpen && dialog.open) dialog.close()
}

function switchTheme() {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light'
  const other = system === 'dark' ? 'light' : 'dark'
  const theme = document.documentElement.dataset.theme === other ? '' : other
  localStorage.setItem('theme', theme)
  document.documentElement.dataset.theme = theme
}

takeKeyFromLink()
document.documentElement.dataset.theme = localStorage.getItem('theme') ?? ''
dialog.addEventListener('cancel', closePanel)
dialog.addEventListener('close', keepToast)
dialog.addEventListener('mousedown', ({ target }) => target === dialog && closePanel())
addEventListener('hashchange', redraw)
document.addEventListener('visibilitychange', redraw)
setInterval(redraw, AGES_MS)
navigator.locks?.request(`lookout ${location.search}`, () => {
  isLookout = true
  redraw()
  return new Promise(() => {}) // held until the tab closes
})
start(draw)
