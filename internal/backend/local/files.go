package local

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"syscall"

	"github.com/herma-guard/herma/internal/atomicfile"
	"github.com/herma-guard/herma/internal/backend"
)

const maxLinks = 40

// ReadFile implements backend.Backend.
func (b *Backend) ReadFile(ctx context.Context, path string, limit int64) ([]byte, error) {
	if err := checkRequest(ctx, path); err != nil {
		return nil, err
	}
	// Opening a FIFO would otherwise wait for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, notRegular(path)
	}
	if info.Size() <= limit {
		data, err := io.ReadAll(io.LimitReader(file, min(limit, math.MaxInt64-1)+1))
		if err != nil || int64(len(data)) <= limit {
			return data, err
		}
	}
	return nil, fmt.Errorf("%q: %w: the limit is %d bytes", path, backend.ErrTooLarge, limit)
}

// WriteFile implements backend.Backend.
func (b *Backend) WriteFile(ctx context.Context, path string, data []byte) error {
	if err := checkRequest(ctx, path); err != nil {
		return err
	}
	path, old, err := followLinks(path)
	if err != nil {
		return err
	}
	if old != nil && !old.Mode().IsRegular() {
		return notRegular(path)
	}
	dir, _ := filepath.Split(path)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	temporary := dir + ".herma-" + rand.Text()
	if err = writeNew(temporary, data, old); err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		os.Remove(temporary)
		return fmt.Errorf("writing %q: %w", path, err)
	}
	return nil
}

// followLinks returns the file that path leads to, and nil if it is missing.
// It cleans no path, since ".." after a link does not undo it.
func followLinks(path string) (string, fs.FileInfo, error) {
	for range maxLinks {
		info, err := os.Lstat(path)
		if errors.Is(err, fs.ErrNotExist) {
			return path, nil, nil
		}
		if err != nil || info.Mode()&fs.ModeSymlink == 0 {
			return path, info, err
		}
		target, err := os.Readlink(path)
		if err != nil {
			return "", nil, err
		}
		if dir, _ := filepath.Split(path); !filepath.IsAbs(target) {
			target = dir + target
		}
		path = target
	}
	return "", nil, fmt.Errorf("%q: too many symbolic links", path)
}

// writeNew creates a file with the mode and owner of old, if there is one.
func writeNew(path string, data []byte, old fs.FileInfo) error {
	mode := fs.FileMode(0o666)
	if old != nil {
		mode = 0o600
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	return atomicfile.FillLike(file, data, old)
}

func checkRequest(ctx context.Context, path string) error {
	if !filepath.IsAbs(path) {
		return fmt.Errorf("path %q is not absolute", path)
	}
	return ctx.Err()
}

func notRegular(path string) error { return fmt.Errorf("%q is not a regular file", path) }
