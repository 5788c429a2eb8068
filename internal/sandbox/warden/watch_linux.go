package warden

import (
	"encoding/binary"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

// watch tells of changes to folders. Unlike a library's, it can be asked for all that has happened up to now.
type watch struct {
	isBegun bool
	fd      int // or -1 if the user has no instance to spare
	dirs    map[int32]string
}

func (w *watch) begin() {
	w.isBegun, w.dirs = true, map[int32]string{}
	w.fd, _ = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK) // then each survey finds what it would have
}

// add reports the events of one folder as those of another.
func (w *watch) add(name, as string, events uint32) {
	if id, err := unix.InotifyAddWatch(w.fd, name, events|unix.IN_ATTRIB|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW); err == nil {
		w.dirs[int32(id)] = as
	}
}

// drain returns the last event at each path, and the folders that have been changed themselves.
func (w *watch) drain() (entries map[string]uint32, folders []string, isWhole bool) {
	var buffer [4096]byte
	for isWhole = w.fd >= 0; ; {
		n, _ := unix.Read(w.fd, buffer[:]) // it fails once it is empty
		if n <= 0 {
			return entries, folders, isWhole
		}
		for rest := buffer[:n]; len(rest) > 0; { // each is a struct inotify_event
			dir, event := w.dirs[int32(binary.NativeEndian.Uint32(rest))], binary.NativeEndian.Uint32(rest[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(rest[12:])
			switch name := strings.TrimRight(string(rest[unix.SizeofInotifyEvent:end]), "\x00"); {
			case event&unix.IN_Q_OVERFLOW != 0:
				isWhole = false
			case name == "":
				folders = append(folders, dir)
			case event&unix.IN_ATTRIB == 0:
				if entries == nil {
					entries = map[string]uint32{}
				}
				entries[path.Join(dir, name)] = event
			}
			rest = rest[end:]
		}
	}
}

func (w *watch) close() {
	if w.isBegun {
		go unix.Close(w.fd) // which can take 10 ms
	}
}
