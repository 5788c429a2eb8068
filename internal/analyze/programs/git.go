package programs

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// GitOptions reads git's command line up to the subcommand, which is the first operand.
func GitOptions(args []word.Word) getopt.Args {
	return getopt.Spec{Ordered: true, Values: "-C -c --git-dir --work-tree --namespace --config-env --super-prefix --attr-source"}.Parse(args)
}

// IsGitsOwn knows git's usual subcommands, which no alias can stand in for.
func IsGitsOwn(subcommand string) bool { return getopt.Listed(gitsOwn, subcommand) }

const gitsOwn = "status diff log add commit checkout stash show branch push pull fetch reset restore switch rev-parse config remote clone init " +
	"merge rebase tag grep blame apply clean rm mv ls-files ls-tree ls-remote cat-file rev-list merge-base describe cherry-pick revert bisect " +
	"worktree submodule reflog shortlog format-patch am archive gc prune fsck update-ref update-index symbolic-ref show-ref for-each-ref " +
	"diff-tree name-rev check-ignore hash-object read-tree checkout-index sparse-checkout notes help version"

func (p *invocation) git() {
	global := GitOptions(p.Args)
	subcommand, rest := global.Operand(0), global.From(1)
	dir, _ := global.Value("-C")
	p.gitSettings(&global)
	if !IsGitsOwn(subcommand) && subcommand != "" && word.IsLiteral(subcommand) {
		if alias := p.GitAlias(dir.Text, subcommand); alias != "" {
			p.runGitAlias(&global, literal(alias))
		}
	}
	switch subcommand {
	case "grep":
		if args := (getopt.Spec{Values: "-e -f"}).Parse(rest); args.HasExactly("-l -L --name-only --files-with-matches --files-without-match") && !args.Has("-O --open-files-in-pager --no-index") {
			p.printTracked(&global)
			return
		}
		p.gitGrep(cmp.Or(dir.Text, "."), rest)
	case "show", "diff", "log", "blame", "cat-file":
		p.gitHistory(subcommand, rest)
		args := getopt.Spec{Values: "--output"}.Parse(rest)
		if file, given := args.Value("--output"); given && args.HasExactly("--output") {
			if dir.Text != "" && !strings.HasPrefix(file.Text, "/") {
				file.Text = dir.Text + "/" + file.Text
			}
			p.Affect(Effect{Kind: Overwrite, Target: file, Content: unknownData(0)})
		}
	}
	switch subcommand {
	case "rev-parse":
		if len(rest) == 1 && rest[0].Text == "--show-toplevel" && dir.Text == "" && word.Within(p.Abs("."), p.Project()) {
			p.printLine(literal(p.Project()))
			return
		}
	case "clone", "fetch", "pull", "push", "ls-remote", "remote":
		for _, arg := range rest {
			if strings.Contains(arg.Text, "://") || strings.Contains(arg.Text, "@") && strings.Contains(arg.Text, ":") {
				p.Affect(Effect{Kind: Connect, Target: arg})
			}
		}
	case "rebase":
		args := getopt.Spec{Values: "-x -s -X --exec --onto"}.Parse(rest)
		for _, script := range args.Values("-x --exec") {
			p.Launch(Launch{Script: script, Dir: p.topOfWorkTree(dir)})
		}
	case "bisect":
		if len(rest) > 1 && rest[0].Text == "run" {
			p.Launch(Launch{Argv: rest[1:], Dir: dir})
		}
	case "submodule":
		args := getopt.Spec{Ordered: true}.Parse(rest)
		if args.Operand(0) == "foreach" {
			command := getopt.Spec{Ordered: true}.Parse(args.From(1))
			p.Launch(Launch{Script: word.Join(command.Operands, " "), Dir: literal("./" + word.Some)})
		}
	case "diff", "ls-files":
		args := getopt.Spec{}.Parse(rest)
		if args.Has("--no-index") {
			p.input(args.Operands, true)
		}
		if subcommand == "ls-files" || args.Has("--name-only") {
			p.printTracked(&global)
			return
		}
		if !slices.ContainsFunc(args.Operands, namesPastCommit) {
			p.printUnknown(word.Changes)
			return
		}
	case "show":
		// An older version counts as the file, so that writing it over the file is seen as a loss.
		if len(rest) == 1 && dir.Text == "" && p.Captured() {
			_, file, _ := strings.Cut(rest[0].Text, ":")
			p.Affect(Effect{Kind: Read, Target: literal(file)})
		}
	}
	if word.HasHole(subcommand) {
		p.Unclear("git's subcommand is not known")
	}
	p.printUnknown(0)
}

// printTracked prints names that lie in the project, if that is the repository.
func (p *invocation) printTracked(global *getopt.Args) {
	if len(global.Options) == 0 && p.Abs(".") == p.Project() {
		p.printLine(word.Word{Text: "./" + word.Some, Origin: word.Listing})
	} else {
		p.printUnknown(word.Listing)
	}
}

func namesPastCommit(operand word.Word) bool {
	return strings.ContainsAny(operand.Text, "~^") || strings.Contains(operand.Text, "..")
}

// gitSettings follows the -c settings that make git run something.
func (p *invocation) gitSettings(global *getopt.Args) {
	for _, setting := range global.Values("-c") {
		key, value, _ := strings.Cut(setting.Text, "=")
		switch key = word.Lower(key); {
		case key == "alias."+word.Lower(global.Operand(0)):
			p.runGitAlias(global, setting.With(value))
		case getopt.Listed("core.pager core.editor core.sshcommand core.fsmonitor sequence.editor diff.external", key):
			p.Launch(Launch{Script: setting.With(value), NoStdin: true})
		}
	}
}

func (p *invocation) runGitAlias(global *getopt.Args, alias word.Word) {
	dir, _ := global.Value("-C")
	script, isShell := strings.CutPrefix(alias.Text, "!")
	if isShell {
		dir = p.topOfWorkTree(dir)
	} else {
		script = "git " + script
	}
	if len(global.Operands) > 1 {
		script += ` "$@"`
	}
	p.Launch(Launch{Argv: append([]word.Word{literal("bash"), literal("-c"), alias.With(script), global.Operands[0]}, global.From(1)...), Dir: dir})
}

// topOfWorkTree returns the folder in which git, started in dir, runs a shell command.
func (p *invocation) topOfWorkTree(dir word.Word) word.Word {
	for top := p.Abs(cmp.Or(dir.Text, ".")); word.IsLiteral(top) && path.IsAbs(top) && top != "/"; top = path.Dir(top) {
		if p.Exists(top + "/.git") {
			return literal(top)
		}
	}
	return dir
}
