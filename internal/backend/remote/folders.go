package remote

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// MakeFolders creates a private folder and, inside it, folders to mount. A link
// in the place of one is an error, since it would mount what it points to.
func MakeFolders(parent string, mode fs.FileMode, names ...string) error {
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return fmt.Errorf("%w; check terminal.sandbox_dir", err)
	}
	for _, name := range append([]string{"."}, names...) {
		dir := filepath.Join(parent, name)
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
			return fmt.Errorf("%q is a link, which herma will not mount: remove it", dir)
		}
		if name != "." {
			_ = os.Chmod(dir, mode) // a container may have given the folder another owner
		} else if err := os.Chmod(dir, 0o700); err != nil { // Hermes may have made it open to all
			return err
		}
	}
	return nil
}

// RemoveFolder removes a folder that commands have written in. They may have
// left read-only folders, as Go's module cache does.
func RemoveFolder(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	if root, err := os.OpenRoot(dir); err == nil {
		_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.IsDir() {
				_ = root.Chmod(name, 0o700) // RemoveAll reports what this leaves
			}
			return nil
		})
		root.Close()
	}
	return os.RemoveAll(dir)
}
