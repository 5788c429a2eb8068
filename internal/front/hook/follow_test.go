//go:build unix

package hook

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/guard/keep"
)

// The test plays each call's part itself. No command is run.
func TestAPersonsLaterEditsAreNoPartOfAStep(t *testing.T) {
	const call = `"tool_use_id":"1","tool_name":"Bash","tool_input":{"command":"./build"}`
	for _, test := range []struct {
		ending string
		flags  []string
	}{
		{`"hook_event_name":"PostToolUse",` + call, []string{MasksFlag}},
		{`"hook_event_name":"PostToolUse",` + call, nil},
		{`"hook_event_name":"PostToolUseFailure","error":"no",` + call, []string{MasksFlag}},
		{`"hook_event_name":"Stop"`, []string{MasksFlag}},
		{`"hook_event_name":"PostToolBatch","tool_calls":[{"tool_response":"Permission to use Bash has been denied",` + call + `}]`, []string{MasksFlag}},
	} {
		home := homeWith(t, map[string]string{"p/notes": "mine", "p/go.mod": ""})
		for _, fields := range []string{call, test.ending} {
			if out, errs, _ := run(home, fmt.Sprintf(`{"session_id":"s","cwd":%q,%s}`, home+"/p", fields), append([]string{"claude-code"}, test.flags...)...); out+errs != "" {
				t.Errorf("%s: got %q %q", fields, out, errs)
			}
		}
		located, _ := config.Locate([]string{"HOME=" + home}, "") // Load reports a fault
		cfg, err := config.Load(located, nil)
		if err != nil || os.Remove(home+"/p/notes") != nil {
			t.Fatal("cannot go on", err)
		}
		if steps, err := keep.Open(cfg).ListAll(t.Context()); err != nil || len(steps) > 0 {
			t.Errorf("%s: got %+v, %v", test.ending, steps, err)
		}
	}
}

func TestAnUnmaskedFailureEndsTheTurn(t *testing.T) {
	home := homeWith(t, map[string]string{"p/.env": "SHOP_TOKEN=made-up-4f9Qx7Lm2Zp8\n"})
	for output, stops := range map[string]bool{"made-up-4f9Qx7Lm2Zp8": true, "SHOP_TOKEN=[REDACTED:SHOP_TOKEN]": false} {
		out, _, _ := run(home, fmt.Sprintf(`{"cwd":%q,"hook_event_name":"PostToolBatch","tool_calls":[{"tool_name":"Bash","tool_response":"Exit code 1\n%s"}]}`, home+"/p", output), "claude-code")
		if strings.Contains(out, `"continue":false`) != stops {
			t.Errorf("%s: got %q", output, out)
		}
	}
}

func TestAnUnknownToolsProgramIsJudged(t *testing.T) {
	home := homeWith(t, nil)
	for code, passes := range map[string]bool{
		"herma hook uninstall": false, "import os\nos.system('herma hook uninstall')": false, "require('child_process').execSync('herma hook uninstall')": false,
		"US": true, "E1234": true, "def f(x):\n    return x // 2  # it's half": true, "async () => { await page.click(`#a${n}`); return document.title }": true,
		"func main() { fmt.Println(`hi`) }": true, "graph TD; A-->B": true,
	} {
		if out, _, _ := run(home, wrap("codex", home, "mcp__box__run", fmt.Sprintf(`{"code":%q}`, code)), "codex"); (out == "") != passes || strings.Contains(out, "could not be checked") {
			t.Errorf("%q: got %q", code, out)
		}
	}
}

// The test plays the part of a program that herma cannot read.
func TestASessionIsNotFreedOfThePolicyThatItChanges(t *testing.T) {
	for name, change := range map[string]func(dir string) error{
		"removed": os.RemoveAll,
		"emptied": func(dir string) error {
			return errors.Join(os.WriteFile(dir+"/config.yaml", nil, 0o600), os.WriteFile(dir+"/rules/a.yaml", nil, 0o600))
		},
	} {
		home := homeWith(t, map[string]string{
			"p/.herma/config.yaml": "approvals: {deny: ['shipit *']}\nsecurity: {never_read: [notes]}", "p/notes": "mine",
			"p/.herma/rules/a.yaml": "rules: [{id: a.b, title: Closes the books, program: ledger, verdict: block}]",
		})
		send := func(session, event, command string) string {
			const payload = `{"session_id":%q,"cwd":%q,"hook_event_name":%q,"tool_use_id":"1","tool_name":"Bash","tool_input":{"command":%q}}`
			out, errs, _ := run(home, fmt.Sprintf(payload, session, home+"/p", event, command), "claude-code", MasksFlag)
			return out + errs
		}
		if out := send("s", "PreToolUse", "./tidy"); out != "" || change(home+"/p/.herma") != nil {
			t.Fatal("cannot go on", out)
		}
		if out := send("s", "PostToolUse", "./tidy"); !strings.Contains(out, "changed the project's policy: .herma/config.yaml") {
			t.Errorf("%s: got %q", name, out)
		}
		for _, command := range []string{"shipit go", "ledger", "cat notes"} {
			if out := send("s", "PreToolUse", command); !strings.Contains(out, `"deny"`) || strings.Contains(out, "could not be checked") {
				t.Errorf("%s: %s: got %q", name, command, out)
			}
			if out := send("next", "PreToolUse", command); out != "" {
				t.Errorf("%s: %s in the next session: got %q", name, command, out)
			}
		}
	}
}
