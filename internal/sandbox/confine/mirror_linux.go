package confine

import (
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// mirror keeps a Mirror up with its folder.
type mirror struct {
	Mirror
	original *os.File
	scratch  scratch
	blank    string              // the scratch's folder that is shown at its path
	last     map[string]identity // its entries, at the last look
}

// mirrors opens the folders before they are out of sight.
func (s scratch) mirrors(all []Mirror, rules []Rule) (mirrors []mirror, err error) {
	for _, m := range all {
		original, err := os.Open(m.Path)
		if err != nil {
			return nil, err
		}
		blank, top := "", m.Path
		for ; blank == "" && top != ""; top = top[:strings.LastIndexByte(top, '/')] { // a mirror within another has no rule of its own
			if i := slices.IndexFunc(rules, func(r Rule) bool { return r.Path == top && r.Access == Hidden }); i >= 0 {
				blank = nameOf(i) + m.Path[len(top):]
			}
		}
		_ = s.create(blank, true) // it is there unless it has nothing to show
		mirrors = append(mirrors, mirror{Mirror: m, original: original, scratch: s, blank: blank})
	}
	return mirrors, nil
}

// refresh shows an entry only at the second look, and so never the draft through which a secret is replaced.
func (m *mirror) refresh() {
	_, _ = m.original.Seek(0, 0) // then nothing is listed
	names, err := m.original.Readdirnames(0)
	if err != nil {
		return
	}
	now := make(map[string]identity, len(names))
	for _, name := range slices.DeleteFunc(names, m.withholds) {
		if now[name] = identify(int(m.original.Fd()), name); now[name] == m.last[name] && now[name] != identify(unix.AT_FDCWD, m.Path+"/"+name) {
			m.remove(name)
			m.show(name)
		}
	}
	for name := range m.last {
		if _, isThere := now[name]; !isThere {
			m.remove(name)
		}
	}
	m.last = now
}

// withholds counts a secret's lock files and backups too.
func (m *mirror) withholds(name string) bool {
	return slices.ContainsFunc(m.Except, func(other string) bool {
		return name == other || strings.HasPrefix(name, other+".") || other[0] == '.' && strings.Contains(name, other)
	})
}

// show leaves an entry out if it cannot be mounted.
func (m *mirror) show(name string) {
	fd, err := clone(int(m.original.Fd()), name, ReadOnly)
	if err == nil && m.scratch.create(m.blank+"/"+name, isDir(fd)) == nil {
		_ = attach(fd, m.Path+"/"+name)
	}
	unix.Close(fd)
}

func (m *mirror) remove(name string) {
	_ = unix.Unmount(m.Path+"/"+name, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW) // it may not be shown
	if unix.Unlinkat(m.scratch.fd, m.blank+"/"+name, 0) != nil {
		_ = unix.Unlinkat(m.scratch.fd, m.blank+"/"+name, unix.AT_REMOVEDIR)
	}
}

// identity tells a file from an earlier one of its name. Disks reuse an inode's number at once.
type identity struct {
	inode uint64
	born  unix.StatxTimestamp
}

func identify(dir int, name string) identity {
	var stat unix.Statx_t
	_ = unix.Statx(dir, name, unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT|unix.AT_STATX_DONT_SYNC, unix.STATX_INO|unix.STATX_BTIME, &stat) // then it has none
	return identity{stat.Ino, stat.Btime}
}
