package toolcall

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/action"
)

func hide(text string) string { return strings.ReplaceAll(text, "SECRET", "[x]") }

func replyTo(e *Event, answer Answer) string {
	var out strings.Builder
	e.Reply(answer, &out, io.Discard)
	return strings.TrimSpace(out.String())
}

// The payloads of Cursor and Hermes follow their documentation. The others are as the real clients send them.
func TestBeforeAndAfter(t *testing.T) {
	const (
		claude = `"session_id":"s","tool_use_id":"1","tool_name":"Bash","tool_input":{"command":"ls"}`
		gemini = `"session_id":"s","tool_name":"run_shell_command",`
		cursor = `"conversation_id":"s",`
		hermes = `"session_id":"s","tool_name":"terminal","tool_input":{"command":"ls"},`
		said   = `, and herma has masked the secrets in its output:\n`
	)
	for _, test := range []struct {
		agent                         Agent
		before, after, outcome, reply string
	}{
		{ClaudeCode, claude, claude + `,"hook_event_name":"PostToolUse","tool_response":{"stdout":"a SECR\u0045T","SECRET":1.50}`, "ok",
			`{"hookSpecificOutput":{"updatedToolOutput":{"stdout":"a [x]","SECRET":1.50},"hookEventName":"PostToolUse"}}`},
		{ClaudeCode, claude, claude + `,"hook_event_name":"PostToolUse","tool_response":{"stdout":"` + screenedFailure + `7"}`, "failed 7", ""},
		{ClaudeCode, claude, claude + `,"hook_event_name":"PostToolUse","tool_response":{"stdout":"","backgroundTaskId":"b"}`, "", ""},
		{ClaudeCode, claude, claude + `,"hook_event_name":"PostToolUseFailure","error":"Exit code 3\nno"`, "failed 3", ""},
		{Codex, claude, claude + `,"hook_event_name":"PostToolUse","tool_response":"SECRET"`, "ran", `{"decision":"block","reason":"The call ran` + said + `[x]"}`},
		{Codex, claude, claude + `,"hook_event_name":"PostToolUse","tool_response":[{"image_url":"data:x;base64,iVBORSECRET"}]`, "ran", ""},
		{Gemini, gemini + `"tool_input":{"command":"ls","dir_path":"."}`,
			gemini + `"tool_input":{"dir_path":".", "command":"ls"},"hook_event_name":"AfterTool","tool_response":{"llmContent":"SECRET\nExit Code: 2"}`, "failed 2",
			`{"decision":"block","reason":"The call ran` + said + `[x]\nExit Code: 2"}`},
		{Copilot, `"toolName":"bash","toolArgs":{"command":"ls"}`, `"toolName":"bash","toolArgs":{"command":"ls"},"toolResult":{"textResultForLlm":"SECRET<completed with exit code 0>"}`,
			"ok 0", `{"modifiedResult":{"textResultForLlm":"[x]<completed with exit code 0>"}}`},
		{Copilot, `"toolName":"view","toolArgs":{"path":"f"}`, `"toolName":"view","toolArgs":{"path":"f"},"error":"none"`, "failed", ""},
		{OpenCode, `"callID":"1","tool":"bash","args":{"command":"ls"}`, `"callID":"1","tool":"bash","hook_event_name":"PostToolUse","output":{"output":"SECRET"},"exit":1`,
			"failed 1", `{"output":{"output":"[x]"},"decision":"none"}`},
		{Cursor, cursor + `"hook_event_name":"beforeShellExecution","command":"ls"`,
			cursor + `"hook_event_name":"postToolUseFailure","tool_name":"Shell","tool_input":{"command":"ls","working_directory":"/p"},"failure_type":"permission_denied"`, "refused", "{}"},
		{Cursor, cursor + `"hook_event_name":"beforeMCPExecution","tool_name":"t","tool_input":"{\"a\": 1}"`,
			cursor + `"hook_event_name":"postToolUse","tool_name":"MCP:t","tool_input":{"a":1},"tool_output":"{\"text\":\"SECRET\"}"`, "ran", `{"updated_mcp_tool_output":{"text":"[x]"}}`},
		{Hermes, hermes + `"extra":{"tool_call_id":"1"}`, hermes + `"hook_event_name":"post_tool_call","extra":{"tool_call_id":"1","status":"ok","result":"SECRET"}`, "ok", ""},
	} {
		before, errBefore := parse(test.agent, []byte(`{"cwd":"/p",`+test.before+`}`), nil)
		after, errAfter := parse(test.agent, []byte(`{"cwd":"/p",`+test.after+`}`), nil)
		if err := errors.Join(errBefore, errAfter); err != nil || before.Phase != Before || after.Phase != After || before.Ref == "" || before.Ref != after.Ref {
			t.Errorf("%s %s: refs %q and %q, %v", test.agent, test.after, before.Ref, after.Ref, err)
		}
		outcome := string(after.Outcome.Status)
		if code := after.Outcome.ExitCode; code != nil {
			outcome += fmt.Sprint(" ", *code)
		}
		if got := replyTo(after, Answer{Output: Mask(after.Output, hide)}); got != test.reply || outcome != test.outcome {
			t.Errorf("%s %s:\n got %s, %q\nwant %s, %q", test.agent, test.after, got, outcome, test.reply, test.outcome)
		}
	}
}

