package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"runtime"
	"syscall"

	"github.com/herma-guard/herma/internal/inspect/paths"
)

// A mount needs something to cover, so a protected path that is missing gets an
// empty stand-in. It is never removed: that would uncover the path for every
// command that still runs, and for what those left in the background.

// wantsPlaceholder spares the user folders for tools that they do not have.
func (p *planner) wantsPlaceholder(entry paths.Entry, missing place) bool {
	switch entry.Class {
	case paths.UserProtected:
		return false // nothing says whether it is to be a file or a folder
	case paths.OwnSecret, paths.OwnState:
		if !entry.Dir {
			return false
		}
	default:
		if !below(entry.Path, p.policy.Home) || runtime.GOOS != "darwin" && below(entry.Path, p.policy.Home+"/Library") {
			return false
		}
	}
	if path.Dir(entry.Path) == p.policy.Home+"/.config" {
		return p.locate(p.policy.Home).is(fs.ModeDir)
	}
	return p.locate(path.Dir(missing.path)).is(fs.ModeDir)
}

// emptyIsHarmless picks, among the files of a store, plain lists such as
// known_hosts and authorized_keys over databases and keyrings.
func emptyIsHarmless(name string) bool { return path.Ext(name) == "" }

func (p *planner) makePlaceholder(missing place, dir bool) place {
	if p.kernel.namespaces == noNamespaces {
		return missing
	}
	err := create(missing.path, dir)
	// What this process cannot create, the command cannot either.
	if err != nil && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EROFS) &&
		!errors.Is(err, syscall.ENOTDIR) && !errors.Is(err, syscall.ELOOP) {
		p.errs = append(p.errs, fmt.Errorf("reserving %q: %w", missing.path, err))
	}
	made := p.locate(missing.path)
	made.links = missing.links
	return made
}

// create makes a private folder or file, and its parents.
func create(name string, dir bool) error {
	parent, err := os.Stat(path.Dir(name))
	if errors.Is(err, fs.ErrNotExist) {
		if err = create(path.Dir(name), true); err == nil {
			parent, err = os.Stat(path.Dir(name))
		}
	}
	if err != nil {
		return err
	}
	if dir {
		err = os.Mkdir(name, 0o700)
	} else {
		err = createFile(name)
	}
	if errors.Is(err, fs.ErrExist) {
		return nil // another command was quicker
	}
	// Under sudo the home can be another user's, who must not be locked out.
	if uid, gid := owner(parent); err == nil && os.Geteuid() == 0 && uid != 0 {
		return os.Lchown(name, uid, gid)
	}
	return err
}

func createFile(name string) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if path.Ext(name) == ".json" {
		_, err = file.WriteString("{}\n")
	}
	return errors.Join(err, file.Close())
}
