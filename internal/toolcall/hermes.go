package toolcall

import (
	"cmp"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/inline"
)

func (r *reader) hermes(event fields) {
	r.begin(r.text(event, "session_id"), "", r.text(event, "cwd"))
	r.Session.AskOpenShell = true // typed text comes in pieces, which cannot be judged one by one
	settings := readSmall(cmp.Or(r.getenv("HERMES_HOME"), r.getenv("HOME")+"/.hermes") + "/config.yaml")
	r.Paired = r.Paired || strings.Count(settings, " hermes --timeout ") > 1 // a flag would cost the entry its user's consent
	extra := event.inner("extra")
	switch r.Phase {
	case Before:
		r.hermesTool(event)
	case After:
		r.recall(func() { r.hermesTool(event) })
		r.took(extra["duration_ms"])
		r.Outcome.Status = cmp.Or(map[string]action.Status{"ok": action.Succeeded, "error": action.Failed, "blocked": action.Failed}[extra.told("status")], action.Ran)
	case Prompted:
		r.Prompt = extra.told("user_message")
	}
	r.refer(extra.told("tool_call_id"))
}

func (r *reader) hermesTool(event fields) {
	tool, args := r.named(event, "tool_name"), r.arguments(event, "tool_input")
	switch tool {
	case "terminal":
		r.enter(r.text(args, "workdir"))
		r.shell(r.need(args, "command"))
		r.Lingers = args.flag("background")
	case "process", "process_manage":
		if typed := r.text(args, "data"); typed != "" {
			r.shell(typed)
		}
	case "execute_code", "browser_exec":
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
			r.query(args, false)
		}
	case "web_search", "todo", "memory", "clarify":
	default: // such as web_extract and the browser's tools, which have URLs
		r.otherTool(args)
	}
}
