// Crewline's mod. It runs a listener for the life of the session, and starts a turn for each line
// that the listener prints. The hub decides when; the mail itself comes through a hook.

const LISTENER = LISTENER_ARGV
const RESTART_AFTER_MS = 30_000

const listen = async ($) => {
  let partial = ''
  try {
    for await (const { stream, text } of $.process.spawn({ argv: LISTENER })) {
      if (stream !== 'stdout') continue
      const lines = (partial + text).split('\n')
      partial = lines.pop()
      if (lines.length) await $.prompt.submit({ text: lines.at(-1) })
    }
  } catch {
    // Meanwhile the hub wakes the session through its watched file.
  }
  $.clock.after(RESTART_AFTER_MS, () => listen($))
}

export const register = (on) => {
  on('session.start', async ($, event, next) => {
    if (event.isInteractive) void listen($)
    return next(event)
  })
}
