package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox/confine"
)

// A mount needs something to cover, so a protected path that is missing gets an
// empty stand-in. Removing it would uncover the path for every command that still
// runs, so each holds a shared lock on the home, and the last one out sweeps.

// placeholderMark tells a stand-in from the user's own: no tool makes a private file sticky.
const placeholderMark = fs.ModeSticky

const emptyJSON = "{}\n"

// markFor leaves herma's own folders unmarked, so that they stay.
func markFor(entry paths.Entry) fs.FileMode {
	if ownAccess(entry.Class) != confine.Writable {
		return 0
	}
	return placeholderMark
}

// sweep removes a home's placeholders. One that has been filled becomes the user's.
func sweep(home string) {
	files, marked := disk{}, map[string]fs.FileInfo{}
	for _, entry := range paths.New(paths.Options{Home: home}).Protected() {
		if entry.Minor || entry.Class == paths.AgentSettings { // a wrapped agent's mount points bear the same mark
			continue
		}
		for name := entry.Path; word.Below(name, path.Clean(home)); name = path.Dir(name) {
			if found := files.locate(name); found.is(placeholderMark) && found.info.Mode().Perm()&0o077 == 0 {
				marked[found.path] = found.info
			}
		}
	}
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(marked))) {
		info := marked[name]
		isEmpty := info.IsDir() || info.Size() == 0 || info.Size() == int64(len(emptyJSON)) && paths.ReadSettings(name) == emptyJSON
		if !isEmpty || os.Remove(name) != nil {
			_ = os.Chmod(name, info.Mode().Perm()) // else the next sweep tries again
		}
	}
}

// wantsPlaceholder spares the user folders for tools that they do not have.
func (p *planner) wantsPlaceholder(entry paths.Entry, missing place) bool {
	switch entry.Class {
	case paths.AgentSettings:
		return false // the sentry looks after it
	case paths.UserProtected:
		return false // nothing says whether it is to be a file or a folder
	case paths.OwnSecret, paths.OwnState:
		if !entry.Dir {
			return false
		}
	default:
		if entry.Class == paths.Credential && p.keepsMissing(entry) && p.kernel.guardsByName() && p.canMirror(p.locate(p.policy.Home).path) {
			return false // a mirror withholds it, and the warden refuses it
		}
		if entry.Cache || entry.Minor || !p.isDotfile(entry.Path) || p.wouldShadow(entry.Path) {
			return false
		}
	}
	if path.Dir(entry.Path) == path.Join(p.policy.Home, ".config") {
		return p.locate(p.policy.Home).is(fs.ModeDir)
	}
	return p.locate(path.Dir(missing.path)).is(fs.ModeDir)
}

// wouldShadow reports whether a program would take an empty name over the other place in which the user keeps the same thing.
func (p *planner) wouldShadow(name string) bool {
	for _, pair := range [...][2]string{
		{".git-credentials", ".config/git/credentials"},
		{".cargo/credentials.toml", ".cargo/credentials"},
		{".password-store", ".local/share/gopass"},
	} {
		if name == path.Join(p.policy.Home, pair[0]) {
			other := p.locate(path.Join(p.policy.Home, pair[1]))
			return other.info != nil && (other.info.IsDir() || other.info.Size() > 0) // not itself a placeholder
		}
	}
	return false
}

func (p *planner) isDotfile(name string) bool {
	return strings.HasPrefix(name, strings.TrimSuffix(path.Clean(p.policy.Home), "/")+"/.")
}

// reserveHomes makes the Hermes homes that a command could, bar the administrator's in /etc.
func (p *planner) reserveHomes() {
	for _, home := range p.policy.AllHermesHomes() {
		found := p.locate(home)
		if found.info == nil && p.at(found.path) == confine.Writable && p.policy.Classify(path.Dir(home)) != paths.SystemConfig {
			mark := placeholderMark
			if slices.Contains(p.policy.HermesHomes, home) {
				mark = 0
			}
			p.makePlaceholder(found, true, mark)
		}
	}
}

// reserveIn comes before a folder is opened. It keeps an approval for
// ~/.ssh/config from being one to create ~/.ssh/authorized_keys.
func (p *planner) reserveIn(dir string) {
	for _, entry := range p.entries {
		found := p.locate(entry.Path)
		if found.info != nil || entry.Minor || path.Dir(found.path) != dir || !p.isDotfile(entry.Path) || withinAny(found.path, p.approved) {
			continue
		}
		if entry.Class == paths.Credential && !entry.Cache || ownAccess(entry.Class) == confine.Writable && !entry.Dir && emptyIsHarmless(entry.Path) {
			p.makePlaceholder(found, entry.Dir, placeholderMark)
		}
	}
}

// emptyIsHarmless picks, among the files of a store, plain lists such as
// known_hosts and authorized_keys over databases and keyrings.
func emptyIsHarmless(name string) bool { return path.Ext(name) == "" }

func (p *planner) makePlaceholder(missing place, dir bool, mark fs.FileMode) place {
	if p.kernel.namespaces == noNamespaces || p.tree != nil {
		return missing
	}
	err := create(missing.path, dir, mark)
	// What this process cannot create, the command cannot either.
	if err != nil && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EROFS) &&
		!errors.Is(err, syscall.ENOTDIR) && !errors.Is(err, syscall.ELOOP) {
		p.errs = append(p.errs, fmt.Errorf("reserving %q: %w", missing.path, err))
	}
	p.forget(missing.path)
	made := p.locate(missing.path)
	made.links = missing.links
	return made
}

// create makes a private folder or file, and its parents.
func create(name string, dir bool, mark fs.FileMode) error {
	parent, err := os.Stat(path.Dir(name))
	if errors.Is(err, fs.ErrNotExist) {
		if err = create(path.Dir(name), true, mark); err == nil {
			parent, err = os.Stat(path.Dir(name))
		}
	}
	if err != nil {
		return err
	}
	if dir {
		err = os.Mkdir(name, 0o700|mark)
	} else {
		err = createFile(name, mark)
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

func createFile(name string, mark fs.FileMode) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600|mark)
	if err != nil {
		return err
	}
	if path.Ext(name) == ".json" {
		_, err = file.WriteString(emptyJSON)
	}
	return errors.Join(err, file.Close())
}

// reservePodman makes the folder of its logins, as it would itself, since the busy one around that gets no mirror.
func (p *planner) reservePodman() {
	if !slices.ContainsFunc([]string{"podman", "skopeo", "buildah"}, func(name string) bool { return mayRead("/usr/bin/"+name) || mayRead("/usr/local/bin/"+name) }) {
		return
	}
	for _, entry := range p.entries {
		if dir := path.Dir(entry.Path); entry.Class == paths.Credential && word.Below(dir, "/run") && (mayWrite(path.Dir(dir)) || word.Below(dir, "/run/containers")) {
			_ = create(dir, true, 0) // then podman cannot either
		}
	}
}
