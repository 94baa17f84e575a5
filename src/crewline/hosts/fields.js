const MAX_DIALOGS = 16
const MAX_SHOWN = 20_000

// A tool's arguments as texts that fit in a request to the hub, with a count of what is cut.
const fitted = (values) => {
  const texts = Object.entries(values ?? {})
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => [name, typeof value === 'string' ? value : JSON.stringify(value)])
    .sort(([, one], [, other]) => one.length - other.length)
  let room = MAX_SHOWN
  let cut = 0
  const shown = texts.map(([name, text]) => {
    const start = text.slice(0, room).toWellFormed()
    room -= start.length
    cut += text.length - start.length
    return [name, start]
  })
  return { fields: Object.fromEntries(shown), cut }
}
