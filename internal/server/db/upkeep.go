package db

import (
	"context"
	"errors"
	"time"
)

// Prune removes what has expired, and the records from before a time. Replicas may do so at once.
func (d *DB) Prune(ctx context.Context, before time.Time) error {
	now, cutoff := d.in(0), before.UnixMicro()
	machines, err := all(ctx, d.pool, itself[int64], "SELECT DISTINCT machine FROM records WHERE logged < $1", cutoff)
	for _, machine := range machines {
		err = errors.Join(err, d.shorten(ctx, machine, cutoff))
	}
	return errors.Join(err,
		change(ctx, d.pool, nil, "DELETE FROM sign_ins WHERE expires < $1", now),
		change(ctx, d.pool, nil, "DELETE FROM enrolments WHERE expires < $1", now),
		change(ctx, d.pool, nil, "DELETE FROM team_requests WHERE expires < $1", now),
		change(ctx, d.pool, nil, "DELETE FROM outcomes WHERE logged < $1", cutoff),
		change(ctx, d.pool, nil, "DELETE FROM marks WHERE logged < $1", cutoff),
		change(ctx, d.pool, nil, "DELETE FROM tallies WHERE bucket < $1", before.Truncate(day).UnixMicro()),
		// A laptop may come back after any time. What joined by a reusable token can join again.
		change(ctx, d.pool, nil, `DELETE FROM machines WHERE id != 0 AND seen < $1 AND base_seq = head_seq
			AND (token IS NULL OR enrolment IN (SELECT id FROM enrolments WHERE reusable))`, cutoff))
}

// shorten removes only the start of a chain, and keeps the hash that the rest hangs on.
func (d *DB) shorten(ctx context.Context, machine, cutoff int64) error {
	type aged struct {
		link
		logged int64
	}
	for {
		oldest, err := all(ctx, d.pool, func(a *aged) []any { return []any{&a.seq, &a.hash, &a.logged} },
			"SELECT seq, hash, logged FROM records WHERE machine = $1 ORDER BY seq LIMIT 5000", machine)
		var base link
		for _, record := range oldest {
			if record.logged >= cutoff {
				break
			}
			base = record.link
		}
		if err != nil || base.seq == 0 {
			return err
		}
		err = d.write(ctx, func(tx *transaction) error {
			if err := change(ctx, tx, nil, "UPDATE machines SET base_seq = $1, base_hash = $2 WHERE id = $3 AND base_seq < $1", base.seq, base.hash, machine); err != nil {
				return err
			}
			return change(ctx, tx, nil, "DELETE FROM records WHERE machine = $1 AND seq <= $2", machine, base.seq)
		})
		if err != nil {
			return err
		}
	}
}

// VerifyDue checks each chain that no replica has checked for a day, and returns the machines whose chain is broken.
func (d *DB) VerifyDue(ctx context.Context) (broken []int64, err error) {
	due, err := all(ctx, d.pool, itself[int64], "SELECT id FROM machines WHERE id != 0 AND verified < $1", d.in(-day))
	for _, machine := range due {
		if err := change(ctx, d.pool, ErrConflict, "UPDATE machines SET verified = $1 WHERE id = $2 AND verified < $3", d.in(0), machine, d.in(-day)); errors.Is(err, ErrConflict) {
			continue
		}
		if damage, err := d.Verify(ctx, machine); err != nil {
			return broken, err
		} else if damage != "" {
			broken = append(broken, machine)
		}
	}
	return broken, err
}
