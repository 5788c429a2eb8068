package db

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/herma-guard/herma/internal/retry"
)

const (
	connections = 16 // of one replica, besides the one that listens
	channel     = "herma"
	quiet       = 10 * time.Second // after which the listener checks that its connection lives
)

// OpenPostgres opens the store at a postgres:// address, and creates or upgrades its tables.
func OpenPostgres(ctx context.Context, address string) (*DB, error) {
	config, err := pgx.ParseConfig(address)
	if err != nil {
		return nil, err
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = quiet
	}
	pool := stdlib.OpenDB(*config)
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	listening, stop := context.WithCancel(context.WithoutCancel(ctx))
	p, hub := &postgres{stop: stop, done: make(chan struct{})}, newHub()
	go func() {
		defer close(p.done)
		for ok := true; ok; ok = retry.Sleep(listening, 250*time.Millisecond) == nil {
			_ = listen(listening, config, hub) // the pool's own failures are reported
		}
	}()
	return start(ctx, pool, p, hub)
}

type postgres struct {
	stop func()
	done chan struct{}
}

func (p *postgres) close() {
	p.stop()
	<-p.done
}

func (*postgres) lockSchema(ctx context.Context, tx *transaction) error {
	_, err := tx.ExecContext(ctx, "SELECT pg_advisory_xact_lock(hashtext('herma'))")
	return err
}

func (*postgres) announce(ctx context.Context, tx *transaction, topics string) error {
	_, err := tx.ExecContext(ctx, "SELECT pg_notify($1, $2)", channel, topics)
	return err
}

func (*postgres) insertAll(ctx context.Context, tx *transaction, table string, columns []string, rows [][]any) error {
	return tx.conn.Raw(func(conn any) error {
		_, err := conn.(*stdlib.Conn).Conn().CopyFrom(ctx, pgx.Identifier{table}, columns, pgx.CopyFromRows(rows))
		return err
	})
}

// listen passes notifications on until its connection fails.
func listen(ctx context.Context, config *pgx.ConnConfig, hub *hub) error {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, "LISTEN "+channel); err != nil {
		return err
	}
	hub.wakeAll() // for what was announced while nobody listened
	for err == nil {
		limited, cancel := context.WithTimeout(ctx, quiet)
		notification, failure := conn.WaitForNotification(limited)
		cancel()
		if err = failure; err == nil {
			hub.wake(notification.Payload)
		} else if errors.Is(err, context.DeadlineExceeded) {
			limited, cancel := context.WithTimeout(ctx, quiet)
			err = conn.Ping(limited)
			cancel()
		}
	}
	return err
}
