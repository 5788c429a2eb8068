package repos

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"
)

// folder is what a look at one has found.
type folder struct {
	changed      time.Time // zero if it may change again within the same tick of the clock
	children     []string  // folders
	hasDotGit    bool
	isRepository bool // it is git's own folder, by whatever name
}

// folders remembers them by path, so that a walk lists only those that have changed.
type folders map[string]*folder

func (w *Watch) walk(visit func(dir string, f *folder)) {
	seen, settled := make(folders, len(w.folders)), time.Now().Add(-2*time.Second)
	var pending []string
	for _, root := range w.roots {
		pending = append(pending, root.Name())
	}
	for len(pending) > 0 {
		dir := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		info, err := os.Lstat(dir)
		if err != nil || !info.IsDir() || seen[dir] != nil {
			continue
		}
		f := w.folders[dir]
		if changed := changedAt(info); f == nil || !f.changed.Equal(changed) {
			if root, rest := w.rootOf(dir); info.Mode()&0o500 == 0o100 {
				allow(root, rest, 0o400) // git can use a folder that it cannot list
			}
			if f = look(dir); changed.Before(settled) {
				f.changed = changed
			}
		}
		seen[dir], pending = f, append(pending, f.children...)
		visit(dir, f)
	}
	w.folders = seen
}

func look(dir string) *folder {
	f, hasHead, hasStore := &folder{}, false, false
	for _, entry := range list(dir) {
		switch entry.Name() {
		case ".git":
			f.hasDotGit = true
		case "HEAD":
			hasHead = true
		case "objects", "commondir":
			hasStore = true
		}
		if entry.IsDir() {
			f.children = append(f.children, dir+"/"+entry.Name())
		}
	}
	f.isRepository = hasHead && hasStore
	return f
}

func list(dir string) []fs.DirEntry {
	entries, _ := os.ReadDir(dir) // it returns those that it could read
	return entries
}

// allow undoes a chmod that would keep the watch out.
func allow(root *os.Root, name string, needed fs.FileMode) {
	if info, err := root.Lstat(name); err == nil && info.Mode()&needed != needed {
		_ = root.Chmod(name, info.Mode().Perm()|needed) // the next step fails then
	}
}

// overwrite keeps the file itself, since a new one would detach the mount that covers it.
func overwrite(root *os.Root, name, text string) error {
	file, err := root.OpenFile(name, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err == nil { // what is left of the old text must not be read as settings meanwhile
		_, err = file.WriteAt([]byte(text+strings.Repeat("\n", max(0, min(int(info.Size()), 4<<20)-len(text)))), 0)
	}
	return errors.Join(err, file.Truncate(int64(len(text))), file.Close())
}
