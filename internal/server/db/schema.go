package db

import (
	"context"
	"fmt"
)

// migrations are applied in order, on either database. One that has been released never changes.
// They are counted apart from the rest of herma.db, which a hook opens without this package.
var migrations = []string{`
	CREATE TABLE sign_ins (
		cookie  BYTEA PRIMARY KEY,
		token   BYTEA NOT NULL UNIQUE,
		subject TEXT NOT NULL,
		name    TEXT NOT NULL,
		role    INTEGER NOT NULL,
		expires BIGINT NOT NULL
	);
	CREATE TABLE presence (expires BIGINT NOT NULL);
	INSERT INTO presence VALUES (0);

	CREATE TABLE enrolments (
		id         BIGINT PRIMARY KEY,
		token      BYTEA NOT NULL UNIQUE,
		name       TEXT NOT NULL,
		owner      TEXT NOT NULL,
		owner_name TEXT NOT NULL,
		reusable   BOOLEAN NOT NULL,
		created    BIGINT NOT NULL,
		expires    BIGINT NOT NULL
	);
	CREATE TABLE machines (
		id         BIGINT PRIMARY KEY,
		token      BYTEA UNIQUE, -- NULL once it is revoked
		enrolment  BIGINT NOT NULL DEFAULT 0,
		name       TEXT NOT NULL DEFAULT '',
		owner      TEXT NOT NULL DEFAULT '',
		owner_name TEXT NOT NULL DEFAULT '',
		status     TEXT NOT NULL DEFAULT '{}',
		seen       BIGINT NOT NULL DEFAULT 0,
		head_seq   BIGINT NOT NULL DEFAULT 0,
		head_hash  BYTEA,
		log_cursor TEXT NOT NULL DEFAULT '',
		base_seq   BIGINT NOT NULL DEFAULT 0, -- the last record that retention has removed
		base_hash  BYTEA,
		gap        TEXT NOT NULL DEFAULT '',
		damage     TEXT NOT NULL DEFAULT '',
		verified   BIGINT NOT NULL DEFAULT 0
	);
	INSERT INTO machines (id) VALUES (0);

	CREATE TABLE team_requests (
		id          TEXT PRIMARY KEY,
		machine     BIGINT NOT NULL,
		request     TEXT NOT NULL,
		state       TEXT NOT NULL CHECK (state IN ('waiting', 'answered', 'withdrawn')),
		choice      TEXT NOT NULL DEFAULT '',
		answered_by TEXT NOT NULL DEFAULT '',
		note        TEXT NOT NULL DEFAULT '',
		created     BIGINT NOT NULL,
		awaited     BIGINT NOT NULL,
		expires     BIGINT NOT NULL
	);
	CREATE INDEX team_requests_waiting ON team_requests (created, id) WHERE state = 'waiting';
	CREATE INDEX team_requests_by_machine ON team_requests (machine) WHERE state = 'waiting';

	CREATE TABLE policies (
		version BIGINT PRIMARY KEY,
		body    TEXT NOT NULL,
		author  TEXT NOT NULL,
		note    TEXT NOT NULL,
		created BIGINT NOT NULL
	);

	CREATE TABLE records (
		machine BIGINT NOT NULL,
		seq     BIGINT NOT NULL,
		logged  BIGINT NOT NULL,
		hash    BYTEA NOT NULL,
		line    BYTEA NOT NULL,
		PRIMARY KEY (machine, seq)
	);
	CREATE INDEX records_by_time ON records (logged, machine, seq);
	CREATE INDEX records_by_machine ON records (machine, logged, seq);
	CREATE TABLE marks (
		mark    TEXT NOT NULL,
		logged  BIGINT NOT NULL,
		machine BIGINT NOT NULL,
		seq     BIGINT NOT NULL,
		PRIMARY KEY (mark, logged, machine, seq)
	);
	CREATE TABLE tallies (
		kind   TEXT NOT NULL,
		bucket BIGINT NOT NULL,
		name   TEXT NOT NULL,
		total  BIGINT NOT NULL,
		PRIMARY KEY (kind, bucket, name)
	)`, `
	ALTER TABLE sign_ins ADD COLUMN claims TEXT NOT NULL DEFAULT '[]';
	ALTER TABLE machines ADD COLUMN policy BIGINT NOT NULL DEFAULT 0;
	ALTER TABLE machines ADD COLUMN unhooked BOOLEAN NOT NULL DEFAULT FALSE;
	CREATE TABLE outcomes (
		id        TEXT NOT NULL, -- of the record's entry
		machine   BIGINT NOT NULL,
		logged    BIGINT NOT NULL,
		outcome   TEXT NOT NULL,
		exit_code BIGINT,
		PRIMARY KEY (id, machine)
	);
	CREATE INDEX outcomes_by_time ON outcomes (logged)`,
}

func (d *DB) migrate(ctx context.Context) error {
	return d.write(ctx, func(tx *transaction) error {
		if err := d.dialect.lockSchema(ctx, tx); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, "CREATE TABLE IF NOT EXISTS server_formats (format INTEGER PRIMARY KEY)"); err != nil {
			return err
		}
		format, err := one(ctx, tx, itself[int], "SELECT count(*) FROM server_formats")
		if err != nil {
			return err
		} else if format > len(migrations) {
			return fmt.Errorf("a newer herma wrote the server's tables (format %d; this one knows %d), so upgrade herma", format, len(migrations))
		}
		for ; format < len(migrations); format++ {
			if _, err := tx.ExecContext(ctx, fmt.Sprintf("%s; INSERT INTO server_formats VALUES (%d)", migrations[format], format+1)); err != nil {
				return fmt.Errorf("cannot bring the server's tables to format %d: %w", format+1, err)
			}
		}
		return nil
	})
}
