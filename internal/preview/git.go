package preview

import (
	"os"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/gitrepo"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// RepoLoss is what one repository would lose, apart from files.
type RepoLoss struct {
	Repo *gitrepo.Repo
	Refs []Change
	// Commits is the range that loses its name: ids, and after a ^ those that stay.
	Commits []string

	staged  map[string]bool // the entries of the index that change
	counted int             // the commits in Commits
}

// Changes reports whether the index or a ref would change.
func (r *RepoLoss) Changes() bool { return len(r.staged)+len(r.Refs) > 0 }

// Change is a ref, and what the command is expected to leave in it. "" means none.
type Change struct{ Name, After string }

// gitRun is one run of git.
type gitRun struct {
	*Walker
	getopt.Args
	repo *gitrepo.Repo
	lost *RepoLoss
	odds Odds
}

func (w *Walker) git(loss *action.Loss) {
	subcommand := programs.GitOptions(loss.Argv).Operands
	w.Remote = w.Remote || len(subcommand) > 0 && subcommand[0].Text == "push"
	args, ok := w.arguments(loss.Dir, loss.Argv)
	if !ok {
		return
	}
	global := programs.GitOptions(args)
	dir := w.gitDirectory(loss.Dir, &global)
	repo, err := gitrepo.Open(w.ctx, dir)
	if err != nil {
		w.unknown("%v", err)
		return
	}
	g := &gitRun{Walker: w, repo: repo, lost: w.repoLoss(repo), odds: Certain}
	moved := slices.ContainsFunc(g.lost.Refs, func(ref Change) bool { return ref.After != "" })
	if moved && getopt.Listed("reset read-tree checkout switch restore", global.Operand(0)) {
		w.doubt("git moves HEAD earlier in the command")
	}
	if err := g.run(global.Operand(0), global.From(1)); err != nil {
		w.unknown("%v", err)
	}
}

// gitDirectory follows git's own options, and notes those that herma does not.
func (w *Walker) gitDirectory(dir string, global *getopt.Args) string {
	for _, option := range global.Options {
		section, _, _ := strings.Cut(word.Lower(option.Value.Text), ".")
		switch {
		case option.Name == "-C":
			dir = inDir(dir, option.Value.Text)
		case option.Name == "-c" && getopt.Listed("clean color advice user pager", section):
		case !getopt.Listed("-P -p --no-pager --paginate --no-optional-locks --no-advice", option.Name):
			w.unknown("git's %s may change what it destroys", strings.TrimSpace(option.Name+" "+option.Value.Text))
		}
	}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); RedirectsGit(name) {
			w.unknown("%s may change what git destroys", name)
		}
	}
	return dir
}

// RedirectsGit reports whether an environment variable changes which files git works on.
func RedirectsGit(name string) bool {
	return getopt.Listed("GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_OBJECT_DIRECTORY GIT_NAMESPACE "+
		"GIT_ICASE_PATHSPECS GIT_GLOB_PATHSPECS GIT_NOGLOB_PATHSPECS GIT_LITERAL_PATHSPECS", name)
}

func (w *Walker) repoLoss(repo *gitrepo.Repo) *RepoLoss {
	i := slices.IndexFunc(w.Repos, func(lost *RepoLoss) bool { return lost.Repo.GitDir == repo.GitDir })
	if i >= 0 {
		return w.Repos[i]
	}
	w.Repos = append(w.Repos, &RepoLoss{Repo: repo, staged: map[string]bool{}})
	return w.Repos[len(w.Repos)-1]
}

func (g *gitRun) run(subcommand string, args []word.Word) error {
	parse := func(values, flags string) { g.Args = getopt.Spec{Values: values, Flags: "-q " + flags}.Parse(args) }
	switch subcommand {
	case "reset", "read-tree":
		parse("", "")
		return g.reset(subcommand == "reset")
	case "checkout", "switch":
		parse("-b -B -c -C --orphan --create --force-create --conflict --pathspec-from-file", "--force --ours --patch")
		return g.checkout(subcommand == "switch")
	case "restore":
		parse("-s --source --conflict --pathspec-from-file", "--staged --patch")
		return g.restore()
	case "checkout-index":
		parse("", "")
		return g.discard(discard{fromIndex: true, pathspecs: g.pathspecs(0, ".")})
	case "rm":
		parse("--pathspec-from-file", "")
		return g.discard(discard{pathspecs: g.pathspecs(0, ":/"), staged: true})
	case "clean":
		parse("-e --exclude", "")
		return g.clean()
	case "stash":
		parse("", "")
		return g.dropStashes()
	case "branch":
		if parse("", ""); !g.Has("-d -D --delete") {
			return g.overwriteBranch()
		}
		return g.deleteRefs(true)
	case "update-ref":
		parse("-m", "")
		return g.deleteRefs(false)
	case "push":
		parse("-o --push-option --repo --receive-pack --exec", "")
		return g.push()
	case "worktree":
		parse("", "")
		return g.removeWorktree()
	}
	g.unknown("herma cannot tell what git %s destroys", subcommand)
	return nil
}

// pathspecs returns the operands from the i-th on, or everything if they do not settle the matter.
func (g *gitRun) pathspecs(i int, everything string) []string {
	if g.Has("-p --patch") {
		g.odds = Possible
	}
	if g.Has("--pathspec-from-file --stdin") {
		g.odds = Possible
		return []string{":/"}
	}
	var pathspecs []string
	for _, operand := range g.From(i) {
		pathspecs = append(pathspecs, operand.Text)
	}
	if pathspecs == nil {
		return []string{everything}
	}
	return pathspecs
}

func (g *gitRun) removeWorktree() error {
	for _, operand := range g.From(1) {
		v, ok := g.locate(inDir(g.repo.Dir, operand.Text), true)
		if !ok {
			g.unknown("herma cannot tell which work tree %s is", operand.Text)
			continue
		}
		linked, err := gitrepo.Open(g.ctx, v.Path)
		if err != nil {
			return err
		}
		if linked.Top != v.Path || linked.GitDir == linked.CommonDir {
			g.unknown("herma cannot tell which work tree %s is", operand.Text)
			continue
		}
		v.Odds = Certain
		g.tree(v)
	}
	return nil
}
