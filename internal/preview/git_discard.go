package preview

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/gitrepo"
)

// discard is git making files like those in a tree or in the index.
type discard struct {
	tree      string // "" is the empty tree
	fromIndex bool
	pathspecs []string
	staged    bool // the index is made to match too
	overlay   bool // files that the tree lacks stay
}

// revision returns the id of what name stands for, peeled to kind.
func (g *gitRun) revision(name, kind string) (string, error) {
	if name == "-" {
		name = "@{-1}"
	}
	id, err := g.repo.Resolve(g.ctx, name)
	if id == "" {
		return "", err
	}
	return g.repo.Resolve(g.ctx, id+"^{"+kind+"}")
}

// required is revision for a name that has to exist. Only HEAD may be unborn.
func (g *gitRun) required(name, kind string) (string, error) {
	if name == "" {
		return g.revision("HEAD", kind)
	}
	id, err := g.revision(name, kind)
	if id == "" && err == nil {
		err = fmt.Errorf("git does not know %s yet", name)
	}
	return id, err
}

func (g *gitRun) reset(movesBranch bool) error {
	kind := "tree"
	if movesBranch {
		kind = "commit"
	}
	if g.Has("--merge") {
		g.odds = Possible
	}
	if len(g.Operands) > 1 {
		g.doubt("herma cannot tell what git makes of several trees")
	}
	target, unknown := g.required(g.Operand(0), kind)
	if unknown != nil {
		// The changes go, whatever the target turns out to be.
		target, _ = g.required("", kind)
	}
	if err := g.discardAll(target); err != nil || !movesBranch {
		return errors.Join(unknown, err)
	}
	head, err := g.repo.Ref(g.ctx, "HEAD")
	if err != nil {
		return err
	}
	branch, attached := strings.CutPrefix(head, gitrepo.Symbolic)
	if !attached {
		branch = "HEAD"
	}
	return errors.Join(unknown, g.moveRefs(Change{Name: branch, After: target}))
}

func (g *gitRun) discardAll(tree string) error {
	return g.discard(discard{tree: tree, pathspecs: []string{":/"}, staged: true})
}

func (g *gitRun) restore() error {
	source, named := g.Value("-s --source")
	d := discard{pathspecs: g.pathspecs(0, ":/"), staged: g.Has("-S --staged"), overlay: g.Has("--overlay")}
	if d.fromIndex = !named && !d.staged; !d.fromIndex {
		var err error
		if d.tree, err = g.required(source.Text, "tree"); err != nil {
			return err
		}
	}
	return g.discard(d)
}

func (g *gitRun) checkout(onlyBranches bool) error {
	var tree string
	first := 0 // the first operand that is a path
	if len(g.Operands) > 0 && g.AfterDashes != 0 {
		var err error
		if tree, err = g.revision(g.Operand(0), "tree"); err != nil {
			return err
		}
		if tree != "" || g.AfterDashes > 0 {
			first = 1
		}
	}
	if onlyBranches || len(g.Operands) == first && !g.Has("-p --patch --pathspec-from-file") {
		return g.switchBranch()
	}
	if tree == "" && first == 1 {
		return fmt.Errorf("git does not know %s yet", g.Operand(0))
	}
	if first == 0 && len(g.Operands) == 1 && g.AfterDashes < 0 && g.Has("-f --force") {
		if known, err := g.repo.List(g.ctx, nil, []string{g.Operand(0)}); err != nil || len(known) == 0 {
			return g.switchBranch() // to a branch that only a remote has
		}
	}
	return g.discard(discard{tree: tree, fromIndex: first == 0, pathspecs: g.pathspecs(first, ":/"), staged: first == 1, overlay: !g.Has("--no-overlay")})
}

