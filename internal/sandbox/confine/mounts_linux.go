package confine

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// mountView moves this process to a copy of the file tree that obeys the rules.
//
// The kernel refuses to move or remove what is a mount point anywhere in the
// namespace. So the pins go in the old tree, which ends up out of reach under
// the copy. In the copy they would make rename(2) across them fail with EXDEV.
func (s *Spec) mountView() error {
	rules, pins := s.Rules, s.Pins
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return failed("make private", "/", err)
	}
	if s.Init {
		if err := hideOthers(); err != nil {
			return err
		}
	}
	root, err := clone(unix.AT_FDCWD, "/", rules[0].Access)
	if err != nil {
		return failed("copy", "/", err)
	}
	blanks, err := newScratch(s.Label)
	if err != nil {
		return failed("mount", "tmpfs", err)
	}
	mounts, err := blanks.prepare(rules[1:])
	if err != nil {
		return err
	}
	var covers []cover
	if s.Init {
		if covers, err = blanks.covers(rules[1:], mounts); err != nil {
			return err
		}
	}
	for i := len(pins) - 1; i >= 0; i-- {
		if err := blanks.pin(pins[i]); err != nil {
			return failed("pin", pins[i], err)
		}
	}
	if err := errors.Join(attach(root, "/"), unix.Fchdir(root), unix.Chroot(".")); err != nil {
		return failed("enter", "/", err)
	}
	for _, m := range mounts {
		// A file that has just been replaced cannot be mounted. Where a blank stands in for it, that is safe.
		if err := attach(m.fd, m.path); err != nil && (!m.onBlank || !errors.Is(err, unix.ENOENT)) {
			return failed("cover", m.path, err)
		}
	}
	if s.Init {
		return keepCovered(covers)
	}
	return nil
}

// mount is a tree that is not attached yet. Exec closes its descriptor.
type mount struct {
	fd      int
	path    string
	onBlank bool
}

// scratch is a tmpfs that supplies empty folders, empty files and copies.
type scratch struct{ fd int }

func newScratch(label string) (scratch, error) {
	config, err := unix.Fsopen("tmpfs", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return scratch{}, err
	}
	if err := errors.Join(unix.FsconfigSetString(config, "source", Name+label), unix.FsconfigCreate(config)); err != nil {
		return scratch{}, err
	}
	fd, err := unix.Fsmount(config, unix.FSMOUNT_CLOEXEC, 0)
	if err != nil {
		return scratch{}, err
	}
	s := scratch{fd}
	// Only what is attached can be cloned. On top of "/" it changes no look-up.
	return s, errors.Join(attach(fd, "/"), s.create("folder", true), s.create("file", false))
}

// prepare makes every rule's mount while the files can still be seen as they are.
func (s scratch) prepare(rules []Rule) ([]mount, error) {
	mounts := make([]mount, 0, len(rules))
	blankOf := map[string]string{} // by the rule's path; "" if it shows the real thing
	for i, rule := range rules {
		name := nameOf(i)
		fd, err := s.source(rule, name)
		if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) {
			continue // a temporary file has just gone, or a key has still to come
		}
		blank, rest := enclosing(blankOf, rule.Path)
		if err != nil && blank != "" && rule.Access == ReadOnly && rule.From == "" {
			continue // such as a disk that has been disconnected, which stays hidden
		}
		if err == nil && blank != "" {
			err = s.create(blank+rest, isDir(fd))
		}
		if err != nil {
			return nil, failed("cover", rule.Path, err)
		}
		if rule.Access != Hidden {
			name = ""
		}
		blankOf[rule.Path] = name
		mounts = append(mounts, mount{fd, rule.Path, blank != ""})
	}
	return mounts, nil
}

// nameOf returns the name of what the scratch holds for a rule.
func nameOf(index int) string { return strconv.Itoa(index) }

func enclosing(blankOf map[string]string, path string) (blank, rest string) {
	for end := strings.LastIndexByte(path, '/'); end > 0; end = strings.LastIndexByte(path[:end], '/') {
		if blank, ok := blankOf[path[:end]]; ok {
			return blank, path[end:]
		}
	}
	return "", ""
}

func (s scratch) source(rule Rule, name string) (int, error) {
	if rule.From != "" {
		fd, err := clone(unix.AT_FDCWD, rule.From, rule.Access)
		if errors.Is(err, unix.ENOENT) {
			err = errors.New("what was to be shown there has gone")
		}
		return fd, err
	}
	if rule.Link != "" {
		if err := unix.Symlinkat(rule.Link, s.fd, name); err != nil {
			return -1, err
		}
		return clone(s.fd, name, ReadOnly)
	}
	if rule.Access <= ReadOnly {
		return clone(unix.AT_FDCWD, rule.Path, rule.Access)
	}
	info, err := os.Lstat(rule.Path)
	if err != nil {
		return -1, err
	}
	if rule.Access == Copied {
		err = s.copy(rule, name)
	} else if err = s.create(name, info.IsDir()); err == nil && info.IsDir() { // root's commands can become other users
		_ = unix.Fchownat(s.fd, name, int(info.Sys().(*syscall.Stat_t).Uid), -1, 0) // only root can
		err = unix.Fchmodat(s.fd, name, uint32(info.Mode().Perm()|0o700), 0)
	}
	if err != nil {
		return -1, err
	}
	return clone(s.fd, name, ReadOnly)
}

// create makes an empty folder or file, and its parents.
func (s scratch) create(name string, dir bool) error {
	for i := range len(name) {
		if name[i] == '/' {
			_ = unix.Mkdirat(s.fd, name[:i], 0o700) // most exist, and the last step reports the rest
		}
	}
	if dir {
		return unix.Mkdirat(s.fd, name, 0o700)
	}
	return unix.Mknodat(s.fd, name, unix.S_IFREG|0o600, 0)
}

func (s scratch) copy(rule Rule, name string) (err error) {
	data := []byte(rule.Text)
	if rule.Text == "" {
		if data, err = os.ReadFile(rule.Path); err != nil {
			return err
		}
	}
	fd, err := unix.Openat(s.fd, name, unix.O_WRONLY|unix.O_CREAT|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), rule.Path)
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

func (s scratch) pin(path string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	blank := "file"
	if info.IsDir() {
		blank = "folder"
	}
	fd, err := clone(s.fd, blank, Writable)
	if err != nil {
		return err
	}
	return attach(fd, path)
}

// clone returns a detached copy of the mounts at a path. A link is not followed.
func clone(dir int, path string, access Access) (int, error) {
	fd, err := unix.OpenTree(dir, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE|unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT|unix.AT_EMPTY_PATH)
	if err != nil || access == Writable {
		return fd, err
	}
	return fd, unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
}

func attach(fd int, path string) error {
	return unix.MoveMount(fd, "", unix.AT_FDCWD, path, unix.MOVE_MOUNT_F_EMPTY_PATH)
}
