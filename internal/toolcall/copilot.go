package toolcall

import (
	"cmp"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/inline"
)

func (r *reader) copilot(event fields) {
	r.Asks = true
	r.Session.AskOpenShell = true // typed text comes in pieces, which cannot be judged one by one
	r.begin(cmp.Or(r.text(event, "sessionId"), r.text(event, "session_id")), "", r.text(event, "cwd"))
	switch r.Phase {
	case Before:
		r.copilotCall(event)
		// The output of a command that ends in the background reaches no hook.
		r.Masked = r.Paired && r.err == nil && (oneOf(r.Tool, "view grep rg create edit") || r.Tool == "bash" && !r.Lingers && isBrief(r.Actions[0].Text))
	case After:
		r.recall(func() { r.copilotCall(event) })
		if r.Output, r.Outcome.Status = event["toolResult"], action.Succeeded; event.has("error") {
			r.Outcome.Status = action.Failed
		} else if r.Tool == "bash" && !r.exitedAfter(r.Output, " with exit code ") {
			r.Lingers, r.Outcome.Status = true, ""
		}
	case Prompted:
		r.Prompt = event.told("prompt")
	}
	r.refer("")
}

func (r *reader) copilotCall(event fields) {
	if event.has("tool_name") { // registered as PreToolUse, the hook gets Claude Code's dialect
		r.claudeDialect(event)
	} else if tool := r.named(event, "toolName"); !r.barePatch(event, "toolArgs") {
		r.copilotTool(tool, r.arguments(event, "toolArgs"))
	}
}

func (r *reader) copilotTool(tool string, args fields) {
	if tool == "str_replace_editor" {
		switch tool = r.need(args, "command"); tool {
		case "view", "create", "str_replace":
		default:
			tool = "insert"
		}
	}
	switch tool {
	case "bash":
		r.shell(r.need(args, "command"))
		r.Lingers = args.flag("detach") || args.has("mode") && args.told("mode") != "sync"
	case "write_bash":
		r.shell(r.need(args, "input"))
	case "powershell":
		r.code(inline.PowerShell, r.need(args, "command"))
	case "write_powershell":
		r.code(inline.PowerShell, r.need(args, "input"))
	case "create":
		r.write(r.need(args, "path"), r.text(args, "file_text"))
	case "edit", "str_replace":
		r.edit(r.need(args, "path"), replacement{old: r.need(args, "old_str"), new: r.text(args, "new_str")})
	case "insert":
		r.change(r.need(args, "path"), r.text(args, "new_str"))
	case "apply_patch":
		r.patch(r.dir, r.needAny(args, "input", "patch"))
	case "view":
		r.read(r.need(args, "path"))
	case "grep", "rg":
		r.searchAll(args, "path", "paths")
		r.query(args, true)
	case "web_fetch":
		r.fetch(r.need(args, "url"))
	case "glob", "read_bash", "stop_bash", "list_bash", "read_powershell", "stop_powershell", "list_powershell", "skill", "task", "read_agent",
		"write_agent", "list_agents", "fetch_copilot_cli_documentation", "report_intent", "ask_user", "web_search":
	default:
		r.otherTool(args)
	}
}
