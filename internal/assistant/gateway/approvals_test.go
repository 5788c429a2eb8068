//go:build unix

package gateway

import (
	"path/filepath"
	"strings"
	"testing"

	pt "github.com/herma-guard/herma/internal/assistant/gateway/platformtest"
)

const ran = `"exit_code":0`

func TestAnswersLastAsLongAsTheySay(t *testing.T) {
	r := start(t, "")
	ada, bob := r.private(1), r.private(2)
	prompt, _ := ada.say(r.folder("a")).prompt()
	holds(t, "the prompt", prompt.Text, "rm -rf a", true)
	holds(t, "the prompt", prompt.Text, "At stake", true)
	ada.press(prompt, "Allow once").gets(ran)
	ada.closed(prompt, "Allowed once by "+ada.id+" (Ada)")

	prompt, _ = ada.say(r.folder("a")).prompt()
	ada.press(prompt, "This session").gets(ran)
	ada.say(r.folder("b")).gets(ran)

	prompt, _ = bob.say(r.folder("b")).prompt()
	bob.press(prompt, "Always").gets(ran)
	r.private(3).say(r.folder("b")).gets(ran)

	bob.say(r.folder("c")).prompt()
	bob.say("/deny it holds my notes").gets("saying: it holds my notes")
	pt.Same(t, "folders left", []bool{r.exists("a"), r.exists("b"), r.exists("c")}, []bool{false, false, true})
}

func TestOnlyTheAskerOrAnApproverAnswers(t *testing.T) {
	r := start(t, "approvals: {approvers: ['telegram:5000000003', 'discord:5000000002']}\n")
	ada, bob, boss, stranger := r.member(1), r.member(2), r.member(3), r.member(9)
	prompt, id := ada.say(r.folder("a")).prompt()
	stranger.press(prompt, "Allow once")
	r.awaitLog("refused a press")
	bob.press(prompt, "Allow once").gets("Only the person who asked")
	bob.say("/approve " + id).gets("Only the person who asked")
	bob.say("yes").gets("heard yes")
	boss.say("ok").gets("Which request do you mean?")
	pt.Same(t, "the folder is there", r.exists("a"), true)
	boss.say("yes " + id).gets(ran)
	ada.closed(prompt, "Allowed once by "+boss.id)
}

func TestABareWordDecidesNeitherOfTwo(t *testing.T) {
	r := start(t, "approvals: {approvers: ['telegram:5000000001']}\n")
	ada, bob := r.member(1), r.member(2)
	_, first := ada.say(r.folder("a")).prompt()
	_, second := bob.say(r.folder("b")).prompt()
	for _, answer := range []string{"yes", "/approve", "/approve all", "no"} {
		which := ada.say(answer).gets("Which request do you mean?")
		holds(t, "the list", which.Text, first+"  rm -rf a\n"+second+"  rm -rf b", true)
	}
	ada.say("/approve " + second).gets(ran)
	ada.say("no").gets("The user denied it")
	pt.Same(t, "folders left", []bool{r.exists("a"), r.exists("b")}, []bool{true, false})
}

func TestStaleAndForgedButtonsDoNothing(t *testing.T) {
	r := start(t, "")
	ada, bob := r.private(1), r.private(2)
	old, _ := ada.say(r.folder("a")).prompt()
	ada.press(old, "Allow once").gets(ran)
	prompt, id := ada.say(r.folder("a")).prompt()
	bobs, _ := bob.say(r.folder("b")).prompt()
	once := dataOf(t, prompt, "Allow once")
	for _, forged := range []struct {
		on   pt.Post
		data string
	}{
		{old, dataOf(t, old, "Allow once")}, {prompt, dataOf(t, old, "Allow once")}, {old, once}, {prompt, dataOf(t, bobs, "Allow once")},
		{prompt, id + ":once"}, {prompt, ":once"}, {prompt, strings.TrimSuffix(once, "once")}, {prompt, once + "x"},
	} {
		ada.read = len(r.Posts(ada.chat))
		r.Press(ada.id, forged.on, forged.data)
		ada.gets("It did nothing")
	}
	ada.say("/status").gets(id)
	pt.Same(t, "folders left", []bool{r.exists("a"), r.exists("b")}, []bool{true, true})
}

func TestALongCommandArrivesWholeAndRedactedBeforeItsButtons(t *testing.T) {
	const secret = "made-up-value-0123456789"
	r := start(t, "security: {redact_secrets: false}\n", "DEPLOY_TOKEN="+secret)
	ada := r.private(1)
	filler := strings.Repeat("*a* @ada ", 1000)
	prompt, _ := ada.say(r.folder("a") + " # " + filler + secret + " end").prompt()
	var whole strings.Builder
	for _, post := range r.Posts(ada.chat) {
		whole.WriteString(post.Text)
		pt.Same(t, "has buttons", post.Buttons != nil, post.ID == prompt.ID)
	}
	holds(t, "the prompt", whole.String(), filler+"[REDACTED:DEPLOY_TOKEN] end", true)
	holds(t, "the prompt", whole.String(), secret, false)
}

