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
	ended time.Time // the store has the outcomes from before it
}

// catchUp returns when the store has the whole log.
func (x *logIndex) catchUp(ctx context.Context) error {
	if x == nil {
		return nil
	}
	x.mutex.Lock()
	defer x.mutex.Unlock()
	cfg, err := x.config()
	for more := true; more && err == nil; {
		more, err = x.step(ctx, cfg.AuditLog())
	}
	if err == nil && x.ended.IsZero() {
		x.ended, err = x.db.LastOutcome(ctx)
	}
	if err != nil {
		return err
	}
	next := audit.Settled()
	if err = x.db.AddOutcomes(ctx, db.Local, cfg.AuditLog().Endings(x.ended)); err == nil {
		x.ended = next
	}
	return err
}

func (x *logIndex) step(ctx context.Context, log audit.Log) (more bool, err error) {
	const lines = 1000 // few, since hooks wait for the same database
	tail := x.tail
	if x.tail = nil; tail == nil {
		if x.head, err = x.db.Head(ctx, db.Local); err != nil {
			return false, err
		}
		tail = log.Tail(x.head.Cursor)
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
