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
	fd      int // or -1 for a folder of the mirror around it
	onBlank bool
}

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
	for i := len(s.Pins) - 1; i >= 0 && err == nil; i-- {
		err = failed("pin", s.Pins[i], blanks.pin(s.Pins[i]))
	}
	if err == nil && s.Unmirrored != nil {
		err = unmirrored.enter()
	}
	if err == nil {
		err = shown.enter()
	}
	if err == nil && s.Init {
		err = keepCovered(covers)
	}
	return backstage{unmirrored.root, blanks.skeleton}, err
}

// enter puts the view on top of this process's files.
func (v view) enter() error {
	if err := errors.Join(attach(v.root, "/"), unix.Fchdir(v.root), unix.Chroot(".")); err != nil {
		return failed("enter", "/", err)
	}
	for _, m := range v.mounts {
		if m.fd < 0 {
			continue
		}
		// A file that has just been replaced cannot be mounted. Where a blank stands in for it, that is safe.
		if err := attach(m.fd, m.Path); err != nil && (!m.onBlank || !errors.Is(err, unix.ENOENT)) {
			return failed("cover", m.Path, err)
		}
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
