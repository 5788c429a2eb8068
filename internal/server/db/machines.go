package db

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"time"

	"github.com/herma-guard/herma/internal/team/wire"
)

// Local is the machine whose records are the server's own home's. It has no token, and is never listed.
const Local int64 = 0

// Machine is an enrolled machine.
type Machine struct {
	ID        int64       `json:"id"`
	Name      string      `json:"name"`
	Owner     string      `json:"-"` // a [Person.Subject]
	OwnerName string      `json:"owner"`
	Revoked   bool        `json:"revoked"`
	Status    wire.Status `json:"status"`
	Seen      time.Time   `json:"seen"`
	Records   int64       `json:"records"`
	Gap       string      `json:"gap,omitempty"`    // the last break between its own log and the chain
	Damage    string      `json:"damage,omitempty"` // what the last check of the chain found
}

const machineColumns = "id, name, owner, owner_name, token IS NULL, status, seen, head_seq, gap, damage"

func (m *Machine) fields() []any {
	return []any{&m.ID, &m.Name, &m.Owner, &m.OwnerName, &m.Revoked, encoded[wire.Status]{&m.Status}, stamp{&m.Seen}, &m.Records, &m.Gap, &m.Damage}
}

// encoded scans a column of JSON.
type encoded[T any] struct{ into *T }

func (e encoded[T]) Scan(value any) error {
	text, _ := value.(string) // anything else fails as empty
	return json.Unmarshal([]byte(text), e.into)
}

// newID returns an id that JavaScript can hold, and that is not [Local].
func newID() int64 {
	var random [8]byte
	_, _ = rand.Read(random[:]) // it never fails
	return int64(binary.BigEndian.Uint64(random[:])>>12) + 1
}

// MachineByToken returns whose token it is, or [ErrNotFound].
func (d *DB) MachineByToken(ctx context.Context, token string) (int64, error) {
	return one(ctx, d.pool, itself[int64], "SELECT id FROM machines WHERE token = $1", digest(token))
}

// Machine returns one machine, or [ErrNotFound].
func (d *DB) Machine(ctx context.Context, id int64) (Machine, error) {
	return one(ctx, d.pool, (*Machine).fields, "SELECT "+machineColumns+" FROM machines WHERE id = $1 AND id != 0", id)
}

// Machines returns some machines, those with a broken chain first and then by last contact, and how many there are.
func (d *DB) Machines(ctx context.Context, offset, limit int) (some []Machine, total int, err error) {
	if total, err = one(ctx, d.pool, itself[int], "SELECT count(*) FROM machines WHERE id != 0"); err != nil {
		return nil, 0, err
	}
	some, err = all(ctx, d.pool, (*Machine).fields,
		"SELECT "+machineColumns+" FROM machines WHERE id != 0 ORDER BY token IS NULL, damage = '', seen DESC, id LIMIT $1 OFFSET $2", limit, offset)
	return some, total, err
}

// Revoke ends a machine's token, and withdraws its requests. Its records stay.
func (d *DB) Revoke(ctx context.Context, id int64) error {
	return d.write(ctx, func(tx *transaction) error { return revoke(ctx, tx, "id", id) })
}

func revoke(ctx context.Context, tx *transaction, column string, id int64) error {
	tx.topics = []string{InboxTopic}
	if err := change(ctx, tx, nil, "UPDATE machines SET token = NULL WHERE "+column+" = $1", id); err != nil {
		return err
	}
	return change(ctx, tx, nil,
		"UPDATE team_requests SET state = 'withdrawn' WHERE state = 'waiting' AND machine IN (SELECT id FROM machines WHERE "+column+" = $1)", id)
}