func TestAFailedDeliveryDeniesAtOnce(t *testing.T) {
	r := start(t, "")
	r.Refuse(true)
	r.private(1).say(r.folder("a"))
	pt.Eventually(t, "the model hears of it", func() bool { return len(r.model.Requests()) == 2 })
	holds(t, "the result", r.model.Requests()[1].Last().Content, "could not be delivered", true)
	pt.Same(t, "the folder is there", r.exists("a"), true)
}

func TestSilenceDenies(t *testing.T) {
	r := start(t, "approvals: {timeout: 2}\n")
	ada := r.private(1)
	prompt, _ := ada.say(r.folder("a")).prompt()
	ada.gets("silence is not consent")
	ada.closed(prompt, "nobody answered in time")
	ada.press(prompt, "Allow once").gets("It did nothing")
	pt.Same(t, "the folder is there", r.exists("a"), true)
}

func TestYoloIsOnePersonsEvenInASharedThread(t *testing.T) {
	r := start(t, "")
	ada, bob := r.member(1), r.member(2)
	ada.chat.Thread, bob.chat.Thread = "7", "7"
	ada.say("/yolo off").gets("Nothing changed")
	ada.say("/yolo").gets("YOLO mode ON")
	holds(t, "the reply", ada.say(r.folder("a")).gets(ran).Text, "YOLO mode is on", true)
	prompt, _ := bob.say(r.folder("b")).prompt()
	bob.press(prompt, "Deny").gets("denied")
	ada.say("/yolo").gets("YOLO mode OFF")
	ada.say(r.folder("c")).prompt()
	pt.Same(t, "folders left", []bool{r.exists("a"), r.exists("b"), r.exists("c")}, []bool{false, true, true})
}

func TestDestructiveCommandsConfirm(t *testing.T) {
	r := start(t, "")
	ada := r.private(1)
	ada.say("one").gets("heard one (1)")
	ada.say("/new").prompt()
	ada.say("no").gets("Nothing was changed")
	ada.say("two").gets("heard two (3)")
	ada.say("/undo").prompt()
	ada.say("yes").gets("Took back: two")
	ada.say("three").gets("heard three (3)")
	ada.say("/reload-mcp").prompt()
	ada.say("y").gets("MCP tools now: 0")

	ada.say(r.folder("a")).prompt()
	ada.say("session").gets(ran)
	ada.say("/yolo").gets("ON")
	confirmation, _ := ada.say("/undo").prompt()
	ada.press(confirmation, "Always").gets("Took back")
	ada.say("!reset").gets("new conversation")
	ada.say("four").gets("heard four (1)")
	ada.say(r.folder("a")).prompt()
}

func TestStopEndsATurnAndItsQueue(t *testing.T) {
	r := start(t, "")
	ada := r.private(1)
	prompt, id := ada.say(r.folder("a")).prompt()
	ada.say("yes, but not that one").gets("Still open:\n" + id)
	ada.say("/stop").gets("Queued messages dropped: 1")
	ada.gets("herma: stopped by /stop")
	ada.closed(prompt, "was not carried out: stopped by /stop")
	pt.Same(t, "the folder is there", r.exists("a"), true)
}

func TestRestoreTakesOnlyTheSessionsOwnSnapshot(t *testing.T) {
	r := start(t, "")
	ada, bob := r.private(1), r.private(2)
	ada.say(r.folder("a")).prompt()
	ada.say("yes").gets(ran)
	bob.say("/restore").gets("nothing to undo")
	pt.Same(t, "the folder after another's restore", r.exists("a"), false)
	ada.say("/restore").gets("Restored 1 file from before: rm -rf a")
	pt.Same(t, "the folder", r.exists("a/notes.txt"), true)
}

func TestOnlyAnApproverReadsTheRecordsOfAllSessions(t *testing.T) {
	r := start(t, "approvals: {approvers: ['telegram:5000000003']}\n")
	ada, bob, boss := r.private(1), r.private(2), r.private(3)
	ada.say("do run echo walrus").gets(ran)
	bob.say("/yolo").gets("ON")
	log := filepath.Join(r.home.Dir, "logs", "herma-audit.jsonl")
	for _, command := range []string{"herma log", "herma approvals grants", "cat " + log, "grep -r wal " + filepath.Dir(log)} {
		bob.say("do run " + command).gets("BLOCKED")
	}
	boss.say("do run cat " + log).gets("walrus")
}
