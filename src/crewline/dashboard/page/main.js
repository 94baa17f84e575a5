// The frame around the views: navigation, the theme, the panel, and the state of the line.

import { options, settleWhatMoved } from './controls.js'
import { h, render } from './dom.js'
import { keepTo, project, takeKeyFromLink } from './line.js'
import { connection, look, outcome, redraw, start } from './live.js'
import { badge, code, icon } from './parts.js'
import { closePanel, route, to } from './route.js'
import { keepToast } from './toast.js'
import { activityPage } from './views/activity.js'
import { agentPanel } from './views/agent.js'
import { boardPage } from './views/board.js'
import { briefsPage } from './views/briefs.js'
import { crewPage } from './views/crew.js'
import { editTaskPanel, newTaskPanel } from './views/editing.js'
import { morePage } from './views/more.js'
import { allNeeds } from './views/needs.js'
import { notePanel, notesPage } from './views/notes.js'
import { importPanel } from './views/plans.js'
import { reportPage } from './views/report.js'
import { newRoomPanel, roomPanel } from './views/rooms.js'
import { runsPage } from './views/runs.js'
import { searchPage } from './views/search.js'
import { newRunPanel, nightPanel } from './views/starting.js'
import { talkPage } from './views/talk.js'
import { taskPanel } from './views/task.js'
import { upkeepPage } from './views/upkeep.js'
import { usagePage } from './views/usage.js'
import { newWorkerPanel, workerPanel, workersPage } from './views/workers.js'

const AGES_MS = 30_000
const WIDE = matchMedia('(min-width: 1180px)')
const PAGES = {
  '': { title: 'Crew', view: crewPage, count: () => allNeeds()?.length },
  board: { title: 'Board', view: boardPage },
  runs: { title: 'Runs', view: runsPage },
  talk: { title: 'Talk', view: talkPage, count: unread },
  report: { title: 'Report', view: reportPage },
  briefs: { title: 'Briefs', view: briefsPage },
  activity: { title: 'Activity', view: activityPage },
  more: { title: 'More', view: morePage },
  search: { title: 'Search', view: searchPage },
  usage: { title: 'Usage', view: usagePage },
  workers: { title: 'Workers', view: workersPage },
  notes: { title: 'Notes', view: notesPage },
  upkeep: { title: 'Upkeep', view: upkeepPage },
}
const PANELS = {
  agent: agentPanel,
  task: taskPanel,
  'new-task': newTaskPanel,
  'edit-task': editTaskPanel,
  import: importPanel,
  'new-run': newRunPanel,
  night: nightPanel,
  worker: workerPanel,
  'new-worker': newWorkerPanel,
  room: roomPanel,
  'new-room': newRoomPanel,
  note: notePanel,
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
  if (!project && look('about')) keepTo(look('about').project)
  const waiting = allNeeds()?.length
  const name = look('cards')?.find(({ id }) => id === project)?.name
  document.title = `${waiting ? `(${waiting}) ` : ''}${name ? `${name} · ` : ''}Crewline`
  if (document.hidden) return
  const { page, parts, panel } = route()
  const current = Object.hasOwn(PAGES, page) ? page : ''
  const { title, view } = PAGES[current]
  keepingFocus(() => {
    render(document.getElementById('app'), [
      bar(current),
      notices(),
      h(
        'main',
        { key: current, 'data-page': title, tabindex: 0 },
        h('h1.unseen', title),
        project && view(...parts),
      ),
    ])
    if (project) drawPanel(...panel)
  })
  settleWhatMoved()
}

// It goes to what was around a control that has gone, and never to another button.
function keepingFocus(change) {
  const around = []
  for (let each = document.activeElement; each; each = each.parentElement) around.push(each)
  change()
  const nearest = around.find((each) => each.isConnected)
  if (nearest === around[0] || document.activeElement !== document.body) return
  if (!nearest.hasAttribute('tabindex')) nearest.tabIndex = -1
  nearest.focus({ preventScroll: true })
}

function bar(current) {
  const onDesk = WIDE.matches ? ['briefs', 'activity'] : []
  const tabs = ['', 'board', 'runs', 'talk', 'report', ...onDesk, 'more']
  const marked = tabs.includes(current) ? current : 'more'
  const tab = (page) =>
    h('a', { key: page, href: to(page), 'aria-current': page === marked && 'page' }, [
      icon(PAGES[page].title.toLowerCase()),
      h('span', PAGES[page].title),
      badge(PAGES[page].count?.()),
    ])
  return h(
    'header.bar',
    h('a.brand', { href: to() }, h('img', { src: '/icon.svg', alt: '' }), h('span', 'Crewline')),
    projects(),
    h('nav', { 'aria-label': 'Pages' }, tabs.map(tab)),
    h('span.state.line', { 'data-state': connection, role: 'status' }, LINE[connection]),
    h('a.button.quiet', { 'aria-label': 'Search', href: to('search') }, icon('search')),
    h('button.quiet', { 'aria-label': 'Light or dark', onclick: switchTheme }, icon('theme')),
  )
}

function projects() {
  const all = look('cards')
  if (!all) return null
  const entry = ({ id, name, needs }) => [id, needs.length ? `${name} (${needs.length})` : name]
  const own = all.some(({ id }) => id === project) ? [] : [[project, look('about')?.folder ?? '?']]
  const entries = [...own, ...all.map(entry)].sort(([, a], [, b]) => a.localeCompare(b))
  const onchange = ({ target }) => location.assign(`/?project=${target.value}${to(route().page)}`)
  const after = (element) => (element.value = project)
  return h('select.project', { 'aria-label': 'Project', onchange, after }, options(entries))
}

function notices() {
  const newLink = ['run ', code('crewline dashboard'), ' and open the link that it prints.']
  const lines = [
    connection === 'lost' && [
      'The hub does not answer, so this may be out of date. If it or the dashboard was stopped, ',
      newLink,
    ],
    connection === 'shut-out' && ['Your login has ended. To get back in, ', newLink],
    outcome('about')?.error && [
      `${outcome('about').error.reason} `,
      h('a', { href: '/' }, 'See the other projects'),
    ],
    ...(look('about')?.problems ?? []),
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
  dialog.dataset.kind = isOpen ? kind : ''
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
// The second half of a double click on a card would close what the first has opened.
dialog.addEventListener('mousedown', (it) => it.target === dialog && it.detail < 2 && closePanel())
addEventListener('hashchange', redraw)
WIDE.addEventListener('change', redraw)
document.addEventListener('visibilitychange', redraw)
setInterval(redraw, AGES_MS)
navigator.locks?.request(`lookout ${location.search}`, () => {
  isLookout = true
  redraw()
  return new Promise(() => {}) // held until the tab closes
})
start(draw)
