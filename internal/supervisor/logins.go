package supervisor

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox"
	"github.com/herma-guard/herma/internal/secrets"
)

// histories hold whatever passwords have been typed.
const histories = ".bash_history .zsh_history .zhistory .histfile .local/share/fish/fish_history .psql_history .mysql_history .mariadb_history " +
	".sqlite_history .rediscli_history .python_history .node_repl_history"

// hideLogins covers those that are in no credential store, or in one that also names the user's mirror.
func (r *run) hideLogins() error {
	home := r.config.Home.User
	for name := range strings.FieldsSeq(histories) {
		r.tree.Hidden = append(r.tree.Hidden, r.gate.Paths.WithMoved(home+"/"+name)...)
	}
	err := r.maskSettings()
	for i, name := range r.gate.Paths.WithMoved(home + "/.npmrc") {
		if shown := sandbox.NpmSettings(name, false); shown != "" && !sandbox.IsInHistory(r.gate.Paths, name) {
			err = errors.Join(err, r.show(name, shown, r.privateDir()+"/npm/"+strconv.Itoa(i)))
		}
	}
	return err
}

// maskSettings shows each tool's settings that hold a login without it.
func (r *run) maskSettings() (err error) {
	names := r.gate.Paths.MixedSettings("")
	for i, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		text := paths.ReadSettings(name)
		if shown := secrets.WithoutLogins(text); shown != text && !r.isHidden(name) && !sandbox.IsInHistory(r.gate.Paths, name) {
			err = errors.Join(err, r.show(name, shown, r.privateDir()+"/settings/"+strconv.Itoa(i))) // several have the same name
		}
	}
	return err
}

// isHidden reports whether the program is to see nothing of a file, not even a masked copy.
func (r *run) isHidden(name string) bool {
	name = paths.Resolve(name, true)
	return r.gate.Paths.ClassifyResolved(name) >= paths.Credential || r.gate.Paths.IsNeverRead(name) ||
		slices.ContainsFunc(r.tree.Hidden, func(dir string) bool { return word.Within(name, paths.Resolve(dir, true)) })
}
