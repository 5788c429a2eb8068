package gate

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"slices"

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

// inspect fills in what is known about an action.
func (g *Gate) inspect(ctx context.Context, a *Action, c *policy.Case) *shell.Report {
	dir := cmp.Or(a.Dir, g.Session.Dir)
	switch a.Kind {
	case Shell, Code:
		return g.inspectCode(ctx, a, dir, c)
	case Write, Delete:
		path := g.Abs(dir, a.Text)
		c.Findings = rules.JudgeWrite(g.Paths, rules.Change{Path: path, Result: a.Result})
		c.Touches = []action.Touch{{Harm: action.Writes, Path: g.Paths.Resolve(path, true), Adds: a.Kind == Write && a.Edits}}
		if a.Kind == Delete && action.Strictest(c.Findings) != action.Block {
			g.inspectRemoval(a, path, dir, c)
		}
	case Read, Search:
		path := g.Abs(dir, a.Text)
		c.Findings = rules.JudgeRead(g.Paths, path, a.Kind == Search)
		c.Touches = []action.Touch{{Harm: action.Reads, Path: g.Paths.Resolve(path, true)}}
	case Fetch:
		c.Findings = g.inspectURL(ctx, a.Text)
	default:
		c.Findings = []action.Finding{rules.Named("text.over-limit").Finding("the action is of no known kind")}
	}
	return nil
}

// inspectRemoval judges a file tool's delete or move as it would the shell's.
func (g *Gate) inspectRemoval(a *Action, path, dir string, c *policy.Case) {
	effect := programs.Effect{Kind: programs.Delete, Target: word.Literal(path), Replaces: true}
	if a.Moves {
		effect.Kind = programs.MoveAway
	}
	info, err := os.Lstat(path)
	isHere := err == nil && g.Session.Place == nil // a server's path may be in a cloud
	isUnseen := err != nil && !errors.Is(err, fs.ErrNotExist) && g.Session.Place == nil
	effect.Tree = isHere && info.IsDir() || isUnseen
	report := shell.AnalyzeEffect(effect, &shell.Machine{Dir: dir, Paths: g.Paths, Vars: g.vars})
	c.Touches = append(c.Touches, rules.Touches(report)...)
	for _, f := range rules.Judge(report, rules.Settings{}) {
		if !isHere {
			f.Losses = nil
		}
		// Of two findings of one rule, this one knows what is lost.
		c.Findings = append(slices.DeleteFunc(c.Findings, func(other action.Finding) bool { return other.Rule == f.Rule }), f)
	}
}

func (g *Gate) inspectCode(ctx context.Context, a *Action, dir string, c *policy.Case) *shell.Report {
	machine := &shell.Machine{Dir: dir, Paths: g.Paths, Vars: g.vars, Earlier: a.Earlier}
	var report *shell.Report
	if a.Kind == Code {
		report = shell.AnalyzeCode(cmp.Or(a.Language, inline.Python), a.Text, machine)
		c.Command = &policy.Command{Report: report, Home: g.Paths.Home}
	} else {
		report = shell.Analyze(a.Text, machine)
		c.Command = &policy.Command{Text: a.Text, Report: report, Home: g.Paths.Home}
	}
	c.Findings = rules.Judge(report, rules.Settings{
		AskInlineCode: g.Config.Approvals.AskInlineCode, AskOpenShell: g.Session.AskOpenShell, InGateway: g.Session.InGateway,
		HasSudoPassword: g.Config.Env.Get("SUDO_PASSWORD") != "", NoSudo: g.Session.NoSudo, Confined: g.Session.Confined,
	})
	c.Findings = append(c.Findings, advisory.Findings(report, g.Config.Home.Dir)...)
	if a.Kind == Shell && action.Strictest(c.Findings) != action.Block && c.SkipsPrompts(g.Config) == "" && g.usesTirith() {
		c.Findings = append(c.Findings, tirith.Findings(ctx, &g.Config.Tirith, a.Text)...)
	}
	if len(c.Memory.Denials) > 0 {
		c.Touches = rules.Touches(report)
	}
	return report
}

func (g *Gate) inspectURL(ctx context.Context, address string) []action.Finding {
	rulesForURLs, err := g.URLs()
	if err != nil {
		return []action.Finding{rules.Named("url.blocklisted").Finding("the URL policy cannot be read: " + err.Error())}
	}
	if g.holdsSecret(address) {
		return []action.Finding{rules.Named("url.credential").Finding("the URL holds what looks like a key or a password")}
	}
	if _, refusal := rulesForURLs.Check(ctx, address, g.Session.Resolve); refusal != nil {
		return []action.Finding{rules.JudgeRefusal(refusal, g.Session.AskPrivate)}
	}
	return nil
}

// holdsSecret reads a URL both as it is written and as its server will decode it.
func (g *Gate) holdsSecret(address string) bool {
	redactor := g.redactor().In(secrets.Source)
	decoded, _ := url.PathUnescape(address) // with a stray % it is read only as written
	return urls.CarriesCredential(address) || redactor.Redact(address) != address || redactor.Redact(decoded) != decoded
}
