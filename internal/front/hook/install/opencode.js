// Written by "herma hook install opencode". It shows each tool call to
// herma-hook, and stops the call unless herma plainly has no objection.
import { execFile } from "node:child_process"

const [program, ...argv] = [/* argv */]

function check(call) {
  return new Promise((resolve, reject) => {
    const options = { timeout: Number(argv.at(-1)) * 1000, killSignal: "SIGKILL" }
    const child = execFile(program, argv, options, (error, stdout) => {
      let answer
      try {
        answer = JSON.parse(stdout)
      } catch {}
      if (!error && answer?.decision === "none") return resolve()
      reject(new Error(answer?.reason || "BLOCKED by herma. Its hook could not run. Tell the user to run: herma hook status"))
    })
    child.stdin?.on("error", () => {}) // the callback reports it
    child.stdin?.end(JSON.stringify(call))
  })
}

export default {
  id: "herma",
  // OpenCode 1
  async server({ directory }) {
    return {
      "tool.execute.before": ({ tool, sessionID }, { args }) => check({ tool, sessionID, cwd: directory, args }),
    }
  },
  // OpenCode 2
  async setup(ctx) {
    await ctx.tool.hook("execute.before", ({ tool, sessionID, input }) => check({ tool, sessionID, cwd: ctx.location.directory, args: input }))
  },
}
