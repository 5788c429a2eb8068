package sandbox

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/herma-guard/herma/internal/sandbox/confine"
)

const maxSSHConfig = 1 << 20

// copySSHConfig keeps ssh working. In a namespace that maps one user, root's
// files seem to be nobody's, and ssh stops at a configuration file of nobody's.
func (p *planner) copySSHConfig() {
	seen := map[string]bool{}
	p.copyIncluded("/etc/ssh/ssh_config", "/etc/ssh", seen)
	p.copyIncluded(p.policy.Home+"/.ssh/config", p.policy.Home+"/.ssh", seen)
}

// copyIncluded handles one file and those it includes, which are relative to dir.
func (p *planner) copyIncluded(name, dir string, seen map[string]bool) {
	found := p.locate(name)
	if found.info == nil || !found.info.Mode().IsRegular() || found.info.Size() > maxSSHConfig ||
		seen[found.path] || p.at(found.path) == confine.Hidden {
		return
	}
	seen[found.path] = true
	text, err := os.ReadFile(found.path)
	if err != nil {
		return // nor can ssh read it
	}
	if uid, _ := owner(found.info); uid == 0 && !mayWrite(found.path) {
		p.access[found.path] = confine.Copied
	}
	for _, pattern := range includes(string(text)) {
		if rest, ok := strings.CutPrefix(pattern, "~/"); ok {
			pattern = path.Join(p.policy.Home, rest)
		} else if !path.IsAbs(pattern) {
			pattern = path.Join(dir, pattern)
		}
		matches, _ := filepath.Glob(pattern) // a bad pattern matches nothing for ssh either
		for _, match := range matches {
			p.copyIncluded(match, dir, seen)
		}
	}
}

func includes(config string) []string {
	var patterns []string
	for line := range strings.Lines(config) {
		words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n=\"", r) })
		if len(words) > 1 && strings.EqualFold(words[0], "Include") {
			patterns = append(patterns, words[1:]...)
		}
	}
	return patterns
}
