// Package store opens herma.db, and brings it up to date.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	_ "modernc.org/sqlite" // the driver

	"github.com/herma-guard/herma/internal/atomicfile"
)

// migrations are applied in order, and the database's user_version counts
// them. One that has been released never changes.
var migrations = []string{
	`CREATE TABLE requests (
		id          TEXT PRIMARY KEY,
		fingerprint TEXT NOT NULL,
		request     TEXT NOT NULL,
		state       TEXT NOT NULL CHECK (state IN ('waiting', 'answered', 'closed')),
		choice      INTEGER NOT NULL DEFAULT 0,
		answered_by TEXT NOT NULL DEFAULT '',
		reason      TEXT NOT NULL DEFAULT '',
		created     INTEGER NOT NULL,
		expires     INTEGER NOT NULL
	);
	CREATE INDEX requests_by_fingerprint ON requests (fingerprint);
	CREATE TABLE listeners (id TEXT PRIMARY KEY, expires INTEGER NOT NULL);`,
	`CREATE TABLE gateway_messages (
		digest  BLOB PRIMARY KEY,
		chat    TEXT, -- NULL once the message has been dealt with
		expires INTEGER NOT NULL
	);
	CREATE TABLE gateway_prompts (
		token   TEXT PRIMARY KEY,
		sent    TEXT NOT NULL,
		closing TEXT NOT NULL,
		expires INTEGER NOT NULL
	);`,
	// The inbox does what SQL cannot: it takes the passwords out of what is stored.
	`CREATE TABLE chores (name TEXT PRIMARY KEY);
	INSERT INTO chores VALUES ('mask');`,
}

// Path is the database of a home.
func Path(home string) string { return filepath.Join(home, "herma.db") }

// Exists reports whether a home may have a database, so that only looking creates none.
func Exists(home string) bool {
	_, err := os.Stat(Path(home))
	return !errors.Is(err, fs.ErrNotExist)
}

// Open returns the database of a home, creating both if need be. A transaction takes the write lock at once.
func Open(ctx context.Context, home string) (*sql.DB, error) {
	db, err := open(ctx, home)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", Path(home), err)
	}
	return db, nil
}

// OpenToRead also works where nothing can be written, as in the sandbox.
func OpenToRead(ctx context.Context, home string) (*sql.DB, error) {
	db, err := Open(ctx, home)
	if err == nil {
		return db, nil
	}
	// SQLite can follow a log that a writer has open, but cannot start one.
	query := "immutable=1"
	if _, err := os.Stat(Path(home) + "-wal"); err == nil {
		query = "mode=ro"
	}
	db, again := connect(ctx, home, query)
	if again != nil {
		return nil, err
	}
	return db, nil
}

func open(ctx context.Context, home string) (*sql.DB, error) {
	if err := atomicfile.MkdirAll(home, 0o700); err != nil {
		return nil, err
	}
	// SQLite does not wait for the lock that the switch to WAL needs.
	unlock, err := atomicfile.Lock(Path(home))
	if err != nil {
		return nil, err
	}
	defer unlock()
	if !Exists(home) {
		if err := atomicfile.Write(Path(home), nil, 0o600); err != nil { // SQLite would make it readable by all
			return nil, err
		}
	}
	return connect(ctx, home, "_txlock=immediate&_pragma=busy_timeout(30000)&_pragma=journal_mode(wal)&_pragma=synchronous(normal)&_pragma=foreign_keys(on)")
}

func connect(ctx context.Context, home, query string) (*sql.DB, error) {
	address := url.URL{Scheme: "file", Path: filepath.ToSlash(Path(home)), OmitHost: true, RawQuery: query}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // goroutines queue here, not in SQLite's busy loop
	if err := migrate(ctx, db); err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

func migrate(ctx context.Context, db *sql.DB) error {
	var version int
	if err := db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil {
		return err
	}
	if version > len(migrations) {
		return fmt.Errorf("a newer herma wrote it (format %d; this one knows %d), so upgrade herma", version, len(migrations))
	}
	for ; version < len(migrations); version++ {
		err := InTransaction(ctx, db, func(tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, fmt.Sprintf("%s; PRAGMA user_version = %d", migrations[version], version+1))
			return err
		})
		if err != nil {
			return fmt.Errorf("cannot bring it to format %d: %w", version+1, err)
		}
	}
	return nil
}

// InTransaction commits what work does, unless it fails.
func InTransaction(ctx context.Context, db *sql.DB, work func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := work(tx); err != nil {
		_ = tx.Rollback() // the first error is the cause
		return err
	}
	return tx.Commit()
}

// Check reads all of a home's database, if it has one, and reports damage.
func Check(ctx context.Context, home string) error {
	if !Exists(home) {
		return nil
	}
	db, err := OpenToRead(ctx, home)
	if err != nil {
		return err
	}
	defer db.Close()
	var verdict string
	if err = db.QueryRowContext(ctx, "PRAGMA integrity_check(1)").Scan(&verdict); err == nil && verdict != "ok" {
		err = errors.New("database disk image is malformed")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", Path(home), err)
	}
	return nil
}
