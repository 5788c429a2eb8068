package config

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

const (
	defaultSource = "default"
	mixedSource   = "mixed"
)

// Setting is a value in effect, for showing. Secrets in it are masked.
type Setting struct {
	Key    string          `json:"key"`
	Value  json.RawMessage `json:"value"`
	Source string          `json:"source"` // "default", a file's path, or a variable's name
	// Project is what the projects' policies say of it, whether or not that took effect.
	Project []ProjectSetting `json:"project,omitempty"`
}

// Settings returns every setting that herma uses, in a fixed order.
func (c *Config) Settings() []Setting {
	var settings []Setting
	mask := newMasker(c.Env)
	for _, k := range c.keys() {
		settings = append(settings, mask.setting(k.name, k.value.show(), c.sourceOf(k)))
	}
	for _, p := range c.Projects {
		for _, asked := range c.SettingsOf(p) {
			i := slices.IndexFunc(settings, func(s Setting) bool { return s.Key == asked.Key })
			if i < 0 {
				i, settings = len(settings), append(settings, Setting{Key: asked.Key, Value: json.RawMessage("null"), Source: defaultSource})
			}
			settings[i].Project = append(settings[i].Project, asked)
		}
	}
	return settings
}

// Get returns one setting, a whole section, a key that only Hermes uses, or a
// variable of the .env files. A section's Source may be "mixed".
func (c *Config) Get(name string) (Setting, bool) {
	written, _ := parseConfigs(c.files) // They parsed when c was loaded.
	budget := maxExpandedBytes
	if expanded, err := written.expanded(c.Env, &budget); err == nil {
		written = expanded
	}
	tree, source := written, ""
	for _, k := range c.keys() {
		if covers(name, k.name) || covers(k.name, name) {
			tree = tree.with(strings.Split(k.name, "."), k.effective(written.at(k.name)))
			if source = cmp.Or(source, c.sourceOf(k)); source != c.sourceOf(k) {
				source = mixedSource
			}
		}
	}
	mask := newMasker(c.Env)
	if n := tree.at(name); n != nil {
		return mask.setting(name, n, cmp.Or(source, n.file)), true
	}
	v, inFiles := c.Env.files[foldName(name)]
	if !inFiles {
		return Setting{}, false
	}
	shown := quoted(hidden)
	for _, k := range c.keys() {
		if k.variable == name && k.value.show().isScalar() {
			shown = quoted(v.value)
		}
	}
	return mask.setting(name, shown, v.file), true
}

func (c *Config) sourceOf(k key) string { return cmp.Or(c.sources[k.name], defaultSource) }

// effective is the key's value, over whatever only Hermes reads inside it.
func (k key) effective(written *node) *node {
	shown := k.value.show()
	if shown.isMap() && written.isMap() {
		return written.overlay(shown)
	}
	return shown
}

func appendJSON(out []byte, n *node) []byte {
	switch {
	case n.isNull():
		return append(out, "null"...)
	case n.isScalar():
		return appendScalar(out, n)
	}
	brackets := "[]"
	if n.isMap() {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, child := range n.children {
		if i > 0 {
			out = append(out, ',')
		}
		if n.isMap() {
			out = append(appendScalar(out, quoted(child.key)), ':')
		}
		out = appendJSON(out, child)
	}
	return append(out, brackets[1])
}

func appendScalar(out []byte, n *node) []byte {
	if n.kind == plainKind {
		if number, ok := n.number(); ok {
			if json.Valid([]byte(n.text)) {
				return append(out, n.text...) // A chat's id has more digits than a float.
			}
			return strconv.AppendFloat(out, number, 'f', -1, 64)
		}
		if on, ok := n.boolean(); ok {
			return strconv.AppendBool(out, on)
		}
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(n.text) // A string always encodes.
	return append(out, strings.TrimSuffix(text.String(), "\n")...)
}
