//go:build unix

package loop

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/assistant/model"
	"github.com/herma-guard/herma/internal/assistant/model/modeltest"
	"github.com/herma-guard/herma/internal/config"
	_ "github.com/herma-guard/herma/internal/config/configtest" // keeps the machine's own policy out
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/tools"
)

type (
	step = modeltest.Step
	call = modeltest.Call
)

// bench is a scratch home, a project that holds the folder "old", and a model.
type bench struct {
	*testing.T
	*modeltest.Server
	home    config.Home
	project string
	source  *config.Source
}

func newBench(t *testing.T, server *modeltest.Server, settings string) *bench {
	t.Parallel()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	environ := []string{"HOME=" + root + "/home", "PATH=" + os.Getenv("PATH"), "HERMES_MANAGED_DIR=" + root + "/managed"}
	b := &bench{T: t, Server: server, project: root + "/project"}
	if b.home, err = config.Locate(environ, ""); err != nil {
		t.Fatal(err)
	}
	b.source = config.NewSource(b.home, environ)
	b.write(b.home.ConfigFile(), server.Config()+settings)
	b.write(b.home.EnvFile(), "WEATHER_API_KEY=sunny-1234567890\n")
	b.write(b.project+"/old/notes.md", "notes\n")
	return b
}

func script(t *testing.T, steps ...step) *bench {
	return newBench(t, modeltest.Script(t, steps...), "")
}

func (b *bench) write(path, text string) {
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		b.Fatal(err)
	}
}

func (b *bench) exists(name string) bool {
	_, err := os.Stat(filepath.Join(b.project, name))
	return err == nil
}

func (b *bench) agentWith(id string, guard tools.Options, options Options) *Agent {
	guard.Config, guard.Session = b.source.Current, gate.Session{ID: id, Via: "test", Dir: b.project}
	options.Guard, options.Stored = tools.New(guard), true
	b.Cleanup(func() { options.Guard.Close() })
	a, err := New(options)
	if err != nil {
		b.Fatal(err)
	}
	return a
}

func (b *bench) agent(id string) *Agent { return b.agentWith(id, tools.Options{}, Options{}) }

func (b *bench) turn(a *Agent, input string) Outcome {
	b.Helper()
	outcome, err := a.Turn(b.Context(), input, Events{})
	if err != nil {
		b.Fatal(err)
	}
	return outcome
}

// sent returns the messages of the latest request, without the system's.
func (b *bench) sent() []model.Message {
	requests := b.Requests()
	return requests[len(requests)-1].Messages[1:]
}

func (b *bench) holds(text string, parts ...string) {
	b.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			b.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestSplitChunksAreStreamedInOrder(t *testing.T) {
	const reply = "Grüße, 世界: a reply in many pieces."
	b := script(t, step{Text: reply})
	var pieces []string
	outcome, err := b.agent("a").Turn(t.Context(), "hello", Events{Text: func(piece string) { pieces = append(pieces, piece) }})
	if err != nil || outcome.Text != reply || len(pieces) < 3 || strings.Join(pieces, "") != reply {
		t.Errorf("got %q in %q, %v", outcome.Text, pieces, err)
	}
}

func TestPassingFailuresAreRetried(t *testing.T) {
	dropped := modeltest.Run("touch ran")
	dropped.Text, dropped.Drop = "half", true
	for name, tc := range map[string]struct {
		first step
		wait  time.Duration
	}{
		"429":     {step{Status: http.StatusTooManyRequests, RetryAfter: "1"}, time.Second},
		"500":     {step{Status: http.StatusInternalServerError}, 250 * time.Millisecond},
		"dropped": {dropped, 250 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			b, start := script(t, tc.first), time.Now()
			var waits []time.Duration
			outcome, err := b.agent("a").Turn(t.Context(), "hello", Events{Retry: func(_ error, wait time.Duration) { waits = append(waits, wait) }})
			if err != nil || outcome.Text != "done" || !slices.Equal(waits, []time.Duration{tc.wait}) || time.Since(start) < tc.wait {
				t.Errorf("got %q after %v, %v", outcome.Text, waits, err)
			}
			if b.exists("ran") || len(b.sent()) != 1 {
				t.Errorf("the failed reply had an effect: %v", b.sent())
			}
		})
	}
}

