package toolcall

import (
	"encoding/json"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/inline"
)

func (r *reader) claudeCode(event fields) {
	r.begin(r.text(event, "session_id"), r.getenv("CLAUDE_PROJECT_DIR"), r.text(event, "cwd"))
	// With -p or in dontAsk mode an "ask" is a denial that nobody can lift.
	mode := r.text(event, "permission_mode")
	r.Asks = r.getenv("CLAUDE_CODE_ENTRYPOINT") != "sdk-cli" && mode != "dontAsk"
	r.claudeDialect(event)
}

// claudeDialect also reads Copilot, which runs a project's Claude Code hooks
// with Claude Code's names for the tools and its own for their arguments.
func (r *reader) claudeDialect(event fields) {
	tool := r.named(event, "tool_name")
	if r.barePatch(event, "tool_input") {
		return
	}
	args := r.arguments(event, "tool_input")
	if own := map[string]string{"Write": "create", "Edit": "edit", "Read": "view"}[tool]; own != "" && args.has("path") {
		if r.copilotTool(own, args); !args.has("file_path") { // with both, either may be a decoy
			return
		}
	}
	r.claudeTool(tool, args)
}

// barePatch reads arguments that are a patch's text and not JSON, and reports whether they are.
func (r *reader) barePatch(event fields, key string) bool {
	if !event.has(key) || event[key][0] != '"' || !strings.HasPrefix(strings.TrimSpace(r.text(event, key)), "***") {
		return false
	}
	r.patch(r.dir, r.text(event, key))
	return true
}

func (r *reader) claudeTool(tool string, args fields) {
	switch tool {
	case "Bash":
		r.shell(r.need(args, "command"))
	case "PowerShell":
		r.code(inline.PowerShell, r.need(args, "command"))
	case "Write":
		r.write(r.need(args, "file_path"), r.need(args, "content"))
	case "Edit":
		r.edit(r.need(args, "file_path"), r.replacement(args, "replace_all"))
	case "MultiEdit":
		r.edit(r.need(args, "file_path"), r.replacements(args)...)
	case "NotebookEdit":
		r.change(r.need(args, "notebook_path"), r.text(args, "new_source"))
	case "Read":
		r.read(r.need(args, "file_path"))
	case "Grep":
		r.searchAll(args, "path", "paths")
	case "WebFetch":
		r.fetch(r.need(args, "url"))
	case "Glob", "WebSearch", "Agent", "Task", "TodoWrite", "Skill", "SlashCommand", "AskUserQuestion", "ExitPlanMode":
	default: // such as Monitor, which has a command
		r.otherTool(args)
	}
}

func (r *reader) replacement(args fields, all string) replacement {
	return replacement{r.need(args, "old_string"), r.need(args, "new_string"), args.flag(all)}
}

func (r *reader) replacements(args fields) []replacement {
	var edits []fields
	if json.Unmarshal(args["edits"], &edits) != nil {
		r.fail("edits is not a list of objects")
	}
	steps := make([]replacement, len(edits))
	for i, edit := range edits {
		steps[i] = r.replacement(edit, "replace_all")
	}
	return steps
}
