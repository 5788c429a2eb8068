// Written by "herma hook install opencode". It shows each tool call and its output to
// herma-hook, and stops the one or withholds the other unless herma plainly has no objection.
import { execFile } from "node:child_process"

const [program, ...argv] = [/* argv */]

function send(event, refusal) {
  return new Promise((resolve, reject) => {
    const options = { timeout: Number(argv.at(-1)) * 1000, killSignal: "SIGKILL", maxBuffer: Infinity }
    const child = execFile(program, argv, options, (error, stdout) => {
      let answer
      try {
        answer = JSON.parse(stdout)
      } catch {}
      if (!error && answer?.decision === "none" && !answer.reason) return resolve(answer)
      reject(new Error(answer?.reason || refusal + " by herma. Its hook could not run. Tell the user to run: herma hook status"))
    })
    child.stdin?.on("error", () => {}) // the callback reports it
    child.stdin?.end(JSON.stringify(event))
  })
}

export default {
  id: "herma",
  // OpenCode 1
  async server({ directory: cwd }) {
    const note = (hook_event_name, event) => send({ hook_event_name, cwd, ...event }).catch(() => {})
    return {
      "tool.execute.before": async (call, { args }) => {
        await send({ ...call, cwd, args }, "BLOCKED")
      },
      "tool.execute.after": async (call, result) => {
        const output = { output: result?.output, content: result?.content } // an MCP tool has content
        const answer = await send({ hook_event_name: "PostToolUse", ...call, cwd, output, exit: result?.metadata?.exit }, "WITHHELD")
        if (answer.output) Object.assign(result, answer.output)
        if (answer.notice && typeof result?.output === "string") result.output += "\n\n" + answer.notice
      },
      "chat.message": async ({ sessionID }, { parts }) => {
        const prompt = parts.filter((part) => part.type === "text" && !part.synthetic).map((part) => part.text)
        if (prompt.length > 0) await note("UserPromptSubmit", { sessionID, prompt: prompt.join("\n") })
      },
      event: async ({ event: { type, properties } }) => {
        const { sessionID, tool, callID, state } = properties?.part ?? properties ?? {}
        if (type === "session.idle") await note("Stop", { sessionID })
        if (type === "message.part.updated" && state?.status === "error") {
          await note("PostToolUseFailure", { sessionID, tool, callID, args: state.input, error: state.error })
        }
      },
    }
  },
  // OpenCode 2
  async setup(ctx) {
    await ctx.tool.hook("execute.before", async ({ tool, sessionID, input }) => {
      await send({ tool, sessionID, cwd: ctx.location.directory, args: input }, "BLOCKED")
    })
  },
}
