//go:build unix

package tree

import (
	"context"
	"errors"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// walk is one scan.
type walk struct {
	*Scanner
	ctx   context.Context
	fault atomic.Pointer[error] // the store's failure, which stops the scan
	old   *Index
	start int64
	bulk  atomic.Int64
	slots chan struct{}
	group sync.WaitGroup

	mu sync.Mutex
	Scan
}

// folder is a folder that is being scanned.
type folder struct {
	fd     int
	path   string
	repo   int  // as in Change
	silent bool // what was here is not known, so nothing in it counts as a change
	stamp  stamp
	names  []string
	old    []named
}

// Scan keeps what has changed in the roots since old. A root that old lacks
// gives no changes. The end of ctx is no error: the index then holds the progress,
// and old's entries for the rest. It is valid once the objects are committed.
func (s *Scanner) Scan(ctx context.Context, old *Index, roots []string) (Scan, error) {
	w := s.newWalk(ctx, old)
	w.Index = &Index{folders: make(map[string][]byte, len(old.folders))}
	w.folder(&folder{fd: unix.AT_FDCWD, names: slices.Compact(slices.Sorted(slices.Values(roots))), old: old.listing("")})
	w.slots <- struct{}{} // this goroutine's turn goes to another
	w.group.Wait()
	w.Index.bulk = w.bulk.Load()
	if fault := w.fault.Load(); fault != nil {
		return w.Scan, *fault
	}
	return w.Scan, nil
}

func (s *Scanner) newWalk(ctx context.Context, old *Index) *walk {
	w := &walk{Scanner: s, ctx: ctx, old: old, start: time.Now().UnixNano(), slots: make(chan struct{}, min(runtime.GOMAXPROCS(0), 8))}
	w.bulk.Store(old.bulk)
	for range cap(w.slots) - 1 {
		w.slots <- struct{}{}
	}
	return w
}

// trusted returns a change time, or 0 if a write in the same tick of the file system's clock would not move it.
func (w *walk) trusted(ctime int64) int64 {
	if ctime > w.start-int64(Tick(ctime)) {
		return 0
	}
	return ctime
}

func (w *walk) folder(f *folder) {
	entries := make([]named, 0, len(f.names))
	old, dirty := f.old, f.stamp != w.old.stamp(f.path)
	for _, name := range f.names {
		for ; len(old) > 0 && old[0].name < name; old = old[1:] {
			w.compare(f, old[0].name, old[0].Entry, Entry{})
			dirty = true
		}
		var was Entry
		known := len(old) > 0 && old[0].name == name
		if known {
			was, old = old[0].Entry, old[1:]
		}
		if f.path == "" {
			f.silent = !known
		}
		now, done := w.visit(f, name, was)
		if !done {
			f.stamp, now, dirty = stamp{}, was, true
			w.carry(join(f.path, name))
		}
		if now != was || !known {
			w.compare(f, name, was, now)
			dirty = dirty || now != was || f.path == ""
		}
		if now.Exists() || f.path == "" && (done || known) {
			entries = append(entries, named{name, now})
		}
	}
	for _, gone := range old {
		w.compare(f, gone.name, gone.Entry, Entry{})
	}
	listing, known := w.old.folders[f.path]
	if dirty = dirty || len(old) > 0 || !known; dirty {
		listing = encodeListing(f.stamp, entries)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.Index.folders[f.path], w.Dirty = listing, w.Dirty || dirty
}

// visit returns what is at a name now, unless the scan has been stopped.
func (w *walk) visit(f *folder, name string, was Entry) (now Entry, done bool) {
	if w.ctx.Err() != nil || w.fault.Load() != nil {
		return now, false
	}
	if name == Temporary || f.repo > 0 && (strings.HasSuffix(name, ".lock") || strings.HasPrefix(name, "tmp_")) {
		return now, true
	}
	now, err := stat(f.fd, name)
	switch {
	case errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || now.Mode&typeMask == typeSocket || isMountPoint(f.fd, name, now):
		return Entry{}, true
	case err != nil:
		w.note(&w.Unkept, join(f.path, name), unreadable(err))
		return now, false
	case now.IsFolder():
		return w.enter(f, name, was, now), true
	case now.IsFile():
		if now, err = w.file(f, name, was, now); err != nil {
			w.fail(err)
			return now, false
		}
	}
	if now.Form == Unkept {
		w.note(&w.Unkept, join(f.path, name), now.Note)
	}
	return now, true
}

func (w *walk) fail(err error) {
	if !errors.Is(err, w.ctx.Err()) {
		w.fault.Store(&err)
	}
}

func unreadable(err error) string { return "it cannot be read: " + Cause(err) }

func (w *walk) note(list *[]Gap, name, why string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	*list = append(*list, Gap{name, why})
}

// enter starts the scan of a folder, and returns its own entry.
func (w *walk) enter(parent *folder, name string, was, now Entry) Entry {
	f := &folder{path: join(parent.path, name), repo: parent.repo, silent: parent.silent || was.IsFolder() && was.Form != Stored}
	if slices.Contains(w.Skip, f.path) {
		return Entry{}
	}
	f.stamp, now.Ctime = stamp{uint64(w.trusted(now.Ctime)), now.Inode}, 0
	unchanged := f.stamp.ctime != 0 && f.stamp == w.old.stamp(f.path)
	if unchanged && w.Hasty && f.repo > 0 && len(name) == 2 && parent.path[f.repo:] == "/objects" {
		w.keepListing(f.path)
		return now
	}
	f.old = w.old.listing(f.path)
	if err := f.open(parent.fd, name, unchanged); err != nil {
		now.Form, now.Note = Unkept, unreadable(err)
		w.note(&w.Unkept, f.path, now.Note)
		w.carry(f.path)
		return now
	}
	holds := func(name string) bool { _, found := slices.BinarySearch(f.names, name); return found }
	// A folder whose files are kept stays kept, whatever mark is put in it.
	if len(f.old) == 0 && parent.path != "" && f.repo == 0 {
		if how, ok := regenerable(f.path, holds); ok {
			_ = unix.Close(f.fd)
			now.Form, now.Note, now.Mtime = Rebuilt, how, 0
			w.note(&w.Rebuilt, f.path, how)
			return now
		}
	}
	if len(f.old) == 0 && isRepo(f.path, f.names, path.Base) || isRepo(f.path, f.old, named.nameOf) { // one that held other files has to keep them as such
		f.repo = len(f.path)
	}
	scan := func() { w.folder(f); _ = unix.Close(f.fd) }
	select {
	case <-w.slots:
		w.group.Go(func() { scan(); w.slots <- struct{}{} })
	default:
		scan()
	}
	return now
}

var direntBuffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

func (f *folder) open(parent int, name string, unchanged bool) (err error) {
	if f.fd, err = unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0); err != nil {
		return err
	}
	if unchanged {
		f.names = make([]string, len(f.old))
		for i := range f.old {
			f.names[i] = f.old[i].name
		}
		return nil
	}
	buffer := direntBuffers.Get().(*[32 << 10]byte)
	defer direntBuffers.Put(buffer)
	for {
		n, err := unix.ReadDirent(f.fd, buffer[:])
		if err != nil {
			_ = unix.Close(f.fd)
			return err
		} else if n == 0 {
			slices.Sort(f.names)
			f.names = slices.Compact(f.names)
			return nil
		}
		_, _, f.names = unix.ParseDirent(buffer[:n], -1, f.names)
	}
}

func (w *walk) keepListing(dir string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if listing, known := w.old.folders[dir]; known {
		w.Index.folders[dir] = listing
	}
}

// carry takes over what the old index has below a folder that cannot be scanned now.
func (w *walk) carry(dir string) {
	w.keepListing(dir)
	for _, e := range w.old.listing(dir) {
		if e.IsFolder() {
			w.carry(join(dir, e.name))
		}
	}
}

// compare reports a change, and the loss of all that was below a folder that is gone.
func (w *walk) compare(f *folder, name string, was, now Entry) {
	if f.silent && !was.Exists() || was.Identical(now) {
		return
	}
	change := Change{join(f.path, name), f.repo, was, now}
	if path.Base(name) == ".git" && (was.IsFolder() || now.IsFolder()) {
		change.Repo = len(change.Path)
	}
	if !now.IsFile() {
		w.bulk.Add(-was.bulk())
	}
	if was.IsFolder() && !now.IsFolder() {
		gone, entries := &folder{path: change.Path, repo: change.Repo}, w.old.listing(change.Path)
		if isRepo(gone.path, entries, named.nameOf) {
			gone.repo = len(gone.path)
		}
		for _, e := range entries {
			w.compare(gone, e.name, e.Entry, Entry{})
		}
	}
	if w.OnChange != nil && (was.Exists() || now.Form != Rebuilt) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.OnChange(change)
	}
}
