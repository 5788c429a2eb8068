package toolcall

import (
	"io"
	"os"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/toolcall/patchfile"
)

// patch adds an action for each file that a patch changes.
func (r *reader) patch(dir, text string) {
	changes, err := patchfile.Parse(text)
	if err != nil {
		r.fail("the patch cannot be read: %w", err)
		return
	}
	for _, change := range changes {
		result := func(before string) (string, bool) {
			after, err := change.Apply(before)
			if err != nil { // the client may match more loosely
				return before + "\n" + addedLines(change.Body), false
			}
			return after, true
		}
		a := action.Action{Kind: action.Write, Text: change.Path, Dir: dir, Content: change.Body, Result: result, Edits: change.Kind != patchfile.Add}
		if change.Kind == patchfile.Delete || change.MoveTo != "" {
			a.Kind, a.Edits, a.Moves, a.Result = action.Delete, false, change.MoveTo != "", emptied
		}
		r.add(a)
		if change.MoveTo != "" {
			source := word.Abs(dir, change.Path)
			r.add(action.Action{Kind: action.Read, Text: change.Path, Dir: dir})
			r.add(action.Action{Kind: action.Write, Text: change.MoveTo, Dir: dir, Result: func(string) (string, bool) { return result(readSmall(source)) }})
		}
	}
}

func addedLines(patch string) string {
	var added strings.Builder
	for line := range strings.Lines(patch) {
		if rest, ok := strings.CutPrefix(line, "+"); ok {
			added.WriteString(rest)
		}
	}
	return added.String()
}

// readSmall returns the start of a regular file, or "".
func readSmall(name string) string {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, MaxInput))
	return string(data)
}

// patchesIn adds the patches that a command hands to Codex's apply_patch program, and reports whether there are any.
func (r *reader) patchesIn(command string) (found bool) {
	if !strings.Contains(command, "apply_patch") && !strings.Contains(command, "applypatch") && !strings.Contains(command, "Begin Patch") {
		return false
	}
	home := r.getenv("HOME")
	machine := &shell.Machine{Dir: r.dir, Paths: paths.New(paths.Options{Home: home}), Vars: map[string]string{"HOME": home}}
	for _, call := range shell.Analyze(command, machine).Calls {
		if name := word.Base(call.Argv[0].Text); name != "apply_patch" && name != "applypatch" {
			continue
		}
		text := call.Stdin.Text
		if args := call.Args(); len(args) > 0 {
			text = args[0].Text
		}
		if !word.IsLiteral(text) || !word.IsLiteral(call.Dir) {
			r.fail("the patch depends on what only the shell knows; send it to the apply_patch tool, or in a here-document with a quoted delimiter")
		}
		r.patch(call.Dir, text)
		found = true
	}
	return found
}
