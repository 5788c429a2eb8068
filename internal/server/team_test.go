package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/herma-guard/herma/internal/audit"
	"github.com/herma-guard/herma/internal/server/db"
	"github.com/herma-guard/herma/internal/team/wire"
)

// hold asks as a machine whose agent waits.
func hold(machine *caller, ask wire.Ask) <-chan wire.Asked {
	ask.Hold, ask.Seconds = true, 60
	released := make(chan wire.Asked, 1)
	go func() { released <- post[wire.Asked](machine, wire.PathAsk, ask) }()
	return released
}

func TestTheFirstAnswerReleasesAMachineOnAnotherReplica(t *testing.T) {
	onBoth(t, func(t *testing.T, m *team) {
		ada, bob := m.signIn("ada"), m.signIn("bob").on(m.b)
		machine, ask := m.enrol(ada, "laptop"), wire.Ask{Key: "k", Request: *request("rm -r old")}
		ask.Request.Changes = "+ a line of a file"
		m.signIn("vic").watch()
		if post[wire.Asked](machine, wire.PathAsk, ask).Heard {
			t.Error("a viewer counts as someone who can answer")
		}
		ada.watch()
		released, shown := hold(machine, ask), ada.waiting(1)[0]
		if shown.Machine != "laptop" || shown.OwnerName != "ada@example.test" || shown.Changes != "" {
			t.Errorf("%+v", shown)
		}
		machine.answer(401, shown, "once", "")

		var racing sync.WaitGroup
		statuses := make([]int, 2)
		for i, person := range []*caller{ada, bob} {
			racing.Go(func() {
				statuses[i] = person.do("POST", "/api/v1/requests/"+shown.ID+"/answer", answerBody{[]string{"once", "deny"}[i], shown.Digest, ""}).StatusCode
			})
		}
		racing.Wait()
		want := map[string]wire.Answer{"[200 409]": {Choice: "once", By: "ada@example.test"}, "[409 200]": {Choice: "deny", By: "bob@example.test"}}[fmt.Sprint(statuses)]
		if got := <-released; got.Answer == nil || *got.Answer != want || !got.Heard {
			t.Errorf("the statuses are %v, and the machine got %+v", statuses, got)
		}
		ask.Request.Command = "rm -r new"
		machine.expect(409, "POST", wire.PathAsk, ask)
	})
}

func TestSomeRulesNeedASecondPerson(t *testing.T) {
	onBoth(t, func(t *testing.T, m *team) {
		ada, bob := m.signIn("ada"), m.signIn("bob")
		released := hold(m.enrol(ada, "laptop"), wire.Ask{Key: "k", Request: *request("rm -r old")})
		shown := ada.waiting(1)[0]
		post[done](ada, "/api/v1/policies", policyBody{Text: `approvals: {second_person: ["files.*", git.forse-push]}`})
		if page := ada.page("/policy"); strings.Count(page, "matches no") != 1 || !strings.Contains(page, "<code>git.forse-push</code>") {
			t.Error("the slip is not pointed out:", page)
		}
		if choices := ada.on(m.b).waiting(1)[0].Choices; !slices.Equal(choices, []string{"deny"}) {
			t.Error("the owner may choose", choices)
		}
		ada.answer(403, shown, "once", "")
		bob.answer(403, shown, "always", "")
		bob.answer(200, shown, "once", "")
		if got := <-released; got.Answer.By != "bob@example.test" {
			t.Errorf("%+v", got.Answer)
		}
	})
}

func TestThePolicyHasVersions(t *testing.T) {
	onBoth(t, func(t *testing.T, m *team) {
		ada := m.signIn("ada")
		for text, want := range map[string]string{
			"model: x": "policy:1", "approvals:\n  deny: [": "policy:", "#\n# \u202e": "policy:2: it has a hidden", "\x00": "hidden", strings.Repeat("#", maxPolicy+1): "bytes",
		} {
			holds(t, ada.expect(400, "POST", "/api/v1/policies", policyBody{Text: text}), want)
		}
		post[done](ada, "/api/v1/policies", policyBody{Text: "approvals:\n  mode: manual\n"})
		post[done](ada, "/api/v1/policies", policyBody{1, "\ufeffapprovals:\r\n  deny: [\"shipit *\"]\r\n", "No shipping"})
		ada.on(m.b).expect(409, "POST", "/api/v1/policies", policyBody{Replaces: 1})
		holds(t, m.signIn("vic").page("/policy/history"), "Version 2: No shipping", "ada@example.test", "<td>−</td><td>  mode: manual</td>")
		holds(t, ada.page("/policy/try?command=shipit+now"), "would not run")

		machine := m.enrol(ada, "laptop")
		if got := post[wire.Synced](machine, wire.PathSync, wire.Status{Version: "v9", Policy: 1, Hooks: []string{"codex"}}).Policy; got.Version != 2 || got.Text != "approvals:\n  deny: [\"shipit *\"]\n" {
			t.Errorf("%+v", got)
		}
		holds(t, ada.page("/machines"), "laptop", "v9", "codex", "version 1")
	})
}

