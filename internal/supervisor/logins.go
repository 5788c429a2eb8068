package supervisor

import (
	"errors"
	"strconv"
	"strings"

	"github.com/herma-guard/herma/internal/sandbox"
)

// histories hold whatever passwords have been typed.
const histories = ".bash_history .zsh_history .zhistory .histfile .local/share/fish/fish_history .psql_history .mysql_history .mariadb_history " +
	".sqlite_history .rediscli_history .python_history .node_repl_history"

// hideLogins covers those that are in no credential store, or in one that also names the user's mirror.
func (r *run) hideLogins() (err error) {
	home := r.config.Home.User
	for name := range strings.FieldsSeq(histories) {
		r.tree.Hidden = append(r.tree.Hidden, r.gate.Paths.WithMoved(home+"/"+name)...)
	}
	for i, name := range r.gate.Paths.WithMoved(home + "/.npmrc") {
		if shown := sandbox.NpmSettings(name, false); shown != "" && !sandbox.IsInHistory(r.gate.Paths, name) {
			err = errors.Join(err, r.show(name, shown, r.privateDir()+"/npm/"+strconv.Itoa(i)))
		}
	}
	return err
}
