package undo

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/herma-guard/herma/internal/atomicfile"
)

// Prune removes the snapshots that are too old, the oldest of those that are
// over the total size, and what a killed herma left. It passes over one that
// is in use, and never gives up the newest for its size.
func (s *Store) Prune(ctx context.Context) error {
	records, err := s.records()
	if err != nil {
		return err
	}
	var errs []error
	var total int64
	whole := map[string]bool{}
	for i, r := range records {
		whole[r.ID] = true
		total += r.Stored
		if time.Since(r.Time) > s.settings.MaxAge || i > 0 && total > s.settings.MaxTotalBytes {
			errs = append(errs, s.removeIdle(ctx, r.ID, false))
		}
	}
	names, err := s.names()
	for _, name := range names {
		if !whole[name] {
			errs = append(errs, s.removeIdle(ctx, name, true))
		}
	}
	return errors.Join(append(errs, err, ctx.Err())...)
}

// lockStore covers the moment between making a snapshot's folder and locking it.
func (s *Store) lockStore() (unlock func(), err error) {
	return atomicfile.Lock(filepath.Join(s.dir, "store"))
}

func (s *Store) removeIdle(ctx context.Context, id string, onlyDebris bool) error {
	if ctx.Err() != nil {
		return nil //nolint:nilerr // Prune reports it, once.
	}
	snapshot := &Snapshot{dir: filepath.Join(s.dir, id)}
	unlock, err := s.lockStore()
	if err != nil {
		return err
	}
	lock := snapshot.lock()
	idle, err := lock.TryLock()
	unlock()
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if !idle {
		return err
	}
	defer lock.Close()
	if onlyDebris && snapshot.has(recordFile) {
		return nil
	}
	return snapshot.remove()
}
