package warden

import (
	"cmp"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// longestSave is how long a call waits for a secret to be covered again, or for a new file beside one to prove that it is no draft.
const longestSave = time.Second

// screen keeps a command from what the person saves in an exposed folder. Unlike a mirror it changes no name there,
// and only delays a read, so that git and watchers are not misled. Its paths are in lower case.
type screen struct {
	folders map[string]Exposed
	cleared map[string]birth // the post's
	met     map[string]arrival
}

func newScreen(folders map[string]Exposed, notes *Notes) screen {
	if notes.Cleared == nil {
		notes.Cleared = map[string]birth{}
	}
	return screen{folders: folders, cleared: notes.Cleared, met: map[string]arrival{}}
}

// screenChange checks the files that a call would read, or give another name.
func (w *Warden) screenChange(c *change) (err error) {
	switch {
	case !w.screens():
		return nil
	case c.mayMake() && w.awaitsDraft(c.to.path):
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
	case dir == "", file.isMissing(), file.is(unix.S_IFLNK), !isSecret && !file.is(unix.S_IFREG), isCleared && (was == born || !isSecret):
		return nil
	}
	folder := identifyIn(uintptr(root), file.path[:len(dir)])
	switch {
	case folder.Mode != 0 && folder.Mnt_id != file.stat.Mnt_id: // a mount covers it
		return nil
	case s.isNew(name, born, isSecret):
		return errBlocks
	case isSecret:
		return unix.EACCES
	}
	s.cleared[name] = born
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
	if folder, isExposed := s.folders[dir]; isExposed && (!folder.Listed[base] || folder.IsDraft(base)) {
		return dir, folder.resemble(base)
	}
	return "", false
}

// isNew goes by when the warden first met a file, unless it is older and no mount is due.
func (s *screen) isNew(name string, born birth, isSecret bool) bool {
	if made := time.Unix(0, born.Time); s.met[name].birth != born {
		if isSecret || born.Time == 0 || made.After(time.Now()) {
			made = time.Now()
		}
		s.met[name] = arrival{born, made.Add(longestSave)}
	}
	return time.Now().Before(s.met[name].at)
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

// awaitsDraft reports a name under which the command could hold a file ready for the person's next save.
func (j *judge) awaitsDraft(name string) bool {
	dir, base := path.Split(word.Lower(name))
	return slices.ContainsFunc(j.Exposed[path.Clean(dir)].Keys, func(key string) bool { return Keys{key}.IsDraft(base) && j.guards(dir+key) })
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
