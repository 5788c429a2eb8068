package warden

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/analyze/word"
)

const (
	longestSave  = time.Second      // for a secret to be covered again, or for a new file beside one to prove that it is no draft
	longestFetch = 10 * time.Second // for a file that is still empty, as in "vault read >draft"
)

// screen keeps a command from what the person saves in an exposed folder. Unlike a mirror it changes no name there,
// and only delays a read, so that git and watchers are not misled. Its paths are in lower case.
type screen struct {
	folders map[string]Exposed
	cleared map[string]birth // the post's
	met     map[sighting]arrival
}

type sighting struct {
	name    string
	isEmpty bool
}

func newScreen(folders map[string]Exposed, notes *Notes) screen {
	if notes.Cleared == nil {
		notes.Cleared = map[string]birth{}
	}
	return screen{folders: folders, cleared: notes.Cleared, met: map[sighting]arrival{}}
}

// screenChange checks the files that a call would read, or give another name.
func (w *Warden) screenChange(c *change) (err error) {
	switch {
	case !w.screens():
		return nil
	case c.mayMake() && w.awaitsCopy(c.to.path):
		return unix.EACCES
	case c.reads() && !c.isExclusive(), c.kind == swaps:
		err = w.screen.check(&c.to, w.caller.disk)
	}
	return cmp.Or(err, w.screen.check(&c.from, w.caller.disk))
}

// check refuses a secret that is bare, and what is named like its backup.
func (s *screen) check(file *spot, root int) error {
	name := word.Lower(file.path)
	dir, isSecret := s.place(name)
	born := birthOf(file.stat)
	switch was, isCleared := s.cleared[name]; {
	case file.isMissing():
		delete(s.met, sighting{name, false})
		delete(s.met, sighting{name, true})
		return nil
	case dir == "", file.is(unix.S_IFLNK), !isSecret && !file.is(unix.S_IFREG), isCleared && (was == born || !isSecret):
		return nil
	}
	folder := identifyIn(uintptr(root), file.path[:len(dir)])
	switch {
	case folder.Mode != 0 && folder.Mnt_id != file.stat.Mnt_id: // a mount covers it
		return nil
	case s.isNew(name, file, isSecret):
		return errBlocks
	case isSecret:
		return unix.EACCES
	case file.stat.Size > 0:
		s.cleared[name] = born
	case time.Since(time.Unix(0, born.Time)).Abs() < longestFetch && file.hasWriter(): // the caller could hold it open until the text comes
		return errBlocks
	}
	return nil
}

// place returns the exposed folder that a path is a secret of, or else a new entry of, or "".
func (s *screen) place(name string) (dir string, isSecret bool) {
	if len(s.folders) == 0 || name == "" {
		return "", false
	}
	for entry := name; len(entry) > 1; entry = path.Dir(entry) {
		if dir = path.Dir(entry); slices.Contains(s.folders[dir].Keys, word.Base(entry)) {
			return dir, true
		}
	}
	dir, base := path.Dir(name), word.Base(name)
	if folder, isExposed := s.folders[dir]; isExposed && (!folder.Listed[base] || folder.isCopy(base)) {
		return dir, folder.resemble(base)
	}
	return "", false
}

// isNew goes by when the warden first met a file, unless it is older and no mount is due. One that is replaced meanwhile waits no longer.
func (s *screen) isNew(name string, file *spot, isSecret bool) bool {
	key, now := sighting{name, file.stat.Size == 0}, time.Now()
	met, came := s.met[key], time.Unix(file.stat.Ctime.Sec, int64(file.stat.Ctime.Nsec))
	if isSecret || came.After(now) {
		came = now
	}
	if born := birthOf(file.stat); met.birth != born {
		if met.birth = born; now.After(met.at) {
			met.at = came.Add(longestSave)
		}
		s.met[key] = met
	}
	return now.Before(met.at)
}

// hasWriter asks for a lease, which is refused while anyone has the file open to write.
func (s *spot) hasWriter() bool {
	fd, err := unix.Openat(s.dir, s.name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK)
		unix.Close(fd)
	}
	return errors.Is(err, unix.EAGAIN)
}

// note clears what a call has made, and forgets what it has taken away.
func (s *screen) note(c *change) {
	if c.kind == moves {
		delete(s.cleared, word.Lower(c.from.path))
	}
	name := word.Lower(c.to.path)
	switch dir, _ := s.place(name); {
	case dir == "":
	case c.kind == removes:
		delete(s.cleared, name)
	case c.from.name != "":
		s.cleared[name] = birthOf(c.from.stat)
	case c.to.isMissing():
		s.cleared[name] = birthOf(identify(c.to.dir, c.to.name))
	}
}

// awaitsCopy reports a name under which the command could hold a file ready for the person's next save.
func (j *judge) awaitsCopy(name string) bool {
	dir, base := path.Split(word.Lower(name))
	return slices.ContainsFunc(j.Exposed[path.Clean(dir)].Keys, func(key string) bool { return Keys{key}.isCopy(base) && j.guards(dir+key) })
}

func (r *Rules) screens() bool { return len(r.Exposed) > 0 }

func (r *Rules) isAboveExposed(name string) bool {
	name = word.Lower(name)
	for dir := range r.Exposed {
		if word.Within(dir, name) {
			return true
		}
	}
	return false
}
