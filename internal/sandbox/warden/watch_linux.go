package warden

import (
	"encoding/binary"
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// watch tells of changes to folders. Unlike a library's, it can be asked for all that has happened up to now.
type watch struct {
	isBegun bool
	fd      int // or -1 if the user has no instance to spare
	dirs    map[int32]string
	files   map[int32]*watched
	shown   map[string]int32     // the file under each name
	misread map[string]time.Time // when an outdated one was opened
	missed  map[string]time.Time // when one came into sight that has not been opened since
}

type watched struct {
	birth
	name   string
	isGone bool // from there
}

// news is what has happened since a watch was last asked.
type news struct {
	entries   map[string]uint32 // with the last event at each
	folders   []string          // changed themselves
	isPartial bool
}

func (w *watch) begin() {
	*w = watch{isBegun: true, dirs: map[int32]string{}, files: map[int32]*watched{}, shown: map[string]int32{}, misread: map[string]time.Time{}, missed: map[string]time.Time{}}
	w.fd, _ = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK) // then each survey finds what it would have
}

// addFolder reports the events of one folder as those of another.
func (w *watch) addFolder(name, as string, events uint32) {
	if id, err := unix.InotifyAddWatch(w.fd, name, events|unix.IN_ATTRIB|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW); err == nil {
		w.dirs[int32(id)] = as
	}
}

// renew watches the file that an entry has now. The one that it had is watched until the caller, who shows the new one, is done.
func (w *watch) renew(e entry, isFile bool) (done func()) {
	old := w.shown[e.path]
	if file := w.files[old]; !w.isBegun || file != nil && !file.isGone && isFile && file.birth == birthOf(e.actual) {
		return func() {}
	} else if file != nil && file.name == e.path {
		file.isGone = true // the news may be on its way
	}
	if delete(w.shown, e.path); isFile {
		if id, err := unix.InotifyAddWatch(w.fd, e.path, unix.IN_OPEN|unix.IN_DONT_FOLLOW|unix.IN_MASK_ADD); err == nil {
			if was := w.files[int32(id)]; was != nil && w.shown[was.name] == int32(id) && birthOf(identify(unix.AT_FDCWD, was.name)) != was.birth {
				w.misread[was.name] = time.Now() // it is still shown under that name, where nothing watches it now
			}
			w.files[int32(id)], w.shown[e.path] = &watched{name: e.path, birth: birthOf(e.actual)}, int32(id)
		}
	}
	return func() {
		if file := w.files[old]; file != nil && file.isGone && e.shown.Nlink > 0 { // or else the watch goes with it, after any open that is under way
			_, _ = unix.InotifyRmWatch(w.fd, uint32(old))
		}
		if isFile && w.fd >= 0 && birthOf(identify(unix.AT_FDCWD, e.path)) != birthOf(e.actual) { // it may not be the one that is shown
			w.misread[e.path] = time.Now()
		}
	}
}

// forget is for a file that the command has replaced itself. Its other processes may read the old one until that call returns.
func (w *watch) forget(name string) {
	if file := w.files[w.shown[name]]; file != nil && file.name == name {
		_, _ = unix.InotifyRmWatch(w.fd, uint32(w.shown[name]))
		delete(w.files, w.shown[name])
	}
	delete(w.misread, name)
	delete(w.missed, name)
}

func (w *watch) drain() (all news) {
	var buffer [4096]byte
	for {
		n, _ := unix.Read(w.fd, buffer[:]) // it fails once it is empty
		if n <= 0 {
			return all
		}
		for rest := buffer[:n]; len(rest) > 0; { // each is a struct inotify_event
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(rest[12:])
			name := strings.TrimRight(string(rest[unix.SizeofInotifyEvent:end]), "\x00")
			w.note(&all, int32(binary.NativeEndian.Uint32(rest)), binary.NativeEndian.Uint32(rest[4:]), name)
			rest = rest[end:]
		}
	}
}

func (w *watch) note(all *news, id int32, event uint32, name string) {
	switch file := w.files[id]; {
	case event&unix.IN_Q_OVERFLOW != 0:
		all.isPartial = true
	case event&unix.IN_IGNORED != 0:
		delete(w.files, id)
		delete(w.dirs, id)
	case event&unix.IN_OPEN != 0:
		if file != nil && file.isGone {
			w.misread[file.name] = time.Now()
		} else if file != nil {
			delete(w.missed, file.name)
		}
	case name == "":
		all.folders = append(all.folders, w.dirs[id])
	case event&(unix.IN_CREATE|unix.IN_DELETE|unix.IN_MOVE) != 0:
		if all.entries == nil {
			all.entries = map[string]uint32{}
		}
		name = path.Join(w.dirs[id], name)
		all.entries[name] = event
		if file := w.files[w.shown[name]]; file != nil && file.name == name {
			file.isGone = true
		}
	}
}

func (w *watch) close() {
	if w.isBegun {
		go unix.Close(w.fd) // which can take 10 ms
	}
}
