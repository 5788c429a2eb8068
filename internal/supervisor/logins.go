package supervisor

import (
	"cmp"
	"errors"
	"os"
	"path"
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

// mixedSettings name a mirror, and may hold its login. A path with an unset variable is passed over.
const mixedSettings = "$HOME/.pip/pip.conf $CONFIG/pip/pip.conf /etc/pip.conf $PIP_CONFIG_FILE $CONFIG/uv/uv.toml /etc/uv/uv.toml $UV_CONFIG_FILE " +
	"$HOME/.condarc $HOME/.yarnrc $HOME/.yarnrc.yml $CONFIG/pnpm/rc $NPM_CONFIG_USERCONFIG $npm_config_userconfig $HOME/.bunfig.toml $CONFIG/.bunfig.toml " +
	"$CONFIG/go/env $GOENV $HOME/.cargo/config.toml $HOME/.cargo/config $CARGO_HOME/config.toml $HOME/.m2/settings.xml " +
	"$HOME/.gradle/gradle.properties $GRADLE_USER_HOME/gradle.properties $HOME/.bundle/config $HOME/.gemrc " +
	"$HOME/.nuget/NuGet/NuGet.Config $CONFIG/NuGet/NuGet.Config $HOME/.gitconfig $CONFIG/git/config /etc/gitconfig $GIT_CONFIG_GLOBAL"

// hideLogins covers those that are in no credential store, or in one that also names the user's mirror.
func (r *run) hideLogins() error {
	home := r.config.Home.User
	for name := range strings.FieldsSeq(histories) {
		r.tree.Hidden = append(r.tree.Hidden, home+"/"+name)
	}
	err := r.maskSettings()
	if shown := sandbox.NpmSettings(home + "/.npmrc"); shown != "" {
		err = errors.Join(err, r.show(home+"/.npmrc", shown, r.privateDir()))
	}
	return err
}

// maskSettings shows each of the mixedSettings that holds a login without it.
func (r *run) maskSettings() (err error) {
	home := r.config.Home.User
	folders := map[string]string{"HOME": home, "CONFIG": cmp.Or(r.getenv("XDG_CONFIG_HOME"), home+"/.config")}
	for i, name := range strings.Fields(mixedSettings) {
		name = os.Expand(name, func(variable string) string { return cmp.Or(folders[variable], r.getenv(variable), "unset") })
		if !path.IsAbs(name) {
			continue
		}
		text := paths.ReadSettings(name)
		if shown := secrets.WithoutLogins(text); shown != text && !r.isHidden(name) {
			err = errors.Join(err, r.show(name, shown, r.privateDir()+"/settings/"+strconv.Itoa(i))) // several have the same name
		}
	}
	return err
}

// isHidden reports whether the program is to see nothing of a file, not even a masked copy.
func (r *run) isHidden(name string) bool {
	name = paths.Resolve(name, true)
	return r.gate.Paths.ClassifyResolved(name) >= paths.Credential || r.gate.Paths.IsNeverRead(name) ||
		slices.ContainsFunc(r.tree.Hidden, func(dir string) bool { return word.Within(name, dir) })
}
