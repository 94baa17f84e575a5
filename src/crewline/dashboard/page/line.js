// The line to the hub: the login's key, calls, and one event stream that comes back by itself.

const SILENCE_MS = 50_000
const RETRY_MS = [250, 500, 1000, 2000, 4000]
const CALL_MS = 90_000
const SHUT_OUT = 'Your login has ended. Run `crewline dashboard`, and open the new link.'

// Those of the calls whose outcome is unknown, so that trying again can't do a thing twice.
const keys = new Map()

export let project = new URLSearchParams(location.search).get('project') ?? ''

// The hub chooses a project for an address that names none. From then on the page keeps to it.
export function keepTo(id) {
  project = id
  history.replaceState(null, '', `?project=${id}${location.hash}`)
}

export function takeKeyFromLink() {
  const key = location.hash.match(/^#key=([\w-]+)$/)?.[1]
  if (!key) return
  localStorage.setItem('key', key)
  history.replaceState(null, '', `${location.search}#/`)
}

const post = (path, body, signal) =>
  fetch(path, {
    method: 'POST',
    headers: { Authorization: `Bearer ${localStorage.getItem('key')}` },
    body: JSON.stringify({ project, ...body }),
    signal,
  })

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms))

// Gives { result } or { error }. Every attempt has the same key, so the hub applies it once.
export async function call(operation, args, { project: where = project, seen } = {}) {
  const action = { project: where, operation, arguments: args }
  const name = JSON.stringify(action)
  const key = keys.get(name) ?? crypto.getRandomValues(new Uint32Array(4)).join('-')
  for (const ms of RETRY_MS) {
    try {
      const signal = AbortSignal.timeout(CALL_MS)
      const response = await post('/api/call', { ...action, key, seen }, signal)
      if ([401, 403].includes(response.status)) return { error: { reason: SHUT_OUT } }
      const outcome = await response.json()
      keys.delete(name)
      return outcome
    } catch {
      await pause(ms)
    }
  }
  keys.set(name, key)
  const reason = 'The hub does not answer. It is safe to try again: nothing is done twice.'
  return { error: { code: 'unconfirmed', reason } }
}

// Until `signal` aborts. `onBreak` hears 'lost' or 'shut-out'.
export async function follow(queries, signal, onEvent, onBreak) {
  for (let failures = 0; !signal.aborted; failures++) {
    const silence = new AbortController()
    let timer = setTimeout(() => silence.abort(), SILENCE_MS)
    let state = 'lost'
    try {
      const either = AbortSignal.any([signal, silence.signal])
      const response = await post('/api/events', { queries }, either)
      if (response.status === 401) state = 'shut-out'
      for await (const event of response.ok ? events(response) : []) {
        clearTimeout(timer)
        timer = setTimeout(() => silence.abort(), SILENCE_MS)
        failures = 0
        onEvent(event)
      }
    } catch (error) {
      if (!['TypeError', 'AbortError'].includes(error.name)) reportError(error)
    }
    clearTimeout(timer)
    if (signal.aborted) return
    onBreak(state)
    await pause(RETRY_MS[Math.min(failures, RETRY_MS.length - 1)])
  }
}

async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader()
  let rest = ''
  for (let chunk; !(chunk = await reader.read()).done;) {
    const parts = (rest + chunk.value).split('\n\n')
    rest = parts.pop()
    for (const part of parts) yield JSON.parse(part.slice('data: '.length))
  }
}
