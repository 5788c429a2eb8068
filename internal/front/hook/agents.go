package hook

import (
	"encoding/json"
	"os"
	"strings"

	"github.com/herma-guard/herma/internal/inspect/inline"
)

func (r *reader) claudeCode(event fields) {
	r.begin(r.text(event, "session_id"), r.getenv("CLAUDE_PROJECT_DIR"), r.text(event, "cwd"))
	// With -p or in dontAsk mode an "ask" is a denial that nobody can lift.
	mode := r.text(event, "permission_mode")
	r.Asks = r.getenv("CLAUDE_CODE_ENTRYPOINT") != "sdk-cli" && mode != "dontAsk"
	r.claudeTool(r.named(event, "tool_name"), r.arguments(event, "tool_input"))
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
		r.search(r.text(args, "path"))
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

func (r *reader) codex(event fields) {
	// The model chooses cwd, so it must not decide the project. A live session,
	// which has a transcript, runs the hook in the folder where it started.
	started := ""
	if _, err := os.Stat(r.text(event, "transcript_path")); err == nil {
		started, _ = os.Getwd() // cwd stands in
	}
	r.begin(r.text(event, "session_id"), started, r.text(event, "cwd"))
	r.Session.AskOpenShell = true // write_stdin fires no hook
	tool, args := r.named(event, "tool_name"), r.arguments(event, "tool_input")
	switch tool {
	case "Bash":
		command := r.need(args, "command")
		r.shell(command)
		if r.patchesIn(command) {
			r.ID = r.text(event, "tool_use_id")
		}
	case "apply_patch":
		r.patch(r.dir, r.need(args, "command"))
		r.ID = r.text(event, "parent_tool_use_id")
		r.Again = r.ID != ""
	case "view_image":
		r.read(r.need(args, "path"))
	default:
		r.otherTool(args)
	}
}

func (r *reader) gemini(event fields) {
	r.begin(r.text(event, "session_id"), "", r.text(event, "cwd"))
	tool, args := r.named(event, "tool_name"), r.arguments(event, "tool_input")
	switch tool {
	case "run_shell_command":
		r.enter(r.text(args, "dir_path"))
		r.shell(r.need(args, "command"))
	case "write_file":
		r.write(r.need(args, "file_path"), r.need(args, "content"))
	case "replace":
		r.edit(r.need(args, "file_path"), r.replacement(args, "allow_multiple"))
	case "read_file":
		r.read(r.need(args, "file_path"))
	case "read_many_files":
		for _, pattern := range r.texts(args, "include") {
			r.readMatches(pattern)
		}
	case "grep_search", "search_file_content":
		r.search(r.text(args, "dir_path"))
	case "web_fetch":
		r.fetchMentioned(r.text(args, "prompt"))
		if args.has("url") || !args.has("prompt") {
			r.fetch(r.need(args, "url"))
		}
	case "glob", "list_directory", "google_web_search", "write_todos":
	default:
		r.otherTool(args)
	}
}

func (r *reader) cursor(event fields) {
	r.Agent = Cursor
	started, dir := "", r.text(event, "cwd")
	if roots := r.texts(event, "workspace_roots"); len(roots) > 0 {
		started = roots[0]
	} else if dir == "" {
		dir = r.getenv("HOME") // the hook's own folder is ~/.cursor
	}
	r.begin(r.text(event, "conversation_id"), started, dir)
	switch r.text(event, "hook_event_name") {
	case "beforeShellExecution":
		r.Asks = true
		r.shell(r.need(event, "command"))
	case "beforeMCPExecution": // its own command and url are the server's, which the user set up
		r.Asks = true
		r.named(event, "tool_name")
		r.otherTool(r.arguments(event, "tool_input"))
	case "beforeReadFile":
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
		if args.has("file_path") {
			r.search(r.text(args, "file_path"))
		}
		r.search(r.text(args, "path"))
	default:
		r.claudeTool(tool, args)
	}
}

func (r *reader) copilot(event fields) {
	r.Asks = true
	r.Session.AskOpenShell = true // typed text comes in pieces, which cannot be judged one by one
	if event.has("tool_name") {   // registered as PreToolUse, the hook gets Claude Code's dialect
		r.begin(r.text(event, "session_id"), "", r.text(event, "cwd"))
		r.claudeTool(r.named(event, "tool_name"), r.arguments(event, "tool_input"))
		return
	}
	r.begin(r.text(event, "sessionId"), "", r.text(event, "cwd"))
	tool := r.named(event, "toolName")
	if tool == "apply_patch" && event.has("toolArgs") && event["toolArgs"][0] == '"' {
		if text := r.text(event, "toolArgs"); !strings.HasPrefix(strings.TrimSpace(text), "{") {
			r.patch(r.dir, text)
			return
		}
	}
	r.copilotTool(tool, r.arguments(event, "toolArgs"))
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
		r.search(r.text(args, "path"))
		for _, folder := range r.texts(args, "paths") {
			r.search(folder)
		}
	case "web_fetch":
		r.fetch(r.need(args, "url"))
	case "glob":
	default:
		r.otherTool(args)
	}
}

// openCode reads what herma's own plugin sends.
func (r *reader) openCode(event fields) {
	r.begin(r.text(event, "sessionID"), "", r.text(event, "cwd"))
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
	case "webfetch":
		r.fetch(r.need(args, "url"))
	case "glob", "list", "task", "subagent", "todowrite", "websearch", "skill", "question":
	default:
		r.otherTool(args)
	}
}

func (r *reader) hermes(event fields) {
	r.begin(r.text(event, "session_id"), "", r.text(event, "cwd"))
	r.Session.AskOpenShell = true // typed text comes in pieces, which cannot be judged one by one
	tool, args := r.named(event, "tool_name"), r.arguments(event, "tool_input")
	switch tool {
	case "terminal":
		r.enter(r.text(args, "workdir"))
		r.shell(r.need(args, "command"))
	case "process", "process_manage":
		if typed := r.text(args, "data"); typed != "" {
			r.shell(typed)
		}
	case "execute_code":
		r.code(inline.Python, r.need(args, "code"))
	case "write_file":
		r.write(r.need(args, "path"), r.need(args, "content"))
	case "patch":
		if r.text(args, "mode") == "patch" {
			r.patch(r.dir, r.need(args, "patch"))
		} else {
			r.edit(r.need(args, "path"), r.replacement(args, "replace_all"))
		}
	case "read_file":
		r.read(r.need(args, "path"))
	case "search_files":
		if r.text(args, "target") != "files" {
			r.search(r.text(args, "path"))
		}
	case "web_search", "todo", "memory", "clarify":
	default: // such as web_extract and the browser's tools, which have URLs
		r.otherTool(args)
	}
}
