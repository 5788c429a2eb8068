package tools

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/atomicfile"
	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/backend/remote"
)

// maxFile is the size of the largest file that a file tool reads or writes.
const maxFile = 32 << 20

// disk is the files of a backend. Paths given to it have been resolved.
type disk interface {
	resolve(ctx context.Context, name string) (string, error)
	read(ctx context.Context, name string) ([]byte, error)
	// stage gets a write ready, so that several can fail before any has happened. Nil data deletes.
	// A new file gets the mode of the file named by like, if there is one.
	stage(ctx context.Context, name string, data []byte, like string) (staged, error)
}

type staged struct {
	commit  func() error
	release func()
}

// localDisk follows no link at all, so one that is swapped in after the check leads nowhere.
type localDisk struct{}

var errSwapped = errors.New("the path changed after it was checked")

func (localDisk) resolve(_ context.Context, name string) (string, error) {
	return paths.Resolve(name, true), nil
}

// openFolder opens an absolute path one component at a time.
func openFolder(dir string, create bool) (*os.Root, error) {
	folder, err := os.OpenRoot("/")
	walked := ""
	for name := range strings.FieldsFuncSeq(dir, func(r rune) bool { return r == '/' }) {
		walked += "/" + name
		parent := folder
		if err != nil && !errors.Is(err, fs.ErrPermission) {
			return nil, err
		}
		if folder, err = enter(parent, name, walked, create); parent != nil {
			parent.Close()
		}
	}
	return folder, err
}

// enter opens a folder in parent. A nil parent is one that can be passed through but not opened.
func enter(parent *os.Root, name, full string, create bool) (*os.Root, error) {
	lstat, open, mkdir := os.Lstat, os.OpenRoot, os.Mkdir
	if parent == nil {
		name = full
	} else {
		lstat, open, mkdir = parent.Lstat, parent.OpenRoot, parent.Mkdir
	}
	seen, err := lstat(name)
	if errors.Is(err, fs.ErrNotExist) && create {
		if err = mkdir(name, 0o777); err == nil || errors.Is(err, fs.ErrExist) {
			seen, err = lstat(name)
		}
	}
	switch {
	case err != nil:
		return nil, err
	case seen.Mode()&fs.ModeSymlink != 0:
		return nil, errSwapped
	case !seen.IsDir():
		return nil, fmt.Errorf("%s is not a directory", full)
	}
	folder, err := open(name)
	if err != nil {
		return nil, err
	}
	if opened, err := folder.Stat("."); err != nil || !os.SameFile(seen, opened) {
		folder.Close()
		return nil, errSwapped
	}
	return folder, nil
}

func checkRegular(info fs.FileInfo) error {
	switch mode := info.Mode(); {
	case mode.IsDir():
		return errors.New("it is a directory")
	case mode&fs.ModeSymlink != 0:
		return errSwapped
	case !mode.IsRegular():
		return errors.New("it is a device, a pipe or a socket, not a regular file")
	case info.Size() > maxFile:
		return fmt.Errorf("%w: it has %d bytes, and the limit is 32 MiB", backend.ErrTooLarge, info.Size())
	}
	return nil
}

