package warden

import (
	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/sandbox/confine"
)

var accessLists = [...]string{"system.posix_acl_access", "system.posix_acl_default"}

// rights are what a program can set on a folder itself.
type rights struct {
	mode, user, group uint32
	lists             [len(accessLists)]string
	time              unix.Timespec // of its last change, as archives restore it
}

func rightsOf(dir string) (r rights) {
	var stat unix.Stat_t
	_ = unix.Stat(dir, &stat) // it is open
	r.mode, r.user, r.group = stat.Mode&0o7777, stat.Uid, stat.Gid
	if stat.Mtim != stat.Ctim { // or else it only tells of an entry
		r.time = stat.Mtim
	}
	for i, name := range accessLists {
		if size, _ := unix.Getxattr(dir, name, nil); size > 0 { // most have none
			list := make([]byte, size)
			size, _ = unix.Getxattr(dir, name, list)
			r.lists[i] = string(list[:max(size, 0)])
		}
	}
	return r
}

// give does to a folder what has been done to another, and reports whether that is anything. What this user may not do stays undone.
func give(dir string, was, now rights) bool {
	if now.time == (unix.Timespec{}) {
		now.time = was.time
	}
	if now.user != was.user || now.group != was.group {
		_ = unix.Chown(dir, int(now.user), int(now.group))
	}
	for i, name := range accessLists {
		if now.lists[i] == "" && was.lists[i] != "" {
			_ = unix.Removexattr(dir, name)
		} else if now.lists[i] != was.lists[i] {
			_ = unix.Setxattr(dir, name, []byte(now.lists[i]), 0)
		}
	}
	if now.mode != was.mode {
		_ = unix.Chmod(dir, now.mode)
	}
	if now.time != was.time {
		_ = unix.UtimesNano(dir, []unix.Timespec{{Nsec: unix.UTIME_OMIT}, now.time})
	}
	return now != was
}

// syncRights carries a chmod and its like from a mirror to its folder, or back. The warden is not asked about those calls.
func (m *mirrors) syncRights(dir string, isNew bool) {
	if m.live[dir] == nil {
		return
	}
	folder, errFolder := openFolder(unix.AT_FDCWD, dir, 0)
	defer unix.Close(folder)
	mirror, errMirror := openFolder(m.skeleton(), confine.InSkeleton(dir), 0)
	defer unix.Close(mirror)
	if errFolder != nil || errMirror != nil {
		return
	}
	actual, shown, known := ownFile(folder), ownFile(mirror), m.live[dir]
	now := pair[rights]{rightsOf(actual), rightsOf(shown)}
	if isNew {
		var stat unix.Stat_t
		_ = unix.Fstat(folder, &stat) // it is open
		wanted := now.actual
		wanted.time = stat.Mtim
		give(shown, now.shown, wanted)
		*known = pair[rights]{now.actual, rightsOf(shown)}
		return
	}
	was := *known
	*known = now // what is done to either from here on is left for the next look
	if m.Mirrors[dir].Writable && give(actual, was.shown, now.shown) {
		known.actual = rightsOf(actual)
	} else if give(shown, was.actual, now.actual) {
		known.shown = rightsOf(shown)
	}
}

// finish passes on what the command has done to the mirrors themselves since the last look.
func (m *mirrors) finish() {
	m.watch.close()
	for _, key := range m.held {
		key.Close()
	}
	for dir := range m.live {
		if m.Mirrors[dir].Writable {
			m.syncRights(dir, false)
		}
	}
}
