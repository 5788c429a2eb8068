package toolcall

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/inline"
)

// begin notes the session, where it started and where the tool works. Either
// folder stands in for the other, and the hook's own for both.
func (r *reader) begin(session, started, dir string) {
	if session != "" {
		r.Session.ID = r.Session.Via + ":" + session
	}
	if r.dir = cmp.Or(dir, started); r.dir == "" {
		var err error
		if r.dir, err = os.Getwd(); err != nil {
			r.fail("the working directory is not known: %w", err)
		}
	}
	started = cmp.Or(started, r.dir)
	for _, folder := range []string{r.dir, started} {
		if !path.IsAbs(folder) {
			r.fail("the working directory %q is not an absolute Unix path", folder)
		}
	}
	r.Session.Dir, r.dir = path.Clean(started), path.Clean(r.dir)
}

// named reads the tool's name.
func (r *reader) named(event fields, key string) string {
	if r.Tool = r.text(event, key); r.Tool == "" {
		r.missing(key)
	}
	return r.Tool
}

func (r *reader) getenv(name string) string {
	for _, entry := range slices.Backward(r.environ) {
		if rest, ok := strings.CutPrefix(entry, name); ok && strings.HasPrefix(rest, "=") {
			return rest[1:]
		}
	}
	return ""
}

// enter moves to the folder that a tool's argument names, if it names one.
func (r *reader) enter(dir string) {
	if dir == "~" || strings.HasPrefix(dir, "~/") {
		dir = r.getenv("HOME") + dir[1:]
	}
	if !path.IsAbs(dir) {
		dir = r.dir + "/" + dir
	}
	r.dir = path.Clean(dir)
}

func (r *reader) add(a action.Action) {
	a.Dir = cmp.Or(a.Dir, r.dir)
	r.Actions = append(r.Actions, a)
}

func (r *reader) shell(command string) {
	r.add(action.Action{Kind: action.Shell, Text: command, Zsh: !r.Opaque && r.runsZsh()})
}

// runsZsh reports whether the client's own tool runs commands in zsh. Gemini, Copilot and Hermes always use bash.
func (r *reader) runsZsh() bool {
	shell := r.getenv("SHELL")
	switch r.Agent {
	case ClaudeCode:
		shell = cmp.Or(r.getenv("CLAUDE_CODE_SHELL"), shell)
	case Codex, Cursor, OpenCode:
	default:
		return false
	}
	return path.Base(shell) == "zsh"
}

func (r *reader) read(name string) { r.add(action.Action{Kind: action.Read, Text: name}) }

func (r *reader) fetch(url string) {
	if scheme(url) == "" && url != "" {
		url = "http://" + url // as a browser takes it
	}
	r.add(action.Action{Kind: action.Fetch, Text: url})
}

func (r *reader) code(language inline.Language, text string) {
	r.add(action.Action{Kind: action.Code, Language: language, Text: text})
}

func (r *reader) search(folder string) {
	r.add(action.Action{Kind: action.Search, Text: cmp.Or(folder, r.dir)})
}

// searchAll searches what any of some arguments name, or else the working directory.
func (r *reader) searchAll(args fields, keys ...string) {
	had := len(r.Actions)
	for _, key := range keys {
		for _, folder := range r.texts(args, key) {
			r.search(folder)
		}
	}
	if len(r.Actions) == had {
		r.search("")
	}
}

// readMatches reads what a glob matches, which is all below its fixed part.
func (r *reader) readMatches(pattern string) {
	if i := strings.IndexAny(pattern, "*?[{"); i >= 0 {
		pattern = pattern[:strings.LastIndexByte(pattern[:i], '/')+1]
	}
	r.search(pattern)
}

// fetchMentioned fetches the URLs in a piece of prose.
func (r *reader) fetchMentioned(prose string) {
	for token := range strings.FieldsSeq(prose) {
		end := strings.Index(token, "://")
		if end < 0 {
			continue
		}
		start := strings.LastIndexFunc(token[:end], func(c rune) bool { return !isLetter(c) }) + 1
		trailing := `.,;:!?)>"'` + "`"
		if !strings.Contains(token[end:], "[") {
			trailing += "]"
		}
		r.address(token[start:end] + "://" + strings.TrimRight(token[end+len("://"):], trailing))
	}
}

func (r *reader) write(name, content string) {
	r.add(action.Action{Kind: action.Write, Text: name, Content: content, Result: func(string) (string, bool) { return content, true }})
}

// change adds text to a file, at a place that is not known.
func (r *reader) change(name, added string) {
	r.add(action.Action{Kind: action.Write, Text: name, Edits: true, Content: added,
		Result: func(before string) (string, bool) { return before + "\n" + added, false }})
}

func (r *reader) remove(name string) {
	r.add(action.Action{Kind: action.Delete, Text: name, Result: emptied})
}

func emptied(string) (string, bool) { return "", true }

// replacement is one step of an edit.
type replacement struct {
	old, new string
	all      bool
}

func (r *reader) edit(name string, steps ...replacement) {
	var content strings.Builder
	for _, step := range steps {
		fmt.Fprintf(&content, "%d %d %t %s%s", len(step.old), len(step.new), step.all, step.old, step.new)
	}
	r.add(action.Action{Kind: action.Write, Text: name, Edits: true, Content: content.String(),
		Result: func(before string) (string, bool) { return replaced(before, steps) }})
}

func replaced(text string, steps []replacement) (after string, known bool) {
	known = true
	for _, step := range steps {
		count := 1
		if step.all {
			count = strings.Count(text, step.old)
		}
		switch {
		case step.old == "":
			text = step.new
		case !strings.Contains(text, step.old), len(text)+count*len(step.new) > MaxInput:
			// Several clients then look for a near match.
			text, known = text+"\n"+step.new, false
		default:
			text = strings.Replace(text, step.old, step.new, count)
		}
	}
	return text, known
}
