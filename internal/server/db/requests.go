package db

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/approval/inbox"
	"github.com/herma-guard/herma/internal/team/wire"
)

// Request is a request that waits. One of the server's own home has no machine.
type Request struct {
	inbox.Entry
	Machine   string `json:"machine,omitempty"`
	Owner     string `json:"-"` // the machine's, as a [Person.Subject]
	OwnerName string `json:"owner,omitempty"`
}

func (r *Request) fields() []any {
	return []any{&r.ID, encoded[approval.Request]{&r.Request}, stamp{&r.Created}, stamp{&r.Awaited}, &r.Machine, &r.Owner, &r.OwnerName}
}

const selectWaiting = `SELECT r.id, r.request, r.created, r.awaited, m.name, m.owner, m.owner_name
	FROM team_requests r JOIN machines m ON m.id = r.machine WHERE r.state = 'waiting' AND r.expires > $1`

// RequestID is the id that a machine's key stands for.
func RequestID(machine int64, key string) string {
	return fmt.Sprintf("%.8x", digest(fmt.Sprint(machine, " ", key)))
}

// Waiting returns some of the requests without an answer, oldest first, and how many there are.
func (d *DB) Waiting(ctx context.Context, offset, limit int) (some []Request, total int, err error) {
	if total, err = one(ctx, d.pool, itself[int], "SELECT count(*) FROM team_requests WHERE state = 'waiting' AND expires > $1", d.in(0)); err != nil {
		return nil, 0, err
	}
	some, err = all(ctx, d.pool, (*Request).fields, selectWaiting+" ORDER BY r.created, r.id LIMIT $2 OFFSET $3", d.in(0), limit, offset)
	return some, total, err
}

// Request returns one that waits, or [ErrNotFound].
func (d *DB) Request(ctx context.Context, id string) (Request, error) {
	return one(ctx, d.pool, (*Request).fields, selectWaiting+" AND r.id = $2", d.in(0), label(id))
}

// Answer settles the very request that was read. Of two answers, the later gets [ErrNotFound].
func (d *DB) Answer(ctx context.Context, r *Request, answer approval.Answer) error {
	return d.write(ctx, func(tx *transaction) error {
		tx.topics = []string{r.ID, InboxTopic}
		return change(ctx, tx, ErrNotFound, `UPDATE team_requests SET state = 'answered', choice = $1, answered_by = $2, note = $3, expires = $4
			WHERE id = $5 AND created = $6 AND state = 'waiting' AND expires > $7`,
			answer.Choice.String(), label(answer.By), answer.Reason, d.in(inbox.AnswerLifetime), r.ID, r.Created.UnixMicro(), d.in(0))
	})
}

// outcome is a request as its machine sees it.
type outcome struct {
	request, state string
	awaited        time.Time
	answer         wire.Answer
	heard          bool
}

func (d *DB) outcome(ctx context.Context, machine int64, id string) (outcome, error) {
	return one(ctx, d.pool, func(o *outcome) []any {
		return []any{&o.request, &o.state, stamp{&o.awaited}, &o.answer.Choice, &o.answer.By, &o.answer.Note, &o.heard}
	}, `SELECT request, state, awaited, choice, answered_by, note, (SELECT expires > $3 FROM presence)
		FROM team_requests WHERE id = $1 AND machine = $2 AND expires > $3`, id, machine, d.in(0))
}

func (o *outcome) asked(id string) wire.Asked {
	asked := wire.Asked{ID: id, Withdrawn: o.state == "withdrawn", Heard: o.heard}
	if o.state == "answered" {
		asked.Answer = &o.answer
	}
	return asked
}

// Ask stores a machine's request unless it is there, and returns its state. The agent waits until awaited, if
// that is not zero. It returns [ErrConflict] if the key is another request's, and [ErrFull] over the limit.
func (d *DB) Ask(ctx context.Context, machine int64, key string, request *approval.Request, awaited time.Time) (wire.Asked, error) {
	text, err := json.Marshal(request)
	if err != nil {
		return wire.Asked{}, err
	}
	id := RequestID(machine, key)
	o, err := d.outcome(ctx, machine, id)
	if errors.Is(err, ErrNotFound) {
		if err = d.write(ctx, func(tx *transaction) error { return d.addRequest(ctx, tx, machine, id, string(text), awaited) }); err == nil {
			o, err = d.outcome(ctx, machine, id)
		}
	}
	switch {
	case err != nil:
	case o.request != string(text):
		err = ErrConflict
	case o.state == "waiting" && awaited.Sub(o.awaited).Abs() > 2*time.Second:
		err = change(ctx, d.pool, nil, "UPDATE team_requests SET awaited = $1 WHERE id = $2", max(0, awaited.UnixMicro()), id)
	}
	if err != nil {
		return wire.Asked{}, err
	}
	return o.asked(id), nil
}

func (d *DB) addRequest(ctx context.Context, tx *transaction, machine int64, id, request string, awaited time.Time) error {
	tx.topics = []string{InboxTopic}
	// This locks the machine's row, so that neither the count nor a revocation is raced.
	if err := change(ctx, tx, ErrNotFound, "UPDATE machines SET seen = $1 WHERE id = $2 AND token IS NOT NULL", d.in(0), machine); err != nil {
		return err
	}
	waiting, err := one(ctx, tx, itself[int], "SELECT count(*) FROM team_requests WHERE machine = $1 AND state = 'waiting' AND expires > $2", machine, d.in(0))
	if err != nil {
		return err
	} else if waiting >= wire.MaxWaiting {
		return ErrFull
	}
	return change(ctx, tx, nil, `INSERT INTO team_requests (id, machine, request, state, created, awaited, expires) VALUES ($1, $2, $3, 'waiting', $4, $5, $6)
		ON CONFLICT (id) DO UPDATE SET machine = $2, request = $3, state = 'waiting', created = $4, awaited = $5, expires = $6 WHERE team_requests.expires <= $4`,
		id, machine, request, d.in(0), max(0, awaited.UnixMicro()), d.in(inbox.RequestLifetime))
}

// Withdraw takes a machine's request out of the inbox, unless it has an answer, and returns its state.
func (d *DB) Withdraw(ctx context.Context, machine int64, key string) (wire.Asked, error) {
	id := RequestID(machine, key)
	err := d.write(ctx, func(tx *transaction) error {
		tx.topics = []string{id, InboxTopic}
		return change(ctx, tx, nil, "UPDATE team_requests SET state = 'withdrawn' WHERE id = $1 AND machine = $2 AND state = 'waiting'", id, machine)
	})
	if err != nil {
		return wire.Asked{}, err
	}
	o, err := d.outcome(ctx, machine, id)
	if errors.Is(err, ErrNotFound) {
		return wire.Asked{ID: id, Withdrawn: true}, nil
	}
	return o.asked(id), err
}
