package sandbox

import (
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// isSeen reports whether the whole command may change something that acts later.
func (p *planner) isSeen(name string) bool {
	resolved := p.locate(name).path
	overlaps := func(seen string) bool {
		return word.Within(name, seen) || word.Within(resolved, seen) || word.Within(seen, resolved)
	}
	if slices.ContainsFunc(p.needs.Changes, overlaps) || slices.ContainsFunc(p.approved, overlaps) {
		return true
	}
	return isGits(resolved) && (p.needs.GitHooks || (p.needs.GitSettings || p.needs.PlainGitSettings) && path.Base(resolved) != "hooks")
}

func isGits(name string) bool { return strings.Contains(name, ".git/") || path.Base(name) == ".git" }

// lend leaves a path to the warden if some programs may change it, and reports whether any may.
func (p *planner) lend(name string, found place) bool {
	key := word.Lower(found.path)
	for _, loan := range p.needs.Loans {
		if (reaches(loan.Pattern, name) || reaches(loan.Pattern, found.path)) && (loan.Program != "git" || !isGits(found.path)) {
			p.plain[key] = loan.OnlyPlain && (p.lent[key] == nil || p.plain[key])
			p.lent[key] = append(p.lent[key], loan.Program)
		}
	}
	return p.lent[key] != nil
}

// reaches reports whether a pattern can stand for a path, a folder above it or something in it.
func reaches(pattern, name string) bool {
	parts := strings.Split(name, "/")
	for i, part := range strings.Split(pattern, "/") {
		if i == len(parts) || word.HasHole(part) && word.Match(part, strings.Join(parts[i:], "/")) {
			break
		} else if !word.MatchName(part, parts[i]) {
			return false
		}
	}
	return true
}
