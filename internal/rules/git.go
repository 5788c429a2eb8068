package rules

import (
	"path"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/gitrepo"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// gitRules cover the loss of work that was never committed.
var gitRules = []Rule{
	{
		ID: "git.reset-hard", Title: "Discards uncommitted changes", Destroys: true,
		Traits: action.Recoverable,
		Reason: "Git keeps no copy of changes that were never committed.", Safer: "git stash first, or git reset --keep.",
		Classes:  []string{"git reset --hard (destroys uncommitted changes)"},
		Hit:      []string{"git reset --hard", "git -C repo reset HEAD~1 --hard", "git -c a=b --no-pager reset --har", "git reset --merge", "git read-tree --reset -u HEAD"},
		Miss:     []string{"git reset", "git reset --soft HEAD~1", "git reset -- --hard", "git commit -m 'reset --hard'"},
		programs: "git",
		onCall: onGit("reset read-tree", "", func(g *gitCall) *match {
			return g.discards(g.Has("--hard --merge") || g.subcommand == "read-tree" && g.Has("--reset") && g.Has("-u"), nil)
		}),
	},
	{
		ID: "git.discard-changes", Title: "Discards changes to files", Destroys: true,
		Traits: action.Recoverable,
		Reason: "Git keeps no copy of changes that were never committed.", Safer: "git stash push -- FILE keeps them.",
		Hit: []string{"git checkout .", "git checkout -- src", "git checkout main.go", "git checkout HEAD~2 src/a.go", "git checkout -f main",
			"git restore .", "git restore -SW a", "git restore --source=HEAD a", "git switch --discard-changes main", "git checkout-index -af",
			"git rm -rf src", "git submodule deinit -f lib", "git checkout Makefile", "git checkout $(git diff --name-only)",
			"git diff | git apply -R"},
		Miss: []string{"git checkout main", "git checkout -b fix/a.b origin/main", "git checkout v1.2.3", "git checkout feature/login", "git checkout -",
			"git restore --staged a", "git switch -c new", "git rm -rf --cached src", "git checkout release/2.x", `git checkout "$BRANCH"`, "git checkout main --",
			"git checkout renovate/next.js", "git apply -R fix.patch", "git show HEAD | git apply -R", "git diff --cached | git apply -R --cached"},
		programs: "git", onCall: onGit("checkout restore switch checkout-index rm submodule apply", "-b -B -c -C -s --source --orphan --conflict", discardsChanges),
	},
	{
		ID: "git.clean", Title: "Deletes untracked files", Destroys: true,
		Traits: action.Recoverable,
		Reason: "Git has never seen them, so it cannot bring them back.", Safer: "git clean -n lists them; git stash -u keeps them.",
		Classes:  []string{"git clean with force (deletes untracked files)"},
		Hit:      []string{"git clean -fd", "git clean -xdf", "git clean --force src", "git -c clean.requireForce=false clean", "git clean -f -e -n", "git clean -nf --no-dry-run"},
		Miss:     []string{"git clean -n", "git clean -fdn", "git clean --dry-run -f"},
		programs: "git",
		onCall: onGit("clean", "-e --exclude", func(g *gitCall) *match {
			return g.discards(!g.isDryRun(), g.Operands)
		}),
	},
	{
		ID: "git.stash-drop", Title: "Drops stashed changes", Destroys: true,
		Traits: action.Recoverable,
		Reason: "A dropped stash has no name left to find it by.",
		Hit:    []string{"git stash drop", "git stash clear", "git stash drop -q stash@{2}"}, Miss: []string{"git stash", "git stash pop", "git stash push -m drop"},
		programs: "git",
		onCall: onGit("stash", "-m --message", func(g *gitCall) *match {
			return g.loses(g.Operand(0) == "drop" || g.Operand(0) == "clear", g.Operand(0))
		}),
	},
	{
		ID: "git.worktree-remove", Title: "Removes a work tree with its changes", Destroys: true,
		Reason: "Its uncommitted and untracked files go with it.", Safer: "Without --force, git refuses if anything would be lost.",
		Hit: []string{"git worktree remove --force ../spike", "git worktree remove -f x"}, Miss: []string{"git worktree remove ../spike", "git worktree add -f x"},
		programs: "git",
		onCall: onGit("worktree", "", func(g *gitCall) *match {
			return g.discards(g.Operand(0) == "remove" && g.Has("-f --force"), g.From(1))
		}),
	},
}

// gitCall is git's subcommand with its own arguments.
type gitCall struct {
	getopt.Args
	call       *call
	subcommand string
	words      []word.Word // that follow it
	dir        string
	elsewhere  bool // the repository is not the one that dir is in
}

// onGit applies test to calls of the given subcommands.
func onGit(subcommands, values string, test func(*gitCall) *match) func(*call) *match {
	return func(c *call) *match {
		if len(c.Argv) < 2 || !strings.HasPrefix(c.Argv[1].Text, "-") && !getopt.Listed(subcommands, c.Argv[1].Text) {
			return nil
		}
		global := programs.GitOptions(c.Args())
		if !getopt.Listed(subcommands, global.Operand(0)) {
			return nil
		}
		g := &gitCall{Args: getopt.Spec{Values: values}.Parse(global.From(1)), call: c, subcommand: global.Operand(0), words: global.From(1), dir: c.Dir}
		for _, dir := range global.Values("-C --work-tree") {
			if g.dir = word.Abs(g.dir, dir.Text); len(g.dir) > shell.LongestPath {
				g.dir = word.Some
			}
		}
		g.elsewhere = global.Has("--git-dir --work-tree")
		if g.HasExactly("-h --help") {
			return nil
		}
		return test(g)
	}
}

func (g *gitCall) isDryRun() bool { return g.HasExactly("-n --dry-run") && !g.Has("--no-dry-run") }

func (g *gitCall) loss() *action.Loss {
	return &action.Loss{Kind: action.Git, Dir: g.call.Dir, Argv: g.call.Args(), Unsure: g.elsewhere}
}

// discards matches the loss of work at some paths, or in the whole tree if there are none.
func (g *gitCall) discards(condition bool, pathspecs []word.Word) *match {
	if !condition {
		return nil
	}
	m := &match{detail: g.call.text(), harm: action.Discards, loss: g.loss()}
	if g.subcommand == "clean" || g.subcommand == "worktree" || g.subcommand == "rm" {
		m.harm = action.Cleans
	}
	for _, pathspec := range pathspecs {
		m.targets = append(m.targets, word.Abs(g.dir, word.Glob(pathspec.Text)))
	}
	if len(pathspecs) == 0 {
		m.targets = []string{g.dir}
	}
	return m
}

// loses matches the loss of something that the repository holds.
func (g *gitCall) loses(condition bool, what string) *match {
	if !condition {
		return nil
	}
	return &match{detail: g.call.text(), targets: []string{what + " (in " + g.dir + ")"}, loss: g.loss()}
}

func discardsChanges(g *gitCall) *match {
	forced := g.Has("-f --force --discard-changes")
	switch g.subcommand {
	case "restore":
		return g.discards(!g.Has("-S --staged") || g.Has("-W --worktree"), g.Operands)
	case "switch":
		return g.discards(forced, nil)
	case "checkout-index":
		return g.discards(forced && !g.Has("--prefix"), g.Operands)
	case "submodule":
		return g.discards(forced && (g.Operand(0) == "deinit" || g.Operand(0) == "update"), g.From(1))
	case "apply": // the only copy of the changes is in the pipe
		return g.call.when(g.Has("-R --reverse") && !g.Has("--cached --check") && g.call.Stdin.Origin&word.Changes != 0)
	case "rm":
		return g.discards(forced && g.Has("-r") && !g.Has("--cached") && !g.isDryRun(), g.Operands)
	}
	pathspecs := g.checkedOutPaths()
	return g.discards(forced || len(pathspecs) > 0 || g.Has("--pathspec-from-file -p --patch"), pathspecs)
}

// checkedOutPaths returns the operands of git checkout that are paths and not a branch.
func (g *gitCall) checkedOutPaths() []word.Word {
	switch {
	case g.AfterDashes >= 0:
		return g.From(g.AfterDashes)
	case len(g.Operands) == 0 || g.Has("-b -B --orphan -t --track -d --detach"):
		return nil
	case g.Has("--ours --theirs") || g.isPath(g.Operands[0]):
		return g.Operands
	}
	return g.From(1)
}

func (g *gitCall) isPath(operand word.Word) bool {
	name := operand.Text
	if operand.Origin&word.Listing != 0 || g.call.Bulk || strings.ContainsAny(word.Unglob(name), "*?") ||
		strings.HasPrefix(name, ".") || strings.HasPrefix(name, "/") || strings.HasPrefix(name, ":") || strings.HasSuffix(name, "/") {
		return true
	}
	local := g.isOnDisk(name)
	if !looksLikeFile(name) && (!local || !exists(path.Join(g.dir, name))) {
		return false
	}
	return !local || !gitrepo.IsRevision(g.dir, name)
}

// isOnDisk reports whether this machine's disk can say what a name is.
func (g *gitCall) isOnDisk(name string) bool {
	return g.call.Place == programs.Here && word.IsLiteral(g.dir+name) && exists(g.dir)
}

// looksLikeFile tells a file's name from a branch's, for when the disk cannot.
func looksLikeFile(name string) bool {
	if folder, _, _ := strings.Cut(name, "/"); getopt.Listed("origin upstream refs tags feature feat fix bugfix hotfix release chore dependabot renovate", folder) {
		return false
	}
	extension := strings.TrimPrefix(path.Ext(name), ".")
	isVersion := extension == "" || extension == "x" || extension[0] <= '9' || strings.ContainsAny(extension, "-_~^")
	return !isVersion || getopt.Listed("Makefile Dockerfile LICENSE README Gemfile", word.Base(name))
}
