package checkpoint

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/checkpoint/tree"
)

// role is what a path means to git.
type role int

const (
	notGit    role = iota
	gitState       // refs, settings, hooks, a merge in progress: they go back together or not at all
	gitIndex       // state too, but git rewrites it without changing what it says
	gitObject      // never changes, and later commits may need it
	gitTrace       // logs and caches, which never stand in the way
)

// inRepo returns a change's path within its git directory, or within a linked work tree's part of that.
func inRepo(c tree.Change) string {
	name := strings.TrimPrefix(c.Path[c.Repo:], "/")
	if parts := strings.SplitN(name, "/", 3); len(parts) == 3 && parts[0] == "worktrees" {
		return parts[2]
	}
	return name
}

func gitRole(c tree.Change) role {
	if c.Repo == 0 {
		return notGit
	}
	name := inRepo(c)
	top, _, _ := strings.Cut(name, "/")
	switch {
	case name == "logs/refs/stash" || name == "objects/info/alternates":
		return gitState
	case strings.HasPrefix(name, "objects/info/") || strings.HasPrefix(name, "objects/pack/multi-pack-index"):
		return gitTrace
	case top == "objects" || top == "lfs" || strings.HasPrefix(name, "sharedindex."):
		return gitObject
	case name == "index":
		return gitIndex
	case !c.Before.IsFile() && !c.After.IsFile() && !c.Before.IsLink() && !c.After.IsLink(), name == "info/refs",
		slices.Contains([]string{"logs", "rr-cache", "ORIG_HEAD", "FETCH_HEAD", "AUTO_MERGE", "COMMIT_EDITMSG", "gc.log", "gc.pid", "fsmonitor--daemon"}, top):
		return gitTrace
	}
	return gitState
}

func readLine(name string) string { return strings.TrimSpace(string(tree.ReadStart(name, 4096))) }

func follow(dir, target string) string {
	if !path.IsAbs(target) {
		target = dir + "/" + target
	}
	return resolve(target)
}

// gitDirOf returns the git directory of a work tree's root.
func gitDirOf(root string) string {
	if target, ok := strings.CutPrefix(readLine(root+"/.git"), "gitdir: "); ok {
		return follow(root, target)
	}
	return resolve(root + "/.git")
}

// sharedGitDir returns the repository of a linked work tree or a submodule, if it is outside root.
func sharedGitDir(root string) []string {
	dir := gitDirOf(root)
	if common := readLine(dir + "/commondir"); common != "" {
		dir = follow(dir, common)
	}
	if word.Within(dir, root) || word.Within(root, dir) || !exists(dir+"/HEAD") || !exists(dir+"/objects") || !exists(dir+"/refs") {
		return nil
	}
	return []string{dir}
}

// withoutOtherWorktrees drops what is done in the repository's other work trees: to their own state, and to the branches they are on.
func (p *project) withoutOtherWorktrees(changes []tree.Change) []tree.Change {
	if !slices.ContainsFunc(changes, func(c tree.Change) bool { return c.Repo > 0 }) {
		return changes
	}
	own := gitDirOf(p.root)
	common := follow(own, cmp.Or(readLine(own+"/commondir"), "."))
	var foreign []string
	linked, _ := os.ReadDir(common + "/worktrees")
	for _, entry := range linked {
		dir := common + "/worktrees/" + entry.Name()
		i := slices.IndexFunc(changes, func(c tree.Change) bool { return c.Path == dir }) // it was added just now
		if dir != own && i < 0 && !word.Within(readLine(dir+"/gitdir"), p.root) {
			foreign = append(append(foreign, dir), branchFiles(common, dir)...)
		}
	}
	if own != common {
		foreign = append(append(foreign, common+"/HEAD", common+"/index", common+"/logs/HEAD", common+"/modules"), branchFiles(common, common)...)
	}
	return slices.DeleteFunc(changes, func(c tree.Change) bool { return c.Repo > 0 && c.After.Exists() && withinAny(c.Path, foreign) })
}

func branchFiles(common, gitDir string) []string {
	if branch, ok := strings.CutPrefix(readLine(gitDir+"/HEAD"), "ref: "); ok {
		return []string{common + "/" + branch, common + "/logs/" + branch}
	}
	return nil
}

// byRepo yields the changes in each git directory.
func byRepo(changes []tree.Change) (dirs []string, groups map[string][]tree.Change) {
	groups = map[string][]tree.Change{}
	for _, c := range changes {
		if c.Repo > 0 {
			groups[c.Path[:c.Repo]] = append(groups[c.Path[:c.Repo]], c)
		}
	}
	return slices.Sorted(maps.Keys(groups)), groups
}

func changeAt(changes []tree.Change, name string) (tree.Change, bool) {
	if i, found := seek(changes, name); found {
		return changes[i], true
	}
	return tree.Change{}, false
}

