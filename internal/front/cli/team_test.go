//go:build unix

package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/oauth2-proxy/mockoidc"

	"github.com/herma-guard/herma/internal/server"
	"github.com/herma-guard/herma/internal/server/db"
)

// office is a desk, and a team's server at which ada is an admin and bob an approver.
type office struct {
	*desk
	provider     *mockoidc.MockOIDC
	data, listen string
	stop         func()
}

func newOffice(t *testing.T) *office {
	o := &office{desk: newDesk(t), data: t.TempDir(), listen: "127.0.0.1:0"}
	var err error
	o.provider, err = mockoidc.Run()
	o.must(err)
	t.Cleanup(func() { _ = o.provider.Shutdown() })
	o.serve()
	t.Cleanup(func() { _ = o.command("leave").Run() }) // which ends the sync in the background
	return o
}

func (o *office) must(err error) {
	if o.Helper(); err != nil {
		o.Fatal(err)
	}
}

func (o *office) serve() {
	store, err := db.OpenHome(o.Context(), o.data)
	o.must(err)
	s, err := server.Listen(o.Context(), store, server.Options{
		Address: o.listen, Retention: time.Hour, Log: slog.New(slog.DiscardHandler),
		OIDC: server.OIDC{Issuer: o.provider.Issuer(), ClientID: o.provider.ClientID, ClientSecret: o.provider.ClientSecret, Admins: []string{"sub:ada"}, Approvers: []string{"sub:bob"}},
	})
	o.must(err)
	o.listen = strings.Split(s.Link(), "/")[2]
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() { _ = s.Serve(ctx) })
	o.stop = sync.OnceFunc(func() { cancel(); serving.Wait(); store.Close() })
	o.Cleanup(o.stop)
}

func (o *office) url() string { return "http://" + o.listen }

func (o *office) send(ctx context.Context, who, method, path, body string) *http.Response {
	user := &mockoidc.MockUser{Subject: who, Email: who + "@example.test", EmailVerified: true}
	session, err := o.provider.SessionStore.NewSession("openid email", "", user, "", "")
	o.must(err)
	token, err := session.IDToken(o.provider.Config(), o.provider.Keypair, time.Now())
	o.must(err)
	request, _ := http.NewRequestWithContext(ctx, method, o.url()+"/api/v1/"+path, strings.NewReader(body))
	request.Header = http.Header{"Accept": {"application/json"}, "Authorization": {"Bearer " + token}}
	response, err := http.DefaultClient.Do(request)
	o.must(err)
	return response
}

// api is a GET without a body, and else a POST.
func api[Reply any](o *office, status int, who, path, body string) (reply Reply) {
	o.Helper()
	response := o.send(o.Context(), who, map[bool]string{true: http.MethodGet, false: http.MethodPost}[body == ""], path, body)
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	if response.StatusCode != status {
		o.Fatalf("%s: %d %s", path, response.StatusCode, data)
	}
	o.must(json.Unmarshal(data, &reply))
	return reply
}

func (o *office) token() string {
	return api[struct{ Token string }](o, 200, "ada", "enrolments", `{"reusable": true, "name": "ci"}`).Token
}

func (o *office) join() {
	join := o.command("join", o.url()+"/machines", "--name", "laptop", "--json")
	join.Stdin = strings.NewReader(o.token() + "\r\n")
	out, err := join.CombinedOutput()
	o.holds(fmt.Sprint(string(out), err), `"server":"`+o.url(), `"owner":"ada@example.test"`, "<nil>")
}

func (o *office) setPolicy(replaces int, text string) {
	api[struct{}](o, 200, "ada", "policies", fmt.Sprintf(`{"replaces": %d, "text": %q}`, replaces, text))
}

func (o *office) machine() db.Machine { return api[[]db.Machine](o, 200, "ada", "machines", "")[0] }

// commands returns those that the server has, oldest first.
func (o *office) commands() (all []string) {
	records := api[struct{ Records []db.Record }](o, 200, "ada", "records?limit=100", "").Records
	slices.SortFunc(records, func(a, b db.Record) int { return int(a.Seq - b.Seq) })
	for _, r := range records {
		if r.Event == "" {
			all = append(all, r.Command)
		}
	}
	return all
}

func (o *office) eventually(what string, holds func() bool) {
	o.Helper()
	for end := time.Now().Add(time.Minute); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(end) {
			o.Fatal("it never came to pass that " + what)
		}
	}
}

type teamRequest struct{ ID, Digest, Command string }

func (o *office) waiting(n int) (requests []teamRequest) {
	o.Helper()
	o.eventually(fmt.Sprint(n, " requests wait"), func() bool {
		requests = api[[]teamRequest](o, 200, "bob", "requests", "")
		return len(requests) == n
	})
	return requests
}

func (o *office) answer(status int, who, choice, note string) {
	o.Helper()
	r := o.waiting(1)[0]
	api[struct{}](o, status, who, "requests/"+r.ID+"/answer", fmt.Sprintf(`{"choice": %q, "digest": %q, "note": %q}`, choice, r.Digest, note))
}

