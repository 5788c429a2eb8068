package remote

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

const (
	lockFile  = "lock"
	takenFile = "taken" // written once the lock is held, so that no Reap gets there first
)

// Lease is a folder that belongs to a live process. The kernel drops its lock
// when the process dies, which is how Reap tells that it crashed.
type Lease struct {
	dir  string
	lock *flock.Flock
}

// NewLease creates the folder and takes it.
func NewLease(dir string) (*Lease, error) {
	if err := MakeFolders(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, lockFile))
	err := lock.Lock()
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, takenFile), nil, 0o600)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("locking %q: %w", dir, err), lock.Close())
	}
	return &Lease{dir, lock}, nil
}

// Release removes the folder. A nil Lease has none.
func (l *Lease) Release() error {
	if l == nil {
		return nil
	}
	return errors.Join(l.lock.Close(), RemoveFolder(l.dir))
}

// Reap calls clean with the name of each folder in parent whose process has
// died, and then removes that folder.
func Reap(parent string, clean func(name string) error) error {
	entries, err := os.ReadDir(parent)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		dir := filepath.Join(parent, entry.Name())
		if _, err := os.Stat(filepath.Join(dir, takenFile)); err != nil {
			continue
		}
		lock := flock.New(filepath.Join(dir, lockFile), flock.SetFlag(os.O_RDWR))
		if taken, _ := lock.TryLock(); !taken {
			continue
		}
		if cleanErr := clean(entry.Name()); cleanErr != nil {
			err = errors.Join(err, cleanErr, lock.Close())
		} else {
			err = errors.Join(err, (&Lease{dir, lock}).Release())
		}
	}
	return err
}
