package db

import (
	"context"
	"encoding/json"
	"time"
)

// Role is what a person may do. Each includes those before it, and the zero value may do nothing.
type Role int

// The roles.
const (
	Viewer Role = iota + 1
	Approver
	Admin
)

func (r Role) String() string { return [...]string{"stranger", "viewer", "approver", "admin"}[r] }

// Person is someone who has signed in.
type Person struct {
	Subject string // the provider's lasting id
	Name    string
	Role    Role
	Claims  []string // what the provider said of them, by which the role is given anew at each call
}

func (p *Person) fields() []any {
	return []any{&p.Subject, &p.Name, &p.Role, encoded[[]string]{&p.Claims}}
}

// SignIn stores a session, which has two secrets.
func (d *DB) SignIn(ctx context.Context, p Person, cookie, token string, lifetime time.Duration) error {
	claims, _ := json.Marshal(p.Claims) // strings
	return change(ctx, d.pool, nil, "INSERT INTO sign_ins VALUES ($1, $2, $3, $4, $5, $6, $7)",
		digest(cookie), digest(token), label(p.Subject), label(p.Name), int(p.Role), d.in(lifetime), string(claims))
}

// PersonByCookie returns whose session a cookie is, or [ErrNotFound].
func (d *DB) PersonByCookie(ctx context.Context, cookie string) (Person, error) {
	return one(ctx, d.pool, (*Person).fields, "SELECT subject, name, role, claims FROM sign_ins WHERE cookie = $1 AND expires > $2", digest(cookie), d.in(0))
}

// PersonByToken returns whose session a token is, or [ErrNotFound].
func (d *DB) PersonByToken(ctx context.Context, token string) (Person, error) {
	return one(ctx, d.pool, (*Person).fields, "SELECT subject, name, role, claims FROM sign_ins WHERE token = $1 AND expires > $2", digest(token), d.in(0))
}

// SignOut ends a session.
func (d *DB) SignOut(ctx context.Context, token string) error {
	return change(ctx, d.pool, nil, "DELETE FROM sign_ins WHERE token = $1", digest(token))
}

// Attend tells machines, for a while, that an approver is there.
func (d *DB) Attend(ctx context.Context, span time.Duration) error {
	return change(ctx, d.pool, nil, "UPDATE presence SET expires = $1 WHERE expires < $1", d.in(span))
}
