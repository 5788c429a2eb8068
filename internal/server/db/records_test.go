package db

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/audit"
	"github.com/herma-guard/herma/internal/team/wire"
)

func linesOf(entries ...audit.Entry) (lines [][]byte) {
	for _, entry := range entries {
		line, _ := json.Marshal(entry)
		lines = append(lines, line)
	}
	return lines
}

// routine returns n allowed commands, an hour apart, of which the last is an hour old.
func routine(n int) [][]byte {
	entries := make([]audit.Entry, n)
	for i := range entries {
		entries[i] = audit.Entry{Time: time.Now().Add(time.Duration(i-n) * time.Hour), Verdict: "allow", Command: fmt.Sprint("make t", i)}
	}
	return linesOf(entries...)
}

func (r *rig) ship(machine int64, lines [][]byte) wire.Head {
	r.Helper()
	head, err := r.a.Head(r.Context(), machine)
	r.ok(err)
	shipped, err := r.a.Append(r.Context(), machine, wire.NewBatch(head, lines, "c"))
	if r.ok(err); !shipped.Stored {
		r.Fatal("it was not stored")
	}
	return shipped.Head
}

// commands pages through a search.
func (r *rig) commands(q Query) (commands []string) {
	r.Helper()
	for q.Limit, q.Effort = 3, 5; ; {
		found, next, err := r.b.Search(r.Context(), q)
		r.ok(err)
		for _, record := range found {
			commands = append(commands, record.Command)
		}
		if q.Before, err = ParseCursor(next.String()); err != nil || next == (Cursor{}) {
			return commands
		}
	}
}

func TestABatchIsStoredOnce(t *testing.T) {
	onBoth(t, func(r *rig) {
		machine, head := r.enrol("laptop").ID, wire.Head{}
		for lines := range slices.Chunk(routine(20), 10) {
			batch := wire.NewBatch(head, lines, "there")
			if stored := r.race(6, func(d *DB, _ int) error {
				shipped, err := d.Append(r.Context(), machine, batch)
				if !reflect.DeepEqual(shipped.Head, batch.Next) {
					r.Errorf("the head is %+v", shipped.Head)
				}
				if err == nil && !shipped.Stored {
					return ErrConflict
				}
				return err
			}, ErrConflict); stored != 1 {
				r.Errorf("it was stored %d times", stored)
			}
			head = batch.Next
		}
		if got := r.commands(Query{}); len(got) != 20 || got[0] != "make t19" || got[19] != "make t0" {
			r.Error(got)
		}
		forged := wire.NewBatch(head, routine(2), "")
		forged.Lines = forged.Lines[:1]
		_, err := r.a.Append(r.Context(), machine, forged)
		r.fails(err, ErrBadChain)
		if shipped, err := r.a.Append(r.Context(), machine, wire.NewBatch(wire.Head{Seq: 20}, routine(1), "")); shipped.Stored || err != nil {
			r.Error("a batch of another chain was taken", err)
		}
	})
}

func TestARemovedOrEditedRecordShows(t *testing.T) {
	onBoth(t, func(r *rig) {
		for statement, want := range map[string]string{
			"UPDATE records SET seq = seq WHERE machine = $1":               "",
			"DELETE FROM records WHERE machine = $1 AND seq = 1":            "record 1 has been removed",
			"DELETE FROM records WHERE machine = $1 AND seq = 3":            "record 3 has been removed",
			"DELETE FROM records WHERE machine = $1 AND seq = 5":            "record 5 has been removed",
			"UPDATE records SET line = hash WHERE machine = $1 AND seq = 2": "record 2 has been changed",
			"UPDATE machines SET head_seq = 4 WHERE id = $1":                "the records have been rewritten",
		} {
			machine := r.enrol("laptop").ID
			head := r.ship(machine, routine(5))
			r.ok(change(r.Context(), r.a.pool, ErrNotFound, statement, machine))
			broken, err := r.b.VerifyDue(r.Context())
			r.ok(err)
			_, err = r.a.Sync(r.Context(), machine, wire.Status{Shipped: head})
			r.ok(err)
			m, _ := r.a.Machine(r.Context(), machine)
			if m.Damage != want || len(broken) != min(1, len(want)) || (m.Gap != "") != strings.HasSuffix(statement, "seq = 5") {
				r.Errorf("%s: %+v, and %v are broken", statement, m, broken)
			}
		}
	})
}

func TestRetentionLeavesAChainThatHolds(t *testing.T) {
	onBoth(t, func(r *rig) {
		machine := r.enrol("laptop").ID
		head := r.ship(machine, routine(10))
		for _, step := range []struct {
			age  time.Duration
			left int
		}{{210 * time.Minute, 3}, {-time.Minute, 0}} {
			r.ok(r.a.Prune(r.Context(), time.Now().Add(-step.age)))
			if damage, err := r.b.Verify(r.Context(), machine); damage != "" || err != nil || len(r.commands(Query{})) != step.left {
				r.Error(damage, err, r.commands(Query{}))
			}
		}
		if next := r.ship(machine, routine(1)); next.Seq != head.Seq+1 {
			r.Errorf("%+v", next)
		}
	})
}

func TestSearchAndTallies(t *testing.T) {
	onBoth(t, func(r *rig) {
		laptop, runner := r.enrol("laptop").ID, r.enrol("runner").ID
		at := time.Now().Add(-100 * time.Hour)
		r.ship(laptop, routine(30))
		r.ship(runner, append(linesOf(
			audit.Entry{Time: at, Verdict: "allow", Answer: "once", Command: `rm -r "Été" <100%>`, Rules: []string{"files.delete", "files.delete", "x\x00"}},
			audit.Entry{Time: at, Verdict: "block", By: "floor", Command: "shutdown", Rules: []string{"floor.power"}},
			audit.Entry{Time: at, Verdict: "allow", Tool: "fetch", Command: "fetch https://Docs.example.test/a"},
			audit.Entry{Time: at, Verdict: "allow", Tool: "connect", Command: "connect docs.example.test:443"},
		), []byte("torn \xff\x00"), []byte{}))
		for want, q := range map[string]Query{
			`rm -r "Été" <100%>`: {Words: []string{`"éTÉ"`, "<100%"}},
			"make t0":            {Words: []string{"T0", "make"}},
			"shutdown":           {Class: Refused, Machine: runner},
			"make t29":           {Words: []string{"t29"}, Machine: laptop, Class: Allowed},
			"":                   {Rule: "floor.power", Machine: laptop},
			"|":                  {Class: Event},
			"connect docs.example.test:443|fetch https://Docs.example.test/a": {Host: "docs.example.test"},
		} {
			if got := strings.Join(r.commands(q), "|"); got != want {
				r.Errorf("%+v: got %q, want %q", q, got, want)
			}
		}
		if got := r.commands(Query{Words: []string{"verdict"}}); got != nil {
			r.Errorf("a field's name matched: %q", got)
		}
		periods, err := r.a.Periods(r.Context(), time.Now().Add(-120*time.Hour), 62*time.Hour, 2)
		if r.ok(err); periods[0].Allowed != 2 || periods[0].Asked != 1 || periods[0].Refused != 1 || periods[1].Allowed != 30 {
			r.Errorf("%+v", periods)
		}
		for of, want := range map[Ranking]Count{AskingRules: {"files.delete", 1}, ReachedHosts: {"docs.example.test", 2}} {
			if got, err := r.a.Top(r.Context(), of, at, 1); err != nil || got[0] != want {
				r.Error(got, err)
			}
		}
	})
}
