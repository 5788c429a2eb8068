package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/secrets"
	"github.com/herma-guard/herma/internal/setting"
)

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
	from   string // the file that it was moved from, whose mode it gets
	fault  error  // why its content is no text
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
	if d.gate.Config.Terminal.Sandbox == setting.SandboxWorkspace && !policy.Remote && !inRoots {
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
	file.text, file.from = after, cmp.Or(e.from, file.from)
	return nil
}

func (d *draft) checkContent(name, before, after string) error {
	if len(after) > maxFile {
		return errors.New("the result would be larger than 32 MiB")
	}
	if d.gate.LosesSecret(name, before, after) { // the gate cannot read another machine's files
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
		s, err := d.stage(ctx, name, data, d.files[name].from)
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
		s, err := d.stage(ctx, name, d.files[name].before, "")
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
