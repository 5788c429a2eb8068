package toolcall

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
