//go:build unix

package load

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/herma-guard/herma/internal/team/wire"
)

const (
	machines    = 1000
	recordsEach = 1000 // half in one batch, for the time, and half in small ones, through the failures
	timedSample = 200
)

type run struct {
	*cluster
	ctx context.Context
	all []*machine
}

// BenchmarkLoad fails if an answer or a record is lost, doubled or crossed. Run it alone, with -benchtime 1x.
func BenchmarkLoad(b *testing.B) {
	for b.Loop() {
		ctx, cancel := context.WithTimeout(b.Context(), 8*time.Minute)
		r := &run{cluster: newCluster(b), ctx: ctx}
		r.enrol()
		r.timeRelease()
		r.timeIngest()
		r.goThroughFailures()
		r.checkRecords()
		cancel()
	}
}

func each(some []*machine, work func(*machine)) {
	var running sync.WaitGroup
	for _, m := range some {
		running.Go(func() { work(m) })
	}
	running.Wait()
}

func (r *run) connect() *pgx.Conn {
	conn := must(pgx.Connect(r.ctx, r.database))
	r.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

func (r *run) enrol() {
	var enrolment struct{ Token string }
	r.call(r.ctx, 0, r.replicas[0].admin, "/api/v1/enrolments", map[string]bool{"reusable": true}, &enrolment)
	for n := range machines {
		r.all = append(r.all, &machine{cluster: r.cluster, n: n, released: make(chan release, 1)})
	}
	each(r.all, func(m *machine) {
		m.call(r.ctx, m.n, enrolment.Token, wire.PathEnrol, wire.Enrol{Name: fmt.Sprint("machine", m.n)}, &m.Enrolled)
		m.ask(r.ctx, "first")
	})
}

type shown struct{ ID, Digest, Command, Machine string }

// waiting returns the requests by machine.
func (r *run) waiting() map[string]shown {
	var list []shown
	r.call(r.ctx, 0, r.replicas[0].admin, fmt.Sprint("/api/v1/requests?limit=", machines), nil, &list)
	byMachine := map[string]shown{}
	for _, request := range list {
		byMachine[request.Machine] = request
	}
	if len(byMachine) != machines {
		r.Fatal("the machines that wait are", len(byMachine))
	}
	return byMachine
}

// answer denies, with a note that says who read which request. It returns the note if it was told that it won.
func (r *run) answer(who int, request shown) (won string) {
	note := fmt.Sprint(request.Command, " by ", who)
	body := map[string]string{"choice": "deny", "digest": request.Digest, "note": note}
	if r.call(r.ctx, who, r.replicas[who].admin, "/api/v1/requests/"+request.ID+"/answer", body, new(struct{})) == http.StatusOK {
		return note
	}
	return ""
}

func median(times []time.Duration) float64 {
	return float64(slices.Sorted(slices.Values(times))[len(times)/2])
}

// timeRelease answers on one replica while the machine waits on the other. Each machine then asks again.
func (r *run) timeRelease() {
	waiting, sender, listener := r.waiting(), r.connect(), r.connect()
	must(listener.Exec(r.ctx, "LISTEN baseline"))
	var released, bare []time.Duration
	for _, m := range r.all[:timedSample] {
		start := time.Now()
		must(sender.Exec(r.ctx, "NOTIFY baseline, 'x'"))
		must(listener.WaitForNotification(r.ctx))
		bare, start = append(bare, time.Since(start)), time.Now()
		note := r.answer((m.n+1)%2, waiting[fmt.Sprint("machine", m.n)])
		got := <-m.released
		if released = append(released, got.at.Sub(start)); got.Answer == nil || got.Answer.Note != note {
			r.Fatalf("%q came to machine %d as %+v", note, m.n, got.Answer)
		}
		m.ask(r.ctx, "second")
		time.Sleep(10 * time.Millisecond) // until it is held
	}
	r.ReportMetric(median(released)/1e6, "release-ms")
	r.ReportMetric(median(released)/median(bare), "release/NOTIFY")
}

// timeIngest takes turns with one COPY of the finished rows into a table with the same indexes.
func (r *run) timeIngest() {
	conn := r.connect()
	must(conn.Exec(r.ctx, "CREATE TABLE baseline (LIKE records INCLUDING ALL)"))
	var ingest, bare time.Duration
	for some := range slices.Chunk(r.all, 100) {
		var rows [][]any
		batches, encoded := map[*machine]*wire.Batch{}, map[*machine][]byte{}
		for _, m := range some {
			batches[m] = m.nextBatch(recordsEach / 2)
			encoded[m] = batches[m].Encode()
			for i, line := range batches[m].Lines {
				rows = append(rows, []any{m.ID, int64(i + 1), time.Now().UnixMicro(), batches[m].Next.Hash, line})
			}
		}
		start := time.Now()
		each(some, func(m *machine) { m.ship(r.ctx, batches[m], encoded[m]) })
		ingest, start = ingest+time.Since(start), time.Now()
		must(conn.CopyFrom(r.ctx, pgx.Identifier{"baseline"}, []string{"machine", "seq", "logged", "hash", "line"}, pgx.CopyFromRows(rows)))
		bare += time.Since(start)
	}
	r.ReportMetric(machines*recordsEach/2/ingest.Seconds(), "records/s")
	r.ReportMetric(bare.Seconds()/ingest.Seconds(), "ingest/COPY")
}

// goThroughFailures has each machine ship, and two people race to answer it between two of its batches.
// After a third of the batches a replica is killed, and after two thirds PostgreSQL is stopped as by a crash.
func (r *run) goThroughFailures() {
	const batches = 10
	waiting, before, start := r.waiting(), r.retries.Load(), time.Now()
	var shipped atomic.Int64
	each(r.all, func(m *machine) {
		for i := range batches {
			batch := m.nextBatch(recordsEach / 2 / batches)
			m.ship(r.ctx, batch, batch.Encode())
			switch shipped.Add(1) {
			case machines * batches / 3:
				r.replicas[0].kill()
			case 2 * machines * batches / 3:
				r.restartPostgres()
			}
			if i == m.n%batches {
				r.raceToAnswer(m, waiting[fmt.Sprint("machine", m.n)])
			}
		}
	})
	r.ReportMetric(time.Since(start).Seconds(), "failures-s")
	r.ReportMetric(float64(r.retries.Load()-before), "retries")
}

// raceToAnswer allows that neither is told that they won, since that reply can be lost.
func (r *run) raceToAnswer(m *machine, request shown) {
	var won [2]string
	var racing sync.WaitGroup
	for who := range won {
		racing.Go(func() { won[who] = r.answer(who, request) })
	}
	racing.Wait()
	got, own := <-m.released, m.command("first")
	if m.n < timedSample {
		own = m.command("second")
	}
	if told := won[0] + won[1]; got.Answer == nil || !strings.HasPrefix(got.Answer.Note, own+" by ") || told != "" && told != got.Answer.Note {
		r.Errorf("machine %d got %+v, and %q were told that they won", m.n, got.Answer, won)
	}
}

// checkRecords hashes what is stored, and compares it with what each machine sent.
func (r *run) checkRecords() {
	conn := r.connect()
	var machine int64
	var line []byte
	hashes := map[int64][]byte{}
	must(pgx.ForEachRow(must(conn.Query(r.ctx, "SELECT machine, line FROM records ORDER BY machine, seq")), []any{&machine, &line}, func() error {
		hashes[machine] = wire.Link(hashes[machine], line)
		return nil
	}))
	for _, m := range r.all {
		if m.head.Seq != recordsEach || !bytes.Equal(hashes[m.ID], m.head.Hash) {
			r.Errorf("the records of machine %d are not those that it sent", m.n)
		}
	}
	var counted, answered, others int
	if err := conn.QueryRow(r.ctx, `SELECT (SELECT sum(total) FROM tallies WHERE kind = 'class'),
		count(*) FILTER (WHERE state = 'answered'), count(*) FILTER (WHERE state != 'answered') FROM team_requests`).Scan(&counted, &answered, &others); err != nil {
		r.Fatal(err)
	}
	if counted != machines*recordsEach || answered != machines+timedSample || others != 0 {
		r.Errorf("%d records were counted, %d requests answered, and %d not", counted, answered, others)
	}
}
