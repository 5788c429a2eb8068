package supervisor

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/atomicfile"
	"github.com/herma-guard/herma/internal/sandbox"
	"github.com/herma-guard/herma/internal/secrets"
)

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
