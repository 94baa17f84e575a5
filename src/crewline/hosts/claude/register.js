// Crewline's mod. It keeps one call open to the hub, and starts a turn when that call returns
// a wake-up. The hub decides when; the mail itself comes through the UserPromptSubmit hook.

const SERVER = 'plugin:crewline:crew'
const LISTEN = { hook_event_name: 'Listen', wait_seconds: 1200 }
const FIRST_PAUSE_MS = 250
const LONGEST_PAUSE_MS = 60_000

const listen = async ($, pause) => {
  try {
    const { content, isError } = await $.mcp.call(SERVER, 'hook', LISTEN)
    if (isError) throw new Error(content[0]?.text)
    const { wake } = JSON.parse(content[0].text)
    if (wake) await $.prompt.submit({ text: wake })
    void listen($, FIRST_PAUSE_MS)
  } catch {
    // The server is still connecting, or the hub can't start. The host works on regardless.
    $.clock.after(pause, () => listen($, Math.min(pause * 2, LONGEST_PAUSE_MS)))
  }
}

export const register = (on) => {
  on('session.start', async ($, event, next) => {
    const started = await next(event)
    if (event.isInteractive) void listen($, FIRST_PAUSE_MS)
    return started
  })
}