// Sync stores what a machine says of itself, and returns what it has to know.
func (d *DB) Sync(ctx context.Context, machine int64, status wire.Status) (synced wire.Synced, err error) {
	stored := wire.Status{Version: label(status.Version), System: label(status.System), Policy: status.Policy, Problem: label(status.Problem)}
	for _, hook := range status.Hooks[:min(len(status.Hooks), 20)] {
		stored.Hooks = append(stored.Hooks, label(hook))
	}
	text, _ := json.Marshal(stored) // strings and numbers
	synced.Head, err = one(ctx, d.pool, headFields, "UPDATE machines SET status = $1, seen = $2 WHERE id = $3 RETURNING "+headColumns, string(text), d.in(0), machine)
	if err == nil {
		err = d.checkShipped(ctx, machine, status.Shipped)
	}
	if err != nil {
		return synced, err
	}
	policy, err := d.Policy(ctx)
	if policy.Version != status.Policy {
		synced.Policy = &wire.Policy{Version: policy.Version, Text: policy.Text}
	}
	return synced, err
}

// checkShipped notes it if a record that was confirmed to a machine is no longer in its chain, and not for its age.
func (d *DB) checkShipped(ctx context.Context, machine int64, shipped wire.Head) error {
	if shipped.Seq <= 0 {
		return nil
	}
	return change(ctx, d.pool, nil, `UPDATE machines SET gap = $1 WHERE id = $2 AND base_seq < $3
		AND NOT EXISTS (SELECT 1 FROM records WHERE machine = $2 AND seq = $3 AND hash = $4)`,
		d.dated(fmt.Sprintf("the server no longer had record %d as it had confirmed it", shipped.Seq)), machine, shipped.Seq, shipped.Hash)
}

func (d *DB) dated(text string) string {
	return d.now().UTC().Format(time.DateOnly) + ": " + label(text)
}

// Enrolment lets one machine join, or any number if it is reusable. They belong to whoever made it.
type Enrolment struct {
	ID        int64     `json:"id"`
	Name      string    `json:"name"`
	OwnerName string    `json:"owner"`
	Reusable  bool      `json:"reusable"`
	Expires   time.Time `json:"expires"`
}

// AddEnrolment returns a new enrolment's token.
func (d *DB) AddEnrolment(ctx context.Context, owner Person, name string, reusable bool, lifetime time.Duration) (string, error) {
	token := wire.EnrolmentPrefix + rand.Text()
	return token, change(ctx, d.pool, nil, "INSERT INTO enrolments VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
		newID(), digest(token), label(name), label(owner.Subject), label(owner.Name), reusable, d.in(0), d.in(lifetime))
}

// Enrolments returns the reusable ones that hold.
func (d *DB) Enrolments(ctx context.Context) ([]Enrolment, error) {
	return all(ctx, d.pool, func(e *Enrolment) []any { return []any{&e.ID, &e.Name, &e.OwnerName, &e.Reusable, stamp{&e.Expires}} },
		"SELECT id, name, owner_name, reusable, expires FROM enrolments WHERE reusable AND expires > $1 ORDER BY created", d.in(0))
}

// RevokeEnrolment also revokes the machines that joined by it, since its token may have leaked.
func (d *DB) RevokeEnrolment(ctx context.Context, id int64) error {
	return d.write(ctx, func(tx *transaction) error {
		if err := change(ctx, tx, ErrNotFound, "DELETE FROM enrolments WHERE id = $1", id); err != nil {
			return err
		}
		return revoke(ctx, tx, "enrolment", id)
	})
}

// Enrol trades an enrolment's token for a machine's, or returns [ErrNotFound].
func (d *DB) Enrol(ctx context.Context, token, name string) (wire.Enrolled, error) {
	enrolled := wire.Enrolled{ID: newID(), Token: wire.MachinePrefix + rand.Text()}
	err := d.write(ctx, func(tx *transaction) error {
		var owner string
		enrolment, err := one(ctx, tx, func(id *int64) []any { return []any{id, &owner, &enrolled.Owner} },
			"UPDATE enrolments SET expires = CASE WHEN reusable THEN expires ELSE 0 END WHERE token = $1 AND expires > $2 RETURNING id, owner, owner_name", digest(token), d.in(0))
		if err != nil {
			return err
		}
		return change(ctx, tx, nil, "INSERT INTO machines (id, token, enrolment, name, owner, owner_name, seen) VALUES ($1, $2, $3, $4, $5, $6, $7)",
			enrolled.ID, digest(enrolled.Token), enrolment, label(name), owner, enrolled.Owner, d.in(0))
	})
	return enrolled, err
}
