package warden

import (
	"cmp"
	"os"
	"path"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox/confine"
)

// mirrors keeps those that a command is shown up with their folders. The warden is outside the command's namespace,
// so it can rename a mount point, which takes its mount along, and remove one, which detaches it.
type mirrors struct {
	*Rules
	post *Post

	busy    sync.Mutex
	live    map[string]*pair[rights] // those whose folders exist
	keys    map[birth]bool           // the secrets, and the folders on the way, which stay out of sight under a new name
	held    map[birth]*os.File       // the secrets, by which they are found anywhere
	sockets map[string]bool          // of the command's, which have been given to their folders
	names   map[string]bool          // every one that an entry has had
	strays  bool                     // an entry has been moved out of the mirrors with its mount
	watch   watch
	due     map[string]arrival
	saved   map[string]time.Time // when an old file last lost each name: one that takes it soon is its next version, and no draft
}

// entry is a name in a folder, and in its mirror.
type entry struct {
	path string
	pair[unix.Statx_t]
	err error // a command can shut a folder, and what is in it is not missing then
}

// pair is something of a folder, and the same of its mirror.
type pair[T comparable] struct{ actual, shown T }

func (m *mirrors) start() {
	m.live, m.keys, m.due, m.saved = map[string]*pair[rights]{}, map[birth]bool{}, map[string]arrival{}, map[string]time.Time{}
	m.sockets, m.names, m.held = map[string]bool{}, map[string]bool{}, map[birth]*os.File{}
	for dir := range m.Mirrors {
		if isFolder(m.inSkeleton(dir)) {
			m.adopt(dir)
		}
	}
}

func (m *mirrors) adopt(dir string) {
	m.live[dir] = &pair[rights]{}
	m.syncRights(dir, true)
}

func (m *mirrors) skeleton() int { return int(m.post.Skeleton.Fd()) }

func (m *mirrors) inSkeleton(name string) unix.Statx_t {
	return identify(m.skeleton(), confine.InSkeleton(name))
}

func (m *mirrors) entry(name string) entry {
	actual, errActual := lookAt(unix.AT_FDCWD, name)
	shown, errShown := lookIn(m.post.Root.Fd(), name)
	return entry{name, pair[unix.Statx_t]{actual, shown}, cmp.Or(errActual, errShown)}
}

func (e *entry) isInStep() bool { return birthOf(e.actual) == birthOf(e.shown) }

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
		return e.err == nil && m.live[e.path] == nil
	}
	return e.err == nil && !e.isInStep()
}

func (m *mirrors) isOverwritable(e entry) bool {
	return e.actual.Mode&unix.S_IFMT == unix.S_IFREG && m.isEntry(e.path) && !word.Nearest(m.Guarded, word.Lower(e.path))
}

func (m *mirrors) rename(from, to string) error {
	return unix.Renameat(m.skeleton(), confine.InSkeleton(from), m.skeleton(), confine.InSkeleton(to))
}

// match makes one entry of a mirror what it is in the folder.
func (m *mirrors) match(e entry) {
	m.names[path.Base(e.path)] = true
	defer m.watch.renew(e, m.isOverwritable(e))()
	switch {
	case !m.isLate(&e):
	case m.Mirrors[e.path] != nil && isFolder(e.actual):
		if m.remove(e.path); confine.MakePoint(m.skeleton(), confine.InSkeleton(e.path), unix.S_IFDIR) == nil {
			m.adopt(e.path)
			m.survey(e.path, unix.IN_CREATE)
		}
	case e.actual.Mode == 0 && m.giveSocket(e):
	case e.actual.Mode == 0 || m.keys[birthOf(e.actual)]:
		m.remove(e.path)
	default:
		m.show(e)
	}
}

// show replaces an entry in one step, so that none is ever missing or empty. After a failure the next look tries again.
func (m *mirrors) show(e entry) {
	dir, attributes := path.Dir(e.path), uint64(0)
	if !m.Mirrors[dir].Writable || word.Nearest(m.Guarded, word.Lower(e.path)) {
		attributes = unix.MOUNT_ATTR_RDONLY
	}
	draft := dir + "/" + draftName()
	err := confine.MakePoint(m.skeleton(), confine.InSkeleton(draft), uint32(e.actual.Mode&unix.S_IFMT))
	if err == nil {
		err = m.post.send(func(errand *errand) { errand.fetch(e.path, attributes); errand.enter(); errand.attach(draft) })
	}
	if isFolder(e.actual) != isFolder(e.shown) {
		m.remove(e.path)
	}
	if err != nil || m.rename(draft, e.path) != nil {
		m.remove(draft)
	}
}

func (m *mirrors) remove(name string) {
	if m.live[name] != nil {
		delete(m.live, name)
		inside, _ := list(m.skeleton(), confine.InSkeleton(name)) // then it stays as it is
		for _, child := range inside {
			m.remove(name + "/" + child)
		}
	}
	if unix.Unlinkat(m.skeleton(), confine.InSkeleton(name), 0) != nil {
		_ = unix.Unlinkat(m.skeleton(), confine.InSkeleton(name), unix.AT_REMOVEDIR) // or it has gone already
	}
}

// giveSocket reports whether an entry is a socket that the command has bound in the mirror itself, and is to stay.
// The folder gets a hard link, if it is on the same disk.
func (m *mirrors) giveSocket(e entry) bool {
	if !e.isOwnSocket() || m.sockets[e.path] {
		delete(m.sockets, e.path)
		return false
	}
	socket, _ := os.Readlink(ownFile(m.skeleton())) // a link is made within one mount, so it is from herma's own
	socket = path.Join(socket, confine.InSkeleton(e.path))
	if dir, err := openFolder(unix.AT_FDCWD, path.Dir(e.path), 0); err == nil {
		m.sockets[e.path] = isSame(identify(unix.AT_FDCWD, socket), e.shown) && unix.Linkat(unix.AT_FDCWD, socket, dir, path.Base(e.path), 0) == nil
		unix.Close(dir)
	}
	return true
}

func (e *entry) isOwnSocket() bool {
	return e.shown.Mode&unix.S_IFMT == unix.S_IFSOCK && e.shown.Attributes&unix.STATX_ATTR_MOUNT_ROOT == 0
}
