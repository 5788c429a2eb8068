// Package inbox holds the requests of sessions that have nobody to ask
// directly, until a person answers from another terminal or a chat.
package inbox

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/store"
)

// The limits.
const (
	RequestLifetime = 24 * time.Hour   // of a request without an answer
	AnswerLifetime  = 15 * time.Minute // of an answer that nothing has used
	MaxWaiting      = 2000             // past it, the oldest request goes
)

// Inbox is the waiting requests of one home. It is safe for concurrent use, also across processes.
type Inbox struct {
	// Relay, if set, shows a waiting request elsewhere too, and puts in what is answered there until ctx ends.
	// It returns whether someone is listening there.
	Relay func(ctx context.Context, entry *Entry) (heard func() bool)

	db   *sql.DB
	home config.Home
	now  func() time.Time
	key  func() ([]byte, error)
}

// Open opens a home's inbox.
func Open(ctx context.Context, home config.Home) (*Inbox, error) {
	db, err := store.Open(ctx, home.Dir)
	if err != nil {
		return nil, err
	}
	b := &Inbox{db: db, home: home, now: time.Now, key: sync.OnceValues(func() ([]byte, error) { return loadKey(home) })}
	if err := b.upgrade(ctx); err != nil {
		db.Close()
		return nil, fmt.Errorf("%s: cannot take the passwords out of its requests: %w", store.Path(home.Dir), err)
	}
	return b, nil
}

// List returns what [Inbox.Waiting] does, without having to write to the home or to make it.
func List(ctx context.Context, home config.Home) ([]Entry, error) {
	if !store.Exists(home.Dir) {
		return []Entry{}, nil
	}
	if b, err := Open(ctx, home); err == nil {
		defer b.Close()
		return b.Waiting(ctx)
	}
	db, err := store.OpenToRead(ctx, home.Dir)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	return (&Inbox{db: db, home: home, now: time.Now}).Waiting(ctx)
}

// Close closes the database.
func (b *Inbox) Close() error { return b.db.Close() }

// Entry is a stored request.
type Entry struct {
	ID string `json:"id"`
	approval.Request
	Created time.Time `json:"created"`
	Awaited time.Time `json:"awaited,omitzero"` // when the agent gives up, if it is waiting
}

// Waiting returns the requests without an answer, oldest first.
func (b *Inbox) Waiting(ctx context.Context) ([]Entry, error) {
	rows, err := b.db.QueryContext(ctx,
		"SELECT id, request, created FROM requests WHERE state = 'waiting' AND expires > ? ORDER BY created, rowid", b.now().UnixMilli())
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	entries := []Entry{}
	for rows.Next() {
		entry, err := scanEntry(rows.Scan)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	return entries, rows.Err()
}

// Find returns a request that is waiting, or [ErrNotWaiting].
func (b *Inbox) Find(ctx context.Context, id string) (Entry, error) {
	entry, err := scanEntry(b.db.QueryRowContext(ctx, "SELECT id, request, created FROM requests WHERE id = ? AND state = 'waiting' AND expires > ?", id, b.now().UnixMilli()).Scan)
	if errors.Is(err, sql.ErrNoRows) {
		return Entry{}, fmt.Errorf("request %q %w", id, ErrNotWaiting)
	}
	return entry, err
}

func scanEntry(scan func(...any) error) (Entry, error) {
	var (
		entry   Entry
		request []byte
		created int64
	)
	if err := scan(&entry.ID, &request, &created); err != nil {
		return Entry{}, err
	}
	entry.Created = time.UnixMilli(created).UTC()
	return entry, json.Unmarshal(request, &entry)
}

// ErrNotWaiting says that a request cannot be answered, or no longer.
var ErrNotWaiting = errors.New("is not waiting: it has been answered, has expired, or never existed")

// Answer settles one request. Of two answers that race, one wins and the other gets [ErrNotWaiting].
func (b *Inbox) Answer(ctx context.Context, id string, answer approval.Answer) (Entry, error) {
	now := b.now()
	entry, err := scanEntry(b.db.QueryRowContext(ctx, `UPDATE requests SET state = 'answered', choice = ?, answered_by = ?, reason = ?, expires = ?
		WHERE id = ? AND state = 'waiting' AND expires > ? RETURNING id, request, created`,
		answer.Choice, answer.By, answer.Reason, now.Add(AnswerLifetime).UnixMilli(), strings.ToLower(id), now.UnixMilli()).Scan)
	if errors.Is(err, sql.ErrNoRows) {
		return Entry{}, fmt.Errorf("request %q %w", id, ErrNotWaiting)
	}
	if err != nil {
		return Entry{}, err
	}
	// It is stored now, since the command may come back in other words, or not at all.
	if err = entry.Store(answer.Choice, b.home); err != nil && answer.Choice != approval.Deny {
		_, _ = b.db.ExecContext(ctx, "UPDATE requests SET choice = ? WHERE id = ?", approval.Once, entry.ID) // failing that, the person is asked again
	}
	return entry, err
}

// Outcome returns the answer that a request got, if it has one and is still on record.
func (b *Inbox) Outcome(ctx context.Context, id string) (answer approval.Answer, answered bool, err error) {
	err = b.db.QueryRowContext(ctx, "SELECT choice, answered_by, reason FROM requests WHERE id = ? AND state != 'waiting'", id).
		Scan(&answer.Choice, &answer.By, &answer.Reason)
	if errors.Is(err, sql.ErrNoRows) {
		return answer, false, nil
	}
	return answer, err == nil, err
}

const heartbeat = time.Second

// Listen tells waiting sessions that a person is there, until the returned function is called.
func (b *Inbox) Listen(ctx context.Context) (stop func(), err error) {
	id := newID()
	beat := func() error {
		_, err := b.db.ExecContext(ctx, "INSERT OR REPLACE INTO listeners VALUES (?, ?)", id, b.now().Add(5*heartbeat).UnixMilli())
		return err
	}
	if err := beat(); err != nil {
		return nil, err
	}
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for ticks := time.NewTicker(heartbeat); ; {
			select {
			case <-ticks.C:
				_ = beat() // if it keeps failing, sessions stop waiting, which is safe
			case <-quit:
				ticks.Stop()
				return
			}
		}
	}()
	return func() {
		close(quit)
		<-done
		_, _ = b.db.ExecContext(context.WithoutCancel(ctx), "DELETE FROM listeners WHERE id = ? OR expires < ?", id, b.now().UnixMilli())
	}, nil
}

func newID() string {
	var id [3]byte
	_, _ = rand.Read(id[:]) // it never fails
	return hex.EncodeToString(id[:])
}