func (o *office) auditLog() string {
	return filepath.Join(o.home, ".hermes", "logs", "herma-audit.jsonl")
}

func TestRecordsReachTheTeamOnceAndThePolicyHoldsWithoutIt(t *testing.T) {
	o := newOffice(t)
	o.write(filepath.Join(o.home, ".hermes", "config.yaml"), "audit: {keep: 1}\ncommand_allowlist: [echo forbidden]\n")
	o.setPolicy(0, "approvals:\n  deny: [echo forbidden]\n")
	o.propose("s", o.project, "echo before")
	o.join()
	o.holds(o.output(1, "join", o.url()), "already")
	o.holds(o.propose("s", o.project, "echo forbidden"), "BLOCKED", "the team")
	o.output(0, "-p", "work", "run", "--", "echo in a profile")
	o.eventually("the records arrive by themselves", func() bool { return len(o.commands()) == 2 })

	o.stop()
	o.holds(o.output(4, "check", "--yolo", "--", "echo forbidden"), "the team")
	for _, command := range []string{"echo 1", "echo 2", "echo 3"} {
		if out := o.propose("s", o.project, command); strings.Contains(out, "BLOCKED") {
			t.Errorf("%s: %s", command, out)
		}
	}
	o.holds(o.output(1, "sync"), "cannot be reached")
	o.holds(o.output(3, "doctor"), "records are waiting")

	o.serve()
	o.setPolicy(1, "approvals:\n  deny: [echo 4]\n")
	for range 2 {
		o.holds(o.output(0, "sync"), "Version 2")
	}
	if got := o.commands(); !slices.Equal(got[2:], []string{"echo 1", "echo 2", "echo 3"}) || slices.Contains(got, "echo before") {
		t.Errorf("the server has %q", got)
	}
	if m := o.machine(); m.Name != "laptop" || m.Status.Policy != 2 || m.Status.Version == "" || m.Gap+m.Damage != "" {
		t.Errorf("got %+v", m)
	}

	// Neither an edit nor a removal frees the machine of the policy.
	policy := filepath.Join(o.home, ".hermes", "team", "config.yaml")
	o.write(policy, "approvals: {deny: []}\n")
	o.output(0, "sync")
	o.output(4, "check", "--", "echo 4")
	o.must(os.Remove(policy))
	o.holds(o.propose("s", o.project, "echo 4"), "BLOCKED", "the team")

	o.output(3, "run", "--", "exit 3")
	o.holds(o.output(0, "leave"), "Left")
	o.holds(string(api[json.RawMessage](o, 200, "ada", "records?q=exit", "")), `"outcome":"failed","exit_code":3`)
	o.output(0, "check", "--", "echo 4")
	if m := o.machine(); !m.Revoked || m.Status.Version == "" || !strings.Contains(m.Status.Problem, "has left") {
		t.Errorf("got %+v", m)
	}
}

func TestNoFilesTextAndNoSecretReachesTheTeam(t *testing.T) {
	o := newOffice(t)
	o.write(filepath.Join(o.project, ".env"), "DB_PASSWORD=Kept_here_77x\n")
	o.setPolicy(0, "approvals:\n  ask: ['*']\n")
	o.join()
	for _, command := range []string{"rm -r old Kept_here_77x", "git push --force origin Kept_here_77x", "cat > ~/.bashrc <<EOF\nkept_here\nEOF"} {
		o.propose("s", o.project, command)
	}
	for tool, input := range map[string]string{
		"mcp__github__push_files": `{"files": [{"path": "a", "content": "kept_here"}]}`,
		"mcp__fs__write_file":     fmt.Sprintf(`{"path": "a", "content": %q}`, strings.Repeat("kept_here ", 2000)),
	} {
		hook := o.command("hook", "codex")
		hook.Stdin = strings.NewReader(fmt.Sprintf(`{"hook_event_name": "PreToolUse", "session_id": "s", "cwd": %q, "tool_name": %q, "tool_input": %s}`, o.project, tool, input))
		o.must(hook.Run())
	}
	o.setPolicy(1, "")
	o.output(0, "sync")
	o.waiting(5)
	o.output(0, "approvals", "allow", "--always", requestID.FindStringSubmatch(o.propose("s", o.project, "rm -r old old/Kept_here_77x"))[1])
	if o.output(0, "sync"); len(o.commands()) != 6 || o.machine().Gap != "" {
		t.Errorf("the server has %q", o.commands())
	}
	o.stop()
	(&desk{T: t, home: o.data}).keepsNo("kept_here")
}

