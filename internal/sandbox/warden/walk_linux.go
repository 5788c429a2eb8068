package warden

import (
	"cmp"
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// lookup is a path as a call gives it.
type lookup struct {
	path       string
	folder     int32  // a descriptor, from which a relative path starts
	follows    bool   // a link at its end
	mayBeEmpty bool   // then it stands for the descriptor itself
	limits     uint64 // openat2's
	slash      slash
	purpose    purpose
}

// purpose tells the opens that could read a secret which is exposed.
type purpose uint8

const (
	unscreened purpose = iota
	readsToo
	onlyReads
)

// slash is what one means at the end of a path.
type slash uint8

const (
	leftToTheCall slash = iota
	entersFolder
	namesNoFile
)

const scoped = unix.RESOLVE_BENEATH | unix.RESOLVE_IN_ROOT

// walk follows a path as the kernel would for the caller. It reads every link and follows none,
// so that it knows the name of where it is, and never leaves the command's files.
type walk struct {
	*caller
	lookup
	at    string
	dir   int    // at, opened
	top   string // where .. stops, once that is needed
	links int
	held  *unix.Statx_t // the file of a descriptor, whose name is being followed
}

// resolve returns errKernels for a file that has no name among the command's.
func (c *caller) resolve(l lookup) (spot, error) {
	w := &walk{caller: c, lookup: l, dir: -1}
	found, err := w.run()
	if err == nil && w.held != nil && found.path != "" && !c.isInside(&found, w.held) && (l.purpose != onlyReads || !isSame(found.stat, *w.held)) {
		found.close()
		return spot{}, errKernels
	}
	if w.moveTo(-1, ""); err != nil && w.held != nil {
		err = errKernels
	}
	return found, err
}

// isInside reports whether an open file is the one at a spot, and was opened in the sandbox: by the warden, or through a mirror.
func (c *caller) isInside(found *spot, held *unix.Statx_t) bool {
	return found.stat.Ino == held.Ino && (found.stat.Mnt_id == held.Mnt_id || c.mirrors.post.identify(found.path).Mnt_id == held.Mnt_id)
}

func (w *walk) run() (spot, error) {
	rest, err := w.path, error(nil)
	switch {
	case rest == "" && w.mayBeEmpty:
		return w.enterDescriptor(w.folder)
	case rest == "":
		return spot{}, unix.ENOENT
	case rest == "." && w.folder == unix.AT_FDCWD && w.purpose == onlyReads: // which may have been removed
		own, err := w.descriptor(w.folder)
		if err != nil {
			return spot{}, err
		}
		return spot{dir: own, name: ".", stat: describe(own)}, nil
	case !path.IsAbs(rest):
		var start string
		if start, rest, err = w.start(rest); err == nil {
			err = w.jump(start)
		}
	}
	if err != nil {
		return spot{}, err
	}
	return w.follow(rest)
}

// start names the folder from which a relative path starts. One that has been removed has no name, but can still be left.
func (w *walk) start(rest string) (dir, after string, err error) {
	own, err := w.descriptor(w.folder)
	for err == nil && w.limits&scoped == 0 && strings.HasPrefix(rest, "../") && describe(own).Nlink == 0 {
		removed := own
		own, err = openFolder(removed, "..", 0)
		unix.Close(removed)
		rest = strings.TrimLeft(rest[len(".."):], "/")
	}
	if err != nil {
		return "", "", err
	}
	defer unix.Close(own)
	dir, err = w.nameOfOwn(own)
	return dir, rest, err
}

// follow goes on from where the walk is.
func (w *walk) follow(rest string) (spot, error) {
	rest, err := w.leap(rest)
	for err == nil {
		part, after, hasSlash := strings.Cut(strings.TrimLeft(rest, "/"), "/")
		isLast := strings.Trim(after, "/") == ""
		if isLast && hasSlash && w.slash == namesNoFile {
			return spot{}, unix.EISDIR
		} else if isLast && hasSlash && w.slash == entersFolder {
			after, isLast = ".", false
		}
		if part == ".." {
			part, err = ".", w.climb()
		}
		if rest = after; err != nil || !isLast && part == "." {
			continue
		}
		here := spot{dir: w.dir, name: cmp.Or(part, "."), path: path.Join(w.at, part)}
		if err = here.look(); err == nil && here.is(unix.S_IFLNK) && (w.follows || !isLast) {
			return w.followLink(here, after, isLast)
		}
		if err == nil && isLast {
			if w.dir = -1; hasSlash {
				here.name += "/"
			}
			return here, nil
		}
		if err == nil {
			err = w.descend(part)
		}
	}
	return spot{}, err
}

// leap takes all the folders of a path in one step, if none is a link.
func (w *walk) leap(rest string) (string, error) {
	if path.IsAbs(rest) {
		if w.limits&unix.RESOLVE_BENEATH != 0 {
			return "", unix.EXDEV
		}
		top, err := w.root()
		if err == nil {
			err = w.jump(top)
		}
		if err != nil {
			return "", err
		}
		rest = strings.TrimLeft(rest, "/")
	}
	folders, _ := path.Split(strings.TrimRight(rest, "/"))
	if folders == "" || slices.Contains(strings.Split(folders, "/"), "..") {
		return rest, nil
	}
	if err := w.descend(folders); !errors.Is(err, unix.ELOOP) {
		return rest[len(folders):], err
	}
	return rest, nil
}

func (w *walk) root() (top string, err error) {
	switch {
	case w.top != "":
	case w.limits&scoped != 0:
		w.top, err = w.nameOf(w.folder)
	default:
		w.top, err = os.Readlink(w.proc("root"))
	}
	return w.top, err
}

func (w *walk) moveTo(dir int, at string) {
	if w.dir >= 0 {
		unix.Close(w.dir)
	}
	w.dir, w.at = dir, at
}

func openFolder(dir int, name string, limits uint64) (int, error) {
	return unix.Openat2(dir, name, &unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS | limits})
}

