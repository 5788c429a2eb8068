package warden

import (
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// This file keeps a secret out of sight when the person gives it another name.

// remember notes an entry that is a secret, or a folder on the way to one.
func (m *mirrors) remember(e entry) {
	own, born := m.Mirrors[e.path], birthOf(e.actual)
	isKey := slices.Contains(m.Mirrors[path.Dir(e.path)].Keys, path.Base(e.path)) && !e.isInStep()
	if (isKey || own != nil) && born.isUnique() {
		m.keys[born] = true
	}
	if isKey && own == nil && m.held[born] == nil && (isFolder(e.actual) || e.actual.Mode&unix.S_IFMT == unix.S_IFREG) {
		if key, err := os.OpenFile(e.path, unix.O_PATH|unix.O_NOFOLLOW, 0); err == nil {
			m.held[born] = key
		}
	}
}

// moved returns the secrets that have other paths now.
func (m *mirrors) moved() map[string]unix.Statx_t {
	moved := map[string]unix.Statx_t{}
	for born, key := range m.held {
		name, _ := os.Readlink(ownFile(int(key.Fd()))) // then nothing is found there
		if name == key.Name() {
			continue
		}
		if actual := identify(unix.AT_FDCWD, name); birthOf(actual) == born {
			moved[name] = actual
		} else if describe(int(key.Fd())).Nlink == 0 {
			key.Close()
			delete(m.held, born)
		}
	}
	return moved
}

func (m *mirrors) hideMoved() {
	for name, actual := range m.moved() {
		m.post.hide(name, actual, m.post.Root, m.post.Unmirrored)
	}
}

// carriesKey reports a call that would take a moved secret from under its cover.
func (m *mirrors) carriesKey(c *change) bool {
	if !m.hasWritable() || c.kind != moves || !c.from.is(unix.S_IFDIR) {
		return false
	}
	m.busy.Lock()
	defer m.busy.Unlock()
	for name := range asHerma(m.moved) {
		if word.Within(name, c.from.path) {
			return true
		}
	}
	return false
}
