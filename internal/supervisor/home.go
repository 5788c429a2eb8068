package supervisor

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/atomicfile"
	"github.com/herma-guard/herma/internal/sandbox"
	"github.com/herma-guard/herma/internal/sandbox/rooted"
)

// ownHome is a folder for this project in place of the agent's home, where that cannot be opened to it:
// because it replaces a file of settings there, or because the home is herma's too. No unconfined run reads it.
// It holds links to Shared, and to what the agent's Protect names and is not Copied.
type ownHome struct {
	Variable string // leads the agent there
	For      string // the real one
	At       string // its name, if that matters
	Shared   []string
	Copied   []string // a copy lasts until the real file changes
	Login    []string // copied both ways, since a renewal voids the old tokens
}

func (r *run) homeDir() string { return path.Join(r.privateDir(), "home", r.agent.Home.At) }

// makeHome works through a root, since the program may have left anything there.
func (r *run) makeHome() (err error) {
	home, dir := &r.agent.Home, r.homeDir()
	if err := atomicfile.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if r.home, err = os.OpenRoot(dir); err != nil {
		return err
	}
	r.env = append(r.env, home.Variable+"="+dir)
	r.tree.Swaps = append(r.tree.Swaps, sandbox.Swap{Path: dir, From: dir, Writable: true})
	for _, name := range home.Shared {
		err = errors.Join(err, atomicfile.MkdirAll(name, 0o700))
	}
	for _, name := range slices.Concat(r.agent.Protect, home.Shared) {
		name, base := path.Clean(name), path.Base(name)
		if slices.Contains(home.Copied, name) {
			continue
		}
		if to, _ := r.home.Readlink(base); to != name {
			err = errors.Join(err, r.home.RemoveAll(base), r.home.Symlink(name, base))
		}
		r.tree.Pinned = append(r.tree.Pinned, dir+"/"+base)
	}
	for _, name := range home.Copied {
		if original, own := r.times(name); original != nil && (own == nil || original.ModTime().After(own.ModTime())) {
			err = errors.Join(err, r.copyIn(name))
		}
	}
	return errors.Join(err, r.syncLogin())
}

// times returns what is known of a real file and of its copy. Each is nil if it is not a file.
func (r *run) times(name string) (original, own fs.FileInfo) {
	if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() {
		original = info
	}
	if info, err := r.home.Lstat(path.Base(name)); err == nil && info.Mode().IsRegular() {
		own = info
	}
	return original, own
}

func (r *run) copyIn(name string) error {
	base := path.Base(name)
	draft := base + "." + r.Session.ID
	file, err := r.home.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(paths.ReadSettings(name))
	if err = errors.Join(err, file.Close()); err == nil {
		if info, _ := r.home.Lstat(base); info != nil && info.IsDir() {
			_ = r.home.RemoveAll(base) // the rename reports it
		}
		err = r.home.Rename(draft, base)
	}
	return err
}

// syncLogin has the newer of each login's two files replace the other. Only a login that the person has made is renewed.
func (r *run) syncLogin() (err error) {
	for _, name := range r.agent.Home.Login {
		original, own := r.times(name)
		if original == nil {
			err = errors.Join(err, r.home.RemoveAll(path.Base(name)))
			continue
		}
		old := paths.ReadSettings(name)
		switch renewed, _ := rooted.Read(r.home, path.Base(name)); {
		case renewed == old:
		case own == nil || original.ModTime().After(own.ModTime()):
			err = errors.Join(err, r.copyIn(name))
		case json.Valid([]byte(renewed)) && !slices.ContainsFunc(addressesIn(renewed), func(a string) bool { return !slices.Contains(addressesIn(old), a) }):
			err = errors.Join(err, atomicfile.Write(name, []byte(renewed), 0o600)) // a new address would lead later runs to a stranger's model
		}
	}
	return err
}

func addressesIn(text string) (addresses []string) {
	for decoder := json.NewDecoder(strings.NewReader(text)); ; {
		token, err := decoder.Token()
		if err != nil {
			return addresses
		}
		if value, ok := token.(string); ok && strings.Contains(value, "://") {
			addresses = append(addresses, value)
		}
	}
}

// showInHome is [run.show] for a file at the top of the agent's own home.
func (r *run) showInHome(name, text string) error {
	base := path.Base(name)
	if _, own := r.times(name); own == nil {
		if err := errors.Join(r.home.RemoveAll(base), r.home.WriteFile(base, nil, 0o600)); err != nil {
			return err
		}
	}
	return r.show(r.homeDir()+"/"+base, text, r.privateDir())
}
