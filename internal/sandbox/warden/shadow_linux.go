package warden

import (
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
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
	lastGit int
}

// meet shows a git that has just started what earlier runs and other ones have cast. Its first act is to open /dev/null, so it
// waits for this. An agent has read the person's settings by then.
func (s *shadows) meet(who *caller) {
	if s.Dir != "" && who.thread != s.lastGit && (len(s.mounted) > 0 || !s.IsEmpty()) && who.isGit() {
		s.lastGit = who.thread
		_ = asHerma(s.show) // it then sees the person's
	}
}

func (s *shadows) cast(root string, isRoot, removes bool) (*shadow.Shadow, error) {
	view, err := s.view()
	if err != nil {
		return nil, err
	}
	defer view.Close()
	cast, err := s.Cast(root, view)
	if err == nil && isRoot && !removes {
		err = os.RemoveAll(cast.Content())
	}
	if err != nil {
		return nil, err
	}
	return cast, cast.Note(isRoot && removes)
}

func (s *shadows) view() (*os.Root, error) { return os.OpenRoot(ownFile(int(s.post.Root.Fd()))) }

// show brings the mounts in step with the store.
func (s *shadows) show() (err error) {
	var wanted, removed []string
	for _, cast := range s.Current() {
		content := identify(unix.AT_FDCWD, cast.Content())
		if cast.IsRemoved && cast.Original != "" {
			removed = append(removed, cast.Path)
		} else if cast.IsRemoved {
			continue
		}
		if wanted = append(wanted, cast.Path); content.Mode != 0 && birthOf(content) != birthOf(s.post.identify(cast.Path)) {
			err = errors.Join(err, s.reserve(cast.Path, isFolder(content)), s.mount(cast.Content(), cast.Path))
		}
	}
	for name := range s.points {
		if !slices.Contains(wanted, name) {
			err = errors.Join(err, s.withdraw(name))
		}
	}
	return errors.Join(err, s.ignore(removed))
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

func (s *shadows) mount(content, name string) error {
	replaces, mounted := s.isMounted(name), birthOf(identify(unix.AT_FDCWD, content))
	err := s.post.send(func(e *errand) {
		e.fetch(content, 0)
		if e.enter(); replaces {
			e.detach(name)
		}
		e.attach(name)
	})
	if err == nil {
		s.mounted[name] = mounted
	}
	return err
}

func (s *shadows) withdraw(name string) (err error) {
	if s.isMounted(name) {
		err = s.post.send(func(e *errand) { e.enter(); e.detach(name) })
	}
	s.points[name].Release()
	delete(s.points, name)
	delete(s.mounted, name)
	return err
}

// ignore has git pass over files that it has removed, and that are still there.
func (s *shadows) ignore(names []string) error {
	if len(names) == 0 {
		return nil
	}
	view, err := s.view()
	if err != nil {
		return err
	}
	defer view.Close()
	list := repos.GitDirOf(s.Project) + "/info/exclude"
	text, err := rooted.Read(view, list[1:])
	added, escape := "", strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `)
	for _, name := range names {
		if line := "\n" + escape.Replace(name[len(s.Project):]) + "\n"; !strings.Contains(text, line) {
			added += line
		}
	}
	if err != nil || added == "" {
		return nil //nolint:nilerr // without that file, git shows them as untracked
	}
	draft, err := os.CreateTemp(s.Dir, "exclude-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.WriteString(text + added)
	return errors.Join(err, draft.Close(), s.mount(draft.Name(), list))
}

// close also removes the folders that git has made only to hold a shadow.
func (s *shadows) close() {
	for name, held := range s.points {
		held.Release()
		for dir := path.Dir(name); word.Below(dir, s.Project) && unix.Rmdir(dir) == nil; {
			dir = path.Dir(dir)
		}
	}
}