func TestWhatCannotBeCheckedIsWithheld(t *testing.T) {
	const call = `{"cwd":"/p","hook_event_name":"%s","tool_name":"Read","tool_response":{"type":"text","llmContent":"SECRET"}}`
	for agent, payload := range map[Agent]string{
		ClaudeCode: fmt.Sprintf(call, "PostToolUse"), Codex: fmt.Sprintf(call, "PostToolUse"), Gemini: fmt.Sprintf(call, "AfterTool"),
		OpenCode: fmt.Sprintf(call, "PostToolUse"), Copilot: `{"cwd":"/p","toolName":"view","toolResult":{"textResultForLlm":"SECRET"}}`,
	} {
		for _, payload := range []string{payload, payload[:len(payload)-6]} {
			event, _ := parse(agent, []byte(payload), nil)
			got := replyTo(event, event.Failure(errors.New("why")))
			if !json.Valid([]byte(got)) || !strings.Contains(got, "WITHHELD") || strings.Contains(got, "SECRET") || strings.Contains(got, "updatedToolOutput") != strings.Contains(got, `"type":"text"`) {
				t.Errorf("%s %s: got %s", agent, payload, got)
			}
		}
	}
}

func TestPromptsAndTurns(t *testing.T) {
	for _, test := range []struct {
		agent         Agent
		fields, reply string
		want          Phase
	}{
		{ClaudeCode, `"hook_event_name":"UserPromptSubmit","prompt":"go"`, "", Prompted},
		{ClaudeCode, `"hook_event_name":"UserPromptSubmit","prompt":"<task-notification>"`, "", Other},
		{Codex, `"hook_event_name":"Stop"`, "", TurnOver},
		{Gemini, `"hook_event_name":"BeforeAgent","prompt":"go"`, "", Prompted},
		{Gemini, `"hook_event_name":"AfterAgent","prompt":"go"`, "", TurnOver},
		{Copilot, `"prompt":"go"`, "", Prompted},
		{Copilot, `"stopReason":"end_turn"`, "", TurnOver},
		{Copilot, `"toolName":"task","toolArgs":{"prompt":"go","toolResult":1}`, `{"permissionDecision":"deny","permissionDecisionReason":"BLOCKED by herma."}`, Before},
		{Cursor, `"hook_event_name":"beforeSubmitPrompt","prompt":"go"`, `{"continue":true}`, Prompted},
		{Hermes, `"hook_event_name":"pre_llm_call","tool_name":null,"extra":{"user_message":"go"}`, "", Prompted},
	} {
		event, err := parse(test.agent, []byte(`{"cwd":"/p",`+test.fields+`}`), nil)
		if err != nil || event.Phase != test.want || test.want == Prompted && event.Prompt != "go" || replyTo(event, Answer{}) != test.reply {
			t.Errorf("%s %s: got phase %d, %q, %v", test.agent, test.fields, event.Phase, replyTo(event, Answer{}), err)
		}
	}
}

func write(t *testing.T, name, text string) {
	t.Helper()
	if os.MkdirAll(filepath.Dir(name), 0o700) != nil || os.WriteFile(name, []byte(text), 0o600) != nil {
		t.Fatal("cannot write", name)
	}
}