func (localDisk) read(_ context.Context, name string) ([]byte, error) {
	folder, err := openFolder(path.Dir(name), false)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	base := path.Join(".", path.Base(name))
	seen, err := folder.Lstat(base)
	if err == nil {
		err = checkRegular(seen)
	}
	if err != nil {
		return nil, err
	}
	file, err := folder.OpenFile(base, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if opened, err := file.Stat(); err != nil || !os.SameFile(seen, opened) {
		return nil, errSwapped
	}
	return io.ReadAll(io.LimitReader(file, maxFile))
}

// missingFolders returns those that a file in dir needs, the deepest first.
func missingFolders(dir string) []string {
	var missing []string
	for ; dir != path.Dir(dir); dir = path.Dir(dir) {
		if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		missing = append(missing, dir)
	}
	return missing
}

func removeIfEmpty(folders []string) {
	for _, dir := range folders {
		if parent, err := openFolder(path.Dir(dir), false); err == nil {
			if info, err := parent.Lstat(path.Base(dir)); err == nil && info.IsDir() {
				_ = parent.Remove(path.Base(dir)) // it holds the file, if that was committed
			}
			parent.Close()
		}
	}
}

func (localDisk) stage(_ context.Context, name string, data []byte, like string) (staged, error) {
	made := missingFolders(path.Dir(name))
	folder, err := openFolder(path.Dir(name), data != nil)
	if err != nil {
		removeIfEmpty(made)
		return staged{}, err
	}
	base, temporary := path.Base(name), ".herma-"+rand.Text()
	release := func() {
		_ = folder.Remove(temporary) // gone already, if it was committed
		folder.Close()
		removeIfEmpty(made)
	}
	if data == nil {
		return staged{commit: func() error { return folder.Remove(base) }, release: release}, nil
	}
	if err := writeBeside(folder, base, temporary, data, like); err != nil {
		release()
		return staged{}, err
	}
	return staged{commit: func() error { return folder.Rename(temporary, base) }, release: release}, nil
}

// writeBeside writes a temporary file with the mode and owner of the one that it will replace.
func writeBeside(folder *os.Root, base, temporary string, data []byte, like string) error {
	old, err := folder.Lstat(base)
	mode := fs.FileMode(0o600)
	if errors.Is(err, fs.ErrNotExist) {
		if old, err = os.Lstat(like); err != nil {
			mode = 0o666
		}
	} else if err != nil {
		return err
	} else if err := checkRegular(old); err != nil {
		return err
	} else if old.Mode().Perm()&0o222 == 0 {
		return errors.New("it is read-only")
	}
	file, err := folder.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if old != nil {
		_ = atomicfile.KeepOwner(file, old) // a shared file is still worth saving under a new owner
		err = errors.Join(err, file.Chmod(old.Mode().Perm()))
	}
	return cmp.Or(err, file.Sync(), file.Close())
}

// remoteDisk is the files of any other backend.
type remoteDisk struct{ backend.Backend }

// output runs one of herma's own fixed commands.
func (d remoteDisk) output(ctx context.Context, text string) (string, error) {
	out, errs := &capped{limit: 2 * maxFile}, &capped{limit: maxErrors}
	status, err := d.Run(ctx, backend.Command{Text: text, Stdout: out, Stderr: errs})
	if err == nil && status != 0 {
		err = fmt.Errorf("exit status %d: %s", status, strings.TrimSpace(errs.String()))
	}
	return out.String(), err
}

// resolve works where readlink has no -m too.
func (d remoteDisk) resolve(ctx context.Context, name string) (string, error) {
	out, err := d.output(ctx, "p="+programs.Quote(name)+`; rest=
		readlink -m -- "$p" 2>/dev/null && exit
		while [ ! -e "$p" ] && [ ! -L "$p" ]; do rest=/${p##*/}$rest; p=${p%/*}; p=${p:-/}; done
		p=$(readlink -f -- "$p") && echo "$p$rest"`)
	if err != nil {
		return "", fmt.Errorf("cannot tell where %s leads: %w", name, err)
	}
	return path.Clean(strings.TrimSuffix(out, "\n")), nil
}

func (d remoteDisk) read(ctx context.Context, name string) ([]byte, error) {
	return remote.ReadFile(ctx, d.Backend, name, maxFile)
}

func (d remoteDisk) stage(ctx context.Context, name string, data []byte, like string) (staged, error) {
	return staged{release: func() {}, commit: func() error {
		if data == nil {
			_, err := d.output(ctx, "rm -- "+programs.Quote(name))
			return err
		}
		err := remote.WriteFile(ctx, d.Backend, name, data)
		if err == nil && like != "" {
			_, err = d.output(ctx, fmt.Sprintf(`[ ! -e %s ] || chmod "$(stat -c %%a %[1]s 2>/dev/null || stat -f %%Lp %[1]s)" %s`, programs.Quote(like), programs.Quote(name)))
		}
		return err
	}}, nil
}

func isBinary(data []byte) bool { return bytes.IndexByte(data[:min(len(data), 8192)], 0) >= 0 }
