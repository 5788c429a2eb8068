//go:build unix

package gateway

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/approval/inbox"
	pt "github.com/herma-guard/herma/internal/assistant/gateway/platformtest"
	"github.com/herma-guard/herma/internal/store"
	"github.com/herma-guard/herma/internal/team/relay"
	"github.com/herma-guard/herma/internal/tools"
)

// startNotifying configures no model.
func startNotifying(t *testing.T, approvals string) *rig {
	t.Parallel()
	r := prepare(t, "")
	r.configure("approvals: " + approvals + "\n")
	r.run()
	db, err := store.Open(t.Context(), r.home.Dir)
	pt.Must(t, err)
	defer db.Close()
	pt.Eventually(t, "the gateway listens", func() (heard bool) {
		pt.Must(t, db.QueryRow("SELECT EXISTS (SELECT 1 FROM listeners)").Scan(&heard))
		return heard
	})
	return r
}

// headless deletes a scratch folder as herma run does without a terminal.
func (r *rig) headless(name string) <-chan error {
	options := optionsFor(r.environ, r.dir).Guard
	options.Session.Via, options.Approver = "run", relay.Inbox(r.home)
	command, ended := strings.TrimPrefix(r.folder(name), "do run "), make(chan error, 1)
	go func() {
		guard := tools.New(options)
		_, err := guard.Run(r.t.Context(), tools.Command{Text: command, Stdout: io.Discard, Stderr: io.Discard})
		ended <- errors.Join(err, guard.Close())
	}()
	return ended
}

func waitingID(t *testing.T, err error) string {
	t.Helper()
	refusal, ok := errors.AsType[*action.Refusal](err)
	if !ok || refusal.Waiting == "" {
		t.Fatalf("got %v, want a request left in the inbox", err)
	}
	return refusal.Waiting
}

func TestThisMachinesRequestsAreAnsweredFromAChat(t *testing.T) {
	r := startNotifying(t, "{notify: 'telegram:5000000001'}")
	ada := r.private(1)
	ada.say("hello").gets("no model is configured")
	ended := r.headless("a")
	prompt, _ := ada.prompt()
	holds(t, "the prompt", prompt.Text, "From run", true)
	ada.say("yes").closed(prompt, "Allowed once by "+ada.id)
	pt.Must(t, <-ended)

	ada.read, ended = len(r.Posts(ada.chat)), r.headless("b")
	prompt, id := ada.prompt()
	box, err := inbox.Open(t.Context(), r.home)
	pt.Must(t, err)
	defer box.Close()
	_, err = box.Answer(t.Context(), id, approval.Answer{By: "inbox"})
	pt.Must(t, err)
	ada.closed(prompt, "answered elsewhere (deny, by inbox)")
	pt.Same(t, "refused, and folders left", []bool{<-ended != nil, r.exists("a"), r.exists("b")}, []bool{true, false, true})
}

func TestInAGroupOnlyApproversAnswerForThisMachine(t *testing.T) {
	r := startNotifying(t, "{notify: 'telegram:-1005000000001', approvers: ['telegram:5000000002']}")
	ended := r.headless("a")
	prompt, _ := r.member(1).prompt()
	r.member(1).press(prompt, "Allow once").gets("Only an approver")
	r.member(2).press(prompt, "Allow once")
	pt.Must(t, <-ended)
}

func TestAnUndeliveredNoticeRefusesAtOnceAndComesLater(t *testing.T) {
	r := startNotifying(t, "{notify: 'telegram:5000000001'}")
	r.Refuse(true)
	id := waitingID(t, <-r.headless("a"))
	r.Refuse(false)
	r.private(1).gets("Request " + id)
}

func TestANoticeIsShownAgainAfterARestart(t *testing.T) {
	r := startNotifying(t, "{notify: 'telegram:5000000001'}")
	ada, ended := r.private(1), r.headless("a")
	old, id := ada.prompt()
	r.stop()
	pt.Same(t, "the request", waitingID(t, <-ended), id)
	ada.closed(old, "the gateway is stopping")
	ada.read = 1
	r.run()
	prompt, again := ada.prompt()
	pt.Same(t, "the request", again, id)
	ada.press(old, "Allow once").gets("It did nothing")
	ada.press(prompt, "Allow once").closed(prompt, "Allowed once")
	pt.Must(t, <-r.headless("a"))
}
