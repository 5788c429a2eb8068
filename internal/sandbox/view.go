package sandbox

import (
	"maps"
	"path"
	"slices"

	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox/confine"
	"github.com/herma-guard/herma/internal/sandbox/warden"
)

// view is the files as one command sees them. Its paths have their links resolved.
type view struct {
	access map[string]confine.Access // holds "/"; the nearest path above a file decides
	links  map[string]bool           // those that lead to a protected place
	agent  string                    // the SSH agent's socket, which stays reachable
	text   map[string]string         // what a copy holds, if not the whole file
	from   map[string]string         // what is shown in place of a path
	linkTo map[string]string         // where a file seems to lead
	masked []string                  // settings that are shown without their login

	mirrors map[string]*warden.Mirror
	shown   []string                  // what has a mount of its own for the mirrors' sake
	apart   []string                  // as in warden.Rules
	exposed map[string]warden.Exposed // the same
}

func newView(base confine.Access) *view {
	return &view{access: map[string]confine.Access{"/": base}, links: map[string]bool{}, from: map[string]string{}, text: map[string]string{}, linkTo: map[string]string{}, mirrors: map[string]*warden.Mirror{}, exposed: map[string]warden.Exposed{}}
}

func (v *view) at(name string) confine.Access { return word.Nearest(v.access, name) }

// tighten makes name and all below it at least as strict as access. It loosens
// nothing, so a link that a command planted cannot uncover a secret.
func (v *view) tighten(name string, access confine.Access) {
	if v.at(name) < access {
		v.access[name] = access
	}
	for inner, current := range v.access {
		if current < access && word.Below(inner, name) {
			v.access[inner] = access
		}
	}
}

// loosen leaves name, and all below it, as the folder above is.
func (v *view) loosen(name string) {
	for inner := range v.access {
		if inner != "/" && word.Within(inner, name) {
			delete(v.access, inner)
		}
	}
}

// rules lists the paths that differ from the folder above, parents first.
func (v *view) rules() []confine.Rule {
	var rules []confine.Rule
	for _, name := range slices.Sorted(maps.Keys(v.access)) {
		if name == "/" || v.access[name] != v.at(path.Dir(name)) || v.from[name] != "" || v.linkTo[name] != "" {
			rules = append(rules, confine.Rule{Path: name, Access: v.access[name], From: v.from[name], Text: v.text[name], Link: v.linkTo[name]})
		}
	}
	return rules
}

// pins lists the folders and links that a command could otherwise move, to put
// a file of its own at a protected path. Parents come first.
func (v *view) pins() []string {
	pins := map[string]bool{}
	add := func(name string) {
		for ; name != "/"; name = path.Dir(name) {
			if v.at(name) == confine.Writable && v.at(path.Dir(name)) == confine.Writable {
				pins[name] = true
			}
		}
	}
	for name, access := range v.access {
		if access != confine.Writable {
			add(name)
		}
	}
	for link := range v.links {
		add(link)
	}
	return slices.Sorted(maps.Keys(pins))
}

func withinAny(name string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return word.Within(name, dir) })
}
