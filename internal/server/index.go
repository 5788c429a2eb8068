package server

import (
	"context"
	"sync"
	"time"

	"github.com/herma-guard/herma/internal/audit"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/server/db"
	"github.com/herma-guard/herma/internal/team/wire"
)

// logIndex copies the home's audit log into the store, as an enrolled machine ships its own. A nil one does nothing.
type logIndex struct {
	db     *db.DB
	config func() (*config.Config, error)

	mutex sync.Mutex
	tail  *audit.Tail // nil unless it is at head
	head  wire.Head
}

// catchUp returns when the store has the whole log.
func (x *logIndex) catchUp(ctx context.Context) error {
	if x == nil {
		return nil
	}
	x.mutex.Lock()
	defer x.mutex.Unlock()
	for {
		if more, err := x.step(ctx); !more || err != nil {
			return err
		}
	}
}

func (x *logIndex) step(ctx context.Context) (more bool, err error) {
	const lines = 1000 // few, since hooks wait for the same database
	tail := x.tail
	if x.tail = nil; tail == nil {
		cfg, err := x.config()
		if err != nil {
			return false, err
		}
		if x.head, err = x.db.Head(ctx, db.Local); err != nil {
			return false, err
		}
		tail = cfg.AuditLog().Tail(x.head.Cursor)
	}
	run, err := tail.Next(lines, wire.MaxBatchBytes)
	if err != nil {
		return false, err
	} else if len(run.Lines) == 0 {
		x.tail = tail
		return false, nil
	}
	shipped, err := x.db.Append(ctx, db.Local, wire.NewBatch(x.head, run.Lines, run.Cursor))
	if shipped.Stored { // or else a second server on this home was first
		x.tail, x.head = tail, shipped.Head
	}
	return true, err
}

// catchUpAndBound returns the time before which records are to go: the copy holds no more than the log.
func (x *logIndex) catchUpAndBound(ctx context.Context, cutoff time.Time) (time.Time, error) {
	if x == nil {
		return cutoff, nil
	}
	cfg, err := x.config()
	if err != nil {
		return cutoff, err
	}
	now := time.Now()
	if begins, found := cfg.AuditLog().Begins(); !found {
		cutoff = now
	} else if begins.After(cutoff) && begins.Before(now) {
		cutoff = begins
	}
	return cutoff, x.catchUp(ctx)
}
