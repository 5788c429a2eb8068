package db

import (
	"context"
	"slices"
	"time"

	"github.com/herma-guard/herma/internal/audit"
)

// AddOutcomes stores how a machine's calls ended. The first word on each stands.
func (d *DB) AddOutcomes(ctx context.Context, machine int64, endings []audit.Ending) error {
	for some := range slices.Chunk(endings, 200) {
		var args []any
		for _, e := range some {
			args = append(args, label(e.ID), machine, d.plausible(e.Time).UnixMicro(), label(e.Outcome), e.ExitCode)
		}
		if err := change(ctx, d.pool, nil, "INSERT INTO outcomes VALUES "+placeholders(len(some), 5)+" ON CONFLICT DO NOTHING", args...); err != nil {
			return err
		}
	}
	return nil
}

// LastOutcome returns the time of the newest, or zero.
func (d *DB) LastOutcome(ctx context.Context) (time.Time, error) {
	return one(ctx, d.pool, func(t *time.Time) []any { return []any{stamp{t}} }, "SELECT coalesce(max(logged), 0) FROM outcomes")
}

// fillOutcomes tells records how their calls ended, where that is known.
func (d *DB) fillOutcomes(ctx context.Context, records []Record) error {
	type call struct {
		id      string
		machine int64
	}
	type row struct {
		call
		audit.Ending
	}
	var ids []any
	open := map[call]*Record{}
	for i := range records {
		if r := &records[i]; r.ID != "" && r.Outcome == "" {
			ids, open[call{label(r.ID), r.Machine}] = append(ids, label(r.ID)), r
		}
	}
	if len(ids) == 0 {
		return nil
	}
	rows, err := all(ctx, d.pool, func(r *row) []any { return []any{&r.id, &r.machine, &r.Outcome, &r.ExitCode} },
		"SELECT id, machine, outcome, exit_code FROM outcomes WHERE id IN "+placeholders(1, len(ids)), ids...)
	for _, found := range rows {
		if r := open[found.call]; r != nil {
			r.Outcome, r.ExitCode = found.Outcome, found.ExitCode
		}
	}
	return err
}
