package config

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/herma-guard/herma/internal/setting"
)

// Load reads the home's files, which need not exist, and writes nothing.
// Its errors are of type [*Error].
func Load(home Home, environ []string) (*Config, error) {
	all, err := readFiles(home, environ)
	if err != nil {
		return nil, err
	}
	config, _, err := decode(home, environ, all)
	return config, err
}

// parseConfigs returns all that is written in the user's and the managed config.yaml files.
func parseConfigs(all files) (merged *node, _ error) {
	for _, which := range []int{userConfig, namedConfig, systemConfig} {
		tree, err := parseConfig(all[which])
		if err != nil {
			return nil, err
		}
		merged = merged.overlay(tree)
	}
	return merged, nil
}

type decoder struct {
	*Config
	table    []key
	own      *node // the user's config.yaml
	ownEnv   Env
	budget   int // bytes that ${VAR} may still expand to
	warnings []warning
}

// decode returns the settings, with all that there is to warn of.
func decode(home Home, environ []string, all files) (*Config, []warning, error) {
	d := newDecoder(home)
	if err := d.decodeKeys(environ, all, 0); err != nil {
		return nil, nil, err
	}
	if err := d.readToolsets(); err != nil {
		return nil, nil, err
	}
	d.warnings = append(d.warnings, nearMisses(d.own, "", d.table)...)
	for _, l := range d.Layers {
		d.warnings = append(d.warnings, nearMisses(l.tree, "", d.table)...)
	}
	d.noteMissingFile()
	for _, w := range d.warnings {
		d.Warnings = append(d.Warnings, w.err.Error()+w.outcome)
	}
	return d.Config, d.warnings, nil
}

func newDecoder(home Home) *decoder {
	c := &Config{Home: home, sources: map[string]string{}, written: map[string]*node{}, overruled: map[string]position{}}
	return &decoder{Config: c, table: c.keys(), budget: maxExpandedBytes}
}

func (d *decoder) decodeKeys(environ []string, all files, skip trait) error {
	c, home := d.Config, d.Home
	c.files = all
	var err error
	if c.Env, d.warnings, err = loadEnv(all, environ); err != nil {
		return err
	}
	if d.own == nil {
		if d.own, err = parseConfig(all[userConfig]); err != nil {
			return err
		}
	}
	d.ownEnv = c.Env
	if err := d.readLayers(); err != nil {
		return err
	}
	for _, k := range d.table {
		if k.traits&skip != 0 {
			continue
		}
		k.setDefault()
		if err := d.read(k); err != nil && k.traits&lenient == 0 {
			return err
		} else if err != nil {
			d.warnings = append(d.warnings, warning{d.blamed(k), err, outcome(k)})
		}
	}
	d.requirePrompts()
	c.Tirith.Home, c.Tirith.Env = setting.Home(home), c.Env
	c.Terminal.SandboxExplicit = c.sources["terminal.sandbox"] != ""
	c.Tirith.Requested = c.Tirith.Enabled && c.sources["security.tirith_enabled"] != ""
	c.Tirith.PathSet = c.Tirith.Path != "tirith" && c.Tirith.Path != ""
	c.Terminal.SSH.PortExplicit = c.sources["terminal.ssh_port"] != ""
	c.secrets = appendSecrets(nil, d.own)
	for _, l := range c.Layers {
		c.secrets = appendSecrets(c.secrets, l.tree)
	}
	return nil
}

func (k key) setDefault() {
	if k.preset != "" {
		_ = k.value.read(plain(k.preset)) // A test reads every preset.
	}
}

// blamed is the name under which a key's value was given.
func (d *decoder) blamed(k key) string {
	if k.variable != "" && d.sources[k.name] == k.variable {
		return k.variable
	}
	return k.name
}

// outcome says what became of a lenient key's faulty value.
func outcome(k key) string {
	shown := k.value.show()
	switch {
	case shown.isScalar() && shown.text != "":
		return "; using " + shown.text
	case len(shown.children) > 0:
		return "; going on with the entries that could be read"
	}
	return "; the setting is ignored"
}

// read sets one key to the user's value, as the layers leave it.
func (d *decoder) read(k key) *Error {
	n, fault := d.valueIn(k, d.own, d.ownEnv)
	for _, l := range d.Layers {
		top, err := d.valueIn(k, l.tree, Env{files: l.variables})
		if fault = cmp.Or(fault, err); top != nil {
			l.values[k.name], n = top, d.tighten(k.name, n, top)
		}
	}
	if n == nil {
		return fault
	}
	name := k.name
	if bearingOf(name) != notPolicy {
		d.written[name] = n
	}
	if d.sources[k.name] = n.file; k.variable != "" && n.key == k.variable {
		name, d.sources[k.name] = k.variable, k.variable
	}
	if err := k.value.read(n); err != nil {
		return err.about(name)
	}
	return fault
}

// valueIn returns what one party's config.yaml or variables give a key, or nil. A variable's value bears its name.
func (d *decoder) valueIn(k key, tree *node, env Env) (*node, *Error) {
	n, err := k.writtenIn(tree)
	if err != nil {
		return nil, err
	}
	if k.variable != "" && (n == nil || k.traits&variableWins != 0) {
		if v, _ := env.find(k.variable); strings.TrimSpace(v.value) != "" {
			return &node{position: v.position, kind: quotedKind, key: k.variable, text: v.value}, nil
		}
	}
	if n != nil && k.traits&unexpanded == 0 {
		if n, err = n.expanded(d.Env, &d.budget); err != nil {
			return nil, err.about(k.name)
		}
	}
	return n, nil
}

// writtenIn returns a key's value in a config.yaml, or nil if it has none.
func (k key) writtenIn(tree *node) (*node, *Error) {
	if !k.inFile() {
		return nil, nil
	}
	n, err := lookup(tree, k.name)
	switch older := k.olderName(); {
	case err != nil:
	case k.name == "platforms":
		n = gatherPlatforms(tree, n)
	case k.name == modeKey && n == nil && tree.at(modeKey) != nil:
		n = quoted(string(ModeManual)).movedTo(tree.at(modeKey).position) // an empty one, as in Hermes
	case older != "" && (n == nil || n.isScalar() && n.text == ""):
		if n = tree.at(older); n.isNull() {
			n = nil
		}
	}
	return n, err
}

// lookup follows a dotted key, and objects to a section that is no mapping.
func lookup(n *node, name string) (*node, *Error) {
	for part := range strings.SplitSeq(name, ".") {
		if !n.isMap() {
			return nil, n.errorf(`%s: expected a section of "key: value" lines, found %s`, n.key, n.describe())
		}
		if n = n.child(part); n.isNull() {
			return nil, nil
		}
	}
	return n, nil
}

// noteMissingFile warns when the defaults apply and that may be a surprise.
func (d *decoder) noteMissingFile() {
	if len(d.files[userConfig].data) > 0 {
		return
	}
	if _, err := os.Stat(d.Home.Dir); err != nil && d.Home.Dir != d.Home.Root {
		d.warnings = append(d.warnings, warning{err: &Error{File: d.Home.Dir, Cause: "this profile does not exist; using the defaults"}})
	}
	misnamed := filepath.Join(d.Home.Dir, "config.yml")
	if _, err := os.Stat(misnamed); err == nil {
		d.warnings = append(d.warnings, warning{err: &Error{File: misnamed, Cause: "this file is not read; rename it to " + configName}})
	}
}
