package gate

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/policy"
	"github.com/herma-guard/herma/internal/rules"
)

// ProjectGrant returns the grant of a rule in the session's project. A target that starts with ./ or ../ is made absolute.
func (g *Gate) ProjectGrant(rule string, targets []string) (config.Grant, error) {
	grant := config.Grant{Rule: rule, Project: g.Ground(g.Session.Dir).Project}
	for _, target := range targets {
		if first, _, _ := strings.Cut(target, "/"); first == "." || first == ".." || first == "~" || isAboutFiles(rule) && isBareName(target) {
			target = g.Paths.Resolve(path.Clean(g.Abs(g.Session.Dir, target)), false)
		}
		grant.Targets = append(grant.Targets, target)
	}
	if grant.Project == "" {
		return grant, errors.New("this folder is not a project: run the command in one, or give --project")
	}
	if why := g.checker().whyDeadGrant(grant); why != "" {
		return grant, errors.New("that grant could never match: " + why)
	}
	return grant, g.Broken
}

// DeadEntries words a warning for each grant or pattern that can never match, and so only looks as if it held.
func (g *Gate) DeadEntries() (warnings []string) {
	cfg, check := g.Config, g.checker()
	report := func(key string, i int, entry, why string) {
		if why != "" {
			where := cmp.Or(cfg.OriginOfEntry(key, i).Source, cfg.Home.ConfigFile())
			warnings = append(warnings, fmt.Sprintf("%s: %s: %s can never match: %s", where, key, Screened(fmt.Sprintf("%q", entry)), why))
		}
	}
	for _, list := range []struct {
		key     policy.List
		entries []string
		whyDead func(string) string
	}{
		{policy.Denies, cfg.Approvals.Deny, check.whyDeadPattern}, {policy.Asks, cfg.Approvals.Ask, check.whyDeadPattern},
		{policy.Allows, cfg.Allowlist, check.whyDeadAllowance}, {"security.protected_paths", cfg.Security.ProtectedPaths, whyDeadPath},
	} {
		for i, entry := range list.entries {
			report(string(list.key), i, entry, list.whyDead(entry))
		}
	}
	for i, grant := range cfg.Approvals.Grants {
		report(string(policy.Grants), i, grant.Rule, check.whyDeadGrant(grant))
	}
	return append(warnings, g.UnreadFiles()...)
}

// isLostRule reports whether an entry is spelled as a rule of a family that exists, and is none.
func (c *checker) isLostRule(entry string) bool {
	family, name, dotted := strings.Cut(strings.ToLower(entry), ".")
	return dotted && (len(name) > len("exe") || name == "*") && strings.Trim(family+name, "abcdefghijklmnopqrstuvwxyz-_.*") == "" && c.byID[entry] == nil &&
		(c.halvesOfID[family+"."] || c.halvesOfID["."+name])
}

const noSuchRule = "no rule has that id, which is matched whole and as written; herma rules lists them"

func (c *checker) whyDeadPattern(pattern string) string {
	switch {
	case c.isLostRule(pattern):
		return noSuchRule
	case strings.HasPrefix(pattern, "^"), strings.HasPrefix(pattern, ".*"), strings.Contains(pattern, `\s`), strings.Contains(pattern, `\b`):
		return "it is a regular expression, and a pattern is a glob, such as git push*"
	}
	return ""
}

func (c *checker) whyDeadAllowance(entry string) string {
	joins := slices.ContainsFunc([]string{"&&", " | ", "||", "; ", " >", " 2>", "$("}, func(sign string) bool { return strings.Contains(entry, sign) })
	switch rule := c.byID[entry]; {
	case c.hermesKeys[entry]:
		return ""
	case rule != nil:
		return whyNever(rule, true)
	case entry == "" || entry != strings.TrimSpace(entry):
		return "it is empty, or has a space at one end"
	case joins && shell.IsCompound(entry):
		return "an entry covers one plain command; list each by itself, without redirections"
	case strings.Contains(entry, `\`): // as in Hermes' older keys
		return ""
	}
	return c.whyDeadPattern(entry)
}

// whyNever says why nothing that is stored covers a rule, or nothing that does not name its targets.
func whyNever(rule *rules.Rule, asWhole bool) string {
	switch f := rule.Finding(""); {
	case f.Verdict == action.Block && !f.Traits.Has(action.LosesNothing): // a private address only asks in a hook
		return "that rule refuses, whatever is granted"
	case f.Consent == action.InPerson || f.Traits.Has(action.Unreadable):
		return "that rule needs a person each time"
	case asWhole && f.Traits.Has(action.Insistent):
		return "that rule is granted only on named targets"
	}
	return ""
}

func (c *checker) whyDeadGrant(grant config.Grant) string {
	rule := c.byID[grant.Rule]
	if _, err := os.Stat(grant.Project); grant.Project != "" && errors.Is(err, fs.ErrNotExist) {
		return "its project " + grant.Project + " is gone"
	}
	switch {
	case grant.Rule == keyGrant:
		return ""
	case rule == nil && grant.Project != "" && !c.Ground(c.Session.Dir).In(grant.Project):
		return "" // it may be one of that project's own
	case rule == nil:
		return noSuchRule
	case len(grant.Targets) == 0 && grant.Project == "":
		return "it names no target and no project"
	}
	for _, target := range grant.Targets {
		first, _, _ := strings.Cut(target, "/")
		if first == "~" || first == "." || first == ".." || isAboutFiles(grant.Rule) && isBareName(target) || first == "" && target != path.Clean(target) {
			return fmt.Sprintf("its target %q is matched as written, so a path has to be absolute, with no slash at its end", target)
		}
	}
	return whyNever(rule, len(grant.Targets) == 0)
}

// isAboutFiles goes by the family's name, which is enough for advice.
func isAboutFiles(rule string) bool {
	return strings.HasPrefix(rule, "files.") || strings.HasPrefix(rule, "path.")
}

// isBareName tells a relative path from an absolute one, another host's, and a command's words.
func isBareName(target string) bool { return !path.IsAbs(target) && !strings.ContainsAny(target, " :") }

func whyDeadPath(name string) string {
	if _, err := os.Lstat(name); err != nil && strings.Contains(name, "*") {
		return "it is a path, not a pattern; name the folder"
	}
	return ""
}

// checker tells which entries can match. It knows the rules of every pack that can be read; a broken one is reported elsewhere.
type checker struct {
	*Gate
	byID                   map[string]*rules.Rule
	hermesKeys, halvesOfID map[string]bool // a half is "git." or ".clean"
}

func (g *Gate) checker() *checker {
	all, err := g.AllRules()
	if err != nil {
		all = Rules()
	}
	c := &checker{g, map[string]*rules.Rule{}, map[string]bool{}, map[string]bool{}}
	for _, r := range slices.Backward(all) { // of two with one id, the stronger comes first
		family, name, _ := strings.Cut(r.ID, ".")
		c.byID[r.ID], c.halvesOfID[family+"."], c.halvesOfID["."+name] = r, true, true
		for _, key := range r.Classes {
			c.hermesKeys[key] = true
		}
	}
	return c
}
