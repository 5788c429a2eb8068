//go:build unix

package gateway

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/assistant/cron"
	"github.com/herma-guard/herma/internal/assistant/gateway/access"
	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	pt "github.com/herma-guard/herma/internal/assistant/gateway/platformtest"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/tools"
)

func get(t *testing.T, url string) string {
	response, err := http.Get(url)
	pt.Must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	pt.Must(t, err)
	return fmt.Sprint(response.StatusCode, " ", strings.TrimSpace(string(body)))
}

func TestOneGatewayAHome(t *testing.T) {
	r := start(t, "")
	holds(t, "a second gateway's error", fmt.Sprint(Run(t.Context(), r.options)), "already running", true)
	status := r.status()
	pt.Same(t, "the process", status.PID, os.Getpid())
	pt.Same(t, "health", get(t, status.Health), `200 {"status":"ok","platforms":{"telegram":"connected"}}`)
	holds(t, "metrics", get(t, strings.TrimSuffix(status.Health, "health")+"metrics"), `herma_gateway_connected{platform="telegram"} 1`, true)
	r.private(1).say("do run echo ask=$HERMES_EXEC_ASK").gets("ask=1")
	r.stop()
	pt.Same(t, "running", r.status().Running, false)
}

func TestOnePlatformFailingLeavesTheOthers(t *testing.T) {
	r := start(t, "", append(pt.NewSlack(t).Environ(), "SLACK_BOT_TOKEN=xoxb-wrong-and-made-up")...)
	pt.Eventually(t, "Slack has failed", func() bool { return r.status().Platforms[1].State == Failed })
	r.private(1).say("hi").gets("heard hi")
	holds(t, "the status", r.status().Platforms[1].Error, "SLACK_BOT_TOKEN", true)
	holds(t, "health", get(t, r.status().Health), `503 {"status":"degraded"`, true)
	holds(t, "the log", r.log(), "wrong-and-made-up", false)
}

func TestTheGatewayEndsWithItsLastPlatform(t *testing.T) {
	t.Parallel()
	r := prepare(t, "", "TELEGRAM_BOT_TOKEN=1:wrong")
	if err := Run(t.Context(), r.options); !errors.Is(err, ErrNoPlatform) || !errors.Is(err, platform.ErrCredentials) {
		t.Errorf("got %v", err)
	}
}

func TestAShutdownFinishesOrExplains(t *testing.T) {
	t.Parallel()
	r := prepare(t, "")
	r.options.Second = 150 * time.Millisecond
	r.run()
	ada, bob, cy := r.private(1), r.private(2), r.private(3)
	prompt, _ := ada.say(r.folder("a")).prompt()
	cy.say("do hang").say("queued")
	bob.say("do run touch started; sleep 0.5; echo finished")
	pt.Eventually(t, "the command has started", func() bool { return r.exists("started") })
	r.stop()
	ada.closed(prompt, "was not carried out: the gateway is stopping")
	bob.gets(`finished\n`)
	cy.gets("herma: the gateway is stopping")
	r.run()
	cy.gets("restarted before it had answered")
	pt.Same(t, "the folder is there", r.exists("a"), true)
}

func TestARestartKeepsTheConversationAndDropsARepeat(t *testing.T) {
	r := start(t, "")
	ada := r.private(1)
	ada.say("one").gets("heard one (1)")
	r.stop()
	r.Repeat()
	r.run()
	ada.say("two").gets("heard two (3)")
	pt.Same(t, "posts", len(r.Posts(ada.chat)), 2)
}

func TestAnIdleSessionIsClosedAndGoesOn(t *testing.T) {
	t.Parallel()
	r := prepare(t, "")
	r.options.Second = time.Millisecond
	r.run()
	ada := r.private(1)
	ada.say("one").gets("heard one (1)")
	pt.Eventually(t, "the session is open", func() bool { return r.status().Sessions == 1 })
	pt.Eventually(t, "the session is closed", func() bool { return r.status().Sessions == 0 })
	ada.say("two").gets("heard two (3)")
}

