//go:build unix

package tree

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/checkpoint/objects"
)

// stat returns an entry without its content.
//
//nolint:unconvert // The types differ between systems.
func stat(dir int, name string) (Entry, error) {
	var st unix.Stat_t
	if err := unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return Entry{}, err
	}
	e := Entry{Mode: uint32(st.Mode), UID: st.Uid, GID: st.Gid, Mtime: st.Mtim.Nano(), Ctime: st.Ctim.Nano(), Inode: st.Ino}
	switch e.Mode & typeMask {
	case typeFile:
		e.Size, e.Linked = st.Size, st.Nlink > 1
	case typeLink:
		target := make([]byte, unix.PathMax)
		n, err := unix.Readlinkat(dir, name, target)
		if err != nil {
			return Entry{}, err
		}
		e.Note = string(target[:n])
	case typeFolder, typePipe:
	default:
		e.Form, e.Note, e.Mtime, e.Ctime = Unkept, "it is a device or a socket", 0, 0
	}
	return e, nil
}

// unchanged goes by the change time and the inode too, which no program can set.
func unchanged(was, now Entry) bool {
	return was.Ctime == now.Ctime && was.Ctime != 0 && was.Inode == now.Inode && was.Size == now.Size && was.Mtime == now.Mtime && was.Mode == now.Mode
}

// leastLinked is the size from which one of git's packs is linked. A copy of a smaller one is cheap, and no write can reach it.
const leastLinked = 8 << 20

// descriptor reads a file without the cost of an os.File.
type descriptor int

func (fd descriptor) Read(p []byte) (int, error) {
	n, err := unix.Read(int(fd), p)
	if n == 0 && len(p) > 0 {
		return 0, io.EOF
	}
	return max(n, 0), err
}

// file keeps a regular file's content. Only a failure of the store or the context is an error.
func (w *walk) file(f *folder, name string, was, now Entry) (Entry, error) {
	if was.Form != Unkept && unchanged(was, now) {
		return was, nil
	}
	if now.Size >= leastLinked && f.repo > 0 && isPack(join(f.path, name)) && w.link(f, name, &now) {
		return now, nil
	}
	fd, err := unix.Openat(f.fd, name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.ENOENT) {
		return Entry{}, nil
	} else if err != nil {
		now.Form, now.Note = Unkept, unreadable(err)
		return now, nil
	}
	defer unix.Close(fd)
	if why := w.admit(was, now); why != "" {
		return w.clone(fd, now, why), nil
	}
	id, size, err := w.Objects.Put(w.ctx, descriptor(fd), now.Size)
	if errors.As(err, &objects.ReadError{}) {
		now.Form, now.Note = Unkept, unreadable(err)
		return now, nil
	} else if err != nil {
		w.bulk.Add(was.bulk() - now.bulk())
	}
	now.ID, now.Size, now.Ctime = id, size, w.trusted(now.Ctime)
	return now, err
}

// admit counts a file against the limits, or says why it does not fit.
func (w *walk) admit(was, now Entry) (why string) {
	total := w.bulk.Add(now.bulk() - was.bulk())
	switch {
	case now.Size > w.MaxFile:
		why = "it is over the size limit, undo.max_snapshot_mb"
	case total > w.MaxTotal || total > w.MaxTotal/2 && now.Size > objects.ChunkSize:
		why = "the project is too large for undo.max_total_mb"
	default:
		return ""
	}
	w.bulk.Add(-now.bulk())
	return why
}

func isPack(name string) bool {
	return strings.HasSuffix(path.Dir(name), "/objects/pack") && (path.Ext(name) == ".pack" || path.Ext(name) == ".idx")
}

// link keeps one of git's packs, which git never writes to, and which holds its own checksum.
func (w *walk) link(f *folder, name string, now *Entry) bool {
	id := objects.Sum(fmt.Append(nil, "link ", name, " ", now.Inode, now.Size))
	if w.Objects != nil {
		if err := unix.Linkat(f.fd, name, unix.AT_FDCWD, w.Objects.Path(id), 0); err != nil && !errors.Is(err, unix.EEXIST) {
			return false
		}
	}
	now.Form, now.ID, now.Linked, now.Note = Whole, id, false, gitPack
	return true
}

const gitPack = "pack" // the Note of a linked file

// clone keeps a file that does not fit, where the file system can share its blocks.
func (w *walk) clone(fd int, now Entry, why string) Entry {
	id := objects.Sum(fmt.Append(nil, "clone ", now.Inode, now.Size, now.Ctime, w.start))
	now.Form, now.Note = Unkept, why
	if w.Objects == nil {
		return now
	}
	if err := cloneTo(w.Objects.Path(id), fd); err == nil || errors.Is(err, os.ErrExist) {
		now.Form, now.ID, now.Note, now.Ctime = Whole, id, "", w.trusted(now.Ctime)
	}
	return now
}
