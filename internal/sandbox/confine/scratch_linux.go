package confine

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// scratch is a tmpfs that supplies empty folders, empty files and copies.
type scratch struct {
	fd       int
	names    map[string]string // of what it holds for a rule, by the rule's path
	skeleton int               // a folder in which each mirror has its own path
}

// blank is a folder in which mount points can be made.
type blank struct {
	dir  int
	name string // or "" where the real folder is shown
	Rule
}

// newScratch has the skeleton on a disk if it can. A mirror then has the device and the free space of the folder that it stands for.
func newScratch(label, skeleton string) (s scratch, err error) {
	config, err := unix.Fsopen("tmpfs", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return s, err
	}
	if err := errors.Join(unix.FsconfigSetString(config, "source", Name+label), unix.FsconfigCreate(config)); err != nil {
		return s, err
	}
	if s.fd, err = unix.Fsmount(config, unix.FSMOUNT_CLOEXEC, 0); err != nil {
		return s, err
	}
	s.names, s.skeleton = map[string]string{}, s.fd
	if skeleton != "" && unix.Mkdir(skeleton, 0o700) == nil {
		s.skeleton, err = unix.Open(skeleton, unix.O_PATH|unix.O_CLOEXEC, 0)
	}
	// Only what is attached can be cloned. On top of "/" it changes no look-up.
	return s, errors.Join(err, attach(s.fd, "/"), MakePoint(s.fd, "folder", unix.S_IFDIR), MakePoint(s.fd, "file", unix.S_IFREG))
}

// InSkeleton returns the name in the skeleton of a mirror, or of one of its entries.
func InSkeleton(path string) string { return "view" + path }

// prepare makes the mounts of all rules but the first, while the files can still be seen as they are.
func (s scratch) prepare(rules []Rule) ([]mount, error) {
	mounts := make([]mount, 0, len(rules))
	blanks := map[string]blank{} // by the rule's path
	for _, rule := range rules[1:] {
		around, own := enclosing(blanks, rule.Path), blank{Rule: rule}
		m := mount{Rule: rule, fd: noMount, onBlank: around.name != "", point: blank{dir: around.dir, name: around.name + rule.Path[len(around.Path):]}}
		isItself := rule.Access <= ReadOnly && rule.From == "" && rule.Link == ""
		var err error
		switch {
		case rule.Mirror:
			own.dir, own.name = s.skeleton, InSkeleton(rule.Path)
			// Mirrors in one mount can trade entries with their mounts still on them.
			if err = imitate(own.dir, own.name, rule.Path); err == nil && (!around.Mirror || around.Access != rule.Access) {
				m.fd, err = clone(own.dir, own.name, rule.Access)
			}
		case around.Mirror && isItself:
			m.fd, err = deferred, unix.ENOENT
			if kind := kindOf(unix.AT_FDCWD, rule.Path); kind != 0 {
				err = MakePoint(m.point.dir, m.point.name, kind)
			}
		default:
			if m.fd, err = s.source(rule); rule.Access == Hidden {
				own.dir, own.name = s.fd, s.names[rule.Path]
			}
		}
		if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) {
			continue // a temporary file has just gone, or a key has still to come
		}
		if err == nil && m.fd >= 0 && m.onBlank {
			err = MakePoint(m.point.dir, m.point.name, kindOf(m.fd, ""))
		}
		if err != nil {
			return nil, failed("cover", rule.Path, err)
		}
		blanks[rule.Path], mounts = own, append(mounts, m)
	}
	return mounts, nil
}

// stops cover the real folders that lie under a mirror of a folder above them, inner ones first. A process whose
// working folder the person moves there from outside the mirrors would find them by "..".
func (s scratch) stops(mounts []mount) (stops []mount) {
	for i := len(mounts) - 1; i >= 0; i-- {
		if m := mounts[i]; m.Mirror && m.onBlank {
			if fd, err := clone(s.fd, "folder", ReadOnly); err == nil {
				stops = append(stops, mount{Rule: m.Rule, fd: fd, onBlank: true})
			}
		}
	}
	return stops
}