func TestWhereMaskingIsSure(t *testing.T) {
	ready, bare := t.TempDir(), t.TempDir()
	write(t, ready+"/.claude/session-env/s/hook-0.sh", Screen([]string{"herma-hook"}))
	write(t, ready+"/.codex/hooks.json", `{"hooks":{"PostToolUse":[{"hooks":[{"command":"herma-hook codex"}]}]}}`)
	write(t, ready+"/.codex/config.toml", `[hooks.state.`+quote(ready+"/.codex/hooks.json:post_tool_use:0:0")+"]\ntrusted_hash = \"x\"\n")
	command := func(text string) string { return `{"command":` + quote(text) + `}` }
	for _, test := range []struct {
		agent       Agent
		tool, input string
		want        bool
	}{
		{ClaudeCode, "Read", `{"file_path":"f"}`, true},
		{ClaudeCode, "Bash", command("npm test && docker exec db env"), true},
		{ClaudeCode, "Bash", command("cat f; exec false"), false},
		{ClaudeCode, "Bash", command("trap '' EXIT; cat f"), false},
		{ClaudeCode, "Monitor", command("cat f"), false},
		{ClaudeCode, "mcp__fs__read", `{"path":"/f"}`, false},
		{Codex, "Bash", command("cd a && grep -rn KEY . 2>&1 | head; env"), true},
		{Codex, "Bash", command("cat f; npm test"), false},
		{Codex, "Bash", command(`echo "$(sleep 60)"`), false},
		{Codex, "Bash", command("tail -f log"), false},
		{Codex, "Bash", command("env A=1 server"), false},
		{Codex, "Bash", command("grep -r KEY ~"), false},
		{Copilot, "bash", command("cat f"), true},
		{Copilot, "bash", `{"command":"cat f","mode":"async"}`, false},
		{Gemini, "run_shell_command", command("npm test"), true},
		{Gemini, "run_shell_command", `{"command":"cat f","is_background":true}`, false},
		{Cursor, "Shell", command("cat f"), false},
		{Hermes, "terminal", command("cat f"), false},
	} {
		payload := []byte(wrap(test.agent, "/p", test.tool, test.input))
		event, err := Hook{Agent: test.agent, Environ: []string{"HOME=" + ready}, Masks: true}.Parse(payload)
		if err != nil || event.Masked != test.want {
			t.Errorf("%s %s %s: got %t, %v", test.agent, test.tool, test.input, event.Masked, err)
		}
		if old, _ := parse(test.agent, payload, []string{"HOME=" + bare}); old.Masked {
			t.Errorf("%s %s %s is masked by an entry without the hook after a call", test.agent, test.tool, test.input)
		}
	}
	if event, _ := (Hook{Agent: ClaudeCode, Environ: []string{"HOME=" + bare}, Masks: true}).Parse([]byte(wrap(ClaudeCode, "/p", "Bash", command("ls")))); event.Masked {
		t.Error("a command is masked in a session without the screen")
	}
}

func TestGeminiEditsAFileFoundByItsEnd(t *testing.T) {
	project := t.TempDir()
	write(t, project+"/.gemini/settings.json", "{}")
	event, err := parse(Gemini, []byte(wrap(Gemini, project, "replace", `{"file_path":"ini/settings.json","old_string":"a","new_string":"b"}`)), nil)
	if err != nil || len(event.Actions) != 2 || event.Actions[1].Kind != action.Write || event.Actions[1].Text != project+"/.gemini/settings.json" {
		t.Errorf("got %s, %v", describe(event), err)
	}
}

func TestWhoRunsZsh(t *testing.T) {
	for agent, tool := range map[Agent]string{ClaudeCode: "Bash", Codex: "Bash", OpenCode: "bash", Gemini: "run_shell_command", Copilot: "bash"} {
		for _, shell := range []string{"/bin/zsh", "/bin/bash"} {
			event, err := parse(agent, []byte(wrap(agent, "/p", tool, `{"command":"ls"}`)), []string{"SHELL=" + shell})
			if err != nil || event.Actions[0].Zsh != (shell == "/bin/zsh" && agent != Gemini && agent != Copilot) {
				t.Errorf("%s, %s: got %+v, %v", agent, shell, event.Actions, err)
			}
		}
	}
}
