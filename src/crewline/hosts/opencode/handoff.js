const PATIENCE = 100 // seconds, for git in a large repository
const CONTINUED = ' (continued)'

// Left out, the agent would fall back to `build`, and a session in plan mode could write.
const manner = ({ agent, model }) => ({
  agent,
  model: model && { providerID: model.providerID, modelID: model.id },
  variant: model?.variant === 'default' ? undefined : model?.variant,
})

// The context as the last reply measured it, and the characters that have come since.
const measure = (messages) => {
  const byAge = messages.toSorted((a, b) => a.info.time.created - b.info.time.created)
  const last = byAge.findLastIndex(({ info }) => info.tokens?.total)
  if (last < 0 || byAge[last].info.summary) return { tokens: undefined, unmeasured: 0 }
  const since = byAge
    .slice(last)
    .flatMap(({ info, parts }) =>
      parts.map(({ text, state }) => (info.role === 'user' ? text : (state?.output ?? state?.error))),
    )
  const unmeasured = since.reduce((sum, text) => sum + (text?.length ?? 0), 0)
  return { tokens: byAge[last].info.tokens.total, unmeasured }
}

// As opencode has it by default. If it compacts sooner, the handoff takes the place of that.
const limitsOf = ({ context, input, output }) => {
  const reply = Math.min(output || Infinity, 32_000)
  const compacts_at = input ? input - Math.min(reply, 20_000) : context - reply
  return context ? { window: context, compacts_at } : {}
}

// Carries a handoff through, once the hub has said that one is due and the turn has ended.
const handoffs = ({ client, toasts, report, forget }) => {
  const narrators = new Set()

  const api = async (method, id, body) =>
    (await client.session[method]({ path: { id }, body, throwOnError: true })).data

  // As a child it is in no list of sessions. The agent is opencode's own for summaries.
  const narrative = async (old, text, seconds) => {
    const { id } = await api('create', undefined, { parentID: old.id, title: 'Handoff brief' })
    narrators.add(id)
    let timer
    try {
      const { model } = manner(old)
      const body = { agent: 'compaction', model, tools: { '*': false } }
      const { info, parts } = await Promise.race([
        api('prompt', id, { ...body, parts: [{ type: 'text', text }] }),
        new Promise((_, reject) => {
          timer = setTimeout(reject, seconds * 1000, new Error(`no reply in ${seconds} s`))
        }),
      ])
      if (info.error) throw new Error(info.error.data?.message ?? info.error.name)
      return { reply: parts.flatMap((part) => (part.type === 'text' ? part.text : [])).join('\n') }
    } finally {
      clearTimeout(timer)
      await api('abort', id).catch(() => {})
      await api('delete', id).catch(() => {})
      narrators.delete(id)
    }
  }

  // The sidebar follows `crewline.follows`, on each screen that shows the old session.
  const openFresh = async (session, line) => {
    const old = await api('get', session.id)
    const { id } = await api('create', undefined, {
      title: old.title.startsWith('New session - ')
        ? undefined
        : old.title.replace(CONTINUED, '') + CONTINUED,
      permission: old.permission,
      metadata: { 'crewline.follows': old.id },
    })
    if (!(await report(session, 'heir', { heir: id })).is_noted)
      throw new Error('the hub does not answer')
    const unsent = [...session.unsent.values()].map(({ id, sessionID, messageID, ...part }) => part)
    const parts = [...unsent, { type: 'text', text: line, synthetic: unsent.length > 0 }]
    forget(session) // late news of it would take the agent back
    await api('promptAsync', id, { ...manner(old), parts })
  }

  const run = async (session, was_cut) => {
    let hideStep
    const step = (text) => {
      hideStep?.()
      hideStep = toasts.add(`Handoff ${text}`, 'info', PATIENCE * 1000)
    }
    const ask = (step, details) =>
      report(session, 'handoff', { step, wait_seconds: PATIENCE, ...details })
    session.isHandingOff = true
    try {
      step('1/3: collecting the facts')
      const { brief, prompt, seconds } = await ask('write', { was_cut })
      if (!brief) throw new Error('the hub wrote no brief')
      step(`2/3: the model adds to brief ${brief}`)
      const told =
        prompt &&
        (await narrative(await api('get', session.id), prompt, seconds).catch((error) => ({
          failure: reasonOf(error),
        })))
      const { line } = await ask('narrate', told)
      if (!line) throw new Error('the hub did not finish the brief')
      step('3/3: opening a fresh session')
      await openFresh(session, line)
      hideStep()
    } catch (error) {
      hideStep()
      session.isHandingOff = false
      const { news } = await ask('fail', { failure: reasonOf(error) })
      if (!news?.length)
        toasts.add(`The handoff failed: ${reasonOf(error)}. Run \`crewline doctor\`.`, 'failure')
    }
  }

  return { run, isNarrator: (id) => narrators.has(id) }
}

const reasonOf = (error) => String(error?.message ?? error?.data?.message ?? error?.name)
