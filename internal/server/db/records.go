package db

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/herma-guard/herma/internal/team/wire"
)

// ErrBadChain says that a batch's lines do not lead to the head that it names.
var ErrBadChain = errors.New("the batch's lines do not match its hash")

const headColumns = "head_seq, head_hash, log_cursor"

func headFields(h *wire.Head) []any { return []any{&h.Seq, &h.Hash, &h.Cursor} }

// Head returns the end of a machine's chain.
func (d *DB) Head(ctx context.Context, machine int64) (wire.Head, error) {
	return one(ctx, d.pool, headFields, "SELECT "+headColumns+" FROM machines WHERE id = $1", machine)
}

// ingest is the rows that a batch comes to.
type ingest struct {
	records, marks [][]any
	tallies        tallies
}

func (d *DB) prepare(machine int64, batch *wire.Batch) (*ingest, error) {
	in := &ingest{records: make([][]any, len(batch.Lines)), tallies: tallies{}}
	seq, hash := batch.After.Seq, batch.After.Hash
	for i, line := range batch.Lines {
		seq, hash = seq+1, wire.Link(hash, line)
		entry := parse(line)
		entry.Time = d.plausible(entry.Time)
		logged, class, rules, host := entry.Time.UnixMicro(), classOf(&entry), labels(entry.Rules), hostOf(&entry)
		in.records[i] = []any{machine, seq, logged, hash, line}
		for _, mark := range marksOf(class, rules, host) {
			in.marks = append(in.marks, []any{mark, logged, machine, seq})
		}
		in.tallies.count(&entry, class, rules, host)
	}
	if seq != batch.Next.Seq || !bytes.Equal(hash, batch.Next.Hash) {
		return nil, ErrBadChain
	}
	return in, nil
}

// Append stores a batch if it follows the machine's head. So one that is sent twice is stored once.
func (d *DB) Append(ctx context.Context, machine int64, batch *wire.Batch) (wire.Shipped, error) {
	if err := d.appending.Acquire(ctx, 1); err != nil {
		return wire.Shipped{}, err
	}
	defer d.appending.Release(1)
	in, err := d.prepare(machine, batch)
	if err != nil {
		return wire.Shipped{}, err
	}
	err = d.write(ctx, func(tx *transaction) error {
		if err := d.advance(ctx, tx, machine, batch); err != nil {
			return err
		}
		if err := d.dialect.insertAll(ctx, tx, "records", []string{"machine", "seq", "logged", "hash", "line"}, in.records); err != nil {
			return err
		}
		if len(in.marks) > 0 {
			if err := d.dialect.insertAll(ctx, tx, "marks", []string{"mark", "logged", "machine", "seq"}, in.marks); err != nil {
				return err
			}
		}
		return in.tallies.store(ctx, tx) // last, since all machines share these rows
	})
	if errors.Is(err, ErrConflict) {
		head, err := d.Head(ctx, machine)
		return wire.Shipped{Head: head}, err
	}
	return wire.Shipped{Stored: err == nil, Head: batch.Next}, err
}

func (d *DB) advance(ctx context.Context, tx *transaction, machine int64, batch *wire.Batch) error {
	gap := ""
	if batch.Gap != "" {
		gap = d.dated(batch.Gap)
	}
	return change(ctx, tx, ErrConflict, `UPDATE machines SET head_seq = $1, head_hash = $2, log_cursor = $3, seen = $4, gap = coalesce(nullif($5, ''), gap)
		WHERE id = $6 AND head_seq = $7 AND (head_seq = 0 AND $8 OR head_hash = $9)`,
		batch.Next.Seq, batch.Next.Hash, batch.Next.Cursor, d.in(0), gap, machine, batch.After.Seq, len(batch.After.Hash) == 0, batch.After.Hash)
}

// link is a record's place in its chain.
type link struct {
	seq        int64
	hash, line []byte
}

// Verify hashes a machine's records again, and notes and returns the first fault, or "".
func (d *DB) Verify(ctx context.Context, machine int64) (damage string, err error) {
	for range 3 { // retention may move the chain's start meanwhile
		if damage, err = d.firstFault(ctx, machine); damage == "" || err != nil {
			break
		}
	}
	if err != nil {
		return "", err
	}
	return damage, change(ctx, d.pool, nil, "UPDATE machines SET damage = $1, verified = $2 WHERE id = $3", damage, d.in(0), machine)
}

func (d *DB) firstFault(ctx context.Context, machine int64) (string, error) {
	var head link
	at, err := one(ctx, d.pool, func(base *link) []any { return []any{&base.seq, &base.hash, &head.seq, &head.hash} },
		"SELECT base_seq, base_hash, head_seq, head_hash FROM machines WHERE id = $1", machine)
	for err == nil && at.seq < head.seq {
		var links []link
		links, err = all(ctx, d.pool, func(l *link) []any { return []any{&l.seq, &l.hash, &l.line} },
			"SELECT seq, hash, line FROM records WHERE machine = $1 AND seq > $2 AND seq <= $3 ORDER BY seq LIMIT 2000", machine, at.seq, head.seq)
		if err == nil && len(links) == 0 {
			return fmt.Sprintf("record %d has been removed", at.seq+1), nil
		}
		for _, next := range links {
			if next.seq != at.seq+1 {
				return fmt.Sprintf("record %d has been removed", at.seq+1), nil
			} else if !bytes.Equal(next.hash, wire.Link(at.hash, next.line)) {
				return fmt.Sprintf("record %d has been changed", next.seq), nil
			}
			at = next
		}
	}
	if err == nil && !bytes.Equal(at.hash, head.hash) {
		return "the records have been rewritten", nil
	}
	return "", err
}
