package db

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/audit"
)

// Record is one line of a machine's audit log.
type Record struct {
	audit.Entry
	Class       Class  `json:"class"`
	Machine     int64  `json:"machine_id,omitempty"`
	MachineName string `json:"machine,omitempty"`
	Seq         int64  `json:"seq"`
}

// Cursor is a place among all records, which are ordered by time. The zero value is after the newest.
type Cursor struct{ logged, machine, seq int64 }

// ParseCursor reads what [Cursor.String] wrote.
func ParseCursor(text string) (c Cursor, err error) {
	if text != "" {
		_, err = fmt.Sscanf(text, "%d.%d.%d", &c.logged, &c.machine, &c.seq)
	}
	return c, err
}

func (c Cursor) String() string {
	if c == (Cursor{}) {
		return ""
	}
	return fmt.Sprintf("%d.%d.%d", c.logged, c.machine, c.seq)
}

// Time is that of the record at the cursor.
func (c Cursor) Time() time.Time { return time.UnixMicro(c.logged).UTC() }

// Query selects records. Its zero fields select all.
type Query struct {
	Words      []string // each is somewhere in the command, its folder, agent, user or rules, in any case
	Class      Class
	Rule, Host string
	Machine    int64
	Before     Cursor
	Limit      int // of the records returned
	Effort     int // how many may be looked at, which bounds the cost however many there are
}

// Search returns records, newest first, and where to go on, which is zero at the end. An index
// narrows it by rule, host, class or machine. The other conditions are tried on each record.
func (d *DB) Search(ctx context.Context, q Query) ([]Record, Cursor, error) {
	found, next, err := d.search(ctx, q)
	if err != nil {
		return nil, Cursor{}, err
	}
	return found, next, errors.Join(d.fillNames(ctx, found), d.fillOutcomes(ctx, found))
}

func (d *DB) search(ctx context.Context, q Query) (found []Record, next Cursor, err error) {
	q.Words = slices.Clone(q.Words)
	for i := range q.Words {
		q.Words[i] = strings.ToLower(q.Words[i])
	}
	found, next = []Record{}, q.Before
	for chunk, left := q.Limit+1, max(q.Effort, q.Limit+1); left > 0; chunk = min(4*chunk, 5000) {
		size := min(chunk, left)
		rows, err := d.candidates(ctx, &q, next, size)
		if err != nil {
			return nil, Cursor{}, err
		}
		for _, row := range rows {
			if record, matches := q.match(&row); matches && len(found) == q.Limit {
				return found, next, nil
			} else if matches {
				found = append(found, record)
			}
			next = row.Cursor
		}
		if left -= size; len(rows) < size {
			return found, Cursor{}, nil
		}
	}
	return found, next, nil
}

type candidate struct {
	Cursor
	line []byte
}

func (d *DB) candidates(ctx context.Context, q *Query, before Cursor, limit int) ([]candidate, error) {
	fields := func(c *candidate) []any { return []any{&c.logged, &c.machine, &c.seq, &c.line} }
	logged := cmp.Or(before.logged, math.MaxInt64)
	switch marks := q.marks(); {
	case len(marks) > 0:
		return all(ctx, d.pool, fields, `SELECT logged, machine, seq, (SELECT line FROM records r WHERE r.machine = m.machine AND r.seq = m.seq) FROM marks m
			WHERE mark = $1 AND (logged, machine, seq) < ($2, $3, $4) ORDER BY logged DESC, machine DESC, seq DESC LIMIT $5`, marks[0], logged, before.machine, before.seq, limit)
	case q.Machine != 0:
		return all(ctx, d.pool, fields, `SELECT logged, machine, seq, line FROM records
			WHERE machine = $1 AND (logged, seq) < ($2, $3) ORDER BY logged DESC, seq DESC LIMIT $4`, q.Machine, logged, before.seq, limit)
	}
	return all(ctx, d.pool, fields, `SELECT logged, machine, seq, line FROM records
		WHERE (logged, machine, seq) < ($1, $2, $3) ORDER BY logged DESC, machine DESC, seq DESC LIMIT $4`, logged, before.machine, before.seq, limit)
}

func (q *Query) marks() []string {
	return marksOf(q.Class, strings.Fields(label(q.Rule)), label(q.Host))
}

func (q *Query) match(c *candidate) (Record, bool) {
	if c.line == nil || q.Machine != 0 && q.Machine != c.machine || !q.mayMatch(c.line) {
		return Record{}, false
	}
	r := Record{Entry: parse(c.line), Machine: c.machine, Seq: c.seq}
	r.Class, r.Time = classOf(&r.Entry), c.Time()
	if cmp.Or(q.Class, r.Class) != r.Class || q.Rule != "" && !slices.Contains(r.Rules, q.Rule) || q.Host != "" && hostOf(&r.Entry) != q.Host {
		return r, false
	}
	return r, !slices.ContainsFunc(q.Words, func(word string) bool {
		return !strings.Contains(strings.ToLower(strings.Join(append([]string{r.Command, r.Detail, r.Dir, r.Via, r.User, r.AnsweredBy}, r.Rules...), "\n")), word)
	})
}

// mayMatch spares most lines from being parsed. It passes over the words that JSON could have written otherwise.
func (q *Query) mayMatch(line []byte) bool {
	if len(q.Words) == 0 || bytes.Contains(line, []byte(`\u`)) {
		return true
	}
	line = bytes.ToLower(line)
	return !slices.ContainsFunc(q.Words, func(word string) bool {
		return !strings.ContainsAny(word, "\"\\\t\n\r") && !bytes.Contains(line, []byte(word))
	})
}

// fillNames gives records the names of their machines.
func (d *DB) fillNames(ctx context.Context, records []Record) error {
	var ids []string
	for i := range records {
		ids = append(ids, fmt.Sprint(records[i].Machine))
	}
	if len(ids) == 0 {
		return nil
	}
	slices.Sort(ids)
	machines, err := all(ctx, d.pool, func(m *Machine) []any { return []any{&m.ID, &m.Name} },
		"SELECT id, name FROM machines WHERE id IN ("+strings.Join(slices.Compact(ids), ", ")+")")
	names := map[int64]string{}
	for _, m := range machines {
		names[m.ID] = m.Name
	}
	for i := range records {
		records[i].MachineName = names[records[i].Machine]
	}
	return err
}