func enclosing(blanks map[string]blank, path string) blank {
	for end := strings.LastIndexByte(path, '/'); end > 0; end = strings.LastIndexByte(path[:end], '/') {
		if found, ok := blanks[path[:end]]; ok {
			return found
		}
	}
	return blank{}
}

func (s scratch) source(rule Rule) (fd int, err error) {
	switch {
	case rule.From != "":
		if fd, err = clone(unix.AT_FDCWD, rule.From, rule.Access); errors.Is(err, unix.ENOENT) {
			err = errors.New("what was to be shown there has gone")
		}
		return fd, err
	case rule.Link == "" && rule.Access <= ReadOnly:
		return clone(unix.AT_FDCWD, rule.Path, rule.Access)
	case s.names[rule.Path] != "":
		return clone(s.fd, s.names[rule.Path], ReadOnly)
	}
	name := strconv.Itoa(len(s.names))
	switch {
	case rule.Link != "":
		err = unix.Symlinkat(rule.Link, s.fd, name)
	case rule.Access == Copied:
		err = s.copy(rule, name)
	default:
		err = imitate(s.fd, name, rule.Path)
	}
	if err != nil {
		return -1, err
	}
	s.names[rule.Path] = name
	return clone(s.fd, name, ReadOnly)
}

// imitate makes an empty file, or an empty folder with the owner and mode of the one at a path.
func imitate(dir int, name, path string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	} else if !info.IsDir() {
		return MakePoint(dir, name, unix.S_IFREG)
	} else if err := MakePoint(dir, name, unix.S_IFDIR); err != nil {
		return err
	}
	_ = unix.Fchownat(dir, name, int(info.Sys().(*syscall.Stat_t).Uid), -1, 0) // only root can, and its commands can become other users
	return unix.Fchmodat(dir, name, uint32(info.Mode().Perm()|0o700), 0)
}

// MakePoint makes something to mount on, and its parents. It is of the kind that is to be shown, since a listing tells that.
func MakePoint(dir int, name string, kind uint32) (err error) {
	switch kind {
	case unix.S_IFDIR:
		err = unix.Mkdirat(dir, name, 0o700)
	case unix.S_IFLNK:
		err = unix.Symlinkat("/dev/null", dir, name) // so that no path leads through it
	case unix.S_IFSOCK, unix.S_IFIFO:
		err = unix.Mknodat(dir, name, kind|0o600, 0)
	default:
		err = unix.Mknodat(dir, name, unix.S_IFREG|0o600, 0)
	}
	if end := strings.LastIndexByte(name, '/'); end > 0 && errors.Is(err, unix.ENOENT) && unix.Faccessat(dir, name[:end], unix.F_OK, 0) != nil {
		if err = MakePoint(dir, name[:end], unix.S_IFDIR); err == nil {
			return MakePoint(dir, name, kind)
		}
	}
	if errors.Is(err, unix.EEXIST) { // both views have it
		return nil
	}
	return err
}

// copy keeps the mode and the time, which a backup would take over.
func (s scratch) copy(rule Rule, name string) (err error) {
	data := []byte(rule.Text)
	if rule.Text == "" {
		if data, err = os.ReadFile(rule.Path); err != nil {
			return err
		}
	}
	var stat unix.Stat_t
	if err := unix.Stat(rule.Path, &stat); err != nil {
		return err
	}
	fd, err := unix.Openat(s.fd, name, unix.O_WRONLY|unix.O_CREAT|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), rule.Path)
	_, err = file.Write(data)
	return errors.Join(err, unix.Fchmod(fd, stat.Mode&0o755|0o400), file.Close(), unix.UtimesNanoAt(s.fd, name, []unix.Timespec{stat.Atim, stat.Mtim}, 0))
}

func (s scratch) pin(path string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	name := "file"
	if info.IsDir() {
		name = "folder"
	}
	fd, err := clone(s.fd, name, Writable)
	if err != nil {
		return err
	}
	return attach(fd, path)
}
