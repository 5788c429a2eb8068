package confine

import (
	"errors"

	"golang.org/x/sys/unix"
)

// view is a copy of the file tree that obeys some rules. None of it is attached yet.
type view struct {
	root   int
	mounts []mount
}

// mount is one rule's tree. Exec closes its descriptor.
type mount struct {
	Rule
	fd      int
	onBlank bool
	point   blank // of a mirror's entry
}

// What stands for a mount's descriptor.
const (
	noMount  = -1 // it is a folder of the mirror around it
	deferred = -2 // a mirror can have more entries than a process has descriptors
)

// backstage is what the warden needs, and the command cannot reach.
type backstage struct{ unmirrored, skeleton int }

// mountView moves this process to the command's view.
//
// The kernel refuses to move or remove what is a mount point anywhere in the
// namespace. So the pins go in the old tree, which ends up out of reach under
// the copy. In the copy they would make rename(2) across them fail with EXDEV.
func (s *Spec) mountView() (behind backstage, err error) {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return behind, failed("make private", "/", err)
	}
	if s.Init {
		if err := hideOthers(); err != nil {
			return behind, err
		}
	}
	var shown, unmirrored view
	if shown.root, err = clone(unix.AT_FDCWD, "/", s.Rules[0].Access); err == nil && s.Unmirrored != nil {
		unmirrored.root, err = clone(unix.AT_FDCWD, "/", s.Rules[0].Access)
	} else {
		unmirrored.root = shown.root
	}
	if err != nil {
		return behind, failed("copy", "/", err)
	}
	blanks, err := newScratch(s.Label, s.Skeleton)
	if err != nil {
		return behind, failed("mount", "tmpfs", err)
	}
	if shown.mounts, err = blanks.prepare(s.Rules); errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) { // a command may be about to make room
		blanks.skeleton = blanks.fd
		shown.mounts, err = blanks.prepare(s.Rules)
	}
	if err == nil && s.Unmirrored != nil {
		unmirrored.mounts, err = blanks.prepare(s.Unmirrored)
	}
	var covers []cover
	if err == nil && s.Init {
		covers, err = blanks.covers(s.Rules[1:], shown.mounts)
	}
	if err != nil {
		return behind, err
	}
	old, err := unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err == nil && s.Unmirrored != nil {
		err = unmirrored.enter(old)
		shown.mounts = append(blanks.stops(shown.mounts), shown.mounts...)
	}
	if err == nil {
		err = shown.enter(old)
	}
	for i := len(s.Pins) - 1; i >= 0 && err == nil; i-- {
		err = failed("pin", s.Pins[i], blanks.pin("."+s.Pins[i]))
	}
	if err = errors.Join(err, unix.Chdir("/"), unix.Close(old)); err == nil && s.Init {
		err = keepCovered(covers)
	}
	return backstage{unmirrored.root, blanks.skeleton}, err
}

// enter puts the view on top of this process's files. It leaves the old tree as the working folder.
func (v view) enter(old int) error {
	if err := errors.Join(attach(v.root, "/"), unix.Fchdir(v.root), unix.Chroot("."), unix.Fchdir(old)); err != nil {
		return failed("enter", "/", err)
	}
	for _, m := range v.mounts {
		switch m.fd {
		case noMount:
		case deferred:
			if err := m.showEntry(); err != nil {
				return failed("show", m.Path, err)
			}
		default:
			// A file that has just been replaced cannot be mounted. Where a blank stands in for it, that is safe.
			if err := attach(m.fd, m.Path); err != nil && (!m.onBlank || !errors.Is(err, unix.ENOENT)) {
				return failed("cover", m.Path, err)
			}
		}
	}
	return nil
}

// showEntry leaves out one that has just gone, or whose disk has been disconnected.
func (m mount) showEntry() error {
	fd, err := clone(unix.AT_FDCWD, "."+m.Path, m.Access)
	if err == nil {
		err = errors.Join(attach(fd, m.Path), unix.Close(fd))
	}
	if errors.Is(err, unix.ENOSPC) {
		return errors.New("its folder has more entries than the sysctl fs.mount-max allows mounts")
	} else if err != nil && unix.Unlinkat(m.point.dir, m.point.name, 0) != nil {
		return unix.Unlinkat(m.point.dir, m.point.name, unix.AT_REMOVEDIR)
	}
	return nil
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
