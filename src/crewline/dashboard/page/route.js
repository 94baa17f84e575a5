// Where the page is: `#/page/part/part`, with `?task=ID` or `?agent=NAME` for a panel over it.

export function route() {
  const [path, query] = location.hash.slice(2).split('?')
  const [page, ...parts] = path.split('/').map(decoded)
  return { page, parts, panel: [...new URLSearchParams(query)][0] ?? [] }
}

export const to = (...parts) => `#/${parts.map(encodeURIComponent).join('/')}`

const here = () => location.hash.split('?')[0] || '#/'

export const panel = (kind, id = '') => `${here()}?${new URLSearchParams({ [kind]: id })}`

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
