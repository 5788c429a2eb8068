package toolcall

import (
	"strings"

	"github.com/herma-guard/herma/internal/action"
)

// openCode reads what herma's own plugin sends.
func (r *reader) openCode(event fields) {
	r.begin(r.text(event, "sessionID"), "", r.text(event, "cwd"))
	r.Paired = event.has("callID") // which herma's plugin sends only where it also has the event after
	switch r.Phase {
	case Before:
		r.openCodeTool(event)
		r.Masked = r.Paired && !r.Opaque // an error cannot be replaced, and an MCP server's may hold anything
	case After:
		r.recall(func() { r.openCodeTool(event) })
		if r.Output, r.Outcome.Status = event["output"], action.Succeeded; event.has("error") {
			r.Outcome.Status = action.Failed
		}
		r.exited(string(event["exit"]))
		if strings.HasPrefix(event.told("error"), "The user rejected permission") {
			r.Outcome.Status = action.Refused
		}
	case Prompted:
		r.Prompt = event.told("prompt")
	}
	r.Ref = event.told("callID")
}

func (r *reader) openCodeTool(event fields) {
	tool, args := r.named(event, "tool"), r.arguments(event, "args")
	switch tool {
	case "bash", "shell":
		r.enter(r.text(args, "workdir"))
		r.shell(r.need(args, "command"))
	case "write":
		r.write(r.needAny(args, "filePath", "path"), r.need(args, "content"))
	case "edit":
		r.edit(r.needAny(args, "filePath", "path"), replacement{r.need(args, "oldString"), r.need(args, "newString"), args.flag("replaceAll")})
	case "multiedit":
		r.change(r.needAny(args, "filePath", "path"), args.String())
	case "apply_patch", "patch":
		r.patch(r.dir, r.need(args, "patchText"))
	case "read":
		r.read(r.needAny(args, "filePath", "path"))
	case "grep":
		r.search(r.text(args, "path"))
		r.query(args, false)
	case "webfetch":
		r.fetch(r.need(args, "url"))
	case "glob", "list", "task", "subagent", "todowrite", "websearch", "skill", "question":
	default:
		r.otherTool(args)
	}
}
