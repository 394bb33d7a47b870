// Runs this project's hooks in opencode, through the launcher. `plugin-loom sync` writes this file; commit it.
import { spawn } from "node:child_process"
import { existsSync } from "node:fs"
import { fileURLToPath } from "node:url"

const LAUNCHER = fileURLToPath(new URL("../../.plugin-loom/run", import.meta.url))

// For each hook: its event, its name, its digest, its role, and the tools that it can concern.
const HOOKS = [
  // The hooks go here.
]

function launch(folder, [, name, digest, role], input) {
  // A guard that cannot run stops the call. Any other hook only says so.
  const blocks = role === "guard" && process.env.PLUGIN_LOOM_HOOKS !== "optional"
  const cannotRun = (why) => ({ [blocks ? "reason" : "systemMessage"]: `plugin-loom: ${name} cannot run: ${why}` })
  return new Promise((resolve) => {
    const child = spawn("sh", [LAUNCHER.replaceAll("\\", "/"), ".", name, digest, "opencode"], { cwd: folder })
    let output = ""
    let errors = ""
    child.stdout.setEncoding("utf8").on("data", (text) => (output += text))
    child.stderr.setEncoding("utf8").on("data", (text) => (errors += text))
    child.on("error", (error) => resolve(cannotRun(`${error.message}. PLUGIN_LOOM_HOOKS=optional goes without it.`)))
    child.on("close", (status) => resolve(status === 0 ? JSON.parse(output || "{}") : cannotRun(errors)))
    // The launcher does not read the input of a hook that it need not run.
    child.stdin.on("error", () => {})
    child.stdin.end(JSON.stringify(input))
  })
}

export const PluginLoom = async ({ client, directory }) => {
  const sessions = new Map()
  const pending = new Set()

  function session(id) {
    if (!sessions.has(id)) sessions.set(id, { context: [], forCall: new Map() })
    return sessions.get(id)
  }

  // Runs the hooks of some events side by side, and returns what they say together.
  async function fire(events, id, fields) {
    const concerns = ([event, , , , tools]) => events.includes(event) && new RegExp(tools).test(fields.tool_name)
    const hooks = existsSync(LAUNCHER) ? HOOKS.filter(concerns) : []
    const input = { session_id: id, cwd: directory, agent_type: session(id).subagent, ...fields }
    const answers = await Promise.all(hooks.map((hook) => launch(directory, hook, input)))
    const all = (key) => answers.map((answer) => answer[key]).filter(Boolean)
    for (const message of all("systemMessage")) client.tui.showToast({ body: { message, variant: "warning" } })
    return { refusal: all("reason").join("\n\n"), context: all("additionalContext"), input: all("updatedInput").at(-1) }
  }

  async function stop(id) {
    const state = session(id)
    const fields = { stop_hook_active: Boolean(state.isContinuing), last_assistant_message: state.lastMessage }
    const { refusal } = await fire([state.isChild ? "SubagentStop" : "Stop"], id, fields)
    state.isContinuing = Boolean(refusal) && !state.isChild
    if (!state.isContinuing) return
    await client.session.promptAsync({ path: { id }, body: { parts: [{ type: "text", text: refusal }] } })
  }

  return {
    event: async ({ event: { type, properties } }) => {
      if (type === "session.created") {
        Object.assign(session(properties.info.id), { source: "startup", isChild: Boolean(properties.info.parentID) })
      } else if (type === "session.compacted") {
        const { context } = await fire(["SessionStart"], properties.sessionID, { source: "compact" })
        if (context.length) session(properties.sessionID).context = context
      } else if (type === "session.idle") {
        // opencode does not wait for this handler, so `dispose` does.
        const stopping = stop(properties.sessionID).finally(() => pending.delete(stopping))
        pending.add(stopping)
      }
    },
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const state = session(sessionID)
      if (!state.hasStarted) {
        state.hasStarted = true
        state.subagent = state.isChild ? message.agent : undefined
        const event = state.isChild ? "SubagentStart" : "SessionStart"
        state.context = (await fire([event], sessionID, { source: state.source ?? "resume" })).context
      }
      if (state.isChild || state.isContinuing) return
      const prompt = parts.map((part) => (part.synthetic ? "" : (part.text ?? ""))).join("")
      const { refusal, context } = await fire(["UserPromptSubmit"], sessionID, { prompt })
      if (refusal) throw new Error(refusal)
      state.forPrompt = context
    },
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      system.push(...session(sessionID).context, ...(session(sessionID).forPrompt ?? []))
    },
    "experimental.text.complete": async ({ sessionID }, { text }) => {
      session(sessionID).lastMessage = text
    },
    "experimental.session.compacting": async ({ sessionID }) => {
      await fire(["PreCompact"], sessionID, {})
    },
    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      const call = { tool_name: tool, tool_input: args, tool_use_id: callID }
      const { refusal, context, input } = await fire(["PreToolUse"], sessionID, call)
      if (refusal) throw new Error(refusal)
      session(sessionID).forCall.set(callID, context)
      if (!input) return
      // opencode goes on with this very object.
      for (const key of Object.keys(args)) delete args[key]
      Object.assign(args, input)
    },
    "tool.execute.after": async ({ tool, sessionID, callID, args }, result) => {
      const call = { tool_name: tool, tool_input: args, tool_use_id: callID, tool_response: result }
      const { context } = await fire(["PostToolUse", "PostToolUseFailure"], sessionID, call)
      for (const text of [...(session(sessionID).forCall.get(callID) ?? []), ...context]) {
        if (result.content) result.content.push({ type: "text", text })
        else result.output += `\n\n${text}`
      }
      session(sessionID).forCall.delete(callID)
    },
    dispose: async () => {
      await Promise.all(pending)
      const started = [...sessions].filter(([, state]) => state.hasStarted && !state.isChild)
      await Promise.all(started.map(([id]) => fire(["SessionEnd"], id, { reason: "other" })))
    },
  }
}
