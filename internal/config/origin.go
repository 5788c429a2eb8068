package config

import (
	"encoding/json"
	"slices"
	"strconv"
)

// Origin is where a setting or one of its entries is written.
type Origin struct {
	Source  string   // FILE:LINE, a variable's file, or "" for a default
	Project *Project // whose file that is, if a project's
}

func (p position) where() string {
	if p.line == 0 {
		return p.file
	}
	return p.file + ":" + strconv.Itoa(p.line)
}

func (c *Config) originAt(at position) Origin {
	origin := Origin{Source: at.where()}
	if i := slices.IndexFunc(c.Projects, func(p *Project) bool { return p.file.path == at.file }); i >= 0 {
		origin.Project = c.Projects[i]
	}
	return origin
}

// OriginOf says where a key got its value.
func (c *Config) OriginOf(key string) Origin {
	if n := c.written[key]; n != nil {
		return c.originAt(n.position)
	}
	return Origin{}
}

// OriginOfEntry says where the i-th loaded entry of a list was written.
func (c *Config) OriginOfEntry(key string, i int) Origin {
	if entries := loadedEntries(key, c.written[key]); i < len(entries) {
		return c.originAt(entries[i].position)
	}
	return Origin{}
}

// loadedEntries returns those of a list that loading has not skipped.
func loadedEntries(key string, n *node) []*node {
	if n == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(unquoteCollection(n).children), func(item *node) bool {
		if key == grantsKey {
			_, fault := readGrant(item)
			return fault != nil
		}
		return key != allowlistKey && item.word() == ""
	})
}

// Fate says what has become of a project's setting.
type Fate string

// The fates.
const (
	Applied    Fate = "applied"
	NeedsTrust Fate = "needs-trust" // it would loosen policy
	Overruled  Fate = "overruled"   // by a stricter policy, in whole or in part
	NotPolicy  Fate = "ignored"     // a project cannot set it
)

// ProjectSetting is one key of a project's config.yaml.
type ProjectSetting struct {
	Key    string          `json:"key"`
	Value  json.RawMessage `json:"value"`
	Source string          `json:"source"`
	Fate   Fate            `json:"status"`
}

// SettingsOf says which of a project's settings have taken effect.
func (c *Config) SettingsOf(p *Project) (settings []ProjectSetting) {
	mask := newMasker(c.Env)
	add := func(name string, n *node, fate Fate) {
		settings = append(settings, ProjectSetting{Key: name, Value: mask.setting(name, n, "").Value, Source: n.where(), Fate: fate})
	}
	for _, k := range c.policyKeys() {
		if n := p.values[k.name]; n != nil {
			fate := fateOf(k, n, p)
			if written := p.tree.at(k.name); !written.isNull() {
				n = written
			}
			add(k.name, n, fate)
		}
	}
	for _, name := range p.ignored {
		n := p.tree.at(name)
		if n == nil {
			n = mapping().credited(position{file: p.File()})
		}
		add(name, n, NotPolicy)
	}
	return settings
}

// ProjectNotes words a warning for each of the projects' settings that has not taken effect.
func (c *Config) ProjectNotes() (notes []string) {
	for _, p := range c.Projects {
		for _, s := range c.SettingsOf(p) {
			if s.Fate != Applied {
				notes = append(notes, s.Source+": "+s.Key+" "+s.Fate.Describe())
			}
		}
	}
	return notes
}

// Describe follows a key's name.
func (f Fate) Describe() string {
	switch f {
	case NeedsTrust:
		return "is not in effect: it loosens policy, and this content is not trusted (herma trust)"
	case Overruled:
		return "is overruled by a stricter policy"
	case NotPolicy:
		return "is ignored: a project cannot set it"
	}
	return "is in effect"
}

func fateOf(k key, asked *node, p *Project) Fate {
	if k.name == grantsKey {
		asked = loosened(k.name, list(), asked, p.Project)
	}
	now, wanted := k.value.show(), k.shows(asked)
	switch bearing := bearingOf(k.name); {
	case bearing == forbids, now.includes(wanted):
		return Applied
	case p.Trusted:
		return Overruled
	}
	return NeedsTrust
}

// shows returns a value in the one spelling that the key gives it.
func (k key) shows(n *node) *node {
	for _, scratch := range new(Config).policyKeys() {
		if scratch.name == k.name && scratch.value.read(n) == nil {
			return scratch.value.show()
		}
	}
	return n
}

// includes is [node.keeps] at any depth.
func (n *node) includes(part *node) bool {
	if part.isMap() {
		return !slices.ContainsFunc(part.children, func(entry *node) bool { return !n.child(entry.key).includes(entry) })
	}
	return n.keeps(part)
}
