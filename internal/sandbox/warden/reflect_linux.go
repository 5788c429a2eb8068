package warden

import (
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox/confine"
)

// The warden makes a call in the real folders. This file has the mirrors show what it has met there, before it answers.

// entriesTo lists the entries of writable mirrors that a path leads through, outer ones first.
func (r *Rules) entriesTo(name string) (entries []string) {
	for ; len(name) > 1; name = path.Dir(name) {
		if r.isEntry(name) {
			entries = append(entries, name)
		}
	}
	slices.Reverse(entries)
	return entries
}

func (r *Rules) isEntry(name string) bool {
	mirror := r.Mirrors[path.Dir(name)]
	return mirror != nil && mirror.Writable
}

// carriesIn reports a move that would take a process's working folder to where ".." is a real folder and not its mirror.
func (r *Rules) carriesIn(c *change) bool {
	isApart := func(name string) bool {
		return slices.ContainsFunc(r.Apart, func(dir string) bool { return word.Within(name, dir) })
	}
	return c.movesFolder() && isApart(c.to.path) && !isApart(c.from.path)
}

// isUnconcerned reports whether a removal is of no entry, and so is not the warden's to make. Those of a tree all are.
// If the caller swaps the path meanwhile, it meets a mount point.
func (m *mirrors) isUnconcerned(name string) bool {
	if m.Apart == nil {
		return false
	}
	m.listing.Do(func() {
		for dir := range m.Mirrors {
			for _, name := range asHerma(func() []string { names, _ := list(m.skeleton(), confine.Bone(dir)); return names }) {
				m.used.Store(name, nil)
			}
		}
	})
	_, isUsed := m.used.Load(path.Base(name))
	return !isUsed
}

// reflecting makes a call, unless it would reach what the mirrors withhold.
func (w *Warden) reflecting(c *change, call func() (int, error)) (int, error) {
	m, isDirect := &w.mirrors, w.isEntry(c.to.path) || w.isEntry(c.from.path)
	entries := append(w.entriesTo(c.to.path), w.entriesTo(c.from.path)...)
	if !isDirect && !slices.ContainsFunc(entries, m.isInDoubt) {
		return call()
	}
	m.busy.Lock()
	defer m.busy.Unlock()
	if !asHerma(func() bool { return m.prepare(c, entries) }) {
		return 0, w.refusal(c)
	}
	result, err := call()
	if isDirect && (err == nil || c.kind == removes) {
		asHerma(func() bool { m.follow(c, err == nil); return true })
	}
	return result, err
}

func (m *mirrors) isInDoubt(name string) bool {
	return m.Mirrors[path.Dir(name)].Withholds(path.Base(name)) || m.bone(name).Mode == 0
}

// prepare reports whether the command may use the entries that a call names.
func (m *mirrors) prepare(c *change, entries []string) bool {
	for _, name := range entries {
		dir, base := path.Dir(name), path.Base(name)
		if (name == c.to.path || name == c.from.path) && m.hasChanged(dir) { // it may be taking the lock on a file that has just been replaced
			m.refresh(dir)
		}
		switch mirror, e := m.Mirrors[dir], m.entry(name); {
		case word.Nearest(m.Guarded, word.Lower(name)) && mirror.Withholds(base): // which the judge sees to
		case mirror.Withholds(base) && m.Mirrors[name] == nil:
			if !e.isInStep() || e.actual.Mode == 0 && c.mayMake() && mirror.IsDraft(base) {
				return false
			}
		case !mirror.Fixed[base] && m.live[dir] != nil:
			m.match(e)
		}
	}
	return true
}

// follow shows what a call has done to an entry.
func (m *mirrors) follow(c *change, isDone bool) {
	from, to := c.from.path, c.to.path
	switch {
	case !isDone:
		if e := m.entry(to); e.actual.Mode == 0 && e.shown.Mode&unix.S_IFMT == unix.S_IFSOCK { // the folder is on another disk
			m.remove(to)
		}
		return
	case c.kind != moves || !m.isEntry(from) || m.entry(from).actual.Mode != 0:
	case m.isEntry(to):
		_ = m.rename(from, to) // or else it is mounted anew
	case c.movesFolder(): // a program may be working in it
		m.used.Store(path.Base(to), nil)
		_ = m.post.send(func(e *errand) { e.enter(); e.move(from, to) })
	}
	for _, name := range [...]string{from, to} {
		if m.isEntry(name) && m.live[path.Dir(name)] != nil {
			m.match(m.entry(name))
			m.hasChanged(path.Dir(name))
		}
	}
}
