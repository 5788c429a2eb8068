package db

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/server/db/dbtest"
	"github.com/herma-guard/herma/internal/team/wire"
)

// rig is two replicas on one database.
type rig struct {
	*testing.T
	a, b    *DB
	address string // "" for SQLite
}

var ada = Person{Subject: "1", Name: "ada@example.test", Role: Admin}

func onBoth(t *testing.T, test func(r *rig)) {
	t.Run("SQLite", func(t *testing.T) {
		home := t.TempDir()
		test(newRig(t, "", func() (*DB, error) { return OpenHome(t.Context(), home) }))
	})
	t.Run("PostgreSQL", func(t *testing.T) { test(onPostgres(t)) })
}

func onPostgres(t *testing.T) *rig {
	address := dbtest.Postgres(t)
	return newRig(t, address, func() (*DB, error) { return OpenPostgres(t.Context(), address) })
}

// newRig opens both at once, as replicas start.
func newRig(t *testing.T, address string, open func() (*DB, error)) *rig {
	r := &rig{T: t, address: address}
	var errA, errB error
	var opening sync.WaitGroup
	opening.Go(func() { r.a, errA = open() })
	opening.Go(func() { r.b, errB = open() })
	opening.Wait()
	r.ok(errors.Join(errA, errB))
	t.Cleanup(func() { r.a.Close(); r.b.Close() })
	return r
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) fails(err, want error) {
	r.Helper()
	if !errors.Is(err, want) {
		r.Errorf("got %v, want %v", err, want)
	}
}

func (r *rig) later(span time.Duration) {
	r.a.now = func() time.Time { return time.Now().Add(span) }
	r.b.now = r.a.now
}

func (r *rig) enrol(name string) wire.Enrolled {
	r.Helper()
	token, err := r.a.AddEnrolment(r.Context(), ada, "", false, time.Hour)
	r.ok(err)
	enrolled, err := r.b.Enrol(r.Context(), token, name)
	r.ok(err)
	return enrolled
}

func (r *rig) ask(machine int64, key, command string) wire.Asked {
	r.Helper()
	asked, err := r.a.Ask(r.Context(), machine, key, &approval.Request{Command: command}, time.Time{})
	r.ok(err)
	return asked
}

// race runs work n times at once, on alternate replicas, and counts the successes.
func (r *rig) race(n int, work func(d *DB, i int) error, lost error) int {
	var won atomic.Int32
	var running sync.WaitGroup
	for i := range n {
		running.Go(func() {
			if err := work([]*DB{r.a, r.b}[i%2], i); err == nil {
				won.Add(1)
			} else {
				r.fails(err, lost)
			}
		})
	}
	running.Wait()
	return int(won.Load())
}

func TestTheFirstAnswerWins(t *testing.T) {
	onBoth(t, func(r *rig) {
		machine := r.enrol("laptop").ID
		request, err := r.b.Request(r.Context(), r.ask(machine, "k", "rm -r \x00old").ID)
		if r.ok(err); request.Command != "rm -r \x00old" || request.Machine != "laptop" || request.Owner != ada.Subject {
			r.Errorf("%+v", request)
		}
		var winner string
		if won := r.race(8, func(d *DB, i int) error {
			err := d.Answer(r.Context(), &request, approval.Answer{Choice: approval.Once, By: fmt.Sprint(i)})
			if err == nil {
				winner = fmt.Sprint(i)
			}
			return err
		}, ErrNotFound); won != 1 {
			r.Errorf("%d answers won", won)
		}
		for range 2 { // the first reply may have been lost
			if got := r.ask(machine, "k", "rm -r \x00old").Answer; got == nil || got.By != winner || got.Choice != "once" {
				r.Errorf("got %+v, and %s won", got, winner)
			}
		}
		r.later(time.Hour)
		if r.ask(machine, "k", "another").Answer != nil {
			r.Error("an expired answer still counts")
		}
		r.fails(r.a.Answer(r.Context(), &request, approval.Answer{Choice: approval.Once}), ErrNotFound)
	})
}

func TestAMachineReachesOnlyItsOwnRequests(t *testing.T) {
	onBoth(t, func(r *rig) {
		mine, theirs := r.enrol("mine").ID, r.enrol("theirs").ID
		if r.ask(mine, "k", "a").ID == r.ask(theirs, "k", "b").ID {
			r.Fatal("they share a request")
		}
		_, err := r.a.Ask(r.Context(), mine, "k", &approval.Request{Command: "swapped"}, time.Time{})
		r.fails(err, ErrConflict)
		asked, err := r.a.Withdraw(r.Context(), mine, "k")
		if r.ok(err); !asked.Withdrawn || !r.ask(mine, "k", "a").Withdrawn {
			r.Error("a late copy brought it back")
		}
		if waiting, total, err := r.b.Waiting(r.Context(), 0, 10); err != nil || total != 1 || waiting[0].Command != "b" {
			r.Errorf("%+v, %v", waiting, err)
		}
		r.ok(r.a.Revoke(r.Context(), theirs))
		if _, total, _ := r.b.Waiting(r.Context(), 0, 10); total != 0 {
			r.Error("a revoked machine's request still waits")
		}
	})
}

func TestAMachineCannotFloodTheInbox(t *testing.T) {
	onBoth(t, func(r *rig) {
		machine := r.enrol("loud").ID
		if stored := r.race(wire.MaxWaiting+10, func(d *DB, i int) error {
			_, err := d.Ask(r.Context(), machine, fmt.Sprint(i), &approval.Request{}, time.Time{})
			return err
		}, ErrFull); stored != wire.MaxWaiting {
			r.Errorf("%d were stored", stored)
		}
	})
}

