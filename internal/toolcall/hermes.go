package toolcall

import "github.com/herma-guard/herma/internal/analyze/inline"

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
