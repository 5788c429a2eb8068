package warden

import (
	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/sandbox/confine"
)

var accessLists = [...]string{"system.posix_acl_access", "system.posix_acl_default"}

// rights say who may use a folder.
type rights struct {
	mode, user, group uint32
	lists             [len(accessLists)]string
}

func rightsOf(dir int) (r rights) {
	var stat unix.Stat_t
	_ = unix.Fstat(dir, &stat) // it is open
	r.mode, r.user, r.group = stat.Mode&0o7777, stat.Uid, stat.Gid
	for i, name := range accessLists {
		var list [1024]byte
		n, _ := unix.Fgetxattr(dir, name, list[:]) // most have none
		r.lists[i] = string(list[:max(n, 0)])
	}
	return r
}

// give does to a folder what has been done to another. What this user may not do stays undone.
func give(dir int, was, now rights) {
	if now.user != was.user || now.group != was.group {
		_ = unix.Fchown(dir, int(now.user), int(now.group))
	}
	for i, name := range accessLists {
		if now.lists[i] == "" && was.lists[i] != "" {
			_ = unix.Fremovexattr(dir, name)
		} else if now.lists[i] != was.lists[i] {
			_ = unix.Fsetxattr(dir, name, []byte(now.lists[i]), 0)
		}
	}
	if now.mode != was.mode {
		_ = unix.Fchmod(dir, now.mode)
	}
}

// tradeRights carries a chmod and its like from a mirror to its folder, or back. The warden is not asked about those calls.
func (m *mirrors) tradeRights(dir string, isNew bool) {
	actual, err := openToList(unix.AT_FDCWD, dir)
	if err != nil {
		return
	}
	defer unix.Close(actual)
	shown, err := openToList(m.skeleton(), confine.Bone(dir))
	if err != nil {
		return
	}
	defer unix.Close(shown)
	known, now := m.live[dir], [...]rights{rightsOf(actual), rightsOf(shown)}
	switch {
	case now == known.rights:
		return
	case !isNew && now[1] != known.rights[1] && m.Mirrors[dir].Writable:
		give(actual, known.rights[1], now[1])
	default:
		wanted := now[0]
		wanted.mode |= 0o700 // for the warden's own work
		give(shown, now[1], wanted)
	}
	var stat unix.Stat_t
	if known.rights = [...]rights{rightsOf(actual), rightsOf(shown)}; isNew && unix.Fstat(actual, &stat) == nil {
		_ = unix.UtimesNanoAt(shown, ".", []unix.Timespec{stat.Atim, stat.Mtim}, 0)
	}
}

// finish passes on what the command has done to the mirrors themselves since the last look.
func (m *mirrors) finish() {
	for dir := range m.live {
		if m.Mirrors[dir].Writable {
			m.tradeRights(dir, false)
		}
	}
}
