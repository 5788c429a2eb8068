// Package db is the server's store: one set of queries for SQLite and PostgreSQL.
//
// Replicas share nothing else, so each race is settled by one conditional UPDATE or one primary key.
// Times are stored as Unix microseconds, and tokens as their digests.
package db

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/store"
)

// The failures that are the caller's, not the database's.
var (
	ErrNotFound = errors.New("there is no such thing")
	ErrConflict = errors.New("it has changed meanwhile")
	ErrFull     = errors.New("too many requests of this machine are waiting")
)

// DB is an open store. It is safe for concurrent use.
type DB struct {
	pool    *sql.DB
	dialect dialect
	hub     *hub
	now     func() time.Time
	// appending lets only a few batches in at once, so that a flood of records leaves connections for answers.
	appending *semaphore.Weighted
}

// dialect is what SQL cannot say for both databases.
type dialect interface {
	// lockSchema keeps other replicas from migrating until the transaction ends.
	lockSchema(context.Context, *transaction) error
	insertAll(ctx context.Context, tx *transaction, table string, columns []string, rows [][]any) error
	// announce wakes the other replicas' subscribers, if the transaction commits.
	announce(ctx context.Context, tx *transaction, topic string) error
	close()
}

// OpenHome opens the store in a home's herma.db.
func OpenHome(ctx context.Context, home string) (*DB, error) {
	pool, err := store.Open(ctx, home)
	if err != nil {
		return nil, err
	}
	return start(ctx, pool, sqlite{}, newHub())
}

func start(ctx context.Context, pool *sql.DB, dialect dialect, hub *hub) (*DB, error) {
	d := &DB{pool: pool, dialect: dialect, hub: hub, now: time.Now, appending: semaphore.NewWeighted(connections / 4)}
	if err := d.migrate(ctx); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// Close closes the connections.
func (d *DB) Close() error {
	d.dialect.close()
	return d.pool.Close()
}

// Ping reports whether the database answers.
func (d *DB) Ping(ctx context.Context) error { return d.pool.PingContext(ctx) }

type transaction struct {
	*sql.Tx
	conn   *sql.Conn
	topics []string // to wake once it has committed
}

func (d *DB) write(ctx context.Context, work func(*transaction) error) error {
	conn, err := d.pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	tx := &transaction{conn: conn}
	if tx.Tx, err = conn.BeginTx(ctx, nil); err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it does nothing after a commit, and else the first error is the cause
	if err := work(tx); err != nil {
		return err
	}
	topics := strings.Join(tx.topics, " ")
	if topics != "" {
		if err := d.dialect.announce(ctx, tx, topics); err != nil {
			return err
		}
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	d.hub.wake(topics)
	return nil
}

// querier is the pool or a transaction.
type querier interface {
	ExecContext(context.Context, string, ...any) (sql.Result, error)
	QueryContext(context.Context, string, ...any) (*sql.Rows, error)
}

// change runs a statement, and returns otherwise if it touched no row.
func change(ctx context.Context, q querier, otherwise error, statement string, args ...any) error {
	result, err := q.ExecContext(ctx, statement, args...)
	if err != nil {
		return err
	}
	if n, err := result.RowsAffected(); n > 0 || err != nil {
		return err
	}
	return otherwise
}

// all reads a query's rows. fields says where in a value each column goes.
func all[T any](ctx context.Context, q querier, fields func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	values := []T{}
	for rows.Next() {
		var value T
		if err := rows.Scan(fields(&value)...); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, rows.Err()
}

// one is [all] for one row, or [ErrNotFound].
func one[T any](ctx context.Context, q querier, fields func(*T) []any, query string, args ...any) (value T, err error) {
	values, err := all(ctx, q, fields, query, args...)
	if err != nil {
		return value, err
	} else if len(values) == 0 {
		return value, ErrNotFound
	}
	return values[0], nil
}

// placeholders returns ($1, $2), ($3, $4) and the like.
func placeholders(rows, columns int) string {
	marks := make([]string, rows*columns)
	for i := range marks {
		marks[i] = fmt.Sprint("$", i+1)
	}
	var tuples []string
	for row := range slices.Chunk(marks, columns) {
		tuples = append(tuples, "("+strings.Join(row, ", ")+")")
	}
	return strings.Join(tuples, ", ")
}

func itself[T any](value *T) []any { return []any{value} }

// stamp scans a time. 0 is the zero time.
type stamp struct{ *time.Time }

func (s stamp) Scan(value any) error {
	micros, ok := value.(int64)
	if !ok {
		return fmt.Errorf("%v is no time", value)
	} else if micros != 0 {
		*s.Time = time.UnixMicro(micros).UTC()
	}
	return nil
}

func (d *DB) in(span time.Duration) int64 { return d.now().Add(span).UnixMicro() }

// plausible keeps a machine's wrong clock from pinning a record to the top.
func (d *DB) plausible(t time.Time) time.Time {
	if now := d.now(); t.Unix() <= 0 || t.After(now) {
		return now
	}
	return t
}

func digest(token string) []byte {
	sum := sha256.Sum256([]byte(token))
	return sum[:]
}

// label makes a stranger's text fit for a column: PostgreSQL takes no NUL, no invalid UTF-8 and no long key.
func label(text string) string { return display.Clip(display.Visible(text), 300) }

// labels takes only the first few, each once, which bounds the rows that one record adds.
func labels(texts []string) (some []string) {
	for _, text := range texts[:min(len(texts), 20)] {
		if text = label(text); !slices.Contains(some, text) {
			some = append(some, text)
		}
	}
	return some
}

type sqlite struct{}

func (sqlite) lockSchema(context.Context, *transaction) error       { return nil } // every transaction has the lock
func (sqlite) announce(context.Context, *transaction, string) error { return nil }
func (sqlite) close()                                               {}

func (sqlite) insertAll(ctx context.Context, tx *transaction, table string, columns []string, rows [][]any) error {
	insert, err := tx.PrepareContext(ctx, "INSERT INTO "+table+" ("+strings.Join(columns, ", ")+") VALUES (?"+strings.Repeat(", ?", len(columns)-1)+")")
	if err != nil {
		return err
	}
	defer insert.Close()
	for _, row := range rows {
		if _, err := insert.ExecContext(ctx, row...); err != nil {
			return err
		}
	}
	return nil
}
