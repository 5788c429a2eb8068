package warden

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/sandbox/points"
	"github.com/herma-guard/herma/internal/sandbox/repos"
	"github.com/herma-guard/herma/internal/sandbox/rooted"
	"github.com/herma-guard/herma/internal/sandbox/shadow"
)

// shadows are those that a tree is shown.
type shadows struct {
	shadow.Store
	post    *Post
	mounted map[string]birth
	points  map[string]*points.Set
	inUse   *os.File // each run that shows any holds a shared lock on it
	ignored string   // what has been added to git's list
	emptied []string // folders that git has tried to remove
	lastGit int
}

// meet shows a git that has just started what earlier runs and other ones have cast. Its first act is to open /dev/null, so it
// waits for this. An agent has read the person's settings by then.
func (s *shadows) meet(who *caller) {
	if s.Dir != "" && who.thread != s.lastGit && (len(s.mounted) > 0 || !s.IsEmpty()) && who.isGit() {
		s.lastGit = who.thread
		_ = asHerma(func() error { s.Review(); return errors.Join(s.show(), s.ignoreRemoved()) }) // it then sees the person's
	}
}

func (s *shadows) cast(root string, isRoot, removes bool) (*shadow.Shadow, error) {
	view, err := s.view()
	if err != nil {
		return nil, err
	}
	defer view.Close()
	cast, err := s.Cast(root, view)
	switch {
	case err != nil || !isRoot:
		return cast, err
	case removes:
		return cast, cast.Become(shadow.Removed)
	}
	return cast, errors.Join(os.RemoveAll(cast.Content()), cast.Become(shadow.Shown))
}

func (s *shadows) view() (*os.Root, error) { return os.OpenRoot(ownFile(int(s.post.Root.Fd()))) }

// show brings the mounts in step with the store.
func (s *shadows) show() (err error) {
	if s.inUse == nil {
		if s.inUse, err = os.OpenFile(s.Dir+".runs", os.O_RDONLY|os.O_CREATE, 0o600); err != nil {
			return err
		}
		err = unix.Flock(int(s.inUse.Fd()), unix.LOCK_SH)
	}
	var wanted []string
	for _, cast := range s.All() {
		if cast.State != shadow.Shown {
			continue
		}
		content := identify(unix.AT_FDCWD, cast.Content())
		if wanted = append(wanted, cast.Path); content.Mode != 0 && birthOf(content) != birthOf(s.post.identify(cast.Path)) {
			if failure := s.reserve(cast.Path, isFolder(content)); failure != nil {
				err = errors.Join(err, failure)
			} else {
				err = errors.Join(err, s.mount(cast.Content(), cast.Path, 0))
			}
		}
	}
	for name, held := range s.points {
		if !slices.Contains(wanted, name) {
			err = errors.Join(err, s.unmount(name))
			held.Release()
			delete(s.points, name)
		}
	}
	return err
}

// reserve makes something to mount on, if the person has nothing there.
func (s *shadows) reserve(name string, isFolder bool) error {
	if s.points[name] == nil {
		s.points[name] = &points.Set{}
	}
	if dir := path.Dir(name); paths.Resolve(dir, true) != dir { // in an earlier run it was a folder
		return unix.ELOOP
	}
	if isFolder {
		return s.points[name].Need(name + "/")
	}
	return s.points[name].Need(name)
}

func (s *shadows) isMounted(name string) bool {
	was, ok := s.mounted[name]
	return ok && was == birthOf(s.post.identify(name))
}

func (s *shadows) mount(content, name string, attributes uint64) error {
	if err := s.unmount(name); err != nil {
		return err
	}
	s.mounted[name] = birthOf(identify(unix.AT_FDCWD, content))
	return s.post.send(func(e *errand) { e.fetch(paths.Resolve(content, false), attributes); e.enter(); e.attach(name) })
}

// unmount takes off no other mount, which could be hiding a secret.
func (s *shadows) unmount(name string) (err error) {
	if s.isMounted(name) {
		err = s.post.send(func(e *errand) { e.enter(); e.detach(name) })
	}
	delete(s.mounted, name)
	return err
}

// ignoreRemoved has git pass over the files that it has removed, and that are still there.
func (s *shadows) ignoreRemoved() error {
	lines, escape := "", strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `)
	for _, cast := range s.All() {
		if cast.State == shadow.Removed && cast.Original != "" {
			lines += "\n" + escape.Replace(cast.Path[len(s.Project):])
		}
	}
	if lines == s.ignored {
		return nil
	}
	list := repos.GitDirOf(s.Project) + "/info/exclude"
	err := s.unmount(list)
	if s.ignored = lines; err != nil || lines == "" {
		return err
	}
	view, err := s.view()
	if err != nil {
		return err
	}
	defer view.Close()
	text, err := rooted.Read(view, list[1:])
	if errors.Is(err, fs.ErrNotExist) && paths.Resolve(list, true) == list { // a repository made without a template
		err = errors.Join(view.MkdirAll(path.Dir(list[1:]), 0o755), view.WriteFile(list[1:], nil, 0o644))
	}
	if err != nil {
		return err
	}
	draft := s.Dir + "/" + rand.Text()
	defer os.Remove(draft)
	return errors.Join(os.WriteFile(draft, []byte(text+lines+"\n"), 0o644), s.mount(draft, list, unix.MOUNT_ATTR_RDONLY))
}

func (s *shadows) close() {
	for _, held := range s.points {
		held.Release()
	}
	for _, dir := range slices.Backward(slices.Sorted(slices.Values(s.emptied))) {
		if paths.Resolve(dir, true) == dir {
			_ = unix.Rmdir(dir) // it may hold other files too
		}
	}
	if s.inUse != nil && unix.Flock(int(s.inUse.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil {
		s.Rest()
	}
	s.inUse.Close()
}