// unstarted is a gateway that connects to nothing.
func (r *rig) unstarted() *gateway {
	cfg, err := r.options.Guard.Config()
	pt.Must(r.t, err)
	g := newGateway(cfg, r.options)
	g.log = slog.New(slog.DiscardHandler)
	return g
}

func TestAFullTableClosesTheIdlestSession(t *testing.T) {
	t.Parallel()
	g := prepare(t, "").unstarted()
	open := func(key any) error {
		_, err := g.sessions.get(fmt.Sprint(key), &arrival{message: &platform.Message{}}, g.newSession)
		return err
	}
	for i := range maxSessions + 1 {
		pt.Must(t, open(i))
	}
	pt.Same(t, "sessions, and the first is gone", []any{g.sessions.count(), g.sessions.open["0"] == nil}, []any{maxSessions, true})
	for _, e := range g.sessions.open {
		e.busy = true
	}
	pt.Same(t, "with all busy", open("one more"), errBusy)
}

// These commands are only judged: nothing here runs them.
func TestTheLifecycleFloorHoldsUnderASupervisor(t *testing.T) {
	t.Parallel()
	for variable, floor := range map[string]bool{"INVOCATION_ID=1": true, "HERMES_GATEWAY_EXTERNAL_SUPERVISOR=yes": true, "XPC_SERVICE_NAME=0": false} {
		g := prepare(t, "", variable, "HERMES_YOLO_MODE=1").unstarted()
		job, err := g.jobGuard(&cron.Job{}, gate.Session{Dir: t.TempDir()})
		pt.Must(t, err)
		for _, guard := range []*tools.Toolbox{g.newSession("key", &arrival{message: &platform.Message{}}).guard, tools.New(job)} {
			for _, command := range []string{"systemctl --user restart herma-gateway", "launchctl submit -l neutral -- true"} {
				result, err := guard.Decide(t.Context(), action.Command(command))
				pt.Must(t, err)
				pt.Same(t, variable+": "+command+" is blocked", result.Verdict == action.Block, floor)
			}
		}
	}
}

func TestNoIDPassesForAnotherSession(t *testing.T) {
	t.Parallel()
	g := prepare(t, "").unstarted()
	key := func(chat, thread, user string, direct bool) string {
		return g.sessionKey(&arrival{sender: access.Sender{Chat: platform.Chat{Platform: "slack", ID: chat, Thread: thread}, User: platform.User{ID: user}, Direct: direct}})
	}
	pt.Same(t, "keys", []string{key("D1", "", "U1", true), key("C1", "", "U1", false), key("C1", "7", "U1", false), key("C1", "", "7", false), key("C1:U1", "", "U2", false)},
		[]string{"agent:main:slack:dm:D1", "agent:main:slack:group:C1:U1", "agent:main:slack:thread:C1:7", "agent:main:slack:group:C1:7", "agent:main:slack:group:C1%3AU1:U2"})
}

func TestJobsReportToTheirChatUntilItsOwnerIsRevoked(t *testing.T) {
	r := start(t, "")
	ada, bob := r.private(1), r.private(2)
	for _, p := range []*person{ada, bob} {
		p.say(`do call cronjob {"action":"create","name":"daily","prompt":"ping","schedule":"every 1d","deliver":"origin"}`).gets(`"success":true`)
	}
	r.stop()
	r.allow(ada.id)
	cfg, err := r.options.Guard.Config()
	pt.Must(t, err)
	jobs, err := cron.Store{Config: cfg}.List()
	pt.Must(t, err)
	for _, job := range jobs {
		_, err := cron.Store{Config: cfg}.Trigger(job.ID)
		pt.Must(t, err)
	}
	r.run()
	ada.gets("heard This is a scheduled job")
	r.awaitLog(bob.id + ", who is no longer admitted")
	r.stop()
	jobs, err = cron.Store{Config: cfg}.List()
	pt.Must(t, err)
	pt.Same(t, "the jobs", []string{jobs[0].State, jobs[1].State}, []string{cron.Scheduled, cron.Paused})
	holds(t, "the revoked user's chat", fmt.Sprint(r.Posts(bob.chat)), "heard", false)
}

