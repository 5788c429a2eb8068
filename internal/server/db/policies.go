package db

import (
	"context"
	"errors"
	"time"
)

// Policy is one version of the team's policy. Version 0 is the empty one, which nobody wrote.
type Policy struct {
	Version int64     `json:"version"`
	Text    string    `json:"text"`
	Author  string    `json:"author,omitempty"`
	Note    string    `json:"note,omitempty"`
	Created time.Time `json:"created,omitzero"`
}

func (p *Policy) fields() []any {
	return []any{&p.Version, &p.Text, &p.Author, &p.Note, stamp{&p.Created}}
}

const selectPolicies = "SELECT version, body, author, note, created FROM policies ORDER BY version DESC"

// Policy returns the version in force.
func (d *DB) Policy(ctx context.Context) (Policy, error) {
	policy, err := one(ctx, d.pool, (*Policy).fields, selectPolicies+" LIMIT 1")
	if errors.Is(err, ErrNotFound) {
		err = nil
	}
	return policy, err
}

// Policies returns some versions, newest first.
func (d *DB) Policies(ctx context.Context, offset, limit int) ([]Policy, error) {
	return all(ctx, d.pool, (*Policy).fields, selectPolicies+" LIMIT $1 OFFSET $2", limit, offset)
}

// AddPolicy stores the next version. It returns [ErrConflict] if that is not p.Version.
func (d *DB) AddPolicy(ctx context.Context, p Policy) error {
	return change(ctx, d.pool, ErrConflict, `INSERT INTO policies SELECT $1, $2, $3, $4, $5
		WHERE $1 = (SELECT coalesce(max(version), 0) + 1 FROM policies) ON CONFLICT DO NOTHING`, p.Version, p.Text, label(p.Author), label(p.Note), d.in(0))
}
