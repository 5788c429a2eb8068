package policy

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/store/sessions"
)

// denialsOf returns what a "no" to a finding rules out for the rest of the session.
func denialsOf(f *action.Finding) []sessions.Denial {
	// A filter takes only part of a folder, so a "no" to it says nothing about each file there.
	filtered := f.Narrowed || slices.ContainsFunc(f.Losses, func(loss action.Loss) bool { return loss.Kind == action.Sync })
	var denials []sessions.Denial
	for i, target := range f.Targets {
		denial := sessions.Denial{Rule: f.Rule, Target: target}
		if i < len(f.Patterns) {
			if word.HasHole(f.Patterns[i]) {
				continue
			}
			denial.Harm, denial.Glob, denial.Exact = string(f.Harm), word.HasGlob(f.Patterns[i]), filtered
		}
		denials = append(denials, denial)
	}
	return denials
}

// deniedEarlier returns a refusal if the case does something that a person has said no to.
func (c *Case) deniedEarlier(findings []action.Finding) []action.Finding {
	if len(c.Memory.Denials) == 0 {
		return nil
	}
	touches := slices.Clone(c.Touches)
	for _, f := range findings {
		for _, path := range f.Patterns {
			touches = append(touches, action.Touch{Harm: f.Harm, Path: path, Tree: f.Harm == action.Discards || f.Harm == action.Cleans})
		}
	}
	for _, denial := range c.Memory.Denials {
		again := slices.ContainsFunc(touches, func(touch action.Touch) bool { return repeats(touch, denial) }) ||
			slices.ContainsFunc(findings, func(f action.Finding) bool {
				return slices.ContainsFunc(f.Targets, func(target string) bool {
					return f.Rule == denial.Rule && restates(target, denial) || f.Traits.Has(action.LosesRecords) && c.losesSameData(target, denial)
				})
			})
		if again {
			f := c.Rules.Named("session.denied").Finding(denial.Rule + " on " + denial.Target + " was denied")
			f.Targets = []string{denial.Target}
			return []action.Finding{f}
		}
	}
	return nil
}

// restates reports whether a target is the denied one. What is no path is named by the words of a
// call, which stays the same call with other options, in another order or with words added.
func restates(target string, denial sessions.Denial) bool {
	if denial.Harm != "" {
		return target == denial.Target
	}
	said := map[string]bool{}
	for _, name := range namesIn(target) {
		said[name] = true
	}
	return !slices.ContainsFunc(namesIn(denial.Target), func(name string) bool { return !said[name] })
}

// losesSameData reports whether a statement is aimed at the denied table or database. Only its name
// counts, since one database can be reached through any client and under many addresses.
func (c *Case) losesSameData(target string, denial sessions.Denial) bool {
	name := func(target string) string {
		object, _, _ := strings.Cut(target, " (")
		names := namesIn(object)
		if len(names) == 0 {
			return target
		}
		last := names[len(names)-1]
		return strings.TrimPrefix(last[strings.LastIndexByte(last, ':')+1:], "public.")
	}
	denied := c.Rules.Named(denial.Rule)
	return denied != nil && denied.Traits.Has(action.LosesRecords) && name(target) == name(denial.Target)
}

func namesIn(target string) []string {
	names := strings.FieldsFunc(word.Lower(target), func(r rune) bool { return r == ' ' || r == '(' || r == ')' })
	return slices.DeleteFunc(names, func(name string) bool { return name[0] == '-' })
}

func repeats(touch action.Touch, denial sessions.Denial) bool {
	if denial.Harm == "" || touch.Harm == "" || !word.IsRooted(touch.Path) || touch.Path[0] != '/' {
		return false
	}
	same, below, above := relate(touch.Path, denial)
	if harm := action.Harm(denial.Harm); touch.Harm != harm {
		// Overwriting a file and deleting it lose the same content.
		lossy := func(h action.Harm) bool { return h == action.Writes || h == action.Deletes }
		return lossy(harm) && lossy(touch.Harm) && same && !denial.Exact && !touch.Adds
	}
	return same || below && !denial.Exact || above && touch.Tree
}

// relate says where a path, which may be a pattern, lies with respect to what was denied.
func relate(path string, denial sessions.Denial) (same, below, above bool) {
	if denial.Glob && word.IsLiteral(path) {
		rest, ok := cutPattern(path, word.Glob(denial.Target))
		return ok && rest == "", ok && rest != "", word.Below(denial.Target, path)
	}
	rest, ok := word.CutPath(path, denial.Target)
	_, above = cutPattern(denial.Target, path)
	return ok && rest == "", ok && rest != "", above && !ok
}

// cutPattern reports whether the leading components of a literal path match pattern, and returns the others.
func cutPattern(path, pattern string) (rest string, ok bool) {
	for end := len(path); end > 0; end-- {
		if end == len(path) || path[end] == '/' {
			if after, ok := word.CutPath(pattern, path[:end]); ok && after == "" {
				return path[end:], true
			}
		}
	}
	return "", false
}
