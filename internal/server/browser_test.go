package server

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/audit"
	"github.com/herma-guard/herma/internal/backend/backendtest"
	"github.com/herma-guard/herma/internal/team/wire"
)

// tab is a page in Chromium. An exception, or a breach of the content policy, fails its test.
type tab struct {
	*testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) tab {
	program, err := exec.LookPath("chromium")
	if err != nil {
		backendtest.Skip(t, "it needs chromium on PATH")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.WindowSize(1200, 900),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	limited, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	ctx, end := chromedp.NewExecAllocator(limited, options...)
	t.Cleanup(func() { end(); cancel() })
	return tab{t, ctx}.another()
}

func (b tab) another() tab {
	ctx, end := chromedp.NewContext(b.ctx)
	var reading sync.WaitGroup
	messages := chromedp.Console(ctx)
	reading.Go(func() {
		for message, err := range messages {
			if err == nil && (message.IsException() || message.Source == "security") {
				b.Error(message)
			}
		}
	})
	b.Cleanup(func() { end(); reading.Wait() })
	return tab{b.T, ctx}
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	check(b, chromedp.Do(b.ctx, steps...))
}

func (b tab) open(address string)   { b.Helper(); b.do(chromedp.Navigate(address)) }
func (b tab) click(selector string) { b.Helper(); b.do(chromedp.Click(chromedp.CSS(selector))) }

// press sends each key with its text, as a keyboard does, so that the page can keep it from being typed.
func (b tab) press(keys string) {
	b.Helper()
	for _, key := range strings.Split(keys, "") {
		_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: key, Text: key})
		check(b, err)
	}
}

func (b tab) fill(selector, text string) {
	b.Helper()
	b.do(chromedp.SendKeys(chromedp.CSS(selector), text))
}

func (b tab) value(expression string) string {
	value, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")")) // between two pages there is none
	return value
}

func (b tab) until(expression string) {
	b.Helper()
	eventually(b, expression, func() bool { return b.value(`document.readyState === "complete" && Boolean(`+expression+")") == "true" })
}

func (b tab) shows(text string) {
	b.Helper()
	b.until(fmt.Sprintf("document.body.innerText.includes(%q)", text))
}

// settled waits until n requests show, and can be answered.
func (b tab) settled(n int) {
	b.Helper()
	b.until(fmt.Sprintf(`$$(".request").length === %d && cards().length === %[1]d && cards().every((card) => !(steadyAt.get(card) > performance.now()))`, n))
}

// isUsable checks that every control has a name, and that nothing sticks out of a phone's screen.
func (b tab) isUsable(base string, paths ...string) {
	b.Helper()
	b.do(chromedp.EmulateViewport(360, 740))
	for _, path := range paths {
		b.open(base + path)
		if faults := b.value(`[
			...$$("a, button, select, textarea, input:not([type=hidden])").filter((e) => !(e.ariaLabel || e.labels?.length || e.textContent.trim())),
			...$$("main :is(.card, button, input, .command)").filter((e) => e.getBoundingClientRect().right > 360),
			...($$("h1").length === 1 && document.documentElement.scrollWidth <= 360 && !window.hacked ? [] : [document.documentElement]),
		].map((e) => e.outerHTML.slice(0, 200))`); faults != "" {
			b.Errorf("%s: %s", path, faults)
		}
	}
}

func TestChromiumAnswersByKeyboard(t *testing.T) {
	d := newDesk(t)
	b := newBrowser(t)
	b.open(d.Link())
	b.shows("Nothing is waiting")
	b.shows("Live")
	if kept := b.value(`location.href + document.head.innerHTML + document.cookie`); strings.Contains(kept, "herma_") {
		t.Error("a secret is left in", kept)
	}
	b.value(`window.Notification = class { static permission = "granted"; constructor(title) { window.notified = title } }, document.hasFocus = () => false`)
	var hooks []<-chan outcome
	for i := range 4 {
		hooks = append(hooks, d.ask(request(fmt.Sprint("rm -r old", i))))
		b.until(fmt.Sprintf(`cards().length === %d`, i+1))
	}
	b.until(`window.notified === "codex needs your approval" && document.title.startsWith("(4)") && /Waiting · \d:\d\d left/.test(document.body.innerText)`)
	b.settled(4)
	b.press("a") // nothing is selected
	b.press("jnNot old0, as said" + kb.Enter)
	if got := <-hooks[0]; got.Choice != approval.Deny || got.Reason != "Not old0, as said" {
		t.Errorf("%+v", got)
	}
	for i, key := range []string{"o", "s"} {
		b.settled(3 - i)
		b.press(key)
		if got := <-hooks[i+1]; got.Choice.String()[:1] != key {
			t.Errorf("%s: %+v", key, got)
		}
	}

	// A hook goes on waiting from page to page, and a second tab takes over from the first.
	b.open(d.origin.String() + "/activity")
	second := b.another()
	second.open(d.origin.String())
	second.shows("Live")
	b.open("about:blank")
	late := d.ask(request("rm -r late"))
	second.settled(2)
	person := d.signIn(t)
	person.answer(200, person.waiting(2)[0], "once", "")
	second.settled(1)
	second.click(".request [value=always]")
	if got, other := <-hooks[3], <-late; got.Choice != approval.Once || other.Choice != approval.Always {
		t.Errorf("%+v and %+v", got, other)
	}
	d.stop()
	second.shows("Reconnecting")

	// The session has ended with the server. Signing in again in another tab revives this one.
	d.serve(d.Home.Config, d.listener.Addr().String())
	second.shows("Signed out")
	b.open(d.Link())
	second.shows("Live")
}

