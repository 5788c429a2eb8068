package supervisor

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/atomicfile"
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

// showNpmSettings shows ~/.npmrc, which names the user's mirror, without the lines that may hold a login. It keeps other tools' logins out of sight too.
func (r *run) showNpmSettings() error {
	home := r.config.Home.User
	for name := range strings.FieldsSeq(histories) {
		r.tree.Hidden = append(r.tree.Hidden, home+"/"+name)
	}
	if path.Base(r.Args[0]) == "qwen" { // it has no hook, and so is none of the agents
		r.tree.Writable = append(r.tree.Writable, home+"/.qwen/oauth_creds.json")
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

// showCargoSettings takes the user's mirror along to cargo's home in the cache.
func (r *run) showCargoSettings() error {
	name := cmp.Or(r.getenv("CARGO_HOME"), r.config.Home.User+"/.cargo") + "/config.toml"
	if paths.ReadSettings(name) == "" {
		return nil
	}
	if err := r.cache.MkdirAll("cargo", 0o700); err != nil {
		return err
	}
	if to, _ := r.cache.Readlink("cargo/config.toml"); to == name {
		return nil
	}
	return errors.Join(r.cache.RemoveAll("cargo/config.toml"), r.cache.Symlink(name, "cargo/config.toml"))
}

// swapPnpmStore shows the project's own store where the user's is, since node_modules records that path and pnpm refuses any other.
func (r *run) swapPnpmStore() error {
	home := r.config.Home.User
	settings := cmp.Or(r.getenv("XDG_CONFIG_HOME"), home+"/.config") + "/pnpm/rc"
	text := paths.ReadSettings(settings)
	store := cmp.Or(r.getenv("PNPM_HOME"), cmp.Or(r.getenv("XDG_DATA_HOME"), home+"/.local/share")+"/pnpm") + "/store"
	for line := range strings.Lines(text) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "store-dir" {
			store = strings.Replace(strings.TrimSpace(value), "~", home, 1)
		}
	}
	own := r.folder("cache") + "-pnpm" // in the cache, the program could make it a link to anywhere
	if _, err := os.Stat(store); err == nil && path.IsAbs(store) {
		r.tree.Swaps = append(r.tree.Swaps, sandbox.Swap{Path: store, From: own, Writable: true})
	} else if _, err := exec.LookPath("pnpm"); err == nil {
		store, r.tree.Writable = own, append(r.tree.Writable, own)
	} else {
		return nil
	}
	// Version 10 reads only a variable that npm warns of.
	r.env = append(r.env, "pnpm_config_store_dir="+store)
	return errors.Join(atomicfile.MkdirAll(own, 0o700), r.show(settings, secrets.WithoutLogins(text)+"\nstore-dir="+store+"\n", r.privateDir()))
}
