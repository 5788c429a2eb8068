//go:build unix

package cron

import (
	"encoding/json"
	"testing"

	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/session"
	"github.com/herma-guard/herma/internal/tools"
)

func (b *bench) tool(via string, origin *Origin) func(arguments string) string {
	guard := tools.New(tools.Options{Options: session.Options{Config: b.current, Session: gate.Session{Via: via, Dir: b.project}}})
	tool := Tool(guard, origin)
	if !json.Valid(tool.Schema) {
		b.Fatal("the schema is not JSON")
	}
	return func(arguments string) string { return tool.Call(b.Context(), json.RawMessage(arguments)).Text }
}

const create = `{"action":"create","name":"n","prompt":"Say hello","schedule":"1h"`

func TestToolManagesItsOwnJobs(t *testing.T) {
	b := newBench(t, "")
	use := b.tool("gateway", &Origin{Platform: "telegram", ChatID: "1", UserID: "ann"})
	b.holds(use(create+`}`), `"deliver":"origin"`, "every 60m")
	b.holds(use(`{"action":"update","job_id":"n","schedule":"weekdays at 9am","workdir":"old"}`), "weekdays at 9am", "Say hello")
	b.holds(b.job("n").Workdir, b.project+"/old")
	b.holds(use(`{"action":"update","job_id":"n","prompt":"Run hermes gateway stop"}`), "BLOCKED")
	b.holds(use(`{"action":"pause","job_id":"n"}`), Paused, "Say hello")
	b.holds(use(`{"action":"run","job_id":"n"}`), "is paused")
	b.holds(use(`{"action":"resume","job_id":"n"}`), Scheduled)
	b.holds(use(`{"action":"run","job_id":"n"}`), `"success":true`)
	use(`{"action":"remove","job_id":"n"}`)
	b.holds(use(`{"action":"list"}`), `"jobs":[]`)
}

func TestToolSeesNoOtherOrigin(t *testing.T) {
	b := newBench(t, "")
	id := b.must(b.Add(hourly("Private"), &Origin{Platform: "telegram", ChatID: "1", UserID: "ann"})).ID
	for _, origin := range []*Origin{nil, {Platform: "telegram", ChatID: "1", UserID: "bob"}, {Platform: "slack", ChatID: "1", UserID: "ann"}} {
		use := b.tool("gateway", origin)
		b.holds(use(`{"action":"list"}`), `"jobs":[]`)
		b.holds(use(create+`,"context_from":["`+id+`"]}`), "there is no job")
		for _, action := range []string{"update", "pause", "resume", "run", "remove"} {
			b.holds(use(`{"action":"`+action+`","job_id":"`+id+`"}`), "there is no job")
		}
	}
}

func TestToolRefuses(t *testing.T) {
	b := newBench(t, "")
	for rest, want := range map[string]string{
		`,"base_url":"http://example.invalid"}`: "unknown field",
		`,"origin":{"platform":"slack"}}`:       "unknown field",
		`,"deliver":"telegram:42"}`:             "only the user",
		`,"workdir":".."}`:                      "inside this session's project",
		`,"enabled_toolsets":["x"]}`:            "no toolset",
		`,"repeat":-1}`:                         "below 0",
		`,"action":"fly"}`:                      "is no action",
		``:                                      "bad arguments",
	} {
		b.holds(b.tool("chat", nil)(create+rest), want)
	}
	b.holds(b.tool(via, nil)(create+`}`), "cannot manage jobs")
	b.holds(b.tool("chat", nil)(`{"action":"list"}`), `"jobs":[]`)
	b.must(b.Add(&Edit{Name: new("far"), Prompt: new("x"), Schedule: new("1h"), Deliver: new("slack:C1")}, nil))
	b.holds(b.tool("chat", nil)(`{"action":"update","job_id":"far","prompt":"y"}`), "only the user can change")
}
