package warden

import (
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// mirror keeps a Mirror up with its folder.
type mirror struct {
	Mirror
	post *Post
	last map[string]birth // its entries, at the last look
}

// refresh shows an entry only at the second look, and so never the draft through which a secret is replaced.
func (m *mirror) refresh(stopped <-chan struct{}) {
	original, err := os.Open(m.Path)
	if err != nil {
		return
	}
	defer original.Close()
	names, err := original.Readdirnames(0)
	if err != nil {
		return
	}
	if m.last == nil {
		m.last = map[string]birth{}
		for _, name := range slices.DeleteFunc(m.Shown, m.withholds) {
			m.last[name] = birth{}
		}
	}
	now := make(map[string]birth, len(names))
	for _, name := range slices.DeleteFunc(names, m.withholds) {
		select {
		case <-stopped:
			return
		default:
		}
		stat := identify(int(original.Fd()), name)
		if now[name] = birthOf(stat); now[name] == m.last[name] && now[name] != birthOf(m.post.identify(m.Path+"/"+name)) {
			m.show(name, isFolder(stat))
		}
	}
	for name := range m.last {
		if _, isThere := now[name]; !isThere {
			_ = m.post.send(func(e *errand) { e.enter(); m.remove(e, name) }) // or else it stays as it was
		}
	}
	m.last = now
}

func (m *mirror) withholds(name string) bool {
	return slices.Contains(m.Fixed, name) || slices.ContainsFunc(m.Secret, func(other string) bool {
		return strings.HasPrefix(name, other+".") || other[0] == '.' && strings.Contains(name, other)
	})
}

// show leaves an entry out if it cannot be mounted.
func (m *mirror) show(name string, isFolder bool) {
	_ = m.post.send(func(e *errand) {
		e.fetch(m.Path+"/"+name, unix.MOUNT_ATTR_RDONLY)
		e.enter()
		if m.remove(e, name); isFolder {
			e.must(unix.SYS_MKDIRAT, folderFD, e.text(name), 0o700)
		} else {
			e.must(unix.SYS_MKNODAT, folderFD, e.text(name), unix.S_IFREG|0o600)
		}
		e.attach(m.Path + "/" + name)
	})
}

func (m *mirror) remove(e *errand, name string) {
	e.detach(m.Path + "/" + name)
	e.openWritable(m.Path)
	e.try(unix.SYS_UNLINKAT, folderFD, e.text(name))
	e.try(unix.SYS_UNLINKAT, folderFD, e.text(name), unix.AT_REMOVEDIR)
}
