package config

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/setting"
)

// Project is one .herma folder that holds for a session. It need not have a config.yaml.
type Project struct {
	setting.PolicyDir
	// Trusted says that a person has let this content of its config.yaml loosen policy.
	Trusted bool

	file   file
	digest string
	*policy
}

// File is the path of the project's config.yaml.
func (p *Project) File() string { return p.file.path }

// Digest is what goes into security.trusted_files. It covers the project too, so that a copy in another is not trusted.
func (p *Project) Digest() string { return p.digest }

// readProject follows no link, since a repository could point it at a secret, or at a file that an agent may write.
func readProject(dir setting.PolicyDir) (*Project, error) {
	path := filepath.Join(dir.Dir, configName)
	for _, name := range [...]string{dir.Dir, path} {
		if info, err := os.Lstat(name); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return nil, &Error{File: name, Cause: "it is a link; a project's policy has to be in the project itself"}
		}
	}
	f, err := readFile(path)
	if err != nil {
		return nil, err
	}
	p := &Project{PolicyDir: dir, file: f}
	if p.policy, err = parsePolicy(f, slices.Compact([]string{dir.Root, filepath.Dir(dir.Dir)})...); err != nil {
		return nil, err
	}
	text, _ := f.text() // It has parsed.
	sum := sha256.Sum256([]byte(dir.Project + "\x00" + strings.ReplaceAll(text, "\r\n", "\n")))
	p.digest = hex.EncodeToString(sum[:])
	return p, nil
}

// InProjects returns the settings with some projects' policies in effect, in place of any that c has. They lie
// over the user's settings and under every [Layer]. Only the first near of them may loosen anything.
func (c *Config) InProjects(dirs []setting.PolicyDir, near int) (*Config, error) {
	if c = c.WithoutProjects(); len(dirs) == 0 {
		return c, nil
	}
	out := *c
	out.base, out.Warnings = c, slices.Clip(c.Warnings)
	out.sources, out.overruled, out.written = cloned(c.sources), cloned(c.overruled), cloned(c.written)
	for i, dir := range dirs {
		p, err := readProject(dir)
		if err != nil {
			return nil, err
		}
		p.Trusted = i < near && slices.Contains(c.Security.TrustedFiles, p.digest)
		out.Projects = append(out.Projects, p)
	}
	d := &decoder{Config: &out}
	for _, k := range out.policyKeys() {
		if err := d.layProjects(k); err != nil {
			return nil, err.about(k.name)
		}
	}
	d.requirePrompts()
	out.Terminal.SandboxExplicit = out.sources["terminal.sandbox"] != ""
	return &out, nil
}

func cloned[V any](m map[string]V) map[string]V {
	out := make(map[string]V, len(m))
	maps.Copy(out, m)
	return out
}

// WithoutProjects returns the settings as they are outside any project.
func (c *Config) WithoutProjects() *Config {
	if c.base != nil {
		return c.base
	}
	return c
}

// Same reports whether two results of [Config.InProjects] come from the same files.
func (c *Config) Same(other *Config) bool {
	return c.WithoutProjects() == other.WithoutProjects() && slices.EqualFunc(c.Projects, other.Projects, func(a, b *Project) bool {
		return a.PolicyDir == b.PolicyDir && a.Trusted == b.Trusted && bytes.Equal(a.file.data, b.file.data)
	})
}

func (d *decoder) layProjects(k key) *Error {
	if !slices.ContainsFunc(d.Projects, func(p *Project) bool { return p.values[k.name] != nil }) {
		return nil
	}
	before := d.inEffect(k)
	n := before
	for _, p := range d.Projects {
		if top := p.values[k.name]; top != nil && p.Trusted {
			n = loosened(k.name, n, top, p.Project)
		}
	}
	for _, p := range d.Projects { // last, so that one folder cannot undo what another asks for
		switch top := p.values[k.name]; {
		case top == nil:
		case bearingOf(k.name) == forbids:
			n = joined(n, top)
		case bearingOf(k.name) == ranks:
			n = orderOf(k.name)(top, n)
		}
	}
	for _, l := range d.Layers {
		n = d.tighten(k.name, n, l.values[k.name])
	}
	if n == before {
		return nil
	}
	if d.written[k.name] = n; n.file != "" {
		d.sources[k.name] = n.file
	}
	return k.value.read(n)
}

// inEffect returns a key's value, with the places of its entries where they are known.
func (c *Config) inEffect(k key) *node {
	shown, written := k.value.show(), c.written[k.name]
	if written == nil {
		return shown
	}
	if shown.position = written.position; shown.isList() {
		for i, entry := range loadedEntries(k.name, written) {
			if i < len(shown.children) {
				shown.children[i].position = entry.position
			}
		}
	}
	return shown
}

func loosened(name string, below, top *node, project string) *node {
	switch {
	case bearingOf(name) == ranks:
		return top
	case bearingOf(name) != permits:
		return below
	case name == grantsKey:
		top = listOf(top.children, func(grant *node) *node {
			return grant.with([]string{"project"}, literal(project)).movedTo(grant.position)
		}).credited(top.position)
	}
	return joined(below, top)
}

func (n *node) credited(to position) *node {
	out := *n
	out.position = to
	return &out
}

// joined adds a project's entries after the user's, or the hosts of each of its variables.
func joined(below, top *node) *node {
	if below.isNull() {
		return top
	}
	both := below.credited(top.position)
	both.children = slices.Clone(below.children)
	for _, entry := range top.children {
		if top.isMap() {
			both = both.with([]string{entry.key}, joined(both.child(entry.key), unquoteCollection(entry))).credited(top.position)
		} else if !below.holds(entry) {
			both.children = append(both.children, entry)
		}
	}
	return both
}
