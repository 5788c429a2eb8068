package gate

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/inline"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/urls"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/policy"
	"github.com/herma-guard/herma/internal/rules"
	"github.com/herma-guard/herma/internal/scan/advisory"
	"github.com/herma-guard/herma/internal/scan/tirith"
	"github.com/herma-guard/herma/internal/secrets"
)

// analysis fills in the case of one action.
type analysis struct {
	*Gate
	policy.Case
	*action.Action
	call   *action.Call
	report *shell.Report // of its command, program or delete
}

func (a *analysis) run(ctx context.Context, resolve urls.Resolver) {
	paths := a.Case.Paths
	machine := &shell.Machine{Dir: cmp.Or(a.Dir, a.Session.Dir), Paths: paths, Vars: a.vars, Earlier: a.Earlier, Zsh: a.Zsh, HoldsSecret: a.isSecretVariable}
	switch path := a.Abs(machine.Dir, a.Text); a.Kind {
	case action.Shell:
		a.code(shell.Analyze(a.Text, machine))
		if a.Command.Text = a.Text; action.Strictest(a.Findings) != action.Block && a.SkipsPrompts() == "" && a.usesTirith() {
			a.Findings = append(a.Findings, tirith.Findings(ctx, &a.Config.Tirith, a.Text)...)
		}
	case action.Code:
		a.code(shell.AnalyzeCode(cmp.Or(a.Language, inline.Python), a.Text, machine))
		a.nameDatabase()
	case action.Write, action.Delete:
		a.Findings = a.rules.JudgeWrite(paths, rules.Change{Path: path, Result: a.Result})
		a.judgeWrittenPlaceholder(path)
		a.Touches = []action.Touch{{Harm: action.Writes, Path: paths.Resolve(path, true), Adds: a.Kind == action.Write && a.Edits}}
		if a.Kind == action.Delete && action.Strictest(a.Findings) != action.Block {
			a.removal(path, machine)
		}
	case action.Read, action.Search:
		a.Findings = a.rules.JudgeRead(paths, path, a.Kind == action.Search)
		if query := a.Query; len(a.Findings) == 0 {
			if query == nil && a.Kind == action.Search {
				query = &action.Query{}
			}
			a.Findings = a.rules.JudgeShown(paths, a.knownSecrets(), path, query)
		}
		a.Touches = []action.Touch{{Harm: action.Reads, Path: paths.Resolve(path, true)}}
	case action.Fetch:
		a.Findings = a.judgeFetch(ctx, a.Action, resolve)
	case action.Connect:
		a.Findings = a.judgeConnect(ctx, a.Action)
	default:
		a.Findings = []action.Finding{a.rules.Named("text.over-limit").Finding("the action is of no known kind")}
	}
}

func (a *analysis) code(report *shell.Report) {
	a.report, a.call.Reports = report, append(a.call.Reports, report)
	a.Command = &policy.Command{Report: report, Home: a.Case.Paths.Home}
	packs, err := a.packs()
	a.Findings = a.rules.Judge(report, rules.Settings{
		AskInlineCode: a.Config.Approvals.AskInlineCode, AskOpenShell: a.Session.AskOpenShell, InGateway: a.Session.InGateway,
		HasSudoPassword: a.Config.Env.Get("SUDO_PASSWORD") != "", NoSudo: a.Session.NoSudo, Confined: a.Session.Confined,
		Known: a.knownSecrets(), Packs: packs,
	})
	if err != nil {
		a.Findings = slices.Insert(a.Findings, 0, a.brokenPack(err))
	}
	a.Findings = append(a.Findings, advisory.Findings(report, a.Config.Home.Dir, a.rules.Named("supply.compromised-package"))...)
	a.judgeShellPlaceholders(report)
	if len(a.Memory.Denials) > 0 {
		a.Touches = rules.Touches(report)
	}
}

func (a *analysis) knownSecrets() rules.Known {
	g, call := a.Gate, a.call
	return rules.Known{
		Environ: func() []string {
			return slices.DeleteFunc(slices.Clone(g.Config.Env.All()), func(variable string) bool {
				name, _, _ := strings.Cut(variable, "=")
				return call.OwnKeysWithheld && secrets.IsOwn(name)
			})
		},
		MasksFile:     func(path string) bool { return g.MasksFile(call, path) },
		MasksVariable: func(name string) bool { return g.MasksVariable(call, name) },
	}
}

func (g *Gate) isSecretVariable(variable string) bool {
	value := g.Config.Env.Get(variable)
	return value != "" && len(secrets.InEnvironment([]string{variable + "=" + value})) > 0
}

// nameDatabase keeps a grant for a table to the tool that reaches it, as a client's command line does.
func (a *analysis) nameDatabase() {
	for i := range a.Findings {
		if f := &a.Findings[i]; a.call.Opaque && f.Traits.Has(action.LosesRecords) {
			for j := range f.Targets {
				f.Targets[j] += " (" + strings.TrimSpace(a.call.Server+" "+a.call.Tool) + ")"
			}
		}
	}
}

// removal judges a file tool's delete or move as it would the shell's.
func (a *analysis) removal(path string, machine *shell.Machine) {
	effect := programs.Effect{Kind: programs.Delete, Target: word.Literal(path), Replaces: true}
	if a.Moves {
		effect.Kind = programs.MoveAway
	}
	info, err := os.Lstat(path)
	isHere := err == nil && a.Session.Place == nil // a server's path may be in a cloud
	isUnseen := err != nil && !errors.Is(err, fs.ErrNotExist) && a.Session.Place == nil
	effect.Tree = isHere && info.IsDir() || isUnseen
	report := shell.AnalyzeEffect(effect, machine)
	a.report = report
	a.call.Reports, a.Touches = append(a.call.Reports, report), append(a.Touches, rules.Touches(report)...)
	for _, f := range a.rules.Judge(report, rules.Settings{}) {
		if !isHere {
			f.Losses = nil
		}
		// Of two findings of one rule, this one knows what is lost.
		a.Findings = append(slices.DeleteFunc(a.Findings, func(other action.Finding) bool { return other.Rule == f.Rule }), f)
	}
}

// mayChange is false only if every part of an analysed call is known to change no file.
func mayChange(call *action.Call) bool {
	return call.Opaque || slices.ContainsFunc(call.Reports, (*shell.Report).MayChange) ||
		slices.ContainsFunc(call.Actions, func(a action.Action) bool {
			return a.Kind == action.Write || a.Kind == action.Delete || a.Kind == action.Code
		})
}