func TestWebhooksAndTheAPINeverWait(t *testing.T) {
	const secret = "made-up-shared-secret"
	const routes = "platforms: {webhook: {enabled: true, host: 127.0.0.1, routes: {ci: {prompt: '{task}', deliver: telegram, toolsets: [terminal]}}}}\n"
	api, hook := pt.FreePort(t), pt.FreePort(t)
	r := start(t, routes, "API_SERVER_ENABLED=true", "API_SERVER_KEY="+secret, "API_SERVER_PORT="+api,
		"WEBHOOK_PORT="+hook, "WEBHOOK_SECRET="+secret, "TELEGRAM_HOME_CHANNEL=5000000001")
	call := func(text string) string {
		body := `{"messages":[{"role":"user","content":"before"},{"role":"assistant","content":"then"},{"role":"user","content":"` + text + `"}]}`
		_, answer := pt.Deliver(t, "http://127.0.0.1:"+api+"/v1/chat/completions", []byte(body), "Authorization", "Bearer "+secret)
		return answer
	}
	holds(t, "the answer", call("/yolo"), "heard /yolo (3)", true)
	holds(t, "the answer", call(r.folder("a")), "nobody to ask", true)
	body := []byte(`{"task":"` + r.folder("b") + `"}`)
	pt.Deliver(t, "http://127.0.0.1:"+hook+"/webhooks/ci", body, "X-Hub-Signature-256", pt.HubSignature(secret, body))
	r.private(1).gets("nobody to ask")

	r.configure(r.model.Config() + routes + "approvals: {unattended_mode: approve}\n")
	call(r.folder("c"))
	pt.Same(t, "folders left", []bool{r.exists("a"), r.exists("b"), r.exists("c")}, []bool{true, true, false})
	r.configure(routes)
	holds(t, "the answer", call("hi"), `"error"`, true)
	pt.Eventually(t, "no session is kept", func() bool { return r.status().Sessions == 0 })
}

func TestOversizedAndSlowClientsAreRefused(t *testing.T) {
	port := pt.FreePort(t)
	r := start(t, "", "API_SERVER_ENABLED=true", "API_SERVER_KEY=made-up", "API_SERVER_PORT="+port)
	status, _ := pt.Deliver(t, "http://127.0.0.1:"+port+"/v1/chat/completions", make([]byte, 10<<20+1), "Authorization", "Bearer made-up")
	pt.Same(t, "an oversized body", status, http.StatusRequestEntityTooLarge)
	began := time.Now()
	slow, err := net.Dial("tcp", "127.0.0.1:"+port)
	pt.Must(t, err)
	defer slow.Close()
	fmt.Fprint(slow, "POST /v1/chat/completions HTTP/1.1\r\nHost: x\r\n")
	r.private(1).say("hi").gets("heard hi")
	pt.Must(t, slow.SetReadDeadline(began.Add(3*platform.HeaderTimeout)))
	if _, err := io.ReadAll(slow); err != nil {
		t.Errorf("the slow client was not cut off: %v", err)
	}
	t.Logf("a client that stalled in its headers was cut off after %v", time.Since(began).Round(100*time.Millisecond))
}

func TestSessionsStartInTerminalCwd(t *testing.T) {
	r := start(t, "", "TERMINAL_CWD=~/work")
	pt.Must(t, os.Mkdir(r.home.User+"/work", 0o700))
	r.private(1).say("do run pwd").gets(r.home.User + `/work\n`)
}
