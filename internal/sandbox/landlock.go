package sandbox

import (
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox/confine"
	"github.com/herma-guard/herma/internal/setting"
)

// The Landlock versions that brought something the sandbox uses.
const (
	abiTruncate = 3
	abiScopes   = 6
	abiConnect  = 9
)

// addLandlock fills in Landlock's part. Any ruleset at all forbids mounting,
// and looking into processes outside it.
func (s *Sandbox) addLandlock(spec *confine.Spec, v *view) {
	abi := s.kernel.landlock
	if abi == 0 {
		return
	}
	writes := confine.Write
	if abi < abiTruncate {
		writes &^= confine.Truncate
	}
	if s.options.Level == setting.SandboxWorkspace {
		if abi >= abiScopes && s.options.Tree == nil { // a tree has a network namespace, and its supervisor's socket is older than the ruleset
			spec.Scoped = confine.AbstractSockets
		}
		if abi >= abiConnect {
			writes |= confine.Connect
		}
		if v.agent != "" {
			spec.Grants = append(spec.Grants, confine.Grant{Path: v.agent, Rights: confine.Connect})
		}
	}
	spec.Handled = writes | confine.MakeBlock
	if s.options.Tree != nil {
		writes &^= confine.Connect // which leaves it the sockets that it makes itself
	}
	if s.kernel.hasWarden() {
		writes &= confine.Unwarded
	}
	for _, name := range s.kernelFiles(v) {
		spec.Grants = append(spec.Grants, confine.Grant{Path: name, Rights: confine.WriteFile | confine.Truncate})
	}
	if s.kernel.namespaces != noNamespaces {
		for _, rule := range v.rules() {
			if rule.Access == confine.Writable { // the mounts take care of what is below
				spec.Grants = append(spec.Grants, confine.Grant{Path: rule.Path, Rights: writes})
			}
		}
		return
	}
	v.dropUnenforceable()
	spec.Handled |= confine.ReadFile
	spec.Grants = slices.Concat(spec.Grants, v.grants(writes, confine.Writable), v.grants(confine.ReadFile, confine.Copied))
}

// kernelFiles lists the devices and settings that a command opens itself.
func (s *Sandbox) kernelFiles(v *view) []string {
	common := []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts"}
	inDev := func(name string) bool { return word.Below(paths.Resolve(name, true), "/dev") } // such as /dev/shm
	switch policy := s.options.Paths; {
	case s.options.Level == setting.SandboxWorkspace:
		return common
	case !s.kernel.hasWarden():
		return nil
	case inDev(policy.Home) || inDev(policy.Project) || slices.ContainsFunc(slices.Collect(maps.Keys(v.exposed)), inDev):
		return append(common, "/proc")
	}
	return []string{"/dev", "/proc"}
}

// dropUnenforceable leaves what Landlock alone can hold without breaking
// ordinary work. Landlock only grants, and a grant covers all below it. To leave
// a file out, every folder above it must go without, and then no new file in
// those can be used. That is harmless only where none could be made anyway.
func (v *view) dropUnenforceable() {
	for _, rule := range v.rules()[1:] {
		for dir := rule.Path; dir != "/" && rule.Access != confine.Writable; {
			if dir = path.Dir(dir); v.at(dir) == confine.Writable && mayWrite(dir) {
				v.loosen(rule.Path)
				break
			}
		}
	}
	clear(v.links)
}

// grants gives rights on everything that is no stricter than limit.
func (v *view) grants(rights uint64, limit confine.Access) []confine.Grant {
	rules := v.rules()
	split := map[string]bool{} // folders that hold something stricter
	for _, rule := range rules {
		for dir := rule.Path; dir != "/" && rule.Access > limit; {
			dir = path.Dir(dir)
			split[dir] = true
		}
	}
	var grants []confine.Grant
	var walk func(name string)
	walk = func(name string) {
		if !split[name] {
			grants = append(grants, confine.Grant{Path: name, Rights: rights})
			return
		}
		for _, child := range children(name) {
			if inner := path.Join(name, child.Name()); child.Type() != fs.ModeSymlink && v.at(inner) <= limit {
				walk(inner)
			}
		}
	}
	for _, rule := range rules {
		if rule.Access <= limit && (rule.Path == "/" || v.at(path.Dir(rule.Path)) > limit) {
			walk(rule.Path)
		}
	}
	return grants
}
