package gate

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/policy"
	"github.com/herma-guard/herma/internal/secrets"
)

// Shown returns a call's text as it may be stored or sent: without secrets, and without the passwords that it hands to programs.
func (g *Gate) Shown(call *action.Call) string {
	text, passwords := call.Text(), g.Passwords(call)
	if len(call.Actions) == 0 {
		text = secrets.MaskJSON(text, passwords.Mask)
	}
	return g.secretsIn(call, text).Redact(passwords.Mask(text))
}

// secretsIn spares the record of an ordinary command the search below the project.
func (g *Gate) secretsIn(call *action.Call, text string) *secrets.Redactor {
	if secrets.MayHoldValue(text) {
		return g.Secrets()
	}
	return g.learn(g.filesAbove(call.Dir, ""))
}

// ShownText masks a text that may quote a command, such as a message, for storing or sending.
func (g *Gate) ShownText(text string) string {
	var passwords secrets.Passwords
	passwords.InText(text)
	return g.Secrets().Redact(passwords.Mask(text))
}

// Passwords returns those that a call hands to programs or to its tool.
func (g *Gate) Passwords(call *action.Call) secrets.Passwords {
	var passwords secrets.Passwords
	reports := g.reports(call)
	for _, report := range reports {
		for _, c := range report.Calls {
			args := make([]string, len(c.Args()))
			for i, arg := range c.Args() {
				args[i] = word.Unglob(arg.Text)
			}
			passwords.InCommand(c.Name, args, c.Stdin.Text)
		}
		for i := range report.Effects {
			if e := &report.Effects[i]; e.Kind.Changes() && secrets.IsSecretFile(word.Base(e.Path)) {
				passwords.InSecretFile(e.Content.Text)
				if e.Call != nil && e.Kind == programs.Edit {
					passwords.InSecretFile(word.Join(slices.DeleteFunc(slices.Clone(e.Call.Args()), func(arg word.Word) bool { return secrets.IsSecretFile(word.Base(arg.Text)) }), " ").Text)
				}
			}
		}
	}
	if len(call.Actions) == 0 {
		passwords.InJSON(string(call.Arguments))
	}
	passwords.InText(call.Text()) // the analysis passes over comments, and what it cannot read
	return slices.DeleteFunc(passwords, func(p secrets.Password) bool { return !word.IsLiteral(p.Text) || spellsCommand(p.Text, reports) })
}

// spellsCommand keeps a made-up password from hiding, from a person or the log, something that the call runs or writes.
func spellsCommand(password string, reports []*shell.Report) bool {
	return strings.ContainsAny(password, ";|&`(>\n") && slices.ContainsFunc(reports, func(report *shell.Report) bool {
		return slices.ContainsFunc(report.Calls, func(c *shell.Call) bool {
			return c.Name != shell.Assign && (strings.Contains(password, c.Name+" ") || strings.Contains(password, c.Name+"$"))
		}) || slices.ContainsFunc(report.Effects, func(e shell.Effect) bool {
			return e.Call == nil && e.Kind.Changes() && strings.Contains(password, word.Base(e.Path))
		})
	})
}

// MaskFindings takes the secrets out of findings, so that no offer, grant or denial that is made of them holds one.
func (g *Gate) MaskFindings(findings []action.Finding, passwords secrets.Passwords) {
	for i := range findings {
		f := &findings[i]
		mask := func(text string) string {
			led := passwords.MaskLed(text)
			masked := g.Secrets().In(secrets.Source).Redact(passwords.Mask(led))
			if masked != led && f.Consent == action.ByTarget {
				f.Consent = action.Once // the secret may be the very target, and a grant would then cover any other
			}
			return masked
		}
		if len(f.Targets) > 0 {
			f.Detail = g.Secrets().In(secrets.Source).Redact(passwords.Mask(f.Detail))
		} else { // a grant names the detail
			f.Detail = mask(f.Detail)
		}
		if f.Harm == "" {
			f.Targets = mapped(f.Targets, mask)
		}
		for j, loss := range f.Losses {
			if loss.Argv != nil {
				f.Losses[j].Shown = mask(word.Show(word.Join(loss.Argv, " ").Text))
			}
		}
	}
}

// maskAnswers lets the grants and denials that were stored with a password match findings that have none.
func maskAnswers(c *policy.Case, passwords secrets.Passwords) {
	settings := *c.Settings
	c.Settings, settings.Grants = &settings, slices.Clone(settings.Grants)
	for i, grant := range settings.Grants {
		settings.Grants[i].Targets = slices.Concat(grant.Targets, mapped(grant.Targets, passwords.MaskLed))
	}
	c.Memory.Grants, c.Memory.Denials = slices.Clone(c.Memory.Grants), slices.Clone(c.Memory.Denials)
	for i, grant := range c.Memory.Grants {
		c.Memory.Grants[i].Target = passwords.MaskLed(grant.Target)
	}
	for i, denial := range c.Memory.Denials {
		if denial.Harm == "" {
			c.Memory.Denials[i].Target = passwords.Mask(denial.Target)
		}
	}
}

func mapped(texts []string, change func(string) string) []string {
	texts = slices.Clone(texts)
	for i := range texts {
		texts[i] = change(texts[i])
	}
	return texts
}

// decide is [policy.Decide] on findings without secrets.
func (g *Gate) decide(c *policy.Case, call *action.Call) policy.Decision {
	c.Prepare = func(findings []action.Finding) {
		g.locate(findings, c.Command)
		g.screen(findings)
		nameUnknown(findings)
		passwords := g.Passwords(call)
		if g.MaskFindings(findings, passwords); len(passwords) > 0 {
			maskAnswers(c, passwords)
		}
	}
	return policy.Decide(c)
}
