//go:build unix

package loop

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/assistant/model/modeltest"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/tools"
)

func (b *bench) agentOn(platform string) *Agent {
	var options tools.Options
	options.Config, options.Session = b.source.Current, gate.Session{ID: platform, Via: "test", Dir: b.project}
	options.Session.Scope.Platform = platform
	guard := tools.New(options)
	b.Cleanup(func() { guard.Close() })
	a, err := New(Options{Guard: guard})
	if err != nil {
		b.Fatal(err)
	}
	return a
}

func TestLoopsAreStopped(t *testing.T) {
	read := func(n int) call { return call{Name: "read_file", Arguments: fmt.Sprintf(`{"path":"absent%d"}`, n)} }
	fail := func(n int) call { return modeltest.Run(fmt.Sprint("exit ", n+1)).Calls[0] }
	edit := func(n int) call {
		return call{Name: "write_file", Arguments: fmt.Sprintf(`{"path":"a","content":"%d"}`, n)}
	}
	const limits, never = "tool_loop_guardrails: {hard_stop_after: {same_tool_failure: 3, exact_failure: 2}, ", 6
	for name, c := range map[string]struct {
		platform, more string
		next           func(int) call
		requests       int
	}{
		"one tool":           {"cron", "", read, 3},
		"watched":            {"cli", "", read, never},
		"watched, but asked": {"cli", "hard_stop_enabled: true", read, 3},
		"switched off":       {"cron", "non_interactive_hard_stop_enabled: false", read, never},
		"different commands": {"cron", "", fail, never},
		"two in turn":        {"cron", "", func(n int) call { return fail(n % 2) }, 3},
		"edit and run":       {"cron", "", func(n int) call { return []call{fail(0), edit(n)}[n%2] }, never},
	} {
		t.Run(name, func(t *testing.T) {
			model := modeltest.Serve(t, func(r *modeltest.Request) step { return step{Calls: []call{c.next(len(r.Messages)/2 - 1)}} })
			b := newBench(t, model, "agent: {max_turns: 6}\n"+limits+c.more+"}")
			if outcome := b.turn(b.agentOn(c.platform), "go"); len(b.Requests()) != c.requests {
				t.Errorf("after %d requests: %s", len(b.Requests()), outcome)
			}
		})
	}
}

func TestRetriesAreCapped(t *testing.T) {
	b := newBench(t, modeltest.Script(t, step{Status: http.StatusBadGateway}), "agent: {api_max_retries: 0}")
	if _, err := b.agent("a").Turn(t.Context(), "go", Events{}); err == nil || len(b.Requests()) != 1 {
		t.Errorf("got %v after %d requests", err, len(b.Requests()))
	}
}

func TestWhatCannotBeLimitedDoesNotStart(t *testing.T) {
	for _, c := range []struct{ settings, platform, want string }{
		{"plugins: {enabled: [gate]}", "cli", "plugins.hermes_only gate"},
		{"plugins: {enabled: [keeper]}", "cli", "plugins.hermes_only keeper"},
		{"plugins: {enabled: [gate], hermes_only: [gate]}", "cli", ""},
		{"plugins: {enabled: [gate], disabled: [gate]}", "cli", ""},
		{"plugins: {enabled: [door, unknown]}", "cli", ""},
		{"plugins: {enabled: [door]}", "telegram", "pre_gateway_dispatch"},
		{"worktree: true", "cli", "git worktree add"},
		{"worktree: true", "cron", ""},
	} {
		t.Run(c.settings, func(t *testing.T) {
			b := newBench(t, modeltest.Script(t), c.settings)
			b.write(b.home.Dir+"/plugins/gate/plugin.yaml", "name: keeper\nprovides_hooks: [pre_tool_call]")
			b.write(b.home.Dir+"/plugins/door/plugin.yaml", "hooks: [post_tool_call, pre_gateway_dispatch]")
			b.write(b.project+"/.git/HEAD", "ref: refs/heads/main\n")
			_, err := b.agentOn(c.platform).Turn(t.Context(), "go", Events{})
			if (err == nil) != (c.want == "") || err != nil && (!strings.Contains(err.Error(), c.want) || len(b.Requests()) > 0) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestNoCommandGetsTheRealHomeInPlaceOfTheProfiles(t *testing.T) {
	b := newBench(t, modeltest.Script(t, modeltest.Run("touch ran")), "terminal: {home_mode: profile}")
	b.write(b.home.Dir+"/home/.gitconfig", "")
	b.turn(b.agentOn("cli"), "go")
	if b.holds(b.sent()[2].Content, "terminal.home_mode"); b.exists("ran") {
		t.Error("it ran")
	}
}
