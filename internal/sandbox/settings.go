package sandbox

import (
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox/confine"
	"github.com/herma-guard/herma/internal/sandbox/need"
	"github.com/herma-guard/herma/internal/secrets"
)

// NpmSettings returns an .npmrc without the lines that may hold a login.
func NpmSettings(name string) (shown string) {
	for line := range strings.Lines(paths.ReadSettings(name)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		key, value = strings.TrimSpace(key), strings.Trim(value, ` "'`)
		isReference := strings.HasPrefix(value, "${") && strings.Index(value, "}") == len(value)-1
		isSwitch := value == "true" || value == "false"
		isPlain := key != "" && strings.Trim(key, "abcdefghijklmnopqrstuvwxyz-[]") == "" && !containsAny(key, "key", "token", "auth", "pass", "secret", "otp", "store")
		if isReference || isSwitch || (isPlain && !strings.Contains(value, "?") || strings.HasSuffix(key, "registry")) && !strings.Contains(value, "@") {
			shown += key + "=" + value + "\n"
		}
	}
	return shown
}

// showNpmSettings keeps an npm that another program starts on the user's own registry.
func (p *planner) showNpmSettings() {
	for _, name := range p.policy.WithMoved(p.policy.Home + "/.npmrc") {
		found := p.locate(name)
		if p.access[found.path] == confine.Hidden && p.at(path.Dir(found.path)) != confine.Hidden && p.kernel.namespaces != noNamespaces {
			if text := NpmSettings(found.path); text != "" && !strings.ContainsRune(text, 0) {
				p.access[found.path], p.text[found.path] = confine.Copied, text
			}
		}
	}
}

// maskSettings shows a tool's settings without their login, unless the command runs that tool or is seen to change them.
// A tree's supervisor has swapped those that hold one.
func (p *planner) maskSettings() {
	for _, name := range p.policy.WithMoved(paths.MixedSettings(p.policy.Home, "")...) {
		found := p.locate(name)
		if p.kernel.namespaces == noNamespaces || p.at(found.path) > confine.ReadOnly || word.Nearest(p.from, found.path) != "" ||
			withinAny(name, p.needs.Keys) || p.isSeen(name) || p.lent[word.Lower(found.path)] != nil {
			continue
		}
		if found.shut { // the command could open that folder again
			p.cover(found, confine.Hidden)
			continue
		}
		text := paths.ReadSettings(found.path)
		if shown := secrets.WithoutLogins(text); shown != text && !strings.ContainsRune(shown, 0) {
			p.showCopy(found)
			p.text[found.path], p.masked = shown+"\n", append(p.masked, name)
		} else if !word.Below(name, "/etc") && !p.policy.InProject(found.path) &&
			!slices.ContainsFunc(p.needs.Loans, func(loan need.Loan) bool { return reaches(loan.Pattern, name) }) {
			p.freeze(name, found)
		}
	}
}

// freeze keeps out of sight a login that the person adds to some settings meanwhile.
func (p *planner) freeze(name string, found place) {
	if found.info != nil {
		if found.info.Mode().IsRegular() && mayRead(found.path) {
			p.showCopy(found)
		}
		return
	}
	if p.withhold(found); !slices.Contains(paths.MixedSettings(p.policy.Home, "dotnet"), name) { // which makes its own, or fails
		p.absent = append(p.absent, found.path)
	}
}

func (p *planner) showCopy(found place) {
	p.keepLinks(found)
	p.access[found.path], p.leads = confine.Copied, append(p.leads, found.links...)
}
