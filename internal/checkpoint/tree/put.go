//go:build unix

package tree

import (
	"bytes"
	"cmp"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"hash"
	"io"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/checkpoint/objects"
)

type twin struct {
	inode uint64
	id    objects.ID
}

var errChanged = errors.New("it changed during the restore")

// check fails if the path no longer holds what was seen there.
func (c *Cursor) check(name string, seen Entry) error {
	now, err := c.Stat(name)
	if err == nil && (now.Mode&typeMask != seen.Mode&typeMask || now.IsFile() && (now.Size != seen.Size || now.Mtime != seen.Mtime)) {
		return errChanged
	}
	return err
}

// Remove removes what was seen at name. A folder must be empty.
func (c *Cursor) Remove(name string, seen Entry) error {
	if err := c.check(name, seen); err != nil || !seen.Exists() {
		return err
	}
	if seen.IsFolder() {
		return unix.Unlinkat(c.fd, path.Base(name), unix.AT_REMOVEDIR)
	}
	return unix.Unlinkat(c.fd, path.Base(name), 0)
}

// Move renames the file that was seen at from onto what was seen at to.
func (c *Cursor) Move(from string, file Entry, to string, seen Entry) error {
	var source Cursor
	defer source.Close()
	if err := cmp.Or(source.check(from, file), c.check(to, seen)); err != nil {
		return err
	}
	base, err := c.enter(to, true)
	if err != nil {
		return err
	}
	return unix.Renameat(source.fd, path.Base(from), c.fd, base)
}

// Put replaces what was seen at name, which is no folder, in one step. A
// new folder is private until [Cursor.SetAttributes].
func (c *Cursor) Put(from *objects.Store, name string, seen, want Entry) error {
	base, err := c.enter(name, true)
	switch {
	case err != nil:
		return err
	case want.IsFolder():
		if now, _ := stat(c.fd, base); now.IsFolder() { // a file was moved into it
			return nil
		}
		return unix.Mkdirat(c.fd, base, 0o700)
	case want.IsFile() && seen.Inode == want.Inode && seen.Linked == want.Linked && want.Form == Stored:
		if done, err := c.rewrite(from, name, seen, want); done {
			return err
		}
	}
	temporary := c.dir + Temporary
	_ = unix.Unlinkat(c.fd, Temporary, 0)
	if err = c.create(from, temporary, want); err == nil {
		if err = c.check(name, seen); err == nil {
			err = unix.Renameat(c.fd, Temporary, c.fd, base)
		}
	}
	_ = unix.Unlinkat(c.fd, Temporary, 0) // a rename onto another name of the same file leaves it too
	if err == nil {
		c.noteTwin(name, want)
	}
	return err
}

func (c *Cursor) noteTwin(name string, want Entry) {
	if c.twins == nil {
		c.twins = map[twin]string{}
	}
	if want.Linked {
		c.twins[twin{want.Inode, want.ID}] = name
	}
}

// rewrite writes in place a file that was changed in place, and so keeps its other names and its extended attributes.
func (c *Cursor) rewrite(from *objects.Store, name string, seen, want Entry) (done bool, err error) {
	if other := c.twins[twin{want.Inode, want.ID}]; other != "" {
		now, err := c.Stat(name)
		return err == nil && now.Mtime == want.Mtime && now.Size == want.Size, nil
	}
	if err := cmp.Or(from.Copy(io.Discard, want.ID, want.Size), c.check(name, seen)); err != nil {
		return true, err
	}
	f, err := c.open(name, unix.O_WRONLY|unix.O_TRUNC)
	if err != nil {
		return false, nil //nolint:nilerr // It is read-only or running, and can still be replaced.
	}
	if err := cmp.Or(from.Copy(f, want.ID, want.Size), f.Close()); err != nil {
		return true, err
	}
	c.noteTwin(name, want)
	if err := c.SetAttributes(name, want); err != nil && int(seen.UID) == os.Geteuid() {
		return true, err // only its owner can set a file's mode and time
	}
	return true, nil
}

func (c *Cursor) create(from *objects.Store, name string, want Entry) (err error) {
	switch {
	case want.IsLink():
		err = unix.Symlinkat(want.Note, c.fd, Temporary)
	case !want.IsFile():
		err = makePipe(c.fd, c.dir, Temporary)
	case want.Linked && c.linkTwin(c.twins[twin{want.Inode, want.ID}]):
		return nil
	default:
		var f *os.File
		if f, err = c.open(name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL); err == nil {
			err = cmp.Or(fill(f, from, want), f.Close())
		}
	}
	if err != nil {
		return err
	}
	return c.SetAttributes(name, want)
}

func (c *Cursor) linkTwin(other string) bool {
	if other == "" {
		return false
	}
	var at Cursor
	defer at.Close()
	base, err := at.enter(other, false)
	return err == nil && unix.Linkat(at.fd, base, c.fd, Temporary, 0) == nil
}

func fill(to *os.File, from *objects.Store, want Entry) error {
	if want.Form == Stored {
		return from.Copy(to, want.ID, want.Size)
	}
	whole, err := os.Open(from.Path(want.ID))
	if err != nil {
		return objects.ErrDamaged
	}
	defer whole.Close()
	if want.Note == gitPack && !endsInSum(whole, want.Size, sha1.New()) && !endsInSum(whole, want.Size, sha256.New()) {
		return objects.ErrDamaged
	}
	n, err := io.Copy(to, whole) // shares the blocks where Linux can
	if err == nil && n != want.Size {
		return objects.ErrDamaged
	}
	return err
}

func endsInSum(f *os.File, size int64, sum hash.Hash) bool {
	tail := make([]byte, sum.Size())
	size -= int64(len(tail))
	_, _ = f.ReadAt(tail, size) // a failed read gives another sum
	_, _ = io.Copy(sum, io.NewSectionReader(f, 0, size))
	return bytes.Equal(sum.Sum(nil), tail)
}

// SetAttributes sets the mode and the time, and the owner if it may.
func (c *Cursor) SetAttributes(name string, want Entry) error {
	base, err := c.enter(name, false)
	if err != nil {
		return err
	}
	if unix.Fchownat(c.fd, base, int(want.UID), int(want.GID), unix.AT_SYMLINK_NOFOLLOW) != nil {
		want.Mode &^= unix.S_ISUID | unix.S_ISGID // they would lend out the rights of whoever restores
	}
	if !want.IsLink() {
		if err := c.SetMode(name, want.Mode); err != nil {
			return err
		}
	}
	changed := unix.NsecToTimespec(want.Mtime)
	return unix.UtimesNanoAt(c.fd, base, []unix.Timespec{changed, changed}, unix.AT_SYMLINK_NOFOLLOW)
}

// SetMode sets the permissions.
func (c *Cursor) SetMode(name string, mode uint32) error {
	f, err := c.Open(name)
	if errors.Is(err, unix.EACCES) {
		return unix.Fchmodat(c.fd, path.Base(name), mode&0o7777, unix.AT_SYMLINK_NOFOLLOW)
	} else if err != nil {
		return err
	}
	defer f.Close()
	return unix.Fchmod(int(f.Fd()), mode&0o7777)
}
