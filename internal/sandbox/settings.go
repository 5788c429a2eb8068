package sandbox

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/gitrepo"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox/confine"
	"github.com/herma-guard/herma/internal/sandbox/need"
	"github.com/herma-guard/herma/internal/secrets"
)

// NpmSettings returns an .npmrc without the lines that may hold a login.
func NpmSettings(name string, withStore bool) (shown string) {
	for line := range strings.Lines(paths.ReadSettings(name)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		if end := strings.IndexAny(value, ";#"); end >= 0 && !strings.ContainsAny(value[:end], `"'\`) { // a comment
			value = value[:end]
		}
		key, value = strings.TrimSpace(key), strings.Trim(value, ` "'`)
		isReference := strings.HasPrefix(value, "${") && strings.Index(value, "}") == len(value)-1
		isSwitch := value == "true" || value == "false"
		isAuthor := containsAny(key, "init-author-", "init.author.") && secrets.WithoutLogins(value) == value
		isPlace := strings.Contains(value, "://") && !strings.ContainsAny(key, ":/") // as in a package's own setting of its mirror
		isPlain := key != "" && (isPlace || strings.Trim(key, "abcdefghijklmnopqrstuvwxyz-[]") == "") &&
			!containsAny(key, "key", "token", "auth", "pass", "secret", "otp", "cred", "hook", "dsn") && (withStore || !strings.Contains(key, "store"))
		if isReference || isSwitch || isAuthor || (isPlain && !strings.Contains(value, "?") && secrets.WithoutLogins(line) == line || strings.HasSuffix(key, "registry")) && !strings.Contains(value, "@") {
			shown += key + "=" + value + "\n"
		}
	}
	return shown
}

// IsInHistory reports whether a file of the project is as git has it. It can be read from git then, and a masked copy would be committed.
func IsInHistory(policy *paths.Policy, name string) bool {
	name = paths.Resolve(name, true)
	return policy.InProject(name) && gitrepo.IsCommitted(name, paths.ReadSettings(name))
}

// showNpmSettings keeps an npm that another program starts on the user's own registry.
func (p *planner) showNpmSettings() {
	for _, name := range p.policy.WithMoved(p.policy.Home + "/.npmrc") {
		found := p.locate(name)
		if p.access[found.path] == confine.Hidden && p.at(path.Dir(found.path)) != confine.Hidden && p.kernel.namespaces != noNamespaces {
			if text := NpmSettings(found.path, true); text != "" && !strings.ContainsRune(text, 0) {
				p.access[found.path], p.text[found.path] = confine.Copied, text
			}
		}
	}
}

func (p *planner) isInHistory(name string) bool {
	found := p.locate(name)
	return found.info != nil && p.policy.InProject(found.path) && IsInHistory(p.policy, found.path)
}

func (p *planner) showCommitted(found place) {
	if text := paths.ReadSettings(found.path); text != "" && !strings.ContainsRune(text, 0) && p.kernel.namespaces != noNamespaces {
		p.access[found.path], p.text[found.path] = confine.Copied, text
	}
}

// maskSettings shows a tool's settings without their login, unless the command runs that tool, or changes them with no stranger beside it.
func (p *planner) maskSettings() {
	for _, name := range p.policy.MixedSettings("") {
		found := p.locate(name)
		if p.kernel.namespaces == noNamespaces || p.at(found.path) > confine.ReadOnly || word.Nearest(p.from, found.path) != "" || withinAny(name, p.needs.Keys) {
			continue
		}
		text := paths.ReadSettings(found.path)
		shown := secrets.WithoutLogins(text)
		isChanged := p.isSeen(name) || slices.ContainsFunc(p.needs.Loans, func(loan need.Loan) bool { return reaches(loan.Pattern, name) || reaches(loan.Pattern, found.path) })
		switch {
		case isChanged && !p.needs.HasStrangers, withinAny(found.path, p.approved):
		case found.shut: // the command could open that folder again
			p.cover(found, confine.Hidden)
		case shown != text && !strings.ContainsRune(shown, 0):
			if p.showCopy(found); p.isInHistory(name) {
				p.showCommitted(found)
			} else {
				p.text[found.path], p.masked = cmp.Or(shown, "\n"), append(p.masked, name)
			}
		case !isChanged && !word.Below(name, "/etc") && !p.policy.InProject(found.path):
			p.freeze(name, found)
		}
	}
}

// maskWithheld keeps from code that herma cannot read the keys that a command's environment is not given.
func (p *planner) maskWithheld(environ []string) {
	if !p.needs.HasStrangers || p.kernel.namespaces == noNamespaces {
		return
	}
	for _, name := range p.policy.KeyHolders() {
		found := p.locate(name)
		if found.info == nil || found.shut || p.at(found.path) > confine.ReadOnly || p.policy.InProject(found.path) || withinAny(name, p.needs.Keys) || withinAny(found.path, p.approved) {
			continue
		}
		text := paths.ReadSettings(found.path)
		shown := secrets.WithoutWithheld(text, environ)
		if path.Ext(name) == ".yaml" { // its lists stay whole, for a herma that runs inside
			shown = strings.ReplaceAll(secrets.New().Redact(text), secrets.Placeholder, "")
		}
		if isChanged := p.at(found.path) == confine.Writable; shown != text && !isChanged && !strings.ContainsRune(shown, 0) {
			p.showCopy(found)
			p.text[found.path], p.masked = cmp.Or(shown, "\n"), append(p.masked, name)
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
	if p.withhold(found); !slices.Contains(p.policy.MixedSettings("dotnet"), name) { // which makes its own, or fails
		p.absent = append(p.absent, found.path)
	}
}

func (p *planner) showCopy(found place) {
	p.keepLinks(found)
	p.access[found.path], p.leads = confine.Copied, append(p.leads, found.links...)
}
