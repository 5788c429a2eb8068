package server

import (
	"encoding/csv"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/audit"
	"github.com/herma-guard/herma/internal/server/db"
)

func TestAHookWaitsOnlyWhileThePageIsOpen(t *testing.T) {
	d := newDesk(t)
	person := d.signIn(t)
	if got := <-d.ask(request("rm -r old")); !errors.As(got.err, new(*approval.WaitingError)) || person.waiting(1)[0].IsAwaited() {
		t.Fatalf("%+v", got)
	}
	shown := person.waiting(1)[0]
	person.watch()
	hook := d.ask(request("rm -r old"))
	eventually(t, "the time left shows", func() bool { return person.waiting(1)[0].IsAwaited() })
	person.answer(400, shown, "once", "only this time")
	person.answer(400, shown, "allow", "")
	person.answer(200, shown, "deny", "Keep old/notes.")
	if got := <-hook; got.Choice != approval.Deny || got.Reason != "Keep old/notes." || !strings.HasPrefix(got.By, "web:") {
		t.Errorf("%+v", got)
	}
	person.answer(409, shown, "once", "")
}

func TestAnAnswerBindsToWhatWasShown(t *testing.T) {
	d := newDesk(t)
	onlyOnce := request("rm -r $x")
	onlyOnce.Offer.Lasting = false
	<-d.ask(request("rm -r a"))
	<-d.ask(onlyOnce)
	person := d.signIn(t)
	both := person.waiting(2)
	crossed := both[1]
	crossed.Digest = both[0].Digest
	person.answer(409, crossed, "once", "")
	person.answer(403, both[1], "always", "")
	person.answer(200, both[1], "once", "")
	if got := <-d.ask(onlyOnce); got.Choice != approval.Once || person.waiting(1)[0].ID != both[0].ID {
		t.Errorf("%+v", got)
	}
}

func TestUndoAndRedoOfAStepOrAFile(t *testing.T) {
	d := newDesk(t)
	d.write("a", "a1\n")
	d.write("b", "b1\n")
	d.write(".env", "API_TOKEN=made-up-first-value\n")
	id := d.step("edit", func() { d.write("a", "a2\n"); d.write("b", "b2\n"); d.write(".env", "API_TOKEN=made-up-other-value\n") })
	person := d.signIn(t)
	if page := person.page("/timeline/" + id); strings.Contains(page, "made-up") || !strings.Contains(page, "<td>a2</td>") {
		t.Error(page)
	}
	undo := func(id, file string, force bool, want string) string {
		t.Helper()
		path := "/api/v1/steps/" + id + "/undo?path=" + file
		result := post[struct{ Replaced string }](person, path, undoBody{get[undoBody](person, path).Digest, force})
		if got := d.read("a") + d.read("b"); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
		return result.Replaced
	}
	undo(undo(id, "a", false, "a1\nb2\n"), "", false, "a2\nb2\n")
	whole := undo(id, "", false, "a1\nb1\n")
	holds(t, person.page("/timeline"), `href="/timeline/`+whole+`/undo" aria-label="Redo step `+id)
	undo(whole, "b", false, "a1\nb2\n")
	undo(whole, "", false, "a2\nb2\n")

	path := "/api/v1/steps/" + id + "/undo"
	seen := get[undoBody](person, path)
	d.write("b", "mine\n")
	person.expect(409, "POST", path, undoBody{seen.Digest, true})
	holds(t, person.page("/timeline/"+id+"/undo"), `Has changed since the step</h2><ul class="paths"><li>b</li>`)
	undo(id, "", false, "a1\nmine\n")
	undo(id, "", true, "a1\nb1\n")
	person.expect(404, "GET", "/timeline/nothing", nil)
}

type records struct {
	Records []db.Record
	Next    string
}

func TestActivityFollowsTheLog(t *testing.T) {
	d := newDesk(t)
	person, log := d.signIn(t), d.cfg.AuditLog()
	holds(t, person.page("/activity"), "Nothing found")
	for i := range 120 {
		check(t, log.Append(&audit.Entry{Time: time.Now(), Tool: "shell", Command: fmt.Sprint("make t", i), Verdict: "allow"}))
	}
	for range 2 {
		check(t, log.Append(&audit.Entry{Time: time.Now(), Tool: "shell", Command: "docker restart web", Verdict: "allow", Answer: "once", Rules: []string{"some.rule"}}))
	}
	holds(t, person.page("/activity"), "<strong>120</strong> allowed", "<strong>2</strong> asked", ">some.rule</a> <span>2</span>")
	holds(t, person.page("/activity/proposals"), "docker restart *")

	d.stop()
	d.serve(d.Home.Config, "")
	person = d.signIn(t)
	seen := 0
	for page := (records{Next: "0.0.0"}); page.Next != ""; seen += len(page.Records) {
		page = get[records](person, "/api/v1/records?q=MAKE&before="+page.Next)
	}
	if lines := strings.Count(person.page("/api/v1/export?format=jsonl&class=asked"), "\n"); seen != 120 || lines != 2 {
		t.Errorf("after a restart it pages through %d, and exports %d", seen, lines)
	}

	d.stop()
	check(t, os.Remove(log.Path()))
	d.serve(d.Home.Config, "")
	person = d.signIn(t)
	eventually(t, "the copy goes with the log", func() bool { return len(get[records](person, "/api/v1/records").Records) == 0 })
}

