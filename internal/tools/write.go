package tools

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/inspect/secrets"
	"github.com/herma-guard/herma/internal/inspect/word"
	"github.com/herma-guard/herma/internal/tools/gate"
	"github.com/herma-guard/herma/internal/tools/patchfile"
)

// edit is one change to one file.
type edit struct {
	path    string
	content string // what the model wrote, for an approval to bind to
	apply   func(before string) (string, error)
	deletes bool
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
	Path    string `json:"path"`
	Content string `json:"content"`
}

func (g *Guard) writeFile(ctx context.Context, args writeArgs) (writeResult, error) {
	return g.change(ctx, edit{path: args.Path, content: args.Content, apply: func(string) (string, error) { return args.Content, nil }})
}

type patchArgs struct {
	Mode       string  `json:"mode"`
	Path       string  `json:"path"`
	Old        string  `json:"old_string"`
	New        *string `json:"new_string"`
	ReplaceAll bool    `json:"replace_all"`
	Patch      string  `json:"patch"`
}

func (g *Guard) patch(ctx context.Context, args patchArgs) (writeResult, error) {
	switch {
	case args.Mode == "patch" || args.Mode == "" && args.Patch != "":
		edits, err := parseEdits(args.Patch)
		if err != nil {
			return writeResult{}, err
		}
		return g.change(ctx, edits...)
	case args.Mode != "replace" && args.Mode != "":
		return writeResult{}, fmt.Errorf("the mode has to be replace or patch, not %q", args.Mode)
	case args.Path == "" || args.Old == "" || args.New == nil:
		return writeResult{}, errors.New("replace needs path, old_string and new_string")
	}
	return g.change(ctx, edit{path: args.Path, content: args.Old + "\x00" + *args.New, exists: mustExist, apply: args.replace})
}

func (args *patchArgs) replace(before string) (string, error) {
	old, replacement := args.Old, *args.New
	if !strings.Contains(before, old) {
		old, replacement = strings.ReplaceAll(old, "\r\n", "\n"), strings.ReplaceAll(replacement, "\r\n", "\n")
	}
	switch n := strings.Count(before, old); {
	case n == 0 && strings.Contains(old, secrets.Placeholder):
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
			e.deletes = true
		}
		edits = append(edits, e)
	}
	return edits, err
}

func (e *edit) action() gate.Action {
	action := gate.Action{Kind: gate.Write, Text: e.path, Content: e.content, Edits: e.exists == mustExist}
	if e.deletes {
		action.Kind = gate.Delete
	}
	action.Result = func(before string) (string, bool) {
		if e.deletes {
			return "", true
		}
		after, err := e.apply(before)
		if err != nil || e.from != "" {
			return e.content, e.from != ""
		}
		return after, true
	}
	return action
}

// change makes all of some edits, or none.
func (g *Guard) change(ctx context.Context, edits ...edit) (writeResult, error) {
	w, err := g.workspace(ctx)
	if err != nil {
		return writeResult{}, err
	}
	var actions []gate.Action
	resolved := map[string]string{}
	for i := range edits {
		path, needed, err := w.locate(ctx, edits[i].action())
		if err != nil {
			return writeResult{}, err
		}
		resolved[edits[i].path], actions = path, append(actions, needed...)
	}
	if _, err := g.authorize(ctx, w.gate, actions...); err != nil {
		return writeResult{}, err
	}
	d := draft{workspace: w, files: map[string]*drafted{}}
	for _, e := range edits {
		e.path, e.from = resolved[e.path], resolved[e.from]
		if err := d.apply(ctx, &e); err != nil {
			return writeResult{}, fmt.Errorf("nothing was changed: %w", err)
		}
	}
	return writeResult{Success: true, Files: d.order}, d.commit(ctx)
}

// draft is files as they will be.
type draft struct {
	*workspace
	files map[string]*drafted
	order []string
}

type drafted struct {
	textFile
	before []byte // nil if there was no file
	exists bool
	fault  error // why its content is no text
}

func (d *draft) open(ctx context.Context, name string) (*drafted, error) {
	if file, ok := d.files[name]; ok {
		return file, nil
	}
	if err := d.confine(name); err != nil {
		return nil, err
	}
	data, err := d.read(ctx, name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	file := &drafted{exists: err == nil}
	if file.exists {
		file.before = append([]byte{}, data...)
		file.textFile, file.fault = decodeText(data)
	}
	d.files[name], d.order = file, append(d.order, name)
	return file, nil
}

// confine holds the path that is really opened to the limits on where files may be written.
func (d *draft) confine(name string) error {
	policy := d.gate.Paths
	if !policy.InSafeRoot(name) {
		return errSwapped
	}
	inRoots := word.Below(name, policy.Project) || policy.InProject(name) || policy.InTemp(name) || len(policy.SafeRoots) > 0
	if d.gate.Config.Terminal.Sandbox == config.SandboxWorkspace && !policy.Remote && !inRoots {
		return errors.New("the workspace sandbox allows writes only inside the project and the temporary folders")
	}
	return nil
}

func (d *draft) apply(ctx context.Context, e *edit) error {
	file, err := d.open(ctx, e.path)
	source := file
	if err == nil && e.from != "" {
		if source, err = d.open(ctx, e.from); err == nil && !source.exists {
			return fileError(e.from, fs.ErrNotExist)
		}
	}
	switch {
	case err != nil:
		return fileError(e.path, err)
	case e.exists == mustExist && !file.exists:
		return fileError(e.path, fs.ErrNotExist)
	case e.exists == mustBeNew && file.exists:
		return fileError(e.path, fs.ErrExist)
	case e.deletes:
		file.exists = false
		return nil
	case source.fault != nil:
		return fileError(e.path, source.fault)
	}
	after, err := e.apply(source.text)
	if err == nil {
		err = d.checkContent(e.path, source.text, after)
	}
	if err != nil {
		return fileError(e.path, err)
	}
	file.textFile, file.exists = source.textFile, true
	file.text = after
	return nil
}

func (d *draft) checkContent(name, before, after string) error {
	if len(after) > maxFile {
		return errors.New("the result would be larger than 32 MiB")
	}
	if strings.Count(after, secrets.Placeholder) > strings.Count(before, secrets.Placeholder) &&
		(d.redactorFor(name).Redact(before) != before || d.gate.Redactor().Redact(before) != before) {
		return errors.New("the new content holds " + secrets.Placeholder + ", which would replace a real secret; patch only the lines that have to change")
	}
	return nil
}

// commit stages every file before it replaces any.
func (d *draft) commit(ctx context.Context) error {
	var ready []staged
	d.order = slices.DeleteFunc(d.order, func(name string) bool { return !d.files[name].exists && d.files[name].before == nil })
	for _, name := range d.order {
		var data []byte
		if file := d.files[name]; file.exists {
			data = file.encode(file.text)
		}
		s, err := d.stage(ctx, name, data)
		if err != nil {
			return fmt.Errorf("nothing was changed: %w", fileError(name, err))
		}
		defer s.release()
		ready = append(ready, s)
	}
	for i, s := range ready {
		if err := s.commit(); err != nil {
			return errors.Join(fileError(d.order[i], err), d.rollBack(ctx, d.order[:i]))
		}
	}
	return nil
}

func (d *draft) rollBack(ctx context.Context, names []string) error {
	var failures error
	for _, name := range names {
		s, err := d.stage(ctx, name, d.files[name].before)
		if err == nil {
			err = s.commit()
			s.release()
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s stays changed: %w", name, err))
		}
	}
	return failures
}
