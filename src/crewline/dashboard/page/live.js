// What the page knows. Whatever a view looks at while it is drawn, the hub keeps up to date.

import { call, follow, project } from './line.js'
import { hideToast, toast } from './toast.js'

const MAX_KEPT = 40

const outcomes = new Map()
const choices = new Map()
let answers = new Map()
let earlier = answers
let wanted = new Map()
let followed = ''
let stream = new AbortController()
let draw = () => {}
let isDue = false
let skew = 0

export let connection = 'connecting'

// The hub's time, since a phone's clock may differ.
export const now = () => Date.now() / 1000 + skew

// Gives { result } or { error }, once the hub has said.
export function outcome(operation, args = {}, where = project) {
  const query = { operation, arguments: args, project: where }
  const key = JSON.stringify(query)
  wanted.set(key, query)
  return outcomes.get(key)
}

export const look = (...query) => outcome(...query)?.result

// For what is too slow to be kept up to date. It is asked again when `version` changes, or by
// `again`, and until the new answer has come there is none.
export function asked(operation, args = {}, version = '') {
  const key = JSON.stringify([operation, args, version])
  if (!answers.has(key)) answers.set(key, earlier.get(key) ?? ask(operation, args))
  const again = () => {
    answers.delete(key)
    redraw()
  }
  return { ...answers.get(key), again }
}

function ask(operation, args) {
  const answer = {}
  call(operation, args).then((outcome) => {
    Object.assign(answer, outcome)
    redraw()
  })
  return answer
}

// Something that only this page remembers, such as how much of a list is shown.
export function choice(name, first) {
  const choose = (value) => {
    choices.set(name, value)
    redraw()
  }
  return [choices.get(name) ?? first, choose]
}

// Does something as the operator, and says how it went. Gives whether it was done.
// `seen` is the card or task as it was shown: if that has changed, the hub refuses.
export async function act(operation, args, { done, ...scope } = {}) {
  const { result, error } = await call(operation, args, scope)
  const text = error?.reason ?? (typeof done === 'function' ? done(result) : done)
  const verdict = error && (error.code === 'unconfirmed' ? 'Not confirmed.' : 'Not done.')
  if (text) toast(text, verdict)
  else if (done) hideToast()
  followed = '' // so that its effect shows at once, however busy the hub is
  redraw()
  return !error
}

export function start(drawing) {
  draw = drawing
  redraw()
}

export function redraw() {
  if (isDue) return
  isDue = true
  queueMicrotask(() => {
    isDue = false
    wanted = new Map()
    if (!document.hidden) [earlier, answers] = [answers, new Map()]
    draw()
    subscribe([...wanted.keys()].sort())
  })
}

function subscribe(keys) {
  if (followed === keys.join()) return
  followed = keys.join()
  stream.abort()
  stream = new AbortController()
  const unwanted = [...outcomes.keys()].filter((key) => !wanted.has(key))
  for (const key of unwanted.slice(0, -MAX_KEPT)) outcomes.delete(key)
  const onEvent = (event) => {
    skew = event.now - Date.now() / 1000
    for (const [place, each] of Object.entries(event.results)) outcomes.set(keys[place], each)
    become('live')
  }
  const queries = Object.fromEntries(keys.map((key, place) => [place, wanted.get(key)]))
  if (keys.length) follow(queries, stream.signal, onEvent, become)
}

function become(state) {
  connection = state
  redraw()
}
