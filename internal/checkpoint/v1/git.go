package v1

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/gitrepo"
)

// GitResult is what the restore of a snapshot's repositories did.
type GitResult struct {
	Restored, Conflicts []string
	Failures            map[string]error
}

// gitRestore brings back one repository's refs, index and stashes.
type gitRestore struct {
	ctx           context.Context
	id            string
	force, dryRun bool
	result        *GitResult
	kept          *repository
	repo          *gitrepo.Repo
	pack          string // the objects, until they are back in the repository
}

// RestoreGit runs after the files are back, which may include the repository itself.
func (s *Snapshot) RestoreGit(ctx context.Context, force, dryRun bool) GitResult {
	result := GitResult{Failures: map[string]error{}}
	var left outcome
	if readJSON(s.file(outcomeFile), &left) != nil {
		left.Repos = s.Repos
	}
	for i := range left.Repos {
		g := &gitRestore{ctx: ctx, id: s.ID, force: force, dryRun: dryRun, result: &result, kept: &left.Repos[i], pack: s.file(packFile(i))}
		var err error
		if g.repo, err = g.kept.open(ctx); err == nil {
			err = errors.Join(g.restoreIndex(), g.restoreRefs(), g.restoreStashes())
		} else if dryRun {
			continue
		}
		if err != nil {
			result.Failures["the repository "+string(g.kept.Dir)] = err
		}
	}
	return result
}

