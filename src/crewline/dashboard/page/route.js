// Where the page is: `#/page/part/part`, with `?task=ID` or `?agent=NAME` for a panel over it.

import { project } from './line.js'

export function route() {
  const [path, query] = location.hash.slice(2).split('?')
  const [page, ...parts] = path.split('/').map(decoded)
  return { page, parts, panel: [...new URLSearchParams(query)][0] ?? [] }
}

export const to = (...parts) => `#/${parts.map(encodeURIComponent).join('/')}`

// A place in any project.
export const within = (id, hash) => (id === project ? hash : `/?project=${id}${hash}`)

// For a better name of the same place, which is no step in the browser's history.
export const rename = (hash) => queueMicrotask(() => location.replace(hash))

const here = () => location.hash.split('?')[0] || '#/'

export const panel = (kind, id = '', over = here()) =>
  `${over}?${new URLSearchParams({ [kind]: id })}`

export function closePanel() {
  if (location.hash.includes('?')) location.hash = here()
}

function decoded(part) {
  try {
    return decodeURIComponent(part)
  } catch {
    return part
  }
}
