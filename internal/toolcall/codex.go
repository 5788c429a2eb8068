package toolcall

import "os"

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
			r.Showing = r.text(event, "tool_use_id")
		}
	case "apply_patch":
		r.patch(r.dir, r.need(args, "command"))
		r.Showing = r.text(event, "parent_tool_use_id")
		r.Again = r.Showing != ""
	case "view_image":
		r.read(r.need(args, "path"))
	default:
		r.otherTool(args)
	}
}
