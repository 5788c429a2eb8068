//go:build unix

package loop

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/assistant/model"
	"github.com/herma-guard/herma/internal/assistant/model/modeltest"
	"github.com/herma-guard/herma/internal/session"
	"github.com/herma-guard/herma/internal/tools"
)

func TestHistoryIsTrimmedToTheContextLength(t *testing.T) {
	b := script(t)
	b.write(b.home.ConfigFile(), strings.Replace(b.Config(), "}", ", context_length: 8000}", 1))
	a := b.agent("a")
	for i := range 10 {
		b.turn(a, fmt.Sprint(i, strings.Repeat(" word", 800)))
	}
	sent := b.sent()
	if size(sent) > 8000*3 || len(sent) < 3 || sent[0].Role != model.User || sent[len(sent)-1].Content[0] != '9' || len(a.Messages()) != 20 {
		t.Errorf("sent %d bytes in %d of %d messages", size(sent), len(sent), len(a.Messages()))
	}
}

func TestALongTurnIsTrimmedWhenTheServerSaysSo(t *testing.T) {
	steps := 0
	b := newBench(t, modeltest.Serve(t, func(r *modeltest.Request) step {
		if size(r.Messages) > 20_000 {
			return step{Status: http.StatusBadRequest, Text: "This model's maximum context length is 5000 tokens"}
		}
		if steps++; steps > 3 {
			return step{Text: "read it all"}
		}
		return modeltest.Run("seq 6000")
	}), "")
	b.holds(b.turn(b.agent("a"), "the question").Text, "read it all")
	b.holds(fmt.Sprint(b.sent()), "the question", "truncated to fit")
}

func (b *bench) conversationFile() string {
	files, _ := filepath.Glob(b.home.Dir + "/conversations/*.jsonl")
	if len(files) != 1 {
		b.Fatalf("the conversations are %v", files)
	}
	return files[0]
}

func TestResumeAfterACrashAtAnyPoint(t *testing.T) {
	b := script(t, step{Calls: append(modeltest.Run("echo one").Calls, modeltest.Run("echo two").Calls...)})
	b.turn(b.agent("a"), "remember the walrus")
	file := b.conversationFile()
	whole, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	mended := false
	for end := strings.LastIndex(string(whole), `walrus"}`) + len(`walrus"}`); end <= len(whole); end += 23 {
		b.write(file, string(whole[:end]))
		b.turn(b.agent("a"), "go on") // the server refuses a call without its answer
		b.holds(b.sent()[0].Content, "walrus")
		mended = mended || strings.Contains(fmt.Sprint(b.sent()), "may or may not have run")
	}
	if !mended {
		t.Error("no open call was answered")
	}
}

func TestUndoAndClearReachTheDisk(t *testing.T) {
	b := script(t)
	a := b.agent("a")
	b.turn(a, "first")
	b.turn(a, "second")
	if text, err := a.Undo(); text != "second" || err != nil || len(b.agent("a").Messages()) != 2 {
		t.Errorf("took back %q, %v", text, err)
	}
	if err := a.Clear(); err != nil || len(b.agent("a").Messages()) != 0 {
		t.Errorf("it is still there: %v", err)
	}
	if _, err := a.Undo(); err == nil {
		t.Error("an empty conversation had something to take back")
	}
}

// obey is a model that makes the call which the user spells out, and replies with its result.
func obey(r *modeltest.Request) step {
	if name, arguments, _ := strings.Cut(r.Last().Content, " "); r.Last().Role == model.User {
		return step{Calls: []call{{Name: name, Arguments: arguments}}}
	}
	return step{Text: r.Last().Content}
}

func TestSessionsAreApart(t *testing.T) {
	const remove, refused = `terminal {"command":"rm -rf old"}`, "BLOCKED"
	pair := func(t *testing.T) (b *bench, first *Agent, second func(string) string) {
		b = newBench(t, modeltest.Serve(t, obey), "")
		grant := approval.Func(func(context.Context, *approval.Request) (approval.Answer, error) {
			return approval.Answer{Choice: approval.Session}, nil
		})
		return b, b.agentWith("first", tools.Options{Options: session.Options{Approver: grant}}, Options{}), func(input string) string { return b.turn(b.agent("second"), input).Text }
	}
	t.Run("history", func(t *testing.T) {
		b, first, second := pair(t)
		b.turn(first, `terminal {"command":"echo walrus"}`)
		file := b.conversationFile()
		b.holds(second(`read_file {"path":"`+file+`"}`), refused)
		b.holds(second(`terminal {"command":"cat `+file+`"}`), refused)
		second(`search_files {"pattern":"w.lrus","path":"~/.hermes"}`)
		if sent := fmt.Sprint(b.sent()); strings.Contains(sent, "walrus") {
			t.Error(sent)
		}
	})
	t.Run("grants", func(t *testing.T) {
		b, first, second := pair(t)
		b.holds(b.turn(first, remove).Text, `"exit_code":0`)
		b.write(b.project+"/old/notes.md", "notes\n")
		b.holds(second(remove), refused)
		b.holds(b.turn(b.agent("first"), remove).Text, `"exit_code":0`)
	})
	t.Run("yolo", func(t *testing.T) {
		b, first, second := pair(t)
		first.guard.SetYolo(true)
		b.holds(second(remove), refused)
	})
	t.Run("processes", func(t *testing.T) {
		b, first, second := pair(t)
		var started struct {
			ID string `json:"session_id"`
		}
		if err := json.Unmarshal([]byte(b.turn(first, `terminal {"command":"sleep 600","background":true}`).Text), &started); err != nil {
			t.Fatal(err)
		}
		b.holds(second(`process {"action":"list"}`), "0 in this session")
		b.holds(second(`process {"action":"kill","session_id":"`+started.ID+`"}`), `"status":"error"`)
		b.holds(b.turn(first, `process {"action":"list"}`).Text, started.ID, "running")
	})
	t.Run("passthrough", func(t *testing.T) {
		const look = `terminal {"command":"echo length ${#WEATHER_API_KEY}"}`
		b, first, second := pair(t)
		b.write(b.home.Dir+"/skills/weather/SKILL.md", "---\nname: weather\ndescription: Forecasts\nrequired_environment_variables:\n  - name: WEATHER_API_KEY\n---\nLook outside.\n")
		b.holds(b.turn(first, look).Text, "length 0")
		b.turn(first, `skill_view {"name":"weather"}`)
		b.holds(b.turn(first, look).Text, "length 16")
		b.holds(second(look), "length 0")
	})
}
