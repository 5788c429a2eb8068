package warden

import (
	"errors"
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// followProc follows a link in /proc, where "self" would be the warden, and most links are open files.
func (w *walk) followProc(link spot, after string, isLast bool) (spot, error) {
	target, err := link.target()
	if link.path == "/proc/self" || link.path == "/proc/thread-self" {
		if number, ok := strings.CutPrefix(after, "fd/"); ok && w.limits == 0 {
			number, below, _ := strings.Cut(number, "/")
			if fd, err := strconv.ParseUint(number, 10, 31); err == nil && (below != "" || w.follows) {
				return w.followDescriptor(int32(fd), below)
			}
		}
		depth := 0
		if err != nil { // the sandbox has its own processes, and the warden is not one of them
			depth = 1
		}
		if target, err = strconv.FormatUint(w.number("NStgid", depth, 10), 10), nil; link.name == "thread-self" {
			target += "/task/" + strconv.FormatUint(w.number("NSpid", depth, 10), 10)
		}
	}
	switch {
	case err != nil:
		return spot{}, err
	case w.at == "/proc":
		return w.follow(join(target, after))
	case w.hands.now != w.hands.own && int(link.stat.Uid) != w.hands.now.user: // only the warden may look into that process
		return spot{}, unix.EACCES
	case w.limits&unix.RESOLVE_NO_MAGICLINKS != 0:
		return spot{}, unix.ELOOP
	case w.limits&(scoped|unix.RESOLVE_NO_XDEV) != 0:
		return spot{}, unix.EXDEV
	}
	var held unix.Statx_t
	_ = unix.Statx(link.dir, link.name, 0, described, &held) // then it is like nothing else
	if isLast {                                              // another process's file counts only if the command's name for it is the same file
		w.held = &held
	} else if err := w.check(target, held); err != nil {
		return spot{}, err
	}
	return w.followName(target, after)
}

func (w *walk) followDescriptor(fd int32, below string) (found spot, err error) {
	if below == "" {
		found, err = w.enterDescriptor(fd)
	} else if name, failure := w.nameOf(fd); failure != nil {
		err = failure
	} else {
		found, err = w.followName(name, below)
	}
	if errors.Is(err, unix.EBADF) {
		err = unix.ENOENT
	}
	return found, err
}

// enterDescriptor ends at one of the caller's own open files.
func (w *walk) enterDescriptor(fd int32) (spot, error) {
	own, err := w.descriptor(fd)
	if err != nil {
		return spot{}, err
	}
	found := spot{dir: own, name: ownFile(own), stat: describe(own)}
	if found.is(unix.S_IFREG) && found.stat.Nlink == 0 {
		return found, nil
	}
	name, err := os.Readlink(found.name)
	if unix.Close(own); err != nil {
		return spot{}, err
	}
	w.held, w.follows = &found.stat, false
	return w.followName(name, "")
}

// followName takes the name of an open file, which starts at the command's root even if the caller has another.
func (w *walk) followName(name, after string) (spot, error) {
	dir, last := path.Split(name)
	if err := w.jump(path.Clean(dir)); err != nil {
		return spot{}, err
	}
	return w.follow(strings.TrimLeft(join(last, after), "/"))
}