// write runs git to change the repository, once the objects are in it.
func (g *gitRestore) write(input string, args ...string) error {
	if g.dryRun {
		return nil
	}
	if pack, err := os.Open(g.pack); err == nil {
		defer pack.Close()
		if err := g.repo.Run(g.ctx, pack, nil, "unpack-objects", "-q"); err != nil {
			return err
		}
		g.pack = ""
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return g.repo.Run(g.ctx, strings.NewReader(input), nil, args...)
}

// due reports whether to put back a value, and notes a conflict.
func (g *gitRestore) due(c change, now, label string) bool {
	switch {
	case raw(now) == c.Before || c.After == c.Before:
		return false
	case raw(now) == c.After || g.force:
		return true
	}
	g.result.Conflicts = append(g.result.Conflicts, label)
	return false
}

func (g *gitRestore) restoreIndex() error {
	if len(g.kept.Index) == 0 {
		return nil
	}
	index, err := g.repo.Index(g.ctx)
	if err != nil {
		return err
	}
	var removals, additions, announced strings.Builder
	var labels []string
	for _, c := range g.kept.Index {
		name := string(c.Name)
		label := "the staged " + path.Join(string(g.kept.Dir), name)
		if !g.due(c, index[name].Entries, label) {
			continue
		}
		labels = append(labels, label)
		if fields := strings.Fields(index[name].Entries); len(fields) > 1 {
			fmt.Fprintf(&removals, "0 %s\t%s\x00", fields[1], name)
		}
		if _, err := os.Lstat(string(g.kept.Dir + "/" + c.Name)); err == nil && slices.Contains(g.kept.Announced, c.Name) {
			fmt.Fprintf(&announced, ":(literal)%s\x00", name)
			continue
		}
		for line := range strings.Lines(string(c.Before)) {
			fmt.Fprintf(&additions, "%s\t%s\x00", strings.TrimSpace(line), name)
		}
	}
	if labels != nil {
		err = g.write(removals.String()+additions.String(), "update-index", "-z", "--index-info")
	}
	if err == nil && announced.Len() > 0 {
		err = g.write(announced.String(), "add", "--force", "--intent-to-add", "--pathspec-from-file=-", "--pathspec-file-nul")
	}
	if err == nil {
		g.result.Restored = append(g.result.Restored, labels...)
	}
	return err
}

func (g *gitRestore) restoreRefs() error {
	// HEAD leaves a branch that the command made before that branch goes.
	for _, c := range slices.Backward(g.kept.Refs) {
		name, before := string(c.Name), string(c.Before)
		now, err := g.repo.Ref(g.ctx, name)
		if err != nil {
			return err
		}
		label := name + " in " + string(g.kept.Dir)
		if name == "HEAD" && now != before {
			if moved, err := g.hasMovedOn(strings.TrimPrefix(now, gitrepo.Symbolic)); err != nil {
				return err
			} else if moved {
				g.result.Conflicts = append(g.result.Conflicts, label)
				continue
			}
		}
		if !g.due(c, now, label) {
			continue
		}
		if err := g.restoreSettings(name); err != nil {
			return err
		}
		if err := g.write("", refUpdate(name, before, now, "herma undo "+g.id)...); err != nil {
			return err
		}
		g.result.Restored = append(g.result.Restored, label)
	}
	return nil
}

// hasMovedOn reports whether a branch that the command set holds later work, and so stays as it is.
func (g *gitRestore) hasMovedOn(branch string) (bool, error) {
	i := slices.IndexFunc(g.kept.Refs, func(c change) bool { return string(c.Name) == branch })
	if i < 0 || g.force {
		return false, nil
	}
	now, err := g.repo.Ref(g.ctx, branch)
	return raw(now) != g.kept.Refs[i].Before && raw(now) != g.kept.Refs[i].After, err
}

// refUpdate returns the arguments that set a ref, provided that it still holds now.
func refUpdate(name, value, now, message string) []string {
	if target, symbolic := strings.CutPrefix(value, gitrepo.Symbolic); symbolic {
		return []string{"symbolic-ref", "-m", message, "--", name, target}
	}
	args := []string{"update-ref", "--no-deref", "-m", message, "--", name, value}
	if value == "" {
		args = []string{"update-ref", "--no-deref", "-d", "--", name}
	}
	if !strings.HasPrefix(now, gitrepo.Symbolic) {
		args = append(args, now)
	}
	return args
}

// restoreSettings gives a deleted branch its upstream and description back.
func (g *gitRestore) restoreSettings(ref string) error {
	prefix := "branch." + strings.TrimPrefix(ref, "refs/heads/") + "."
	for _, s := range g.kept.Settings {
		key := string(s.Key)
		if rest, ok := strings.CutPrefix(key, prefix); ok && !strings.Contains(rest, ".") && g.repo.Setting(key) == "" {
			if err := g.write("", "config", "--local", "--add", "--", key, string(s.Value)); err != nil {
				return err
			}
		}
	}
	return nil
}

// restoreStashes puts each dropped stash back at its place in the list. Git can
// only add on top, so those above it are added again and then dropped below.
func (g *gitRestore) restoreStashes() error {
	if len(g.kept.Stashes) == 0 {
		return nil
	}
	now, err := g.repo.Stashes(g.ctx)
	if err != nil {
		return err
	}
	wanted, labels := g.wantedStashes(now)
	if labels == nil {
		return nil
	}
	settled := 0
	for settled < len(now) && now[settled].ID == wanted[settled].ID {
		settled++
	}
	for _, s := range wanted[settled:] {
		if err := g.write("", "update-ref", "--create-reflog", "-m", cmp.Or(s.Message, "stash"), "refs/stash", s.ID); err != nil {
			return err
		}
	}
	for range now[settled:] {
		if err := g.write("", "reflog", "delete", "--rewrite", fmt.Sprintf("refs/stash@{%d}", len(wanted)-settled)); err != nil {
			return err
		}
	}
	g.result.Restored = append(g.result.Restored, labels...)
	return nil
}

// wantedStashes returns the list as it should be, oldest first, and names those that are missing from it.
func (g *gitRestore) wantedStashes(now []gitrepo.Stash) (wanted []gitrepo.Stash, missing []string) {
	wanted, place := slices.Clone(now), 0
	for _, s := range g.kept.Stashes {
		if i := slices.IndexFunc(wanted, s.is); i >= 0 {
			place = i + 1
		} else if !s.Spared {
			wanted = slices.Insert(wanted, place, gitrepo.Stash{ID: s.ID, Message: string(s.Message)})
			missing = append(missing, "the stash "+string(s.Message))
			place++
		}
	}
	return wanted, missing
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

func (s stash) is(other gitrepo.Stash) bool { return s.ID == other.ID }
