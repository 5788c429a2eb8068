package db

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/herma-guard/herma/internal/audit"
)

// Ranking is something that is counted by the day.
type Ranking string

// The rankings.
const (
	AskingRules  Ranking = "rule"
	ReachedHosts Ranking = "host"
)

const (
	byClass = "class" // is counted by the hour
	day     = 24 * time.Hour
)

// tallies are counted as records arrive, so that no page has to count records.
type tallies map[tally]int64

type tally struct {
	kind   string
	bucket int64
	name   string
}

func (t tallies) count(e *audit.Entry, class Class, rules []string, host string) {
	t[tally{byClass, e.Time.Truncate(time.Hour).UnixMicro(), string(class)}]++
	today := e.Time.Truncate(day).UnixMicro()
	if class == Asked {
		for _, rule := range rules {
			t[tally{string(AskingRules), today, rule}]++
		}
	}
	if host != "" && e.Verdict == "allow" {
		t[tally{string(ReachedHosts), today, host}]++
	}
}

// store takes the rows in one order, so that two batches cannot deadlock.
func (t tallies) store(ctx context.Context, tx *transaction) error {
	sorted := slices.SortedFunc(maps.Keys(t), func(a, b tally) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.bucket, b.bucket), cmp.Compare(a.name, b.name))
	})
	for some := range slices.Chunk(sorted, 64) {
		var args []any
		for _, key := range some {
			args = append(args, key.kind, key.bucket, key.name, t[key])
		}
		if err := change(ctx, tx, nil, "INSERT INTO tallies VALUES "+placeholders(len(some), 4)+
			" ON CONFLICT (kind, bucket, name) DO UPDATE SET total = tallies.total + excluded.total", args...); err != nil {
			return err
		}
	}
	return nil
}

// Period is the decisions of one stretch of time.
type Period struct {
	Start   time.Time `json:"start"`
	Allowed int64     `json:"allowed"`
	Asked   int64     `json:"asked"`
	Refused int64     `json:"refused"`
}

// Periods returns n periods of whole hours, from a time on.
func (d *DB) Periods(ctx context.Context, from time.Time, length time.Duration, n int) ([]Period, error) {
	periods := make([]Period, n)
	for i := range periods {
		periods[i].Start = from.Add(time.Duration(i) * length)
	}
	type row struct {
		i int
		Count
	}
	rows, err := all(ctx, d.pool, func(r *row) []any { return []any{&r.i, &r.Name, &r.Count.Count} }, `SELECT (bucket - $1) / $2, name, CAST(sum(total) AS BIGINT)
		FROM tallies WHERE kind = 'class' AND bucket >= $1 AND bucket < $3 GROUP BY 1, 2`,
		from.Truncate(time.Hour).UnixMicro(), length.Microseconds(), from.Truncate(time.Hour).Add(time.Duration(n)*length).UnixMicro())
	for _, r := range rows {
		switch p := &periods[r.i]; Class(r.Name) {
		case Allowed:
			p.Allowed = r.Count.Count
		case Asked:
			p.Asked = r.Count.Count
		case Refused:
			p.Refused = r.Count.Count
		}
	}
	return periods, err
}

// Count is how often something happened.
type Count struct {
	Name  string `json:"name"`
	Count int64  `json:"count"`
}

// Top returns the most frequent names, from the start of a time's day in UTC.
func (d *DB) Top(ctx context.Context, of Ranking, from time.Time, limit int) ([]Count, error) {
	return all(ctx, d.pool, func(c *Count) []any { return []any{&c.Name, &c.Count} },
		"SELECT name, CAST(sum(total) AS BIGINT) FROM tallies WHERE kind = $1 AND bucket >= $2 GROUP BY name ORDER BY 2 DESC, name LIMIT $3",
		string(of), from.Truncate(day).UnixMicro(), limit)
}
