package db

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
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
	Silent    bool        `json:"silent"`           // it has not been heard of for some days
	Outdated  bool        `json:"outdated"`         // its policy is not the current one
}

// Concern is a reason to look at a machine.
type Concern string

// The concerns. Each is a column of [concerned].
const (
	BrokenLog Concern = "broken"
	Unhooked  Concern = "unhooked"
	Outdated  Concern = "outdated"
	Silent    Concern = "silent"
)

// concerned is the machines with their concerns. One that is revoked has none, but for its log.
// Nor has one that joined by a reusable token and has been quiet for an hour, since its job has ended.
const concerned = `(SELECT id, name, owner, owner_name, token IS NULL AS revoked, status, seen, head_seq, gap, damage, gap != '' OR damage != '' AS broken,
		active AND unhooked AS unhooked,
		active AND policy != (SELECT coalesce(max(version), 0) FROM policies) AS outdated,
		active AND seen < $2 AS silent
	FROM (SELECT *, token IS NOT NULL AND (seen > $1 OR enrolment NOT IN (SELECT id FROM enrolments WHERE reusable)) AS active FROM machines WHERE id != 0) m) m`

// bounds returns the arguments of [concerned], and then others. A laptop is silent only after a weekend.
func (d *DB) bounds(others ...any) []any {
	return append([]any{d.in(-time.Hour), d.in(-3 * day)}, others...)
}

const selectMachines = "SELECT id, name, owner, owner_name, revoked, status, seen, head_seq, gap, damage, silent, outdated FROM " + concerned

func (m *Machine) fields() []any {
	return []any{&m.ID, &m.Name, &m.Owner, &m.OwnerName, &m.Revoked, encoded[wire.Status]{&m.Status}, stamp{&m.Seen}, &m.Records, &m.Gap, &m.Damage, &m.Silent, &m.Outdated}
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
	return one(ctx, d.pool, (*Machine).fields, selectMachines+" WHERE id = $3", d.bounds(id)...)
}

// Machines returns some of those with a concern, or with "" of all: the gravest first, and then by last contact.
func (d *DB) Machines(ctx context.Context, only Concern, offset, limit int) ([]Machine, error) {
	where := ""
	if slices.Contains([]Concern{BrokenLog, Unhooked, Outdated, Silent}, only) {
		where = " WHERE " + string(only)
	}
	return all(ctx, d.pool, (*Machine).fields,
		selectMachines+where+" ORDER BY revoked, broken DESC, unhooked DESC, outdated DESC, silent DESC, seen DESC, id LIMIT $3 OFFSET $4", d.bounds(limit, offset)...)
}

// CountMachines returns how many have each concern, and under "" how many there are.
func (d *DB) CountMachines(ctx context.Context) (map[Concern]int, error) {
	n, err := one(ctx, d.pool, func(n *[5]int) []any { return []any{&n[0], &n[1], &n[2], &n[3], &n[4]} }, `SELECT count(*), count(*) FILTER (WHERE broken),
		count(*) FILTER (WHERE unhooked), count(*) FILTER (WHERE outdated), count(*) FILTER (WHERE silent) FROM `+concerned, d.bounds()...)
	return map[Concern]int{"": n[0], BrokenLog: n[1], Unhooked: n[2], Outdated: n[3], Silent: n[4]}, err
}

// Revoke ends a machine's token, and withdraws its requests. Its records stay.
func (d *DB) Revoke(ctx context.Context, id int64) error {
	return d.write(ctx, func(tx *transaction) error { return revoke(ctx, tx, "id", id) })
}

func revoke(ctx context.Context, tx *transaction, column string, id int64) error {
	if err := change(ctx, tx, nil, "UPDATE machines SET token = NULL WHERE "+column+" = $1", id); err != nil {
		return err
	}
	withdrawn, err := all(ctx, tx, itself[string],
		"UPDATE team_requests SET state = 'withdrawn' WHERE state = 'waiting' AND machine IN (SELECT id FROM machines WHERE "+column+" = $1) RETURNING id", id)
	tx.topics = append([]string{InboxTopic}, withdrawn[:min(len(withdrawn), wire.MaxWaiting)]...) // a NOTIFY holds few more; the others' calls run out
	return err
}

// Sync stores what a machine says of itself, and returns what it has to know.
func (d *DB) Sync(ctx context.Context, machine int64, status wire.Status) (synced wire.Synced, err error) {
	stored := wire.Status{Version: label(status.Version), System: label(status.System), Policy: status.Policy, Problem: label(status.Problem),
		Hooks: labels(status.Hooks), Unhooked: labels(status.Unhooked)}
	text, _ := json.Marshal(stored) // strings and numbers
	synced.Head, err = one(ctx, d.pool, headFields, "UPDATE machines SET status = $1, seen = $2, policy = $3, unhooked = $4 WHERE id = $5 RETURNING "+headColumns,
		string(text), d.in(0), status.Policy, len(status.Unhooked) > 0, machine)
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