func (w *walk) descend(folders string) error {
	if len(w.at) > unix.PathMax { // links could lead forty times as deep, and judging a path costs the square of its depth
		return unix.ENAMETOOLONG
	}
	dir, err := openFolder(w.dir, folders, w.limits&unix.RESOLVE_NO_XDEV)
	if err == nil {
		w.moveTo(dir, path.Join(w.at, folders))
	}
	return err
}

// jump goes by name even to a folder that the caller holds open, which could be on a copy of the mounts, under any name.
// The caller needs no right to search the folders above that.
func (w *walk) jump(name string) error {
	if !path.IsAbs(name) {
		return unix.ENOTDIR
	}
	return w.hands.unbound(func() error {
		dir, err := openFolder(w.disk, "."+name, 0)
		if err != nil {
			return err
		}
		crosses := w.dir >= 0 && w.limits&unix.RESOLVE_NO_XDEV != 0 && describe(dir).Mnt_id != describe(w.dir).Mnt_id
		if w.moveTo(dir, name); crosses {
			return unix.EXDEV
		}
		return nil
	})
}

func (w *walk) climb() error {
	top, err := w.root()
	switch err = cmp.Or(err, w.descend(".")); { // which takes the right to search it
	case err != nil:
		return err
	case w.at != top:
		return w.jump(path.Dir(w.at))
	case w.limits&unix.RESOLVE_BENEATH != 0:
		return unix.EXDEV
	}
	return nil
}

func (w *walk) followLink(link spot, after string, isLast bool) (spot, error) {
	const mostLinks = 40
	if w.links++; w.links > mostLinks || w.limits&unix.RESOLVE_NO_SYMLINKS != 0 {
		return spot{}, unix.ELOOP
	}
	if word.Within(w.at, "/proc") {
		return w.followProc(link, after, isLast)
	}
	if isLast { // the kernel refuses another user's link in a folder like /tmp before it refuses every link
		if dir, err := openFolder(link.dir, link.name, 0); errors.Is(err, unix.EACCES) {
			return spot{}, err
		} else if err == nil {
			unix.Close(dir)
		}
	}
	target, err := link.target()
	if err != nil {
		return spot{}, err
	}
	return w.follow(join(target, after))
}

func join(target, after string) string {
	if after == "" {
		return target
	}
	return target + "/" + after
}
