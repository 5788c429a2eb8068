//go:build unix

package undo

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/gitrepo"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/preview"
)

// keepRepository packs the objects into the snapshot. So the repository is not
// written to, and its garbage collection cannot take them.
func (k *keeper) keepRepository(ctx context.Context, lost *preview.RepoLoss) error {
	if len(lost.Refs)+len(lost.Index)+len(lost.Stashes) == 0 {
		return nil
	}
	if err := k.begin(); err != nil {
		return err
	}
	name := k.file(packFile(len(k.Repos)))
	k.Repos = append(k.Repos, describe(lost))
	if err := k.pack(ctx, lost, name); err != nil {
		_ = os.Remove(name)
		k.lacks(display.Visible("cannot keep git's objects: " + cause(err)))
	}
	return ctx.Err()
}

func describe(lost *preview.RepoLoss) repository {
	r := repository{Dir: raw(cmp.Or(lost.Repo.Top, lost.Repo.GitDir)), GitDir: raw(lost.Repo.GitDir), Refs: changes(lost.Refs), Index: changes(lost.Index)}
	for _, name := range lost.Announced {
		r.Announced = append(r.Announced, raw(name))
	}
	for _, s := range lost.Stashes {
		r.Stashes = append(r.Stashes, stash{ID: s.ID, Message: raw(s.Message)})
	}
	for _, s := range lost.Settings {
		r.Settings = append(r.Settings, setting{raw(s.Key), raw(s.Value)})
	}
	return r
}

func changes(from []preview.Change) []change {
	var to []change
	for _, c := range from {
		to = append(to, change{raw(c.Name), raw(c.Before), raw(c.After)})
	}
	return to
}

func (k *keeper) pack(ctx context.Context, lost *preview.RepoLoss, name string) error {
	staying, err := lost.Repo.Refs(ctx)
	if err != nil {
		return err
	}
	delete(staying, "refs/stash")
	var revisions strings.Builder
	for _, ref := range lost.Refs {
		delete(staying, ref.Name)
		if isObject(ref.Before) {
			revisions.WriteString(ref.Before + "\n")
		}
		if isObject(ref.After) {
			revisions.WriteString("^" + ref.After + "\n")
		}
	}
	for _, s := range lost.Stashes {
		revisions.WriteString(s.ID + "\n")
	}
	for _, staged := range lost.Index {
		for line := range strings.Lines(staged.Before) {
			if fields := strings.Fields(line); len(fields) == 3 && fields[0] != "160000" { // a submodule's commit is not in this repository
				revisions.WriteString(fields[1] + "\n")
			}
		}
	}
	for _, id := range staying {
		revisions.WriteString("^" + id + "\n")
	}
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	out := &cappedWriter{to: f, room: k.limit - k.Stored}
	err = lost.Repo.Run(ctx, strings.NewReader(revisions.String()), out, "pack-objects", "--quiet", "--revs", "--stdout", "--window=0")
	if out.room < 0 {
		k.lacks(k.store.overLimit())
	}
	if err = cmp.Or(err, f.Close()); err == nil {
		k.Bytes += k.limit - k.Stored - out.room
		k.Stored = k.limit - out.room
	}
	return err
}

func isObject(value string) bool { return value != "" && !strings.HasPrefix(value, gitrepo.Symbolic) }

type cappedWriter struct {
	to   io.Writer
	room int64
}

func (w *cappedWriter) Write(data []byte) (int, error) {
	if w.room -= int64(len(data)); w.room < 0 {
		return 0, errOverLimit
	}
	return w.to.Write(data)
}

// open returns the repository, if it is still where it was.
func (r *repository) open(ctx context.Context) (*gitrepo.Repo, error) {
	repo, err := gitrepo.Open(ctx, string(r.Dir))
	if err != nil {
		return nil, err
	}
	resolved, err := filepath.EvalSymlinks(repo.GitDir)
	if err != nil || resolved != string(r.GitDir) || cmp.Or(repo.Top, repo.GitDir) != string(r.Dir) {
		return nil, errors.New("it is no longer the repository that was there")
	}
	return repo, nil
}

// observe replaces what the command was expected to leave with what it did leave, where git can tell.
func (r *repository) observe(ctx context.Context) {
	repo, err := r.open(ctx)
	if err != nil {
		return
	}
	for i, ref := range r.Refs {
		if now, err := repo.Ref(ctx, string(ref.Name)); err == nil {
			r.Refs[i].After = raw(now)
		}
	}
	if len(r.Index) > 0 {
		index, err := repo.Index(ctx)
		for i := 0; err == nil && i < len(r.Index); i++ {
			r.Index[i].After = raw(index[string(r.Index[i].Name)].Entries)
		}
	}
	if len(r.Stashes) > 0 {
		now, err := repo.Stashes(ctx)
		for i := 0; err == nil && i < len(r.Stashes); i++ {
			r.Stashes[i].Spared = slices.ContainsFunc(now, r.Stashes[i].is)
		}
	}
}

func (s stash) is(other gitrepo.Stash) bool { return s.ID == other.ID }
