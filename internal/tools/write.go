package tools

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/secrets"
	"github.com/herma-guard/herma/internal/toolcall/patchfile"
)

// edit is one change to one file.
type edit struct {
	path    string
	content string // what the model wrote, for an approval to bind to
	apply   func(before string) (string, error)
	deletes bool
	moves   bool   // it is deleted here, and written elsewhere
	from    string // the file whose text it starts from, if that is another
	exists  existence
}

// existence is what an edit expects of its file.
type existence uint8

const (
	mayExist existence = iota
	mustExist
	mustBeNew
)

type writeResult struct {
	Success bool     `json:"success"`
	Files   []string `json:"files"`
}

type writeArgs struct {
	Path    string `json:"path" jsonschema:"The file."`
	Content string `json:"content" jsonschema:"The new content."`
}

func (u *use) writeFile(ctx context.Context, args writeArgs) (writeResult, error) {
	return u.change(ctx, edit{path: args.Path, content: args.Content, apply: func(string) (string, error) { return args.Content, nil }})
}

type patchArgs struct {
	Mode       string  `json:"mode,omitempty" enum:"replace patch" jsonschema:"replace, unless patch is given."`
	Path       string  `json:"path,omitempty" jsonschema:"For replace: the file."`
	Old        string  `json:"old_string,omitempty" jsonschema:"For replace: the exact text, which has to occur once."`
	New        *string `json:"new_string,omitempty" jsonschema:"For replace: what takes its place."`
	ReplaceAll bool    `json:"replace_all,omitempty" jsonschema:"For replace: change every occurrence."`
	Patch      string  `json:"patch,omitempty" jsonschema:"For patch: text from *** Begin Patch to *** End Patch, with *** Add File:, *** Update File: and *** Delete File: parts."`
}

func (u *use) patch(ctx context.Context, args patchArgs) (writeResult, error) {
	switch {
	case args.Mode == "patch" || args.Mode == "" && args.Patch != "":
		edits, err := parseEdits(args.Patch)
		if err != nil {
			return writeResult{}, err
		}
		return u.change(ctx, edits...)
	case args.Mode != "replace" && args.Mode != "":
		return writeResult{}, fmt.Errorf("the mode has to be replace or patch, not %q", args.Mode)
	case args.Path == "" || args.Old == "" || args.New == nil:
		return writeResult{}, errors.New("replace needs path, old_string and new_string")
	}
	return u.change(ctx, edit{path: args.Path, content: args.Old + "\x00" + *args.New, exists: mustExist, apply: args.replace})
}

func (args *patchArgs) replace(before string) (string, error) {
	old, replacement := args.Old, *args.New
	if !strings.Contains(before, old) {
		old, replacement = strings.ReplaceAll(old, "\r\n", "\n"), strings.ReplaceAll(replacement, "\r\n", "\n")
	}
	switch n := strings.Count(before, old); {
	case n == 0 && secrets.CountPlaceholders(old) > 0:
		return "", errors.New("old_string holds " + secrets.Placeholder + ", which only stands for a secret; match the text around it")
	case n == 0:
		return "", errors.New("old_string does not occur in it; read it again")
	case n > 1 && !args.ReplaceAll:
		return "", fmt.Errorf("old_string occurs %d times; add context, or set replace_all", n)
	case len(before)+n*len(replacement) > 2*maxFile:
		return "", errors.New("the result would be larger than 32 MiB")
	}
	return strings.ReplaceAll(before, old, replacement), nil
}

func parseEdits(text string) ([]edit, error) {
	changes, err := patchfile.Parse(text)
	var edits []edit
	for _, c := range changes {
		e := edit{path: c.Path, content: c.Body, apply: c.Apply, deletes: c.Kind == patchfile.Delete, exists: mustExist}
		if c.Kind == patchfile.Add {
			e.exists = mustBeNew
		}
		if c.MoveTo != "" && c.MoveTo != c.Path {
			edits = append(edits, edit{path: c.MoveTo, from: c.Path, content: c.Body, apply: c.Apply, exists: mustBeNew})
			e.deletes, e.moves = true, true
		}
		edits = append(edits, e)
	}
	return edits, err
}

func (e *edit) action() action.Action {
	a := action.Action{Kind: action.Write, Text: e.path, Content: e.content, Edits: e.exists == mustExist}
	if e.deletes {
		a.Kind, a.Moves = action.Delete, e.moves
	}
	a.Result = func(before string) (string, bool) {
		if e.deletes {
			return "", true
		}
		after, err := e.apply(before)
		if err != nil || e.from != "" {
			return e.content, e.from != ""
		}
		return after, true
	}
	return a
}

// change makes all of some edits, or none.
func (u *use) change(ctx context.Context, edits ...edit) (writeResult, error) {
	w, err := u.workspace(ctx)
	if err != nil {
		return writeResult{}, err
	}
	var actions []action.Action
	resolved := map[string]string{}
	for i := range edits {
		target, needed, err := w.locate(ctx, edits[i].action())
		if err == nil {
			err = w.checkName(ctx, &edits[i], target)
		}
		if err != nil {
			return writeResult{}, err
		}
		resolved[edits[i].path], actions = target, append(actions, needed...)
	}
	if err := u.admit(ctx, u.Session, actions...); err != nil {
		return writeResult{}, err
	}
	u.editing.Lock()
	defer u.editing.Unlock()
	d := draft{workspace: w, files: map[string]*drafted{}}
	for _, e := range edits {
		e.path, e.from = resolved[e.path], resolved[e.from]
		if err := d.apply(ctx, &e); err != nil {
			return writeResult{}, fmt.Errorf("nothing was changed: %w", err)
		}
	}
	return writeResult{Success: true, Files: d.order}, d.commit(ctx)
}

// checkName refuses a path that would change something other than what it names.
func (w *workspace) checkName(ctx context.Context, e *edit, resolved string) error {
	folder, base := path.Split(w.gate.Abs(w.gate.Session.Dir, e.path))
	if base == "" {
		return fileError(e.path, errors.New("it names a directory"))
	}
	if !e.deletes {
		return nil
	}
	folder, err := w.resolve(ctx, folder)
	if err == nil && path.Join(folder, base) != resolved {
		return fileError(e.path, errors.New("it is a link, which a patch does not delete or move; use rm or mv"))
	}
	return err
}
