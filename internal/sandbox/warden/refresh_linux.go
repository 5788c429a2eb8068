package warden

import (
	"errors"
	"maps"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/sandbox/confine"
)

// This file has the mirrors follow what others do in their folders.

// A new file stays out of sight for a while, by when the draft through which a secret is replaced has gone.
const (
	ripening       = 400 * time.Millisecond
	publicRipening = 30 * time.Millisecond // if its writer lets everyone read it
)

// arrival is when a new file is to be looked at again.
type arrival struct {
	birth
	at time.Time
}

// catchUp follows all that has been done up to now, bar the making of files that are still to ripen.
func (m *mirrors) catchUp() {
	m.busy.Lock()
	defer m.busy.Unlock()
	if !m.watch.isBegun { // so late that a short command does without
		m.watch.begin()
		doAsHerma(m.surveyAll)
	}
	if news := m.watch.drain(); len(news.entries)+len(news.folders) > 0 || news.isPartial {
		doAsHerma(func() { m.takeIn(news) })
	}
}

func (m *mirrors) takeIn(news news) {
	for _, dir := range news.folders {
		m.syncRights(dir, false)
	}
	if m.refresh(news.entries); news.isPartial {
		m.surveyAll()
	}
	m.hideMoved()
}

// settle waits for the new files too.
func (m *mirrors) settle() {
	if m.catchUp(); m.watch.fd < 0 {
		doAsHerma(m.lookOver)
	}
	for name, was := range m.arrivals() {
		for asHerma(func() bool { return m.isAwaited(name, was) }) {
			time.Sleep(publicRipening / 10)
		}
	}
	m.catchUp()
}

// lock settles the mirrors for a caller who has locked something in one, and reads anew.
func (m *mirrors) lock() {
	m.settle()
	m.busy.Lock()
	defer m.busy.Unlock()
	clear(m.watch.misread)
	clear(m.watch.missed)
}

func (m *mirrors) arrivals() map[string]arrival {
	m.busy.Lock()
	defer m.busy.Unlock()
	return maps.Clone(m.due)
}

// isAwaited looks at a name again, and reports whether the same file is still ripening under it.
func (m *mirrors) isAwaited(name string, was arrival) bool {
	m.busy.Lock()
	defer m.busy.Unlock()
	m.refresh(map[string]uint32{name: 0})
	return m.due[name] == was
}

// ripen shows what is due, and returns when more will be, if that is sooner. It lets calls be answered meanwhile.
func (m *mirrors) ripen(stopped <-chan struct{}, next time.Duration) time.Duration {
	for name, was := range m.arrivals() {
		select {
		case <-stopped:
			return 0
		default:
			if left := time.Until(was.at); left > 0 {
				next = min(next, left+time.Millisecond)
			} else {
				m.isAwaited(name, was)
			}
		}
	}
	return next
}

// lookOver finds what no watch tells, such as the work of another machine.
func (m *mirrors) lookOver() {
	m.busy.Lock()
	defer m.busy.Unlock()
	m.surveyAll()
	m.hideMoved()
	for _, times := range [...]map[string]time.Time{m.saved, m.watch.misread, m.watch.missed} {
		maps.DeleteFunc(times, func(_ string, at time.Time) bool { return time.Since(at) > longestThought })
	}
}

func (m *mirrors) surveyAll() {
	for dir := range m.live {
		m.survey(dir, 0)
	}
}

// survey refreshes all that a folder or its mirror holds, as if after some event.
func (m *mirrors) survey(dir string, event uint32) {
	if m.watch.isBegun {
		m.watch.addFolder(dir, dir, unix.IN_CREATE|unix.IN_DELETE|unix.IN_MOVE)
		m.watch.addFolder(ownFile(m.skeleton())+"/"+confine.InSkeleton(dir), dir, unix.IN_CREATE)
	}
	m.syncRights(dir, false)
	actual, err := list(unix.AT_FDCWD, dir)
	if err != nil && !errors.Is(err, unix.ENOENT) {
		return
	}
	shown, _ := list(m.skeleton(), confine.InSkeleton(dir)) // then they cannot be looked at either
	entries := map[string]uint32{}
	for _, name := range slices.Concat(actual, shown) {
		entries[dir+"/"+name] = event
	}
	m.refresh(entries)
}

// refresh takes entries with the last event at each, or 0.
func (m *mirrors) refresh(entries map[string]uint32) {
	var late []entry
	for name := range entries {
		mirror, base := m.Mirrors[path.Dir(name)], path.Base(name)
		if m.live[path.Dir(name)] == nil {
			delete(m.due, name)
			continue
		}
		e := m.entry(name)
		if e.shown.Mode != 0 {
			m.names[base] = true
		}
		switch m.remember(e); {
		case mirror.Fixed[base] || !m.isLate(&e):
			m.watch.renew(e, m.isOverwritable(e))()
			delete(m.due, name)
		case mirror.Withholds(base):
			m.remove(name) // what it shows may have become the secret
		default:
			late = append(late, e)
		}
	}
	m.followRenames(late)
	// New names come last, since a file has one watch, which its new name takes over.
	slices.SortFunc(late, func(a, b entry) int { return int(b.shown.Mode) - int(a.shown.Mode) })
	for _, e := range late {
		if e = m.entry(e.path); m.isRipe(e, entries[e.path]) {
			m.update(e, entries[e.path] != 0)
		}
	}
}

// update matches an entry that another has changed, and notes what the command may have got wrong meanwhile.
func (m *mirrors) update(e entry, isWatched bool) {
	delete(m.due, e.path)
	isSettled := time.Now().Unix()-e.shown.Btime.Sec > 2 || time.Since(m.saved[e.path]) < longestThought // or else it may have been a draft itself
	if e.shown.Mode == 0 {
		m.watch.missed[e.path] = time.Now()
	} else if isSettled && !isJournal(e.path) {
		m.saved[e.path] = time.Now()
	}
	if m.match(e); !isWatched && e.shown.Mode != 0 { // nothing has watched who read it
		m.watch.misread[e.path] = time.Now()
	}
}

// isRipe starts the wait for an entry that is new. No draft is a folder, or gets its name by a move.
func (m *mirrors) isRipe(e entry, event uint32) bool {
	was, isKnown := m.due[e.path]
	switch {
	case e.shown.Mode != 0, e.actual.Mode == 0, time.Since(m.saved[e.path]) < ripening, event&unix.IN_MOVED_TO != 0, event != 0 && e.actual.Mode&unix.S_IFMT != unix.S_IFREG:
		return true
	case isKnown && was.birth == birthOf(e.actual):
		return time.Now().After(was.at)
	}
	wait := ripening
	if e.actual.Mode&unix.S_IROTH != 0 || isFolder(e.actual) || isJournal(e.path) {
		wait = publicRipening
	}
	m.due[e.path] = arrival{birthOf(e.actual), time.Now().Add(wait)}
	return false
}

// followRenames spares a program that works in a folder which the person gives a new name.
func (m *mirrors) followRenames(late []entry) {
	was := map[birth]string{}
	for _, e := range late {
		if isFolder(e.shown) && m.Mirrors[e.path] == nil {
			was[birthOf(e.shown)] = e.path
		}
	}
	for _, e := range late {
		if from := was[birthOf(e.actual)]; from != "" && m.Mirrors[e.path] == nil {
			_ = m.rename(from, e.path) // or else it is mounted anew
		}
	}
}
