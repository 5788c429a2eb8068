package warden

import (
	"errors"
	"io/fs"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/sandbox/repos"
	"github.com/herma-guard/herma/internal/sandbox/rooted"
)

// save ends a change to a repository's settings. It writes the draft anew, which the caller may still hold open.
func (w *Warden) save(call *Call, c *change) error {
	if err := w.post.holdStill(call, w.stop); err != nil {
		return err
	}
	name, draft := c.to.path, path.Base(c.from.path)
	root, err := c.to.folder()
	if err != nil {
		return err
	}
	defer root.Close()
	old, _ := rooted.Read(root, path.Base(name)) // then all of it is new
	next, err := read(root, draft)
	if errors.Is(err, fs.ErrNotExist) {
		return err
	} else if err != nil || !w.isPlain(path.Dir(name), old, next.Text) {
		return unix.EROFS
	}
	if err := rooted.Replace(root, path.Base(name), next.Text, next.Kind); err != nil {
		return err
	}
	return root.Remove(draft)
}

func (w *Warden) isPlain(gitDir, old, text string) bool {
	return asHerma(func() bool { return w.repos.IsPlain(gitDir, old, text) })
}

// spare keeps a file that could not be opened. cp -f then removes it and tries again, and so has it put back.
func (w *Warden) spare(file *spot) {
	name := file.path
	root, err := file.folder()
	if err != nil {
		return
	}
	defer root.Close()
	if now, err := read(root, path.Base(name)); err == nil {
		w.spared[name] = now
	} else if was, ok := w.spared[name]; ok && errors.Is(err, fs.ErrNotExist) {
		_ = rooted.Replace(root, path.Base(name), was.Text, was.Kind) // the caller is told of a failure anyway
	}
}

func read(root *os.Root, name string) (repos.Content, error) {
	info, err := root.Lstat(name)
	if err != nil {
		return repos.Content{}, err
	}
	text, err := rooted.Read(root, name)
	return repos.Content{Kind: info.Mode().Perm(), Text: text}, err
}
