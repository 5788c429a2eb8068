package config

import (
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

// parseConfigs returns the settings of the user's and the managed config.yaml.
func parseConfigs(all files) (*node, error) {
	user, err := parseConfig(all[userConfig])
	if err != nil {
		return nil, err
	}
	managed, err := parseConfig(all[managedConfig])
	if err != nil {
		return nil, err
	}
	return user.overlay(managed), nil
}

type decoder struct {
	*Config
	tree     *node
	budget   int // bytes that ${VAR} may still expand to
	warnings []warning
}

// decode returns the settings, with all that there is to warn of.
func decode(home Home, environ []string, all files) (*Config, []warning, error) {
	d, err := decodeKeys(home, environ, all)
	if err != nil {
		return nil, nil, err
	}
	d.warnings = append(d.warnings, nearMisses(d.tree, "", d.keys())...)
	d.noteMissingFile()
	for _, w := range d.warnings {
		d.Warnings = append(d.Warnings, w.err.Error()+w.outcome)
	}
	return d.Config, d.warnings, nil
}

func decodeKeys(home Home, environ []string, all files) (*decoder, error) {
	c := &Config{Home: home, ManagedDir: managedDir(environ), files: all, sources: map[string]string{}}
	d := &decoder{Config: c, budget: maxExpandedBytes}
	var err error
	if c.Env, d.warnings, err = loadEnv(all, environ); err != nil {
		return nil, err
	}
	if d.tree, err = parseConfigs(all); err != nil {
		return nil, err
	}
	for _, k := range c.keys() {
		k.setDefault()
		if err := d.read(k); err != nil && k.traits&lenient == 0 {
			return nil, err
		} else if err != nil {
			d.warnings = append(d.warnings, warning{d.blamed(k), err, outcome(k)})
		}
	}
	if mode := d.tree.at(modeKey); mode != nil && mode.isNull() {
		c.Approvals.Mode, c.sources[modeKey] = ModeManual, mode.file // as in Hermes
	}
	c.Tirith.Home, c.Tirith.Env = setting.Home(home), c.Env
	c.Terminal.SandboxExplicit = c.sources["terminal.sandbox"] != ""
	c.Tirith.Requested = c.Tirith.Enabled && c.sources["security.tirith_enabled"] != ""
	c.Tirith.PathSet = c.Tirith.Path != "tirith" && c.Tirith.Path != ""
	c.Terminal.SSH.PortExplicit = c.sources["terminal.ssh_port"] != ""
	c.secrets = appendSecrets(nil, d.tree)
	return d, nil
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

// read sets one key from the strongest place that has it.
func (d *decoder) read(k key) *Error {
	written, err := d.written(k)
	if err != nil {
		return err
	}
	if k.variable != "" && (written == nil || k.traits&variableWins != 0) {
		if v, _ := d.Env.find(k.variable); strings.TrimSpace(v.value) != "" {
			return d.assign(k, &node{position: v.position, kind: quotedKind, text: v.value}, k.variable, k.variable)
		}
	}
	if written == nil {
		return nil
	}
	if k.traits&unexpanded == 0 {
		if written, err = written.expanded(d.Env, &d.budget); err != nil {
			return err.about(k.name)
		}
	}
	return d.assign(k, written, k.name, written.file)
}

func (d *decoder) assign(k key, n *node, name, source string) *Error {
	d.sources[k.name] = source
	if err := k.value.read(n); err != nil {
		return err.about(name)
	}
	return nil
}

// written returns a key's value in config.yaml, or nil if it has none.
func (d *decoder) written(k key) (*node, *Error) {
	if !k.inFile() {
		return nil, nil
	}
	n, err := lookup(d.tree, k.name)
	if older := k.olderName(); older != "" && err == nil && (n == nil || n.isScalar() && n.text == "") {
		if n = d.tree.at(older); n.isNull() {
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
