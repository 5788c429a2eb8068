package toolcall

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/inline"
)

func (r *reader) claudeCode(event fields) {
	session := r.text(event, "session_id")
	r.begin(session, r.getenv("CLAUDE_PROJECT_DIR"), r.text(event, "cwd"))
	switch r.Phase {
	case Before:
		// With -p or in dontAsk mode an "ask" is a denial that nobody can lift.
		mode := r.text(event, "permission_mode")
		r.Asks = r.getenv("CLAUDE_CODE_ENTRYPOINT") != "sdk-cli" && mode != "dontAsk"
		r.claudeDialect(event)
		isCopilot := event.has("timestamp")
		r.AsksAside = !isCopilot && !strings.HasPrefix(r.getenv("CLAUDE_CODE_ENTRYPOINT"), "sdk-")
		r.Masked = r.Paired && !isCopilot && (oneOf(r.Tool, "Read Grep Write Edit MultiEdit NotebookEdit") || r.Tool == "Bash" && r.isScreened(session))
	case After:
		r.recall(func() { r.claudeDialect(event) })
		r.claudeResult(event)
	case Started:
		r.Script = r.getenv("CLAUDE_ENV_FILE")
	case Batch:
		r.claudeBatch(event)
	case Prompted:
		if r.Prompt = event.told("prompt"); strings.HasPrefix(r.Prompt, "<task-notification>") { // no person wrote it
			r.Phase = Other
		}
	}
	r.refer(event.told("tool_use_id"))
}

func (r *reader) claudeResult(event fields) {
	r.took(event["duration_ms"])
	if event.has("error") {
		r.Outcome.Status = action.Failed
		if rest, ok := strings.CutPrefix(event.told("error"), claudeFailure); ok {
			r.exited(rest)
		}
		return
	}
	r.Output, r.Outcome.Status = event["tool_response"], action.Succeeded
	if r.Tool != "Bash" || r.Output == nil {
		return
	}
	if event.inner("tool_response").has("backgroundTaskId") {
		r.Lingers, r.Outcome.Status = true, ""
	}
	r.exitedAfter(r.Output, screenedFailure)
}

// claudeFailure starts the result of a command that has failed.
const claudeFailure = "Exit code "

// claudeBatch reads the results of a model's calls, just before it gets them.
func (r *reader) claudeBatch(event fields) {
	for _, call := range event.objects("tool_calls") {
		tool, response := call.told("tool_name"), call["tool_response"]
		starts := func(text string) bool { return bytes.HasPrefix(response, []byte(`"`+text)) }
		switch {
		case starts("Claude requested permissions"), starts("Permission to use"):
			r.Results = append(r.Results, Result{Ref: call.told("tool_use_id"), NeverRan: true})
		case oneOf(tool, "Bash PowerShell") && starts(claudeFailure), strings.HasPrefix(tool, "mcp__"):
			r.Results = append(r.Results, Result{Unmasked: response})
		}
	}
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
		r.Lingers = args.flag("run_in_background")
	case "Monitor":
		r.otherTool(args)
		r.Lingers = true
	case "Workflow":
		r.Opaque = true
		r.code(inline.JavaScript, r.text(args, "script"))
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
		r.query(args, true)
	case "WebFetch":
		r.fetch(r.need(args, "url"))
	case "Glob", "WebSearch", "Agent", "Task", "TodoWrite", "Skill", "SlashCommand", "AskUserQuestion", "EnterPlanMode", "ExitPlanMode",
		"ToolSearch", "ListAgents", "SendMessage", "ReportFindings", "ScheduleWakeup", "CronList", "DeferredToolPlaceholder",
		"TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "TaskOutput", "TaskStop":
	default:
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
