package toolcall

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/herma-guard/herma/internal/action"
)

func (r *reader) cursor(event fields) {
	started, dir := "", r.text(event, "cwd")
	if roots := r.texts(event, "workspace_roots"); len(roots) > 0 {
		started = roots[0]
	} else if dir == "" {
		dir = r.getenv("HOME") // the hook's own folder is ~/.cursor
	}
	r.begin(r.text(event, "conversation_id"), started, dir)
	switch r.Phase {
	case Before:
		r.cursorCall(event)
	case After:
		r.recall(func() { r.cursorCall(event) })
		r.cursorResult(event)
	case Prompted:
		r.Prompt = event.told("prompt")
	}
	// The events before a command, a read or an MCP call have no id, and other arguments than the one after.
	if name, isMCP := strings.CutPrefix(r.Tool, "MCP:"); isMCP || r.Opaque {
		r.Ref = digest(name, r.Arguments)
	} else if len(r.Actions) > 0 {
		r.Ref = digest(r.Text(), nil)
	}
}

func (r *reader) cursorResult(event fields) {
	r.took(event["duration"])
	switch {
	case event.told("failure_type") == "permission_denied":
		r.Outcome.Status = action.Refused
	case event.has("failure_type"), event.has("error_message"):
		r.Outcome.Status = action.Failed
	case strings.HasPrefix(r.Tool, "MCP:"):
		r.Output, r.Outcome.Status = event["tool_output"], action.Ran
		if inner := []byte(event.told("tool_output")); jsontext.Value(inner).IsValid() {
			r.Output = inner
		}
	default:
		r.Outcome.Status = action.Ran
	}
}

func (r *reader) cursorCall(event fields) {
	switch r.text(event, "hook_event_name") {
	case "beforeShellExecution":
		r.Asks, r.Tool = true, "Shell"
		r.shell(r.need(event, "command"))
	case "beforeMCPExecution": // its own command and url are the server's, which the user set up
		r.Asks = true
		r.named(event, "tool_name")
		r.Server = cmp.Or(r.text(event, "mcp_server_name"), r.text(event, "command"), r.text(event, "url"))
		r.otherTool(r.arguments(event, "tool_input"))
	case "beforeReadFile":
		r.Tool = "Read"
		r.read(r.need(event, "file_path"))
	default:
		r.cursorTool(r.named(event, "tool_name"), r.arguments(event, "tool_input"))
	}
}

func (r *reader) cursorTool(tool string, args fields) {
	switch tool {
	case "Shell", "Bash":
		r.enter(r.text(args, "working_directory"))
		r.shell(r.need(args, "command"))
	case "Write", "Edit":
		switch name := r.needAny(args, "file_path", "path"); {
		case args.has("old_string"):
			r.edit(name, r.replacement(args, "replace_all"))
		case args.has("edits"):
			r.edit(name, r.replacements(args)...)
		case args.has("content") || args.has("contents"):
			r.write(name, r.needAny(args, "content", "contents"))
		default:
			r.change(name, args.String())
		}
	case "Delete":
		r.remove(r.needAny(args, "file_path", "path"))
	case "Read":
		r.read(r.needAny(args, "file_path", "path"))
	case "Grep":
		r.searchAll(args, "path", "file_path")
		r.query(args, false)
	default:
		r.claudeTool(tool, args)
	}
}
