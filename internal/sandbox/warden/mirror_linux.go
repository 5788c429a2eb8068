package warden

import (
	"crypto/rand"
	"errors"
	"os"
	"path"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox/confine"
	"github.com/herma-guard/herma/internal/sandbox/rooted"
)

// ripening is how long a new entry stays out of sight. The draft through which a secret is replaced has gone by then.
func ripening(stat unix.Statx_t) time.Duration {
	if stat.Mode&unix.S_IFMT == unix.S_IFREG {
		return 400 * time.Millisecond
	}
	return 50 * time.Millisecond
}

// mirrors keeps those that a command is shown up with their folders. The warden is outside the command's namespace,
// so it can rename a mount point, which takes its mount along, and remove one, which detaches it.
type mirrors struct {
	*Rules
	post    *Post
	stopped <-chan struct{}

	busy sync.Mutex
	live map[string]*reflection // those whose folders exist

	listing sync.Once
	used    sync.Map // every name that an entry has had
}

// reflection is what is known of one mirror.
type reflection struct {
	changed   [2]unix.StatxTimestamp // the folder and its mirror, at the last look
	isSettled bool                   // or else they could change again with no new time
	unripe    map[birth]time.Time
	sockets   []string // of the command's, which have been given to the folder
	rights    [2]rights
}

// entry is a name in a folder, and in its mirror.
type entry struct {
	path          string
	actual, shown unix.Statx_t
}

func (m *mirrors) start() {
	m.live = map[string]*reflection{}
	for dir := range m.Mirrors {
		if isFolder(m.bone(dir)) {
			m.adopt(dir)
		}
	}
}

func (m *mirrors) adopt(dir string) {
	m.live[dir] = &reflection{}
	m.tradeRights(dir, true)
}

func (m *mirrors) skeleton() int { return int(m.post.Skeleton.Fd()) }

func (m *mirrors) bone(name string) unix.Statx_t { return identify(m.skeleton(), confine.Bone(name)) }

func (m *mirrors) entry(name string) entry {
	return entry{name, identify(unix.AT_FDCWD, name), m.post.identify(name)}
}

func (e *entry) isInStep() bool { return birthOf(e.actual) == birthOf(e.shown) }

func (m *mirrors) refreshAll() {
	m.busy.Lock()
	defer m.busy.Unlock()
	for dir, known := range m.live {
		if !known.isSettled || m.hasChanged(dir) {
			m.refresh(dir)
		}
	}
}

// hasChanged compares a folder and its mirror with how they were when it was last asked.
func (m *mirrors) hasChanged(dir string) bool {
	known := m.live[dir]
	if known == nil {
		return false
	}
	var actual unix.Statx_t
	_ = unix.Statx(unix.AT_FDCWD, dir, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_CTIME, &actual) // then it has gone
	was := known.changed
	if known.changed = [...]unix.StatxTimestamp{actual.Ctime, m.bone(dir).Ctime}; known.changed != was {
		known.isSettled = false
	}
	return known.changed != was
}

// refresh follows what others have done in a folder.
func (m *mirrors) refresh(dir string) {
	mirror, known := m.Mirrors[dir], m.live[dir]
	m.hasChanged(dir)
	m.tradeRights(dir, false)
	names, err := m.names(dir)
	if err != nil {
		return
	}
	var late []entry
	for _, name := range names {
		if !mirror.Fixed[name] && !mirror.Withholds(name) {
			if e := m.entry(dir + "/" + name); m.isLate(&e) {
				late = append(late, e)
			}
		}
	}
	m.followRenames(late)
	unripe := map[birth]time.Time{}
	for _, e := range late {
		if e = m.entry(e.path); e.shown.Mode == 0 && e.actual.Mode != 0 {
			since, isKnown := known.unripe[birthOf(e.actual)]
			if !isKnown {
				since = time.Now()
			}
			if time.Since(since) < ripening(e.actual) {
				unripe[birthOf(e.actual)] = since
				continue
			}
		}
		select {
		case <-m.stopped:
			return
		default:
			m.match(e)
		}
	}
	known.unripe = unripe
	known.isSettled = len(late) == 0 && time.Now().Unix()-max(known.changed[0].Sec, known.changed[1].Sec) > 2
}

