package toolcall

import (
	"net/url"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
)

func (r *reader) gemini(event fields) {
	r.begin(r.text(event, "session_id"), "", r.text(event, "cwd"))
	switch r.Phase {
	case Before:
		r.geminiTool(event)
		r.geminiRewrites()
		r.Masked = r.Paired && !r.Lingers // a setting has the output of a background command sent on its own
	case After:
		r.recall(func() { r.geminiTool(event) })
		response := event.inner("tool_response")
		r.Output, r.Outcome.Status = response["llmContent"], action.Succeeded
		switch {
		case response.has("error"):
			r.Outcome.Status = action.Failed
		case r.Lingers:
			r.Outcome.Status = ""
		case r.Tool == "run_shell_command":
			r.exitedAfter(r.Output, `\nExit Code: `)
		}
	case Prompted:
		r.Prompt = event.told("prompt")
	}
	r.refer("")
}

func (r *reader) geminiTool(event fields) {
	tool, args := r.named(event, "tool_name"), r.arguments(event, "tool_input")
	switch tool {
	case "run_shell_command":
		r.enter(r.text(args, "dir_path"))
		r.shell(r.need(args, "command"))
		r.Lingers = args.flag("is_background")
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
		r.query(args, false)
	case "web_fetch":
		r.fetchMentioned(r.text(args, "prompt"))
		if args.has("url") || !args.has("prompt") {
			r.fetch(r.need(args, "url"))
		}
	case "glob", "list_directory", "google_web_search", "write_todos", "update_topic", "list_background_processes", "read_background_output",
		"enter_plan_mode", "exit_plan_mode", "invoke_agent", "activate_skill", "ask_user":
	default:
		r.otherTool(args)
	}
}

// geminiRewrites repeats each action for the other files that Gemini may take its path to mean.
func (r *reader) geminiRewrites() {
	for _, a := range slices.Clone(r.Actions) {
		if a.Kind == action.Shell || a.Kind == action.Fetch || r.Opaque {
			continue
		}
		names := geminiSpellings(a.Text)
		for _, name := range names {
			if a.Edits && !path.IsAbs(name) {
				names = append(names, r.endingIn(path.Clean(name))...)
			}
		}
		for _, a.Text = range names[1:] {
			r.add(a)
		}
	}
}

// geminiSpellings returns a path, and what each step of Gemini's cleaning makes of it.
func geminiSpellings(name string) []string {
	const mostDecodings = 4 // it decodes once for each time that it resolves the path
	names := []string{name, strings.ReplaceAll(name, "\x00", "")}
	if rest, ok := strings.CutPrefix(names[1], "@"); ok && rest != "" {
		names = append(names, strings.TrimLeft(rest, `/\`))
	}
	if rest, ok := strings.CutPrefix(names[len(names)-1], "file://"); ok {
		names = append(names, strings.TrimPrefix(rest, "localhost"))
	}
	names = slices.Compact(names)
	for _, name := range names {
		for range mostDecodings {
			decoded, err := url.PathUnescape(name)
			if err != nil || decoded == name {
				break
			}
			name, names = decoded, append(names, decoded)
		}
	}
	return names
}

// endingIn finds the files that Gemini may edit in place of one that is not there: those whose path ends the same.
func (r *reader) endingIn(name string) (found []string) {
	const mostFolders = 5000 // Gemini looks into 50, but passes over what is ignored
	if _, err := os.Lstat(path.Join(r.dir, name)); err == nil {
		return nil
	}
	suffix := strings.ReplaceAll(name, `\`, "/")
	for i, folders := 0, []string{r.dir}; i < min(len(folders), mostFolders); i++ {
		entries, _ := os.ReadDir(folders[i]) // nor can Gemini read it
		for _, entry := range entries {
			if full := path.Join(folders[i], entry.Name()); entry.IsDir() {
				folders = append(folders, full)
			} else if entry.Name() == path.Base(suffix) && strings.HasSuffix(full, suffix) {
				found = append(found, full)
			}
		}
	}
	return found
}
