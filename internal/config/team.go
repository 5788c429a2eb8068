package config

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/atomicfile"
)

// The variables by which a machine joins a team at its first call.
const (
	TeamURLVariable   = "HERMA_TEAM_URL"
	JoinTokenVariable = "HERMA_JOIN_TOKEN"
)

// MemberFile holds the address of the team's server, and this machine's token.
func (h Home) MemberFile() string { return filepath.Join(h.Root, "auth", "herma-team.json") }

// HasJoined reports whether the machine is enrolled with a team.
func (h Home) HasJoined() bool {
	_, err := os.Lstat(h.MemberFile())
	return err == nil
}

// AwaitsTeam reports whether a team's policy should hold and is not here. Nothing may run until it is.
func (c *Config) AwaitsTeam() bool {
	return !c.UnderTeam && (c.Env.Get(JoinTokenVariable) != "" || c.Home.HasJoined())
}

// TeamPolicyFile is where the team's policy is cached.
func (h Home) TeamPolicyFile() string { return filepath.Join(h.TeamDir(), configName) }

// CheckPolicy reports the first fault in a team's policy, as an [*Error] about the named file. A key that is not policy is one.
func CheckPolicy(name string, data []byte) error {
	p, err := parsePolicy(file{name, data})
	if err != nil || len(p.ignored) == 0 {
		return err
	}
	at := position{file: name}
	if n := p.tree.at(p.ignored[0]); n != nil {
		at = n.position
	}
	return at.errorf("%q is not a key that a policy can set", p.ignored[0])
}

// UnderPolicy returns the settings of a machine that has a team's policy, and nothing else.
func UnderPolicy(home Home, data []byte) (*Config, error) {
	var all files
	all[teamConfig] = file{home.TeamPolicyFile(), data}
	config, _, err := decode(home, nil, all)
	return config, err
}

// NeedsSecondPerson reports whether someone other than the machine's owner has to approve a rule's findings.
func (a *Approvals) NeedsSecondPerson(rule string) bool {
	return slices.ContainsFunc(a.SecondPerson, func(pattern string) bool {
		matches, err := path.Match(pattern, rule)
		return matches || err != nil
	})
}

// TeamDir holds what a team's server has sent. Its config.yaml is a [Layer] in every profile.
func (h Home) TeamDir() string { return filepath.Join(h.Root, "team") }

// SaveTeamPolicy stores a team's policy. One that [CheckPolicy] refuses leaves the last in force.
func SaveTeamPolicy(home Home, data []byte) error {
	path := home.TeamPolicyFile()
	if err := CheckPolicy(path, data); err != nil {
		return err
	}
	if err := atomicfile.MkdirAll(home.TeamDir(), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(path, data, 0o600)
}

// RemoveTeamPolicy ends a team's policy, if there is one.
func RemoveTeamPolicy(home Home) error {
	if err := os.Remove(home.TeamPolicyFile()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// readTeam lays the team's policy over the user's files. A key that only a later version knows is passed over.
func (d *decoder) readTeam() error {
	f := d.files[teamConfig]
	if len(f.data) == 0 {
		return nil
	}
	p, err := parsePolicy(f)
	if err != nil {
		return err
	}
	l := &Layer{Owner: "the team", Dir: filepath.Dir(f.path), tree: mapping(), values: map[string]*node{}}
	for name, n := range p.values {
		l.tree = l.tree.with(strings.Split(name, "."), n)
	}
	d.Layers, d.UnderTeam = append(d.Layers, l), true
	return nil
}