func (g *gitRun) switchBranch() error {
	target, unknown := g.required(g.Operand(0), "commit")
	if unknown != nil {
		target, _ = g.required("", "commit")
	}
	if g.Has("--orphan -t --track") {
		g.doubt("herma cannot tell which branch git makes")
	}
	forced := g.Has("-f --force --discard-changes")
	if !forced {
		g.odds = Possible // git carries changes over, or refuses
	}
	if forced || len(g.Operands) > 0 {
		unknown = errors.Join(unknown, g.discardAll(target))
	}
	if unknown != nil {
		return unknown
	}
	if created, ok := g.Value("-b -B -c -C --create --force-create"); ok {
		branch := "refs/heads/" + created.Text
		return g.moveRefs(Change{Name: branch, After: target}, Change{Name: "HEAD", After: gitrepo.Symbolic + branch})
	}
	name := g.Operand(0)
	if name == "-" {
		name = "@{-1}"
	}
	if (name == "" || name == "HEAD") && !g.Has("-d --detach") {
		return nil
	}
	branch, err := g.repo.FullName(g.ctx, name)
	if strings.HasPrefix(branch, "refs/heads/") && !g.Has("-d --detach") {
		target = gitrepo.Symbolic + branch
	}
	return errors.Join(err, g.moveRefs(Change{Name: "HEAD", After: target}))
}

const submoduleMode = "160000"

func (g *gitRun) discard(d discard) error {
	index, err := g.repo.Index(g.ctx, d.pathspecs...)
	if err != nil {
		return err
	}
	wanted, err := g.changedPaths(d, index)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		before, after := index[name].Entries, wanted[name]
		if d.staged && before != after || strings.Contains(before, "\n") {
			g.lost.staged[name] = true
		}
		if !strings.HasPrefix(before, submoduleMode) {
			g.replace(name, after)
		} else if !strings.HasPrefix(after, submoduleMode) {
			g.unknown("%s is a submodule, whose work is not counted", name)
		}
	}
	if g.recursesIntoSubmodules() {
		g.doubt("git goes into submodules, whose work is not counted")
	}
	return nil
}

func (g *gitRun) recursesIntoSubmodules() bool {
	_, err := os.Lstat(join(g.repo.Top, ".gitmodules"))
	setting := strings.ToLower(g.repo.Setting("submodule.recurse"))
	return err == nil && (g.Has("--recurse-submodules") || setting != "" && !getopt.Listed("false no off 0", setting))
}

// changedPaths returns each path that git would write, with the index entry that it takes the content from.
func (g *gitRun) changedPaths(d discard, index map[string]gitrepo.Staged) (map[string]string, error) {
	modified, err := g.repo.List(g.ctx, []string{"--modified"}, d.pathspecs)
	if err != nil {
		return nil, err
	}
	wanted := map[string]string{}
	for _, name := range modified {
		wanted[name] = index[name].Entries
	}
	for name, staged := range index {
		if staged.Unwatched || strings.Contains(staged.Entries, "\n") {
			wanted[name] = staged.Entries
		}
	}
	if d.fromIndex {
		return wanted, nil
	}
	differences, err := g.repo.Differences(g.ctx, d.tree, d.pathspecs...)
	maps.Copy(wanted, differences)
	if d.overlay {
		maps.DeleteFunc(wanted, func(_, entry string) bool { return entry == "" })
		displacedEntries(wanted, index)
	}
	return wanted, err
}

// displacedEntries adds the entries that must go because a file takes the place of a folder, or the reverse.
func displacedEntries(wanted map[string]string, index map[string]gitrepo.Staged) {
	for name := range index {
		for folder := range folders(name) {
			if wanted[folder] != "" {
				wanted[name] = ""
			}
		}
	}
	for name, entry := range wanted {
		for folder := range folders(name) {
			if _, isFile := index[folder]; isFile && entry != "" {
				wanted[folder] = ""
			}
		}
	}
}

// folders yields the folders that lead to a relative path, from the top.
func folders(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range len(name) {
			if name[i] == '/' && !yield(name[:i]) {
				return
			}
		}
	}
}

// replace visits a tracked path, or the file that git would clear out of its way.
func (g *gitRun) replace(name, entry string) {
	for folder := range folders(name) {
		if v := g.inWorkTree(folder); v.Info == nil || !v.Info.IsDir() {
			g.one(v)
			return
		}
	}
	v := g.inWorkTree(name)
	v.Replaced = entry != ""
	g.tree(v)
}

func (g *gitRun) inWorkTree(name string) Victim {
	v := Victim{Path: join(g.repo.Top, name), Odds: g.odds}
	if info, err := os.Lstat(v.Path); !g.failed(err) {
		v.Info = info
	}
	return v
}