func TestALineThatIsRemovedBeforeItIsSentShows(t *testing.T) {
	o := newOffice(t)
	o.join()
	o.stop()
	for _, command := range []string{"echo 1", "echo 2", "echo 3"} {
		o.propose("s", o.project, command)
	}
	data, err := os.ReadFile(o.auditLog())
	o.must(err)
	lines := slices.DeleteFunc(slices.Collect(bytes.Lines(data)), func(line []byte) bool { return bytes.Contains(line, []byte("echo 2")) })
	o.write(o.auditLog(), string(bytes.Join(lines, nil)))
	o.serve()
	o.output(0, "sync")
	o.holds(o.machine().Gap, "changed or removed")
}

func TestTheTeamAnswersAMachinesRequests(t *testing.T) {
	o := newOffice(t)
	o.join()

	// With nobody watching, the answer waits for the agent, and is good for once.
	o.holds(o.propose("s", o.project, "rm -r old"), "is waiting as request", o.url())
	o.answer(200, "bob", "once", "")
	if out := o.propose("s", o.project, "rm -r old"); strings.Contains(out, "BLOCKED") {
		t.Error(out)
	}
	o.holds(o.propose("s", o.project, "rm -r old"), "is waiting as request")

	// An answer here takes it out of the team's inbox.
	var local []teamRequest
	o.must(json.Unmarshal([]byte(o.output(0, "approvals", "list", "--json")), &local))
	o.waiting(1)
	o.output(0, "approvals", "deny", local[0].ID)
	o.waiting(0)

	// While someone watches, the hook waits.
	watching := o.send(o.Context(), "bob", http.MethodPost, "watch", "{}")
	defer watching.Body.Close()
	ended := make(chan string)
	go func() { ended <- o.propose("t", o.project, "git reset --hard") }()
	o.answer(200, "bob", "deny", "stash it first")
	o.holds(<-ended, "BLOCKED", "stash it first")
	log, _ := os.ReadFile(o.auditLog())
	o.holds(string(log), `"answered_by":"team:bob@example.test"`)
}

func TestOnlyASecondPersonCanAllowWhatThePolicySays(t *testing.T) {
	o := newOffice(t)
	o.write(filepath.Join(o.home, ".hermes", "config.yaml"), "approvals: {mode: off, recoverable: allow}\ncommand_allowlist: [files.recursive-delete]\n")
	o.setPolicy(0, "approvals:\n  second_person: [files.*]\n")
	o.join()

	o.holds(o.output(126, "run", "--yolo", "--", "rm -r old"), "someone other than")
	if listed := o.output(0, "approvals", "list", "--json"); strings.TrimSpace(listed) != "[]" {
		t.Errorf("it can be answered here: %s", listed)
	}
	o.answer(403, "ada", "once", "")
	o.answer(403, "bob", "always", "")
	o.answer(200, "bob", "once", "")
	if o.output(0, "run", "--yolo", "--", "rm -r old"); o.oldExists() {
		t.Error("it has not run")
	}
	o.refill()
	o.output(126, "run", "--yolo", "--", "rm -r old")

	// A client's own prompt is not enough either.
	claude := o.command("hook", "claude-code")
	claude.Stdin = strings.NewReader(fmt.Sprintf(`{"hook_event_name": "PreToolUse", "session_id": "s", "cwd": %q, "tool_name": "Bash", "tool_input": {"command": "rm -r old"}}`, o.project))
	out, _ := claude.CombinedOutput()
	o.holds(string(out), `"deny"`, "someone other than")

	api[struct{}](o, 200, "ada", fmt.Sprint("machines/", o.machine().ID, "/revoke"), "{}")
	o.holds(o.output(126, "run", "--", "rm -r old"), "second person", "refuses")
	o.stop()
	if o.holds(o.output(126, "run", "--", "rm -r old"), "second person", "cannot be reached"); !o.oldExists() {
		t.Error("it has run")
	}
}

func TestAContainerJoinsByItsVariables(t *testing.T) {
	o := newOffice(t)
	o.setPolicy(0, "approvals:\n  deny: [echo forbidden]\n")
	run := func(token string, args ...string) string {
		cmd := o.command(args...)
		cmd.Env = append(cmd.Env, "HERMA_TEAM_URL="+o.url(), "HERMA_JOIN_TOKEN="+token)
		out, err := cmd.CombinedOutput()
		return fmt.Sprint(string(out), err)
	}
	o.holds(run("herma_join_wrong", "run", "--", "touch ran"), "without the team's policy", "exit status 125")
	if _, err := os.Stat(filepath.Join(o.project, "ran")); !errors.Is(err, os.ErrNotExist) {
		t.Error("it ran without the policy")
	}
	token := o.token()
	o.holds(run(token, "sync"), "Version 1", "<nil>")
	o.holds(run(token, "run", "--", "echo forbidden"), "BLOCKED")
	if got := run(token, "run", "--", "echo ${HERMA_JOIN_TOKEN:-none}"); strings.Contains(got, token) {
		t.Error("the token is shown")
	}
	if got := o.commands(); len(got) != 2 {
		t.Errorf("when herma had ended, the server had %q", got)
	}
	o.holds(o.output(2, "join", "http://herma.example.com"), "https")
}