func TestAnEnrolmentIsUsedOnceUnlessReusable(t *testing.T) {
	onBoth(t, func(r *rig) {
		laptop := r.enrol("laptop")
		for reusable, want := range map[bool]int{false: 1, true: 6} {
			token, err := r.a.AddEnrolment(r.Context(), ada, "ci", reusable, time.Hour)
			r.ok(err)
			if got := r.race(6, func(d *DB, _ int) error { _, err := d.Enrol(r.Context(), token, "x\x00\xff"); return err }, ErrNotFound); got != want {
				r.Errorf("reusable %v: %d joined", reusable, got)
			}
		}
		enrolments, err := r.a.Enrolments(r.Context())
		r.ok(err)
		r.ok(r.a.RevokeEnrolment(r.Context(), enrolments[0].ID))
		machines, err := r.b.Machines(r.Context(), "", 0, 100)
		if r.ok(err); len(machines) != 8 || machines[1].Revoked || !machines[2].Revoked {
			r.Errorf("%+v", machines)
		}
		if id, err := r.b.MachineByToken(r.Context(), laptop.Token); id != laptop.ID {
			r.Error(id, err)
		}
		r.ok(r.a.Revoke(r.Context(), laptop.ID))
		_, err = r.b.MachineByToken(r.Context(), laptop.Token)
		r.fails(err, ErrNotFound)
	})
}

func TestMachinesAreCountedByConcern(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.ok(r.a.AddPolicy(r.Context(), Policy{Version: 1}))
		token, err := r.a.AddEnrolment(r.Context(), ada, "ci", true, time.Hour)
		r.ok(err)
		_, err = r.a.Enrol(r.Context(), token, "a job that has ended")
		r.ok(err)
		r.ok(r.a.Revoke(r.Context(), r.enrol("revoked").ID))
		sync := func(name string, status wire.Status) {
			_, err := r.a.Sync(r.Context(), r.enrol(name).ID, status)
			r.ok(err)
		}
		sync("silent", wire.Status{Policy: 1})
		r.a.now = func() time.Time { return time.Now().Add(4 * day) }
		sync("broken", wire.Status{Policy: 1, Shipped: wire.Head{Seq: 9, Hash: []byte("x")}})
		sync("unhooked", wire.Status{Policy: 1, Unhooked: []string{"codex"}})
		sync("outdated", wire.Status{})
		sync("well", wire.Status{Policy: 1})
		counts, err := r.a.CountMachines(r.Context())
		r.ok(err)
		everyone, err := r.a.Machines(r.Context(), "", 0, 100)
		r.ok(err)
		for i, concern := range []Concern{BrokenLog, Unhooked, Outdated, Silent} {
			found, err := r.a.Machines(r.Context(), concern, 0, 100)
			if r.ok(err); counts[""] != 7 || counts[concern] != 1 || len(found) != 1 || found[0].Name != string(concern) || everyone[i].Name != string(concern) {
				r.Errorf("%s: %v, %+v", concern, counts, found)
			}
		}
	})
}

func TestOneEditOfAVersionWins(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.fails(r.a.AddPolicy(r.Context(), Policy{Version: 2}), ErrConflict)
		if won := r.race(6, func(d *DB, _ int) error { return d.AddPolicy(r.Context(), Policy{Version: 1, Text: "a: b"}) }, ErrConflict); won != 1 {
			r.Errorf("%d edits won", won)
		}
		machine := r.enrol("laptop").ID
		for has, wants := range map[int64]bool{0: true, 1: false, 7: true} {
			if synced, err := r.b.Sync(r.Context(), machine, wire.Status{Policy: has}); err != nil || (synced.Policy != nil) != wants {
				r.Errorf("with version %d: %+v, %v", has, synced, err)
			}
		}
	})
}

func TestASessionEnds(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.ok(r.a.SignIn(r.Context(), ada, "cookie", "token", time.Hour))
		if got, err := r.b.PersonByCookie(r.Context(), "cookie"); got.Subject != ada.Subject || got.Name != ada.Name || got.Role != ada.Role {
			r.Error(got, err)
		}
		_, err := r.b.PersonByToken(r.Context(), "cookie")
		r.fails(err, ErrNotFound)
		r.later(2 * time.Hour)
		_, err = r.b.PersonByToken(r.Context(), "token")
		r.fails(err, ErrNotFound)
	})
}

func TestPostgreSQLWakesAnotherReplicaAlsoAfterALostConnection(t *testing.T) {
	r := onPostgres(t)
	machine := r.enrol("laptop").ID
	for _, key := range []string{"before", "after"} {
		request, err := r.a.Request(t.Context(), r.ask(machine, key, "x").ID)
		r.ok(err)
		woken, cancel := r.b.Subscribe(request.ID)
		r.ok(r.a.Answer(t.Context(), &request, approval.Answer{}))
		select {
		case <-woken:
		case <-time.After(10 * time.Second):
			t.Fatal("no wake-up", key)
		}
		cancel()
		dbtest.Exec(t, r.address, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE query = 'LISTEN herma' AND application_name = current_setting('application_name')`)
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.ok(change(r.Context(), r.a.pool, nil, "INSERT INTO server_formats VALUES (99)"))
		if r.b.migrate(r.Context()) == nil {
			r.Error("it was opened")
		}
	})
}
