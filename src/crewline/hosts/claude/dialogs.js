// Permission dialogs, which the operator may also answer through the hub.
//
// A PermissionRequest hook that waited for that would hold a subagent's dialog back. So the dialog
// opens as ever, and an answer from the hub abandons the call beneath, which closes it. A call that
// is allowed is then made again, and passes its check once, if its arguments are those shown.

const CHECK_DIALOGS = 'dialogs'
// The first two are questions, which no yes or no settles. Crewline's own tools need no permission.
const ASKING_TOOLS = /^(?!AskUserQuestion$|ExitPlanMode$|mcp__plugin_crewline_crew__)/
const AGAIN = 'Crewline makes this call again, now that the operator has allowed it.'

const calls = new Map() // those under way, by tool_use_id
let hasReported = false
let isReportDue = false
let wakeReporter

const reportDialogs = () => {
  hasReported = isReportDue = true
  wakeReporter?.()
}

// It runs outside any call's hooks, since Esc aborts whatever those ask of the host.
const keepReporting = async (report) => {
  for (;;) {
    if (!isReportDue) await new Promise((wake) => (wakeReporter = wake))
    isReportDue = false
    await exchange(report).catch(() => {})
  }
}

const exchange = async (report) => {
  const open = [...calls.values()].filter(({ dialog }) => dialog).slice(0, MAX_DIALOGS)
  const { denials = {} } = await report(open.map(({ dialog }) => dialog))
  for (const call of open) {
    const denial = denials[call.dialog?.key]
    if (denial === undefined) continue
    call.granted = denial ? undefined : call.asked
    call.isAnswered = true
    call.mayRun = false
    closeDialog(call)
    call.settle({ deny: denial || AGAIN })
  }
}

const closeDialog = (call) => {
  const wasOpen = call.dialog
  call.dialog = call.asked = undefined
  if (wasOpen) reportDialogs()
}

// The event does not say which call it is for. Whichever is taken, its own arguments are shown.
const openDialog = ({ tool_name, tool_input, agent_id }) => {
  const asking = [...calls.values()].filter(
    ({ asked, dialog, tool, agentId }) =>
      asked && !dialog && tool === tool_name && agentId === (agent_id || undefined),
  )
  const same = asking.find(({ asked }) => asked === JSON.stringify(tool_input))
  const call = same ?? (asking.length === 1 ? asking[0] : undefined)
  if (!call) return
  const about = { key: crypto.randomUUID(), tool: call.tool, by_subagent: Boolean(call.agentId) }
  call.dialog = { ...about, ...fitted(JSON.parse(call.asked)) }
  reportDialogs()
}

// Beneath it is `raceCall`, whose answer may be to try again.
const makeCall = async (event, next) => {
  const call = { tool: event.tool, agentId: event.agentId, mayRun: true }
  calls.set(event.tool_use_id, call)
  try {
    let result = await next(event)
    while (call.granted && result.deny === AGAIN) result = await next(event)
    return result
  } finally {
    calls.delete(event.tool_use_id)
    closeDialog(call)
  }
}

const raceCall = (event, next) => {
  const call = calls.get(event.tool_use_id)
  if (!call) return next(event)
  return Promise.race([new Promise((settle) => (call.settle = settle)), next(event)])
}

const checkedCall = ({ tool_use_id, input }, verdict) => {
  const call = calls.get(tool_use_id)
  if (!call) return verdict
  const { granted } = call
  call.granted = undefined
  call.mayRun = true
  if (verdict.decision !== 'ask') return verdict
  const asked = JSON.stringify(input)
  if (asked === granted) return { decision: 'allow' }
  call.asked = asked
  return verdict
}

// The terminal's yes may come in the same instant as the hub's answer. The call runs once at most.
const startsCall = ({ tool_use_id }) => {
  const call = calls.get(tool_use_id)
  if (!call) return true
  const { mayRun } = call
  call.mayRun = !call.isAnswered
  closeDialog(call)
  return mayRun
}