func TestLastingFailuresEndTheTurn(t *testing.T) {
	for name, tc := range map[string]struct {
		reply    step
		requests int
		want     string
	}{
		"bad key":     {step{Status: http.StatusUnauthorized, Text: "sunny-1234567890 is wrong"}, 1, "check the API key"},
		"a long wait": {step{Status: http.StatusTooManyRequests, RetryAfter: "3600"}, 1, "429"},
		"down":        {step{Status: http.StatusBadGateway}, 5, "502"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, modeltest.Serve(t, func(*modeltest.Request) step { return tc.reply }), "")
			_, err := b.agent("a").Turn(t.Context(), "hello", Events{})
			if err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "1234567890") || len(b.Requests()) != tc.requests {
				t.Errorf("got %v after %d requests", err, len(b.Requests()))
			}
		})
	}
}

func TestEveryCallIsAnsweredInOrder(t *testing.T) {
	b := script(t, step{Calls: []call{
		{Name: "write_file", Arguments: `{"path":"a.txt","content":"first"}`},
		{Name: "terminal", Arguments: `{"command":"cat a.txt"}`},
		{Name: "terminal", Arguments: `{"command": "touch ran`},
		{Name: "terminal", Arguments: `{"command":7}`},
		{Name: "terminal", Arguments: ``},
		{Name: "teleport", Arguments: `{}`},
		{Name: "process_manage", Arguments: `{"action":"list"}`},
	}})
	b.turn(b.agent("a"), "go")
	for i, want := range []string{"a.txt", `"output":"first"`, "not a JSON object", "of type string", "is required", "no tool named", "0 in this session"} {
		b.holds(b.sent()[2+i].Content, want)
	}
}

func TestStepsAreCapped(t *testing.T) {
	b := newBench(t, modeltest.Serve(t, func(*modeltest.Request) step { return modeltest.Run("true") }), "agent: {max_turns: 3}\n")
	if b.holds(b.turn(b.agent("a"), "go").String(), "Stopped after 3 steps"); len(b.Requests()) != 3 {
		t.Errorf("%d requests", len(b.Requests()))
	}
}

func TestThreeRefusalsStopTheTurn(t *testing.T) {
	remove := modeltest.Run("rm -rf old")
	b := script(t, remove, remove, step{Calls: slices.Concat(remove.Calls, modeltest.Run("touch ran").Calls)})
	a := b.agent("a")
	if b.holds(b.turn(a, "go").String(), "kept trying"); len(b.Requests()) != 3 || b.exists("ran") || !b.exists("old") {
		t.Errorf("it went on: %d requests", len(b.Requests()))
	}
	b.holds(b.turn(a, "and now?").Text, "done")
}

func TestFailedWritesAreListedWhateverTheModelSays(t *testing.T) {
	steps := []step{{Calls: []call{
		{Name: "write_file", Arguments: `{"path":"~/.ssh/authorized_keys","content":"x"}`},
		{Name: "patch", Arguments: `{"path":"old/notes.md","old_string":"absent","new_string":"x"}`},
		{Name: "patch", Arguments: `{"path":"later.txt","old_string":"a","new_string":"b"}`},
		{Name: "write_file", Arguments: `{"path":"./later.txt","content":"b"}`},
	}}, {Text: "All written."}}
	t.Run("on", func(t *testing.T) {
		b := script(t, steps...)
		report := b.turn(b.agent("a"), "go").String()
		if b.holds(report, "NOT changed", "authorized_keys (refused", "old/notes.md (failed"); strings.Contains(report, "later.txt") {
			t.Errorf("a write that succeeded in the end is listed:\n%s", report)
		}
	})
	t.Run("off", func(t *testing.T) {
		b := newBench(t, modeltest.Script(t, steps...), "display: {file_mutation_verifier: false}\n")
		if notes := b.turn(b.agent("a"), "go").Notes; notes != nil {
			t.Error(notes)
		}
	})
}

func TestStoppingATurnLeavesTheConversationValid(t *testing.T) {
	b := script(t, step{Calls: slices.Concat(modeltest.Run("touch started; sleep 600").Calls, modeltest.Run("touch ran").Calls)})
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		for !b.exists("started") && ctx.Err() == nil {
			time.Sleep(5 * time.Millisecond)
		}
		cancel()
	}()
	a := b.agent("a")
	if _, err := a.Turn(ctx, "go", Events{}); !errors.Is(err, context.Canceled) || b.exists("ran") {
		t.Errorf("it went on: %v", err)
	}
	b.holds(b.turn(a, "and now?").Text, "done")
}

func TestRefusalsInSeparateTurnsAreNoRetries(t *testing.T) {
	remove, report := modeltest.Run("rm -rf old"), step{Text: "It was refused."}
	b := script(t, remove, report, remove, report, remove, report)
	a := b.agent("a")
	for range 3 {
		b.holds(b.turn(a, "go").Text, "It was refused.")
	}
}
