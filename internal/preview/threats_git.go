package preview

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/gitrepo"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// gitThreats covers the subcommands that change a work tree and lose nothing, so that no rule minds them.
func gitThreats(ctx context.Context, call *shell.Call, dir string, readOnly bool) []Threat {
	global := programs.GitOptions(call.Args())
	subcommand := global.Operand(0)
	if !getopt.Listed("checkout switch restore reset read-tree checkout-index update-index stash rm mv merge pull rebase cherry-pick revert apply am sparse-checkout bisect", subcommand) {
		return nil
	}
	args := getopt.Spec{Values: "-m -b -B -c -C -s -X -x --message --source --orphan --strategy --strategy-option --exec --onto"}.Parse(global.From(1))
	threat := Threat{Dir: dir, How: "git " + subcommand + " would change", Span: call.Span, ByGit: true}
	if args.HasExactly("-h --help --dry-run --check --stat --abort --continue --skip --quit") && subcommand != "merge" && subcommand != "pull" && !args.Has("--apply") {
		return nil
	}
	keepsFiles := subcommand == "reset" && !args.Has("--hard --keep --merge") || subcommand == "restore" && args.Has("-S --staged") && !args.Has("-W --worktree")
	if keepsFiles {
		return nil
	}
	if namesFolder(args.Operands, dir) {
		return []Threat{threat}
	}
	if getopt.Listed("restore checkout-index update-index", subcommand) { // what they discard is a finding
		return nil
	}
	from := call.Dir
	for _, next := range global.Values("-C") {
		from = word.Abs(from, next.Text)
	}
	if !word.IsLiteral(from) {
		from = path.Dir(dir)
	}
	g, ok := watch(ctx, from, dir)
	g.Args, g.call, g.readOnly = args, call, readOnly
	threat.InPassing = !getopt.Listed("stash rm mv apply", subcommand) || getopt.Listed("pop apply branch", args.Operand(0))
	if ok && g.changes(subcommand) {
		return []Threat{threat}
	}
	return nil
}

// AwaitsMerge reports whether the latest fetch has brought a change to a folder that is not merged.
func AwaitsMerge(ctx context.Context, dir string) bool {
	g, ok := watch(ctx, path.Dir(dir), dir)
	return ok && g.differs("HEAD...FETCH_HEAD")
}

// watch fails where git fails too, or works elsewhere.
func watch(ctx context.Context, from, dir string) (g gitWatch, ok bool) {
	repo, err := gitrepo.Open(ctx, from)
	if err != nil || repo.Top == "" || !word.Below(dir, repo.Top) {
		return g, false
	}
	return gitWatch{ctx: ctx, repo: repo, inRepo: dir[len(repo.Top)+1:]}, true
}

// gitWatch asks whether one run of git changes one folder.
type gitWatch struct {
	getopt.Args
	ctx    context.Context
	repo   *gitrepo.Repo
	call   *shell.Call
	inRepo string // the folder, from the top of the work tree

	readOnly bool // the sandbox keeps git from changing it
}

func (g *gitWatch) changes(subcommand string) bool {
	anyOperand := func(test func(string) bool) bool {
		return slices.ContainsFunc(g.Operands, func(operand word.Word) bool { return test(operand.Text) })
	}
	switch subcommand {
	case "checkout", "switch", "reset", "read-tree":
		onlyFiles := subcommand == "checkout" && (len(g.Operands) > 1 || g.AfterDashes == 0)
		return subcommand == "switch" && g.Has("--orphan") && g.lists(nil, nil) || !onlyFiles && len(g.Operands) > 0 && g.differs("HEAD", g.branch(g.Operand(0)))
	case "bisect":
		return slices.ContainsFunc(g.From(1), func(revision word.Word) bool { return g.Operand(0) != "run" && g.differs("HEAD", revision.Text) })
	case "merge", "rebase":
		if subcommand == "rebase" && g.Has("-i --interactive") && len(g.Operands) > 0 { // its list can drop any commit
			return g.differs("HEAD", g.Operand(0))
		}
		onto, moves := g.Value("--onto")
		return moves && g.differs("HEAD", onto.Text) || anyOperand(func(name string) bool { return g.differs("HEAD..." + g.branch(name)) })
	case "pull": // what a remote has is the team's own, but the sandbox would stop it half-way
		fetched := "@{upstream}"
		if len(g.Operands) > 1 {
			fetched = strings.TrimPrefix(g.Operand(0)+"/"+g.Operand(1), "./")
		}
		return (g.readOnly || g.Operand(0) == ".") && g.differs("HEAD..."+fetched)
	case "cherry-pick", "revert":
		return anyOperand(func(name string) bool {
			if strings.Contains(name, "..") {
				return g.differs(name)
			}
			return g.differs(name+"^", name)
		})
	case "stash":
		return g.stashes()
	case "rm":
		return g.lists(nil, g.Operands)
	case "mv":
		return len(g.Operands) > 1 && g.lists(nil, g.Operands[:len(g.Operands)-1])
	case "apply", "am":
		return patches(g.call, g.inRepo)
	case "sparse-checkout":
		return getopt.Listed("set init reapply", g.Operand(0)) && g.lists(nil, nil)
	}
	return false
}

// branch follows git's own guess at a branch that only a remote has.
func (g *gitWatch) branch(name string) string {
	if name == "-" {
		return "@{-1}"
	}
	if id, _ := g.repo.Resolve(g.ctx, name); id != "" {
		return name
	}
	remote, _ := g.repo.Text(g.ctx, "for-each-ref", "--count=1", "--format=%(refname)", "refs/remotes/*/"+name)
	return cmp.Or(remote, name)
}

// differs is false for a revision that git does not know yet, such as a branch that the command makes.
func (g *gitWatch) differs(revisions ...string) bool {
	args := slices.Concat([]string{"diff", "--name-only", "--no-ext-diff", "--no-textconv", "--end-of-options"}, revisions, []string{"--", ":(top,literal)" + g.inRepo})
	names, _ := g.repo.Text(g.ctx, args...)
	return names != ""
}

// lists reports whether git ls-files finds something of the folder among some pathspecs, or anywhere.
func (g *gitWatch) lists(options []string, pathspecs []word.Word) bool {
	specs := []string{":(top,literal)" + g.inRepo}
	if len(pathspecs) > 0 {
		specs = nil
	}
	for _, pathspec := range pathspecs {
		specs = append(specs, word.Unglob(pathspec.Text))
	}
	names, _ := g.repo.List(g.ctx, options, specs)
	return slices.ContainsFunc(names, func(name string) bool { return word.Within(name, g.inRepo) })
}

func (g *gitWatch) stashes() bool {
	var pathspecs []word.Word
	switch verb := g.Operand(0); {
	case verb == "pop" || verb == "apply" || verb == "branch":
		entry := cmp.Or(g.Operand(1), "0")
		if verb == "branch" {
			entry = cmp.Or(g.Operand(2), "0")
		}
		if strings.Trim(entry, "0123456789") == "" {
			entry = "stash@{" + entry + "}"
		}
		return g.differs(entry+"^", entry)
	case verb == "push":
		pathspecs = g.From(1)
	case g.AfterDashes == 0:
		pathspecs = g.Operands
	case verb != "" && verb != "save":
		return false
	}
	untracked := []string{"--others", "--exclude-standard"}
	if g.Has("-a --all") {
		untracked = untracked[:1]
	}
	return g.Has("-u -a --include-untracked --all") && g.lists(untracked, pathspecs) || g.lists(nil, pathspecs) && g.differs("HEAD")
}
