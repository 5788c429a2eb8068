package db

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/herma-guard/herma/internal/team/wire"
)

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
