// Crewline's plugin. It reports what opencode's sessions do, and carries out the hub's answers.

import { connect } from './bridge.js'

const PREFIX = 'crew_'
const GUARDED = ['write', 'edit', 'apply_patch', 'bash']
const DIALOG = /^(permission|question)\.(asked|replied|rejected)$/
const START_MS = 30_000

const tooLate = () =>
  new Promise((_, reject) => {
    setTimeout(reject, START_MS, new Error('The hub does not answer.')).unref()
  })

const server = async ({ client, directory }) => {
  const sessions = new Map()
  const warnings = new WeakMap()
  const spent = { input: 0, output: 0, dollars: 0 } // by all sessions, for when this is a worker

  const toast = (message, variant = 'info') =>
    client.tui.showToast({ body: { title: 'Crewline', message, variant } }).catch(() => {})

  const infoOf = async (id) => (await client.session.get({ path: { id }, throwOnError: true })).data

  // What the hub is told of a session. A subagent's `root` is the session that started it.
  const sessionOf = async (id) => {
    if (sessions.has(id)) return sessions.get(id)
    const { parentID, title } = await infoOf(id)
    const parent = parentID && (await sessionOf(parentID))
    const session = { id, title, dialogs: new Set() }
    session.root = parent ? parent.root : session
    if (!sessions.has(id)) sessions.set(id, session)
    return sessions.get(id)
  }

  const metaOf = ({ id, root }) => ({
    'crewline/session': root.id,
    'crewline/subagent': root.id !== id,
  })

  const report = (session, event, details) => {
    const { id, title, tokens, window } = session.root
    const facts = { session: id, by_subagent: id !== session.id, title, tokens, window, spent }
    return hub.hook({ event, ...facts, ...details }, metaOf(session))
  }

  const wake = async ({ id, text, fresh }) => {
    // Left out, the agent would fall back to `build`, and a session in plan mode could write.
    const { agent, model } = await infoOf(id)
    if (!agent) return
    if (fresh) id = (await client.session.create({ body: {} })).data.id
    const body = {
      agent,
      model: model && { providerID: model.providerID, modelID: model.id },
      variant: model?.variant === 'default' ? undefined : model?.variant,
      parts: [{ type: 'text', text }],
    }
    await client.session.promptAsync({ path: { id }, body })
    if (fresh)
      await client.tui.publish({
        body: { type: 'tui.session.select', properties: { sessionID: id } },
      })
  }

  // Adds text to the request that is about to be made, and to the history that later ones replay.
  const append = async (messages, text) => {
    const last = messages.at(-1)
    let part = last.parts.findLast(({ state }) => ['completed', 'error'].includes(state?.status))
    if (part) {
      part.state[part.state.status === 'error' ? 'error' : 'output'] += `\n\n${text}`
    } else {
      const { info, parts } = messages.findLast(({ info }) => info.role === 'user')
      const id = `${parts.at(-1)?.id ?? 'prt_'}c`
      part = {
        id,
        sessionID: info.sessionID,
        messageID: info.id,
        type: 'text',
        text,
        synthetic: true,
      }
      parts.push(part)
    }
    const url = `/session/${part.sessionID}/message/${part.messageID}/part/${part.id}`
    await client._client.patch({ url, body: part }) // the plugin's client has no method for it
  }

  const beforeRequest = async (messages) => {
    const { info, parts } = messages.at(-1)
    const session = await sessionOf(info.sessionID)
    if (session.isCompacting) return // these are the messages to sum up
    session.finish = session.error = undefined
    const typed = parts.find(
      (part) => info.role === 'user' && part.type === 'text' && !part.synthetic,
    )
    const {
      text,
      notice,
      hidden = [],
    } = await report(session, 'request', { prompt: typed?.text.slice(0, 200) })
    const user = messages.findLast(({ info }) => info.role === 'user').info
    for (const name of hidden) user.tools = { ...user.tools, [PREFIX + name]: false }
    if (notice) void toast(notice)
    if (text) await append(messages, text)
  }

  const followDialog = (session, type, { id, requestID }) => {
    const { dialogs } = session.root
    if (type.endsWith('.asked')) dialogs.add(id)
    else dialogs.delete(requestID)
    return report(session, 'dialogs', { open: dialogs.size })
  }

  const count = (session, { role, time, tokens, cost }) => {
    if (role !== 'assistant' || !time.completed || time.created <= session.countedAt) return
    session.countedAt = time.created
    spent.input += tokens.input + tokens.cache.read + tokens.cache.write
    spent.output += tokens.output + tokens.reasoning
    spent.dollars += cost
  }

  // The events of a session that is no subagent.
  const events = {
    'message.updated': (session, { info }) => {
      if (!info.finish || info.time.created < session.answeredAt) return
      session.answeredAt = info.time.created
      session.finish = info.finish
      session.tokens = info.summary ? undefined : info.tokens.total || session.tokens
    },
    'session.error': (session, { error }) => {
      session.error = { name: error?.name, status: error?.data?.statusCode }
    },
    'session.status': (session, { status }) => {
      const wasRetrying = session.isRetrying
      session.isRetrying = status.type === 'retry'
      if (status.type === 'retry') return report(session, 'retry', { at: status.next / 1000 })
      if (status.type === 'busy') return wasRetrying && report(session, 'busy')
      session.dialogs.clear()
      session.isCompacting = false
      return report(session, 'idle', { finish: session.finish, error: session.error })
    },
    'session.updated': (session, { info }) => {
      if (info.title === session.title) return
      session.title = info.title
      return report(session, 'title')
    },
    'session.compacted': (session) => report(session, 'compacted'),
    'session.deleted': (session) => {
      sessions.delete(session.id)
      return report(session, 'deleted')
    },
  }

  const hub = connect(directory, { 'notifications/crewline/wake': wake })
  let instructions, tools
  try {
    tools = (await Promise.race([hub.request('tools/list'), tooLate()])).tools
    instructions = (await hub.open()).instructions
  } catch (error) {
    hub.close()
    // Until the first prompt there may be no screen to show it on.
    let warning
    const message = `This opencode is not in the crew. ${error.message}`
    return { 'chat.message': async () => void (warning ??= toast(message, 'warning')) }
  }
  const listed = new Map(tools.map((tool) => [PREFIX + tool.name, tool]))

  const pluginTool = ({ name, description, inputSchema }) => ({
    description,
    args: inputSchema.properties,
    execute: async (args, { sessionID, abort }) =>
      hub.call(name, args, metaOf(await sessionOf(sessionID)), abort),
  })

  return {
    tool: Object.fromEntries([...listed].map(([name, tool]) => [name, pluginTool(tool)])),

    // Without this, opencode marks every argument as required.
    'tool.definition': async ({ toolID }, output) => {
      if (listed.has(toolID)) output.jsonSchema = listed.get(toolID).inputSchema
    },

    // Some providers take only one system message.
    'experimental.chat.system.transform': async ({ sessionID }, { system }) => {
      if (sessionID)
        system.push(`${system.pop() ?? ''}\n\n${instructions} Its tools start with ${PREFIX}.`)
    },

    'experimental.chat.messages.transform': (_, { messages }) =>
      beforeRequest(messages).catch(() => {}),

    'experimental.session.compacting': async ({ sessionID }) => {
      const session = await sessionOf(sessionID).catch(() => {})
      if (!session) return
      session.isCompacting = true
      session.error = undefined
      await report(session, 'busy')
    },

    'chat.params': async ({ sessionID, agent, model }) => {
      const session = sessions.get(sessionID) ?? {}
      if (agent === 'compaction') session.isCompacting = false
      else if (agent !== 'title') session.window = model.limit?.context || undefined
    },

    'tool.execute.before': async ({ tool, sessionID, callID }, { args }) => {
      const session = GUARDED.includes(tool) && (await sessionOf(sessionID).catch(() => {}))
      if (!session || !args) return
      // Only what names files: the content may be more than a request can hold.
      const patch = String(args.patchText ?? '')
        .split('\n')
        .filter((line) => line.includes('*** '))
        .join('\n')
      const details = { tool, call: callID, path: args.filePath, patch, command: args.command }
      const { denial, warning } = await report(session, 'before_tool', details)
      if (denial) throw new Error(denial)
      if (warning) warnings.set(args, warning)
    },

    'tool.execute.after': async ({ tool, sessionID, callID, args }, output) => {
      const session = tool === 'bash' && sessions.get(sessionID)
      const warning = session
        ? (await report(session, 'after_shell', { call: callID })).warning
        : warnings.get(args)
      if (warning) output.output += `\n\n${warning}`
    },

    'shell.env': async ({ sessionID }, { env }) => {
      const session = sessions.get(sessionID)
      if (!session) return
      env.OPENCODE_SESSION_ID = session.root.id
      void report(session, 'busy') // the operator's own `!` command asks no model
    },

    event: async ({ event: { type, properties } }) => {
      const session = sessions.get(properties?.sessionID)
      if (!session) return
      if (type === 'message.updated') count(session, properties.info)
      if (DIALOG.test(type)) await followDialog(session, type, properties)
      else if (session === session.root) await events[type]?.(session, properties)
    },

    dispose: async () => hub.close(),
  }
}

// opencode 2 asks for `setup`, and has none of the hooks above.
export default { id: 'crewline', server, setup() {} }