func TestChromiumUndoesSearchesAndRevokes(t *testing.T) {
	d := newDesk(t)
	d.write("a", "one\n")
	id := d.step(hostile, func() { d.write("a", "two\n") })
	d.write("a", "mine\n")
	d.grants = []Grant{{"1", "always", "git.force-push", hostile, ""}}
	check(t, d.cfg.AuditLog().Append(hostileEntry()))
	for range glance + 100 {
		check(t, d.cfg.AuditLog().Append(&audit.Entry{Time: time.Now(), Command: "make", Verdict: "allow"}))
	}
	<-d.ask(hostileRequest())
	b, base := newBrowser(t), d.origin.String()
	b.open(d.Link())
	b.isUsable(base, "/", "/timeline", "/timeline/"+id, "/timeline/"+id+"/undo", "/activity", "/policy", "/policy/rules", "/policy/try?command=git+reset+--hard", "/policy/doctor")
	b.shows("problem")
	b.do(chromedp.EmulateReset())

	b.open(base + "/timeline")
	b.click(".step .button")
	b.shows("Has changed since the step")
	b.click("[name=force]")
	if b.shows("Restored 1 file"); d.read("a") != "one\n" {
		t.Error(d.read("a"))
	}
	b.click(".undone .button")
	b.shows("Redo this step?")
	b.click("form .primary")
	eventually(t, "the redo", func() bool { return d.read("a") == "mine\n" })
	b.shows("redone")

	b.open(base + "/activity")
	b.shows("No proposal yet")
	b.click("[data-more]")
	b.until(`$$("#records > li").length === 100`)
	b.fill("[name=q]", "evil"+kb.Enter) // further back than the first look reaches
	b.until(`$$("#records > li").length === 1 && !$("[data-more]") && !document.body.innerText.includes("Nothing found")`)

	b.open(base + "/policy")
	b.click(".row button")
	b.shows("No standing grants")
	b.click(".account button")
	b.shows("You have signed out")
	b.open(base)
	b.shows("You are not signed in")
}

func TestChromiumGivesAnAgentsOwnServerNothingToAnswerWith(t *testing.T) {
	d := newDesk(t)
	<-d.ask(request("rm -r old"))
	stolen := make(chan string, 10)
	agents := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { stolen <- r.Header.Get("Cookie") }))
	t.Cleanup(agents.Close)
	b, thief := newBrowser(t), d.stranger(t)
	b.open(d.Link())
	b.shows("Live")
	b.open(agents.URL)
	cookie, shown := <-stolen, d.signIn(t).waiting(1)[0]
	if token := b.value("localStorage.token"); token != "undefined" {
		t.Error("its page reads", token)
	}
	thief.expect(200, "GET", "/api/v1/requests", nil, "Cookie", cookie)
	thief.expect(401, "POST", "/api/v1/requests/"+shown.ID+"/answer", answerBody{"once", shown.Digest, ""}, "Cookie", cookie, "Origin", thief.base)
}

func TestChromiumRunsATeam(t *testing.T) {
	m := teamOnSQLite(t)
	b, base := newBrowser(t), m.a.origin.String()
	m.provider.QueueUser(user("ada"))
	b.open(base + "/machines")
	b.click("a[href='/sign-in']")
	b.shows("Live")

	b.click("a[href='/policy']")
	b.fill("#text", "approvals: {second_persn: [files.*]}")
	b.click("form .primary")
	b.until(`$("[role=alert]")?.innerText.includes("policy:1") && $("#text").value.includes("persn")`)
	b.value(`$("#text").value = $("#text").value.replace("persn", "person")`)
	b.click("form .primary")
	b.shows("Version 1, by ada@example.test")

	b.click("a[href='/machines']")
	b.click("#enrol button")
	b.shows(wire.EnrolmentPrefix)
	machine := m.a.stranger(t)
	machine.token = b.value(`$("#enrol output").value`)
	machine.token = post[wire.Enrolled](machine, wire.PathEnrol, wire.Enrol{Name: hostile}).Token
	b.open(base)
	released := hold(machine, wire.Ask{Key: "k", Request: *request("rm -r old")})
	b.shows("someone else has to allow it")
	b.isUsable(base, "/machines", "/policy", "/policy/history", "/")
	b.press("od")
	if got := <-released; got.Answer == nil || got.Answer.Choice != "deny" {
		t.Errorf("%+v", got)
	}
}
