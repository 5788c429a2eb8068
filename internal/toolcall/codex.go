package toolcall

import (
	"cmp"
	"os"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/hookfile"
)

func (r *reader) codex(event fields) {
	// The model chooses cwd, so it must not decide the project. A live session,
	// which has a transcript, runs the hook in the folder where it started.
	started := ""
	if _, err := os.Stat(r.text(event, "transcript_path")); err == nil {
		started, _ = os.Getwd() // cwd stands in
	}
	r.begin(r.text(event, "session_id"), started, r.text(event, "cwd"))
	r.Session.AskOpenShell = true // write_stdin fires no hook
	r.Paired = r.Paired || hookfile.CodexRunsAfterHook(cmp.Or(r.getenv("CODEX_HOME"), r.getenv("HOME")+"/.codex")+"/config.toml")
	switch r.Phase {
	case Before:
		r.codexTool(event)
		// What a command has printed when Codex stops waiting for it reaches no hook.
		r.Masked = r.Paired && r.Tool == "Bash" && r.err == nil && isBrief(r.Actions[0].Text)
	case After:
		r.recall(func() { r.codexTool(event) })
		if r.Output, r.Outcome.Status = event["tool_response"], action.Succeeded; r.Tool == "Bash" {
			r.Outcome.Status = action.Ran // the exit code is not told
		}
	case Prompted:
		r.Prompt = event.told("prompt")
	}
	// A patch in a command ends only as the second of its two showings.
	r.refer(cmp.Or(r.Showing, event.told("tool_use_id")))
}

func (r *reader) codexTool(event fields) {
	tool, args := r.named(event, "tool_name"), r.arguments(event, "tool_input")
	switch tool {
	case "Bash":
		command := r.need(args, "command")
		r.shell(command)
		if r.patchesIn(command) {
			r.Showing = r.text(event, "tool_use_id")
		}
	case "apply_patch":
		r.patch(r.dir, r.need(args, "command"))
		r.Showing = r.text(event, "parent_tool_use_id")
		r.Again = r.Showing != ""
	case "view_image":
		r.read(r.need(args, "path"))
	case "write_stdin":
		if typed := r.text(args, "chars"); typed != "" {
			r.shell(typed)
		}
	case "update_plan", "tool_search", "web_search", "request_user_input", "list_agent_models", "list_mcp_resources", "list_mcp_resource_templates":
	default:
		r.otherTool(args)
	}
}
