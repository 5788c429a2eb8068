package preview

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/gitrepo"
)

// moveRefs notes refs that change, and the commits that nothing else leads to.
func (g *gitRun) moveRefs(changes ...Change) error {
	var gone, staying []string
	for _, change := range changes {
		before, err := g.repo.Ref(g.ctx, change.Name)
		if err != nil {
			return err
		}
		if before == change.After || g.lost.moves(change.Name) {
			continue
		}
		g.lost.Refs = append(g.lost.Refs, change)
		if isID(before) {
			gone = append(gone, before)
		}
		if isID(change.After) {
			staying = append(staying, "^"+change.After)
		}
	}
	if gone == nil {
		return nil
	}
	refs, err := g.repo.Refs(g.ctx)
	if err != nil {
		return err
	}
	for name, id := range refs {
		if !g.lost.moves(name) && name != "refs/stash" {
			staying = append(staying, "^"+id)
		}
	}
	// An earlier run's range counted on refs that this one takes away.
	earlier := slices.DeleteFunc(g.lost.Commits, func(revision string) bool { return revision[0] == '^' })
	g.lost.Commits = slices.Concat(earlier, gone, staying)
	count, err := g.repo.CountCommits(g.ctx, g.lost.Commits)
	g.Commits += count - g.lost.counted
	g.lost.counted = count
	return err
}

func (l *RepoLoss) moves(ref string) bool {
	return slices.ContainsFunc(l.Refs, func(change Change) bool { return change.Name == ref })
}

func isID(value string) bool { return value != "" && !strings.HasPrefix(value, gitrepo.Symbolic) }

func (g *gitRun) deleteRefs(branches bool) error {
	operands := g.Operands
	if !branches {
		operands = operands[:min(1, len(operands))]
	}
	var changes []Change
	for _, operand := range operands {
		name, err := g.refToDelete(operand.Text, branches)
		if err != nil {
			return err
		}
		changes = append(changes, Change{Name: name})
	}
	return g.moveRefs(changes...)
}

// overwriteBranch covers git branch -f, and a forced rename or copy.
func (g *gitRun) overwriteBranch() error {
	name, source := g.Operand(0), g.Operand(1)
	if g.Has("-m -M -c -C --move --copy") && source != "" {
		name, source = source, name
	}
	target, err := g.required(source, "commit")
	if err != nil {
		return err
	}
	changes := []Change{{Name: "refs/heads/" + name, After: target}}
	if !g.Has("-m -M --move") {
		return g.moveRefs(changes...)
	}
	head, err := g.repo.Ref(g.ctx, "HEAD")
	if err != nil {
		return err
	}
	renamed := "refs/heads/" + source
	if source == "" {
		renamed = strings.TrimPrefix(head, gitrepo.Symbolic)
	}
	if changes = append(changes, Change{Name: renamed}); head == gitrepo.Symbolic+renamed {
		changes = append(changes, Change{Name: "HEAD", After: gitrepo.Symbolic + changes[0].Name})
	}
	return g.moveRefs(changes...)
}

func (g *gitRun) refToDelete(name string, isBranch bool) (string, error) {
	switch {
	case !isBranch:
		value, err := g.repo.Ref(g.ctx, name)
		if target, symbolic := strings.CutPrefix(value, gitrepo.Symbolic); symbolic && !g.Has("--no-deref") {
			name = target
		}
		if name == "refs/stash" {
			g.doubt("deleting refs/stash drops every stash")
		}
		return name, err
	case strings.Contains(name, "@{"):
		return g.repo.FullName(g.ctx, name)
	case g.Has("-r --remotes"):
		return "refs/remotes/" + name, nil
	}
	return "refs/heads/" + name, nil
}

func (g *gitRun) dropStashes() error {
	stashes, err := g.repo.Stashes(g.ctx)
	dropped := len(stashes)
	if g.Operand(0) == "drop" {
		digits := strings.TrimSuffix(strings.TrimPrefix(g.Operand(1), "stash@{"), "}")
		position, _ := strconv.Atoi(digits)
		dropped = min(1, max(0, len(stashes)-position))
	}
	g.Stashes += dropped
	return err
}

// push counts the commits that the remote would lose, as far as the refs that track it show.
func (g *gitRun) push() error {
	refs, err := g.repo.Refs(g.ctx)
	if err != nil {
		return err
	}
	head, err := g.repo.Ref(g.ctx, "HEAD")
	if err != nil {
		return err
	}
	branch := strings.TrimPrefix(head, gitrepo.Symbolic+"refs/heads/")
	remote := cmp.Or(g.Operand(0), g.repo.Setting("branch."+branch+".pushremote"), g.repo.Setting("remote.pushdefault"),
		g.repo.Setting("branch."+branch+".remote"), "origin")
	tracking := "refs/remotes/" + remote + "/"
	var revisions []string
	for destination, source := range g.pushed(refs, tracking, branch) {
		old, known := refs[tracking+destination]
		if !known {
			g.unknown("no local ref shows what %s has in %s", remote, destination)
			continue
		}
		revisions = append(revisions, old)
		delete(refs, tracking+destination)
		if source != "" {
			id, err := g.required(source, "commit")
			if err != nil {
				return err
			}
			revisions = append(revisions, "^"+id)
		}
	}
	if revisions == nil {
		return nil
	}
	for name, id := range refs {
		if strings.HasPrefix(name, tracking) {
			revisions = append(revisions, "^"+id)
		}
	}
	count, err := g.repo.CountCommits(g.ctx, revisions)
	g.Commits += count
	return err
}

// pushed returns the source for each branch of the remote that changes; "" deletes it.
func (g *gitRun) pushed(refs map[string]string, tracking, branch string) map[string]string {
	sources := map[string]string{}
	for name := range refs {
		if short, ok := strings.CutPrefix(name, tracking); ok && g.Has("--mirror --all --branches --prune") {
			if id := refs["refs/heads/"+short]; id != "" || g.Has("--mirror --prune") {
				sources[short] = id
			}
		}
	}
	if len(sources) == 0 && len(g.Operands) < 2 {
		sources[branch] = "HEAD"
	}
	for _, refspec := range g.From(1) {
		source, destination, both := strings.Cut(strings.TrimPrefix(refspec.Text, "+"), ":")
		if !both {
			destination = source
		}
		if destination == "HEAD" {
			destination = branch
		}
		if g.Has("-d --delete") {
			source = ""
		}
		sources[strings.TrimPrefix(destination, "refs/heads/")] = source
	}
	return sources
}
