package atomicfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"
)

const (
	lockTimeout = 30 * time.Second
	lockRetry   = 5 * time.Millisecond
)

// Lock waits up to 30 seconds for the sole right, among goroutines and
// processes, to change the file at path. The folder must exist.
//
// [Write] replaces the file itself, so the lock is held on a neighbour with
// ".lock" added to its name, which stays. A process that dies lets go.
func Lock(path string) (unlock func(), err error) {
	return lockWithin(path, lockTimeout)
}

func lockWithin(path string, timeout time.Duration) (func(), error) {
	target, err := resolve(path)
	if err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", path, err)
	}
	name := target + ".lock"
	if err := createOnce(name); err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", path, err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	lock := flock.New(name)
	if _, err := lock.TryLockContext(ctx, lockRetry); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("cannot lock %s: another process has held %s for %s", path, name, timeout)
	} else if err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", path, err)
	}
	return func() { _ = lock.Unlock() }, nil
}

func createOnce(name string) error {
	f, err := os.OpenFile(name, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	adopt(name)
	return f.Close()
}
