package gate

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"slices"

	"github.com/herma-guard/herma/internal/inspect"
	"github.com/herma-guard/herma/internal/inspect/advisory"
	"github.com/herma-guard/herma/internal/inspect/inline"
	"github.com/herma-guard/herma/internal/inspect/programs"
	"github.com/herma-guard/herma/internal/inspect/rules"
	"github.com/herma-guard/herma/internal/inspect/secrets"
	"github.com/herma-guard/herma/internal/inspect/shell"
	"github.com/herma-guard/herma/internal/inspect/tirith"
	"github.com/herma-guard/herma/internal/inspect/urls"
	"github.com/herma-guard/herma/internal/inspect/word"
	"github.com/herma-guard/herma/internal/policy"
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
		c.Touches = []inspect.Touch{{Harm: inspect.Writes, Path: g.Paths.Resolve(path, true), Adds: a.Kind == Write && a.Edits}}
		if a.Kind == Delete && inspect.Strictest(c.Findings) != inspect.Block {
			g.inspectRemoval(a, path, dir, c)
		}
	case Read, Search:
		path := g.Abs(dir, a.Text)
		c.Findings = rules.JudgeRead(g.Paths, path, a.Kind == Search)
		c.Touches = []inspect.Touch{{Harm: inspect.Reads, Path: g.Paths.Resolve(path, true)}}
	case Fetch:
		c.Findings = g.inspectURL(ctx, a.Text)
	default:
		c.Findings = []inspect.Finding{rules.Named("text.over-limit").Finding("the action is of no known kind")}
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
		c.Findings = append(slices.DeleteFunc(c.Findings, func(other inspect.Finding) bool { return other.Rule == f.Rule }), f)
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
	if a.Kind == Shell && inspect.Strictest(c.Findings) != inspect.Block && c.SkipsPrompts(g.Config) == "" && g.usesTirith() {
		c.Findings = append(c.Findings, tirith.Findings(ctx, g.Config, a.Text)...)
	}
	if len(c.Memory.Denials) > 0 {
		c.Touches = rules.Touches(report)
	}
	return report
}

func (g *Gate) inspectURL(ctx context.Context, address string) []inspect.Finding {
	rulesForURLs, err := g.URLs()
	if err != nil {
		return []inspect.Finding{rules.Named("url.blocklisted").Finding("the URL policy cannot be read: " + err.Error())}
	}
	if g.holdsSecret(address) {
		return []inspect.Finding{rules.Named("url.credential").Finding("the URL holds what looks like a key or a password")}
	}
	if _, refusal := rulesForURLs.Check(ctx, address, g.Session.Resolve); refusal != nil {
		return []inspect.Finding{rules.JudgeRefusal(refusal, g.Session.AskPrivate)}
	}
	return nil
}

// holdsSecret reads a URL both as it is written and as its server will decode it.
func (g *Gate) holdsSecret(address string) bool {
	redactor := g.redactor().In(secrets.Source)
	decoded, _ := url.PathUnescape(address) // with a stray % it is read only as written
	return urls.CarriesCredential(address) || redactor.Redact(address) != address || redactor.Redact(decoded) != decoded
}
