package server

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/herma-guard/herma/internal/audit"
	"github.com/herma-guard/herma/internal/server/db"
	"github.com/herma-guard/herma/internal/server/db/dbtest"
	"github.com/herma-guard/herma/internal/team/wire"
)

// filled returns someone at a server with so many records of the last 30 days, from ten machines, and one of those.
func filled(b *testing.B, store *db.DB, records int) (person *caller, machine int64) {
	const machines = 10
	random, now := rand.New(rand.NewPCG(1, 2)), time.Now()
	token := must(store.AddEnrolment(b.Context(), db.Person{}, "", true, time.Hour))
	for range machines {
		machine = must(store.Enrol(b.Context(), token, "laptop")).ID
		var head wire.Head
		var lines [][]byte
		var endings []audit.Ending
		for left := records / machines; left > 0; left-- {
			entry := audit.Entry{Time: now.Add(-30 * 24 * time.Hour / time.Duration(records/machines) * time.Duration(left)), Via: "codex", Tool: "shell",
				Command: fmt.Sprint("go test ./shop/package", random.IntN(1000)), Dir: "/home/ada/shop", User: "ada", Verdict: "allow", By: "no-findings"}
			if n := random.IntN(100); n < 6 {
				entry.Answer, entry.Rules = "once", []string{"files.recursive-delete", fmt.Sprint("some.rule", random.IntN(20))}
			} else if n < 12 {
				entry.Tool, entry.Command = "connect", fmt.Sprintf("connect host%d.example.test:443", random.IntN(50))
			}
			entry.ID = fmt.Sprintf("%016x", random.Uint64())
			endings = append(endings, audit.Ending{ID: entry.ID, Time: entry.Time, Outcome: "ok"})
			if lines = append(lines, must(json.Marshal(entry))); len(lines) == wire.MaxBatchLines || left == 1 {
				head, lines = must(store.Append(b.Context(), machine, wire.NewBatch(head, lines, ""))).Head, nil
			}
		}
		check(b, store.AddOutcomes(b.Context(), machine, endings))
	}
	must(store.VerifyDue(b.Context())) // or the server would, meanwhile
	r := start(b, store, Options{})
	r.limits.people.rate = rate.Inf
	return r.signIn(b), machine
}

// BenchmarkPages reports what each page costs at a million records, as a ratio to its cost at a thousand.
func BenchmarkPages(b *testing.B) {
	for name, open := range map[string]func(*testing.B) *db.DB{
		"SQLite":     func(b *testing.B) *db.DB { return must(db.OpenHome(b.Context(), b.TempDir())) },
		"PostgreSQL": func(b *testing.B) *db.DB { return must(db.OpenPostgres(b.Context(), dbtest.Postgres(b))) },
	} {
		b.Run(name, func(b *testing.B) {
			few, itsMachine := filled(b, open(b), 1000)
			many, machine := filled(b, open(b), 1_000_000)
			pages := map[string]string{
				"inbox": "/", "machines": "/machines", "week": "/activity", "month": "/activity?range=month", "rule": "/activity?rule=files.recursive-delete",
				"machine": "/activity?machine=ID", "word": "/activity?q=test", "no-such-word": "/activity?q=nowhere",
				"deep": fmt.Sprintf("/activity?before=%d.0.0", time.Now().Add(-20*24*time.Hour).UnixMicro()),
			}
			took := map[string][2][]time.Duration{}
			for b.Loop() {
				for page, path := range pages {
					times := took[page]
					for i, person := range []*caller{few, many} {
						address, start := strings.Replace(path, "ID", fmt.Sprint([]int64{itsMachine, machine}[i]), 1), time.Now()
						person.page(address)
						times[i] = append(times[i], time.Since(start))
					}
					took[page] = times
				}
			}
			median := func(times []time.Duration) float64 { return float64(slices.Sorted(slices.Values(times))[len(times)/2]) }
			for page, times := range took {
				b.ReportMetric(median(times[1])/median(times[0]), page+"-ratio")
			}
			b.ReportMetric(median(took["week"][1])/1e6, "week-ms")
		})
	}
}
