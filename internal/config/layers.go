package config

import (
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// SystemDir is the administrator's folder. No flag or variable moves it: only a test does.
var SystemDir = func() string {
	if runtime.GOOS == "windows" {
		return ""
	}
	return "/etc/hermes"
}()

// Layer is settings that someone else has laid over the user's. A layer cannot loosen what is written
// below it, and nothing below can loosen the layer: see [orderOf].
type Layer struct {
	Owner string // such as "the administrator"
	Dir   string

	tree      *node
	variables map[string]variable
	values    map[string]*node // by key
}

// String says whose policy it is.
func (l *Layer) String() string { return l.Owner + "'s policy in " + l.Dir }

// Keys returns the settings that the layer has a value for.
func (l *Layer) Keys() []string { return slices.Sorted(maps.Keys(l.values)) }

// List returns the layer's own entries of a list.
func (l *Layer) List(key string) (entries []string) {
	if n := l.values[key]; n != nil {
		_ = texts{&entries, pattern}.read(n) // It was read when the settings loaded.
	}
	return entries
}

// Source says where the i-th of those entries is written.
func (l *Layer) Source(key string, i int) string {
	if entries := loadedEntries(key, l.values[key]); i < len(entries) {
		return entries[i].where()
	}
	return ""
}

// ProtectedPaths returns those that a layer names.
func (c *Config) ProtectedPaths(l *Layer) (paths []string) {
	for _, path := range l.List("security.protected_paths") {
		paths = append(paths, filepath.Clean(c.Home.ExpandUser(path)))
	}
	return paths
}

// Overruled returns the keys for which a layer has set the user's value aside, in whole or in part.
func (c *Config) Overruled() []string { return slices.Sorted(maps.Keys(c.overruled)) }

// managedDirs returns the folder that the process names, and the system's. Either may be "".
// It heeds only the process's own variables, as Hermes does.
func managedDirs(environ []string) (named, system string) {
	if named = (Env{process: environ}).Get("HERMES_MANAGED_DIR"); named != "" {
		if abs, err := filepath.Abs(named); err == nil {
			named = abs
		}
	}
	if named == SystemDir {
		named = ""
	}
	return named, SystemDir
}

// readLayers lays the team's policy and the managed folders over the user's files, the weaker first.
func (d *decoder) readLayers() error {
	if err := d.readTeam(); err != nil {
		return err
	}
	for _, which := range [][2]int{{namedConfig, namedEnv}, {systemConfig, systemEnv}} {
		config, env := d.files[which[0]], d.files[which[1]]
		if config.path == "" {
			continue
		}
		l := &Layer{Owner: "the administrator", Dir: filepath.Dir(config.path)}
		if d.ManagedDirs = append(d.ManagedDirs, l.Dir); len(config.data)+len(env.data) == 0 {
			continue
		}
		d.Env.files = maps.Clone(d.Env.files) // the user's own stay as they were
		skipped, err := d.Env.apply(env, true)
		if err != nil {
			return err
		}
		if l.tree, err = parseConfig(config); err != nil {
			return err
		}
		l.values, l.variables = map[string]*node{}, maps.Clone(d.Env.files)
		maps.DeleteFunc(l.variables, func(_ string, v variable) bool { return v.file != env.path })
		d.warnings, d.Layers = append(d.warnings, skipped...), append(d.Layers, l)
	}
	return nil
}

// tighten returns what comes of laying top over below, either of which may be absent.
func (d *decoder) tighten(name string, below, top *node) *node {
	if below.isNull() {
		return top
	} else if top.isNull() {
		return below
	}
	result := top
	if order := orderOf(name); order != nil {
		result = order(unquoteCollection(below), unquoteCollection(top))
	} else if below.isMap() && top.isMap() {
		if strings.Count(name, ".") == 1 && section(name) == "platforms" {
			below, top = withoutExtra(below), withoutExtra(top)
		}
		merged := *below.overlay(top)
		for i, entry := range merged.children {
			if n := d.tighten(name+"."+entry.key, below.child(entry.key), top.child(entry.key)); n != nil {
				merged.children[i] = n.named(entry.key)
			}
		}
		return &merged
	}
	if !result.keeps(unquoteCollection(below)) {
		d.overruled[name] = top.position
	}
	return result
}

// keeps reports whether a value, or every entry of a list, is still there.
func (n *node) keeps(old *node) bool {
	if n.isList() && old.isList() {
		return !slices.ContainsFunc(old.children, func(entry *node) bool { return !n.holds(entry) })
	}
	return n.equal(old)
}

func (n *node) holds(entry *node) bool { return slices.ContainsFunc(n.children, entry.equal) }

// requirePrompts closes every other way of switching the prompts off, once a layer has closed one.
func (d *decoder) requirePrompts() {
	a := &d.Approvals
	for _, l := range d.Layers {
		mode, yolo := ModeOff, true
		if n := l.values[modeKey]; n != nil {
			_ = modeValue{&mode}.read(n) // a wrong one is manual
		}
		if n := l.values[yoloKey]; n != nil {
			yolo, _ = n.boolean()
		}
		if mode != ModeOff || !yolo {
			a.RequiredBy = l
		}
	}
	if a.RequiredBy == nil {
		return
	}
	overrule := func(key string) {
		d.overruled[key], d.sources[key] = position{file: a.RequiredBy.Dir}, a.RequiredBy.Dir
	}
	if a.Mode == ModeOff {
		a.Mode = ModeManual
		overrule(modeKey)
	}
	if d.Yolo {
		d.Yolo = false
		overrule(yoloKey)
	}
	for key, on := range map[string]*bool{
		"approvals.cron_mode": &a.CronApprove, "approvals.single_query_mode": &a.SingleQueryApprove, "approvals.unattended_mode": &a.UnattendedApprove,
		"approvals.recoverable": &a.AllowRecoverable, "approvals.grant_scope": &a.ClassScope,
	} {
		if *on && a.RequiredBy.values[key] == nil {
			*on = false
			overrule(key)
		}
	}
	a.AsksAboutLosses = a.RequiredBy.values[allowlistKey] == nil
}
