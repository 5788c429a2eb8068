package sandbox

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// A skeleton holds one command's mirrors: empty files and folders, to mount on.

// removeSkeleton deletes nothing but names, since the mounts on them are in the command's namespace alone.
func removeSkeleton(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error { // the command has shut a mirror
		if err == nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir) // or else it stays
}

// prepareSkeletons comes before the plan looks for their folder, to hide it. Without it, they are kept in memory.
func (l *Launch) prepareSkeletons() { _ = create(path.Dir(l.skeleton), true, 0) }
