package toolcall

import "github.com/herma-guard/herma/internal/analyze/inline"

func (r *reader) copilot(event fields) {
	r.Asks = true
	r.Session.AskOpenShell = true // typed text comes in pieces, which cannot be judged one by one
	if event.has("tool_name") {   // registered as PreToolUse, the hook gets Claude Code's dialect
		r.begin(r.text(event, "session_id"), "", r.text(event, "cwd"))
		r.claudeDialect(event)
		return
	}
	r.begin(r.text(event, "sessionId"), "", r.text(event, "cwd"))
	if tool := r.named(event, "toolName"); !r.barePatch(event, "toolArgs") {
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
	case "write_bash":
		r.shell(r.need(args, "input"))
	case "powershell":
		r.code(inline.PowerShell, r.need(args, "command"))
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
	case "web_fetch":
		r.fetch(r.need(args, "url"))
	case "glob":
	default:
		r.otherTool(args)
	}
}