func TestOutcomesShowAndLeadToProposals(t *testing.T) {
	d := newDesk(t)
	person, log, code := d.signIn(t), d.cfg.AuditLog(), 7
	for _, id := range []string{"a", "b", "never ran"} {
		check(t, log.Append(&audit.Entry{Time: time.Now(), ID: id, Session: "s", Ref: "ref " + id, Tool: "shell", Command: "docker restart web", Verdict: "ask"}))
	}
	holds(t, person.page("/api/v1/proposals"), "[]")
	check(t, log.End(&audit.Ending{Session: "s", Ref: "ref a", Outcome: "failed", ExitCode: &code}))
	check(t, log.End(&audit.Ending{ID: "b", Outcome: "ok"}))
	holds(t, person.page("/activity"), "exit 7", "<dd>failed, exit code 7</dd>", "<dd>ok</dd>")
	holds(t, person.page("/api/v1/export"), ",failed,7\n")
	holds(t, person.page("/api/v1/proposals"), `"pattern":"docker restart *","kind":"glob","count":2`)

	person.expect(409, "POST", "/api/v1/proposals", proposalBody{"rm *"})
	post[done](person, "/api/v1/proposals", proposalBody{"docker restart *"})
	holds(t, person.page("/policy/try?command=docker+restart+db"), "without a question")
	holds(t, person.page("/api/v1/proposals"), "[]")
}

func TestTheTimelineIsPagedAndInTheAPI(t *testing.T) {
	d := newDesk(t)
	var ids []string
	for i := range 5 {
		ids = append(ids, d.step(fmt.Sprint("edit ", i), func() { d.write(".env", fmt.Sprint("N=", i, "\nAPI_TOKEN=made-up-value\n")) }))
	}
	person := d.signIn(t)
	if page := person.page("/timeline?offset=2&limit=2"); !strings.Contains(page, "edit 2") || !strings.Contains(page, "edit 1") || !strings.Contains(page, ">Next<") || strings.Contains(page, "edit 0") {
		t.Error(page)
	}
	if steps := get[[]shownStep](person, "/api/v1/steps?offset=3"); len(steps) != 2 || steps[1].ID != ids[0] {
		t.Errorf("%+v", steps)
	}
	if step := get[stepDiff](person, "/api/v1/steps/"+ids[1]); len(step.Diff) != 1 || !strings.Contains(step.Diff[0].Patch, "+N=1") || strings.Contains(step.Diff[0].Patch, "made-up") {
		t.Errorf("%+v", step)
	}
	holds(t, person.page("/api/v1/doctor"), `{"id":"hooks","status":"problem"`)
}

func TestTryACommand(t *testing.T) {
	person := newDesk(t).signIn(t)
	for command, want := range map[string]string{"ls": "without a question", "grep -r herma_session ~/.config/chromium": "have to answer",
		"git reset --hard": "have to answer", "herma serve": "would not run", "herma join https://x.test": "would not run"} {
		holds(t, person.page("/policy/try?command="+url.QueryEscape(command)), want)
	}
	person.expect(400, "GET", "/policy/try?command=ls&dir=here", nil)
}

func hostileRequest() *approval.Request {
	r := request(hostile)
	r.Session, r.Via, r.Dir, r.Changes, r.Impact, r.Undo, r.Note = hostile, hostile, hostile, hostile, hostile, hostile, hostile
	r.Offer.SessionCovers, r.Offer.AlwaysCovers = []string{hostile}, []string{hostile}
	r.Findings = []action.Finding{{Rule: hostile, Title: hostile, Detail: hostile, Reason: hostile, Safer: hostile, Script: hostile, Targets: []string{hostile, hostile}}}
	return r
}

func hostileEntry() *audit.Entry {
	return &audit.Entry{Time: time.Now(), ID: hostile, Via: hostile, Session: hostile, User: hostile, Command: hostile, Dir: hostile, Verdict: hostile, By: hostile,
		Answer: hostile, AnsweredBy: hostile, Rules: []string{hostile}, Undo: hostile}
}

func staysText(t *testing.T, person *caller, paths ...string) {
	t.Helper()
	for _, path := range paths {
		page := person.page(path)
		if strings.ContainsAny(page, "\u202e\u200b\u3164\x1b") || strings.Contains(page, "<script>") || strings.Contains(page, "<img") || !strings.Contains(page, `\u{202e}`) {
			t.Errorf("%s:\n%s", path, page)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	d := newDesk(t)
	<-d.ask(hostileRequest())
	check(t, d.cfg.AuditLog().Append(hostileEntry()))
	name := "<img src=x>\u202e&path=#"
	id := d.step(hostile, func() { d.write(name, hostile) })
	d.grants = []Grant{{hostile, hostile, hostile, hostile, hostile}}
	person, query := d.signIn(t), url.QueryEscape(hostile)
	staysText(t, person, "/", "/activity", "/activity?q="+query+"&rule="+query, "/timeline", "/timeline/"+id, "/timeline/"+id+"/undo?path="+url.QueryEscape(name),
		"/policy", "/policy/doctor?run=1", "/policy/rules?q="+query, "/policy/try?command="+query)

	rows := must(csv.NewReader(strings.NewReader(person.page("/api/v1/export"))).ReadAll())
	if want := `'=1+1"'><script>window.hacked=1</script><img src=x>{{.}}\u{202e}evil\u{200b}\u{3164}\x1b[2J`; len(rows) != 2 || rows[1][9] != want || rows[1][3] != want {
		t.Errorf("%q", rows)
	}
}
