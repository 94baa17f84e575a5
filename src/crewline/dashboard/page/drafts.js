// What has been typed and not yet sent. It outlasts a change of page, a reload and a closed tab.

import { redraw } from './live.js'
import { toast } from './toast.js'

const PREFIX = 'draft '

let kept = read()

function read() {
  const names = Object.keys(localStorage).filter((name) => name.startsWith(PREFIX))
  return new Map(names.map((name) => [name.slice(PREFIX.length), JSON.parse(localStorage[name])]))
}

export const draft = (key) => kept.get(key)?.fields ?? {}

// `about` says in a list of drafts what it was for.
export function keep(key, about, fields) {
  if (!Object.keys(fields).length) return discard(key)
  const entry = { about, fields, place: location.search + location.hash }
  kept.set(key, entry)
  try {
    localStorage.setItem(PREFIX + key, JSON.stringify(entry))
  } catch {
    toast('The browser has no room for it, so a reload would lose it.', 'Draft not stored.')
  }
}

export function discard(key) {
  kept.delete(key)
  localStorage.removeItem(PREFIX + key)
}

// Those that hold words, and not only choices.
export function drafts(start = '') {
  const worded = ([key, { about, fields, place }]) => {
    const texts = Object.values(fields).filter((each) => each.trim?.())
    return { key, about, place, text: texts.join('\n\n') }
  }
  return [...kept].map(worded).filter(({ key, text }) => text && key.startsWith(start))
}

addEventListener('storage', ({ key }) => {
  if (!key?.startsWith(PREFIX)) return
  kept = read()
  redraw()
})