func TestRecordsAndRevocation(t *testing.T) {
	onBoth(t, func(t *testing.T, m *team) {
		ada, vic := m.signIn("ada"), m.signIn("vic")
		machine := m.enrol(ada, hostile)
		batch := wire.NewBatch(wire.Head{}, [][]byte{must(json.Marshal(hostileEntry()))}, "there")
		batch.Gap = hostile
		for _, stored := range []bool{true, false} {
			if got := post[wire.Shipped](machine, wire.PathRecords, batch.Encode()); got.Stored != stored || got.Head.Cursor != "there" {
				t.Errorf("%+v", got)
			}
		}
		post[struct{}](m.enrol(ada, "another"), wire.PathOutcomes, []audit.Ending{{ID: hostile, Outcome: "forged"}})
		for range 2 {
			post[struct{}](machine, wire.PathOutcomes, []audit.Ending{{ID: hostile, Outcome: "failed", ExitCode: new(3)}, {ID: "\x00", Outcome: "\x00"}})
		}
		holds(t, vic.page("/api/v1/records"), `"outcome":"failed","exit_code":3`)
		batch.Lines[0][2]++
		machine.expect(400, "POST", wire.PathRecords, batch.Encode())
		post[wire.Synced](machine, wire.PathSync, wire.Status{Version: hostile, System: hostile, Hooks: []string{hostile}, Unhooked: []string{hostile}, Problem: hostile})
		post[wire.Asked](machine, wire.PathAsk, wire.Ask{Key: hostile + "\x00", Request: *hostileRequest()})
		post[done](ada, "/api/v1/policies", policyBody{Note: hostile})
		staysText(t, vic, "/", "/activity", "/activity?rule=%00%e2%80%ae&host=%ff", "/machines", "/policy/history")

		path := fmt.Sprint("/api/v1/machines/", get[[]db.Machine](vic, "/api/v1/machines")[0].ID)
		holds(t, vic.expect(200, "POST", path+"/verify", nil), `"intact":true`)
		vic.expect(403, "POST", path+"/revoke", nil)
		post[done](ada, path+"/revoke", nil)
		machine.expect(401, "POST", wire.PathSync, wire.Status{})
		vic.waiting(0)
	})
}

func TestAStopReleasesWhatWaits(t *testing.T) {
	m := teamOnSQLite(t)
	ada := m.signIn("ada")
	ada.watch()
	released := hold(m.enrol(ada, "laptop"), wire.Ask{Key: "k", Request: *request("rm -r old")})
	ada.waiting(1)
	m.a.stop()
	if got := <-released; got.ID == "" || got.Answer != nil || got.Withdrawn {
		t.Errorf("%+v", got)
	}
}

func TestARevocationReleasesWhatWaits(t *testing.T) {
	onBoth(t, func(t *testing.T, m *team) {
		ada := m.signIn("ada")
		machine := m.enrol(ada, "laptop")
		released := hold(machine, wire.Ask{Key: "k", Request: *request("rm -r old")})
		woken, cancel := m.b.db.Subscribe(ada.waiting(1)[0].ID)
		defer cancel()
		post[struct{}](machine.on(m.a), wire.PathLeave, nil)
		eventually(t, "its call is woken", func() bool { return len(woken) > 0 })
		if got := <-released; !got.Withdrawn {
			t.Errorf("%+v", got)
		}
		machine.expect(401, "POST", wire.PathSync, wire.Status{})
	})
}

// A machine must not take the database's absence for its own revocation, nor for an answer.
func TestWithoutItsDatabaseItSaysTryAgain(t *testing.T) {
	m := teamOnSQLite(t)
	ada := m.signIn("ada")
	machine := m.enrol(ada, "laptop")
	m.a.db.Close()
	machine.expect(http.StatusServiceUnavailable, "POST", wire.PathAsk, wire.Ask{Key: "k"})
	machine.expect(http.StatusServiceUnavailable, "GET", "/healthz", nil)
	holds(t, ada.expect(http.StatusServiceUnavailable, "GET", "/", nil), "Try again")
}