// content returns nothing for what is not stored.
func (p *project) content(e tree.Entry) []byte {
	if !e.IsFile() || e.Form != tree.Stored {
		return nil
	}
	data, _ := p.objects.Bytes(e.ID, e.Size)
	return data
}

const mostGitWords = 6

// gitWords says what the changes did in git.
func (p *project) gitWords(changes []tree.Change) (words []string) {
	dirs, groups := byRepo(changes)
	for _, dir := range dirs {
		for _, verb := range p.repoWords(dir, groups[dir]) {
			if where := relative(strings.TrimSuffix(dir, "/.git"), p.root); where != p.root && word.Within(dir, p.root) {
				verb += " in " + where
			}
			words = append(words, verb)
		}
	}
	if len(words) > mostGitWords {
		words = append(words[:mostGitWords-1], fmt.Sprintf("%d more", len(words)-mostGitWords+1))
	}
	return words
}

func (p *project) repoWords(dir string, changes []tree.Change) []string {
	if head, found := changeAt(changes, dir+"/HEAD"); found && !head.Before.Exists() {
		return []string{"repository created"}
	} else if found && !head.After.Exists() {
		return []string{"repository deleted"}
	}
	words, other := p.refWords(dir, changes), ""
	for _, c := range changes {
		if c.Before.Same(c.After) {
			continue
		}
		word := p.gitWord(c)
		if word != "" && !slices.Contains(words, word) {
			words = append(words, word)
		}
		switch role := gitRole(c); {
		case role == gitObject && c.Before.IsFile():
			other = "objects repacked or dropped"
		case role == gitState || strings.HasPrefix(inRepo(c), "logs/") && c.After.Size < c.Before.Size:
			other = cmp.Or(other, inRepo(c)+" changed")
		}
	}
	if words == nil && other != "" {
		return []string{other}
	}
	return words
}

func (p *project) gitWord(c tree.Change) string {
	name := inRepo(c)
	top, _, _ := strings.Cut(name, "/")
	switch {
	case name == "HEAD" && !c.After.Exists():
		return "work tree removed"
	case name == "HEAD" && !c.Before.Exists():
		return "work tree added"
	case name == "HEAD":
		if branch, ok := bytes.CutPrefix(p.content(c.After), []byte("ref: refs/heads/")); ok {
			return "switched to " + string(bytes.TrimSpace(branch))
		}
		return "HEAD moved"
	case name == "index" && !sameStaged(p.content(c.Before), p.content(c.After)):
		return "index changed"
	case name == "logs/refs/stash" && c.After.Size > c.Before.Size:
		return "stash added"
	case name == "logs/refs/stash":
		return "stash dropped"
	case name == "config":
		return "settings changed"
	case gitRole(c) != gitState:
	case top == "hooks":
		return "hooks changed"
	case top == "reftable":
		return "refs changed"
	}
	return ""
}

// packedRefs reads a packed-refs file.
func packedRefs(data []byte) map[string]string {
	refs := map[string]string{}
	for line := range strings.Lines(string(data)) {
		if id, name, ok := strings.Cut(strings.TrimSpace(line), " "); ok && id != "#" {
			refs[name] = id
		}
	}
	return refs
}

const mostPackedRefs = 256 << 20

// refWords compares the refs' values, wherever git holds them.
func (p *project) refWords(dir string, changes []tree.Change) (words []string) {
	loose := slices.DeleteFunc(slices.Clone(changes), func(c tree.Change) bool { return !isRef(c) })
	packed, repacked := changeAt(changes, dir+"/packed-refs")
	before, after := packedRefs(p.content(packed.Before)), packedRefs(p.content(packed.After))
	if !repacked && len(loose) > 0 {
		before = packedRefs(tree.ReadStart(dir+"/packed-refs", mostPackedRefs))
		after = maps.Clone(before)
	}
	isLoose := map[string]bool{}
	for _, c := range loose {
		name := inRepo(c)
		isLoose[name] = true
		before[name] = cmp.Or(string(bytes.TrimSpace(p.content(c.Before))), before[name])
		after[name] = cmp.Or(string(bytes.TrimSpace(p.content(c.After))), after[name])
	}
	all := maps.Clone(before)
	maps.Copy(all, after)
	labels := strings.NewReplacer("refs/heads/", "branch ", "refs/tags/", "tag ", "refs/remotes/", "")
	for _, name := range slices.Sorted(maps.Keys(all)) {
		switch {
		case before[name] == after[name] || name == "refs/stash" || !isLoose[name] && exists(dir+"/"+name):
		case before[name] == "":
			words = append(words, labels.Replace(name)+" created")
		case after[name] == "":
			words = append(words, labels.Replace(name)+" deleted")
		default:
			words = append(words, labels.Replace(name)+" moved")
		}
	}
	return words
}

func isRef(c tree.Change) bool {
	return gitRole(c) == gitState && strings.HasPrefix(inRepo(c), "refs/")
}
