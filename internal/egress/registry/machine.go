package registry

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/textfile"
)

// Machine is where to look.
type Machine struct {
	Environ []string
	Home    string
	Project string // no setting in it is read; "" for none
	// Writable are further folders that a confined program can change. No program in them, or in Project, is run.
	Writable []string
}

func (m *Machine) get(name string) string {
	for _, pair := range slices.Backward(m.Environ) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

func (m *Machine) inHome(name string) string { return filepath.Join(m.Home, name) }

func (m *Machine) inConfig(name string) string {
	return filepath.Join(cmp.Or(m.get("XDG_CONFIG_HOME"), m.inHome(".config")), name)
}

// read returns the text of a file outside the project, or "".
func (m *Machine) read(name string) string {
	if !filepath.IsAbs(name) {
		return ""
	}
	raw := paths.ReadSettings(name)
	if raw == "" || isWithin(name, m.Project) {
		return ""
	}
	text, _ := textfile.Decode([]byte(raw)) // with an error, what could be read
	return text
}

// isWithin reports whether a path, as written or through its links, is in one of some folders.
func isWithin(name string, dirs ...string) bool {
	resolved := paths.Resolve(name, true)
	return slices.ContainsFunc(dirs, func(dir string) bool {
		below := func(name, dir string) bool {
			rest, err := filepath.Rel(dir, name)
			return err == nil && filepath.IsLocal(rest)
		}
		return dir != "" && (below(name, dir) || below(resolved, paths.Resolve(dir, true)))
	})
}
