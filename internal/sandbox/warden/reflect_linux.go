package warden

import (
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/analyze/word"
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

func (r *Rules) hasWritable() bool { return len(r.Apart) > 0 }

func (r *Rules) isEntry(name string) bool {
	mirror := r.Mirrors[path.Dir(name)]
	return mirror != nil && mirror.Writable
}

// carriesIn reports a move by which a folder would take a process along, to where ".." is a real folder and not its mirror.
func (r *Rules) carriesIn(c *change) bool {
	isApart := func(name string) bool {
		return slices.ContainsFunc(r.Apart, func(dir string) bool { return word.Within(name, dir) })
	}
	return c.kind == moves && isApart(c.to.path) && !isApart(c.from.path) || c.kind == swaps && isApart(c.to.path) != isApart(c.from.path)
}

// mayHold reports whether a path can be a mount point of the mirrors'. If the caller swaps it meanwhile, the kernel refuses to remove one.
func (m *mirrors) mayHold(name string) bool {
	m.busy.Lock()
	defer m.busy.Unlock()
	return m.strays || m.names[path.Base(name)]
}

// reflecting makes a call, unless it would reach what the mirrors withhold.
func (w *Warden) reflecting(c *change, call func() (int, error)) (int, error) {
	m, isDirect := &w.mirrors, w.isEntry(c.to.path) || w.isEntry(c.from.path)
	if m.carriesKey(c) {
		return 0, unix.EBUSY
	}
	entries := append(w.entriesTo(c.to.path), w.entriesTo(c.from.path)...)
	if !isDirect && !slices.ContainsFunc(entries, m.isInDoubt) {
		return call()
	}
	m.busy.Lock()
	defer m.busy.Unlock()
	if err := asHerma(func() error { return m.prepare(c, entries, w.caller) }); errors.Is(err, unix.EROFS) {
		return 0, w.refusal(c)
	} else if err != nil {
		return 0, err
	}
	result, err := call()
	if isDirect && err == nil {
		doAsHerma(func() { m.follow(c) })
	}
	return result, err
}

func (m *mirrors) isInDoubt(name string) bool {
	return m.Mirrors[path.Dir(name)].Withholds(path.Base(name)) || m.inSkeleton(name).Mode == 0
}

// prepare shows the entries that a call names, or fails if one is withheld.
func (m *mirrors) prepare(c *change, entries []string, who *caller) error {
	for _, name := range entries {
		dir, base := path.Dir(name), path.Base(name)
		switch mirror, e := m.Mirrors[dir], m.entry(name); {
		case e.err != nil:
			return e.err
		case !mirror.Withholds(base) && m.losesUnseen(c, e, who):
			m.match(e)
			return unix.ESTALE
		case c.kind == removes && e.actual.Mode == 0 && e.isOwnSocket(): // the folder is on another disk
			return errKernels
		case word.Nearest(m.Guarded, word.Lower(name)) && mirror.Withholds(base): // which the judge sees to
		case mirror.Withholds(base) && m.Mirrors[name] == nil:
			isNew := name == c.to.path && c.to.isMissing() || name == c.from.path && c.from.isMissing()
			if !e.isInStep() || e.actual.Mode == 0 && (!isNew || c.mayMake() && mirror.IsDraft(base)) {
				return unix.EROFS
			}
		case m.Mirrors[name] == nil && m.keys[birthOf(e.actual)] && !e.isInStep():
			return unix.EROFS
		case !mirror.Fixed[base] && m.live[dir] != nil:
			m.match(e)
		}
	}
	return nil
}

// longestThought is how long a command may act on what it has read.
const longestThought = 10 * time.Second

// losesUnseen reports, once, that a call would do away with a file which the command has read in an older version, or has found missing.
// Some signs of that are weak. They count only where the caller relies on a lock.
func (m *mirrors) losesUnseen(c *change, e entry, who *caller) bool {
	overwrites := e.path == c.to.path && c.discards()
	takesAway := e.path == c.to.path && c.kind == removes || e.path == c.from.path && c.kind == moves
	if !overwrites && !takesAway || e.actual.Mode&unix.S_IFMT != unix.S_IFREG {
		return false
	}
	defer delete(m.watch.misread, e.path)
	defer delete(m.watch.missed, e.path)
	_, isRipening := m.due[e.path]
	switch isMisread := time.Since(m.watch.misread[e.path]) < longestThought; {
	case takesAway:
		return isMisread && who.holdsLock()
	case isMisread || e.actual.Size == 0:
		return isMisread
	}
	return e.shown.Mode == 0 && isRipening || time.Since(m.watch.missed[e.path]) < longestThought && who.holdsLock()
}

func (c *change) discards() bool {
	return c.to.is(unix.S_IFREG) && (c.kind == moves || c.kind == truncates || c.kind == opens && (c.how.Flags&unix.O_TRUNC != 0 || isJournal(c.to.path)))
}

// isJournal knows SQLite's. One that a crash has left must be found, and not be written over.
func isJournal(name string) bool { return strings.HasSuffix(name, "-journal") }

// follow shows what a call has done to an entry.
func (m *mirrors) follow(c *change) {
	from, to := c.from.path, c.to.path
	if m.watch.isBegun {
		defer m.takeIn(m.watch.drain())
	}
	switch {
	case c.kind != moves || !m.isEntry(from) || m.entry(from).actual.Mode != 0:
	case m.isEntry(to):
		_ = m.rename(from, to) // or else it is mounted anew
	default: // a program may be working in it, or running from it
		m.strays = m.post.send(func(e *errand) { e.enter(); e.move(from, to) }) == nil || m.strays
	}
	for _, name := range [...]string{from, to} {
		if m.isEntry(name) && m.live[path.Dir(name)] != nil {
			m.watch.forget(name)
			m.match(m.entry(name))
		}
	}
}