// names lists what a folder or its mirror holds.
func (m *mirrors) names(dir string) ([]string, error) {
	actual, err := list(unix.AT_FDCWD, dir)
	if err != nil && !errors.Is(err, unix.ENOENT) {
		return nil, err
	}
	shown, err := list(m.skeleton(), confine.Bone(dir))
	return slices.Compact(slices.Sorted(slices.Values(append(actual, shown...)))), err
}

func openToList(at int, dir string) (int, error) {
	return unix.Openat2(at, dir, &unix.OpenHow{Flags: unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
}

func list(at int, dir string) ([]string, error) {
	fd, err := openToList(at, dir)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), dir)
	defer file.Close()
	return file.Readdirnames(0)
}

func (m *mirrors) isLate(e *entry) bool {
	if m.Mirrors[e.path] != nil && isFolder(e.actual) {
		return m.live[e.path] == nil
	}
	return !e.isInStep()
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

func (m *mirrors) rename(from, to string) error {
	return unix.Renameat(m.skeleton(), confine.Bone(from), m.skeleton(), confine.Bone(to))
}

// match makes one entry of a mirror what it is in the folder. One that cannot be mounted is left out.
func (m *mirrors) match(e entry) {
	m.used.Store(path.Base(e.path), nil)
	switch {
	case !m.isLate(&e):
	case m.Mirrors[e.path] != nil && isFolder(e.actual):
		if m.remove(e.path); confine.MakePoint(m.skeleton(), confine.Bone(e.path), unix.S_IFDIR) == nil {
			m.adopt(e.path)
			m.refresh(e.path)
		}
	case e.actual.Mode == 0 && m.giveSocket(e):
	case e.actual.Mode == 0 || !m.show(e):
		m.remove(e.path)
	}
}

// show replaces an entry in one step, so that none is ever missing or empty.
func (m *mirrors) show(e entry) bool {
	dir, attributes := path.Dir(e.path), uint64(0)
	if !m.Mirrors[dir].Writable || word.Nearest(m.Guarded, word.Lower(e.path)) {
		attributes = unix.MOUNT_ATTR_RDONLY
	}
	draft := dir + "/." + rand.Text() + rooted.DraftSuffix
	err := confine.MakePoint(m.skeleton(), confine.Bone(draft), uint32(e.actual.Mode&unix.S_IFMT))
	if err == nil {
		err = m.post.send(func(errand *errand) { errand.fetch(e.path, attributes); errand.enter(); errand.attach(draft) })
	}
	if isFolder(e.actual) != isFolder(e.shown) {
		m.remove(e.path)
	}
	if err != nil || m.rename(draft, e.path) != nil {
		m.remove(draft)
		return false
	}
	return true
}

func (m *mirrors) remove(name string) {
	if m.live[name] != nil {
		delete(m.live, name)
		inside, _ := list(m.skeleton(), confine.Bone(name)) // then it stays as it is
		for _, child := range inside {
			m.remove(name + "/" + child)
		}
	}
	if unix.Unlinkat(m.skeleton(), confine.Bone(name), 0) != nil {
		_ = unix.Unlinkat(m.skeleton(), confine.Bone(name), unix.AT_REMOVEDIR) // or it has gone already
	}
}

// giveSocket reports whether an entry is a socket that the command has bound in the mirror itself, and is to stay.
// The folder gets a hard link, if it is on the same disk.
func (m *mirrors) giveSocket(e entry) bool {
	dir, name := path.Split(e.path)
	known := m.live[path.Dir(e.path)]
	if known == nil || e.shown.Mode&unix.S_IFMT != unix.S_IFSOCK || e.shown.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0 {
		return false
	}
	if i := slices.Index(known.sockets, name); i >= 0 {
		known.sockets = slices.Delete(known.sockets, i, i+1)
		return false
	}
	socket, _ := os.Readlink(ownFile(m.skeleton())) // a link is made within one mount, so it is from herma's own
	socket = path.Join(socket, confine.Bone(e.path))
	if actual, err := openToList(unix.AT_FDCWD, dir); err == nil {
		if isSame(identify(unix.AT_FDCWD, socket), e.shown) && unix.Linkat(unix.AT_FDCWD, socket, actual, name, 0) == nil {
			known.sockets = append(known.sockets, name)
		}
		unix.Close(actual)
	}
	return true
}
