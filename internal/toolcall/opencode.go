package toolcall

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
