package inbox

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/store"
)

const pollInterval = 100 * time.Millisecond

// Ask uses up an answer to the identical request, if there is one. Otherwise it
// stores the request, and waits while someone is listening and ctx lasts. With
// no answer it returns an [approval.WaitingError], and the request stays.
func (b *Inbox) Ask(ctx context.Context, request *approval.Request) (approval.Answer, error) {
	lasting := context.WithoutCancel(ctx) // an answer that has been taken must not be lost
	for awaited := ""; ; {
		id, answer, answered, err := b.takeOrStore(lasting, request, awaited)
		if answered || err != nil {
			return answer, err
		}
		if err := b.wait(ctx, id); err != nil {
			return approval.Answer{}, err
		}
		awaited = id
	}
}

// storable returns a request as it is kept, and the fingerprint that an answer binds to.
func (b *Inbox) storable(r *approval.Request) (fingerprint, encoded string, err error) {
	key, err := b.key()
	if err != nil {
		return "", "", err
	}
	sum, stored := hmac.New(sha256.New, key), r.Storable()
	if fmt.Fprintf(sum, "%q", r.Content); r.Content != "" {
		stored.Content = hex.EncodeToString(sum.Sum(nil)) // a plain digest would let passwords be tried too
	}
	sum.Reset()
	r.Identify(sum)
	data, err := json.Marshal(stored)
	return hex.EncodeToString(sum.Sum(nil)), string(data), err
}

func (b *Inbox) takeOrStore(ctx context.Context, request *approval.Request, awaited string) (id string, answer approval.Answer, answered bool, err error) {
	key, encoded, err := b.storable(request)
	if err != nil {
		return "", answer, false, err
	}
	now := b.now()
	err = store.InTransaction(ctx, b.db, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, "DELETE FROM requests WHERE expires <= ?", now.UnixMilli()); err != nil {
			return err
		}
		var state string
		err := tx.QueryRowContext(ctx, "SELECT id, state, choice, answered_by, reason FROM requests WHERE fingerprint = ? AND state != 'closed'", key).
			Scan(&id, &state, &answer.Choice, &answer.By, &answer.Reason)
		isNew := errors.Is(err, sql.ErrNoRows)
		if state == "answered" {
			_, err = tx.ExecContext(ctx, "UPDATE requests SET state = 'closed' WHERE id = ?", id)
			// A retry does not come here while a stored answer stands, so this one has been revoked.
			isNew = err == nil && id != awaited && request.IsStored(answer.Choice)
			answered = !isNew
		}
		if isNew {
			id, err = insert(ctx, tx, key, encoded, now)
		}
		return err
	})
	return id, answer, answered && err == nil, err
}

func insert(ctx context.Context, tx *sql.Tx, key, encoded string, now time.Time) (string, error) {
	if _, err := tx.ExecContext(ctx, `DELETE FROM requests WHERE id IN
		(SELECT id FROM requests WHERE state = 'waiting' ORDER BY created DESC, rowid DESC LIMIT -1 OFFSET ?)`, MaxWaiting-1); err != nil {
		return "", err
	}
	for {
		id := newID()
		result, err := tx.ExecContext(ctx, `INSERT INTO requests (id, fingerprint, request, state, created, expires)
			VALUES (?, ?, ?, 'waiting', ?, ?) ON CONFLICT (id) DO NOTHING`, id, key, encoded, now.UnixMilli(), now.Add(RequestLifetime).UnixMilli())
		if err != nil {
			return "", err
		}
		if added, err := result.RowsAffected(); added > 0 || err != nil {
			return id, err
		}
	}
}

// wait returns nil once the request is no longer waiting.
func (b *Inbox) wait(ctx context.Context, id string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	heardElsewhere := func() bool { return false }
	if b.Relay != nil {
		if entry, err := b.Find(ctx, id); err == nil {
			heardElsewhere = b.Relay(ctx, &entry)
		}
	}
	deadline, _ := ctx.Deadline()
	for first := true; ; first = false {
		var waiting, heard bool
		elsewhere := heardElsewhere() // first, since an answer ends it
		err := b.db.QueryRowContext(context.WithoutCancel(ctx), `SELECT EXISTS (SELECT 1 FROM requests WHERE id = ? AND state = 'waiting'),
			EXISTS (SELECT 1 FROM listeners WHERE expires > ?)`, id, b.now().UnixMilli()).Scan(&waiting, &heard)
		if err != nil || !waiting {
			return err
		}
		if !heard && !elsewhere {
			return &approval.WaitingError{ID: id}
		}
		if first && !deadline.IsZero() {
			b.noteAwaited(ctx, id, deadline)
			defer b.noteAwaited(ctx, id, time.Time{})
		}
		select {
		case <-ctx.Done():
			return &approval.WaitingError{ID: id}
		case <-time.After(pollInterval):
		}
	}
}

// noteAwaited sets [Entry.Awaited]. That is only shown, so a failure does no harm.
func (b *Inbox) noteAwaited(ctx context.Context, id string, until time.Time) {
	_, _ = b.db.ExecContext(context.WithoutCancel(ctx), "UPDATE requests SET request = json_set(request, '$.awaited', ?) WHERE id = ? AND state = 'waiting'",
		until.UTC().Format(time.RFC3339), id)
}
