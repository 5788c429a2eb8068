package install

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/guard/record"
	"github.com/herma-guard/herma/internal/toolcall"
)

// State is how far a hook is from working.
type State string

// The states.
const (
	Live     State = "live"
	Absent   State = "not installed"
	Waiting  State = "waiting"  // for a step that only the user can take
	Outdated State = "outdated" // it guards each call, but lacks other events
	Off      State = "switched off"
	Broken   State = "broken"
)

// Status is what is known of one agent's hook in one scope.
type Status struct {
	Agent  toolcall.Agent `json:"agent"`
	Scope  Scope          `json:"scope"`
	Path   string         `json:"path"`
	State  State          `json:"state"`
	Live   bool           `json:"live"`
	Detail string         `json:"detail,omitempty"`
}

// Statuses returns each hook of some agents, in one scope or with "" in all. An agent with none is listed once.
func (m *Machine) Statuses(ctx context.Context, agents []toolcall.Agent, scope Scope) []Status {
	var all []Status
	for _, agent := range agents {
		var found []Status
		for _, one := range []Scope{User, Project, System} {
			path, _ := m.file(agent, one)
			if (scope == "" || scope == one) && !slices.ContainsFunc(found, func(s Status) bool { return s.Path == path }) {
				found = append(found, m.Status(ctx, agent, one))
			}
		}
		first := found[0]
		if found = slices.DeleteFunc(found, func(s Status) bool { return s.State == Absent }); len(found) == 0 {
			found = append(found, first)
		}
		all = append(all, found...)
	}
	return all
}

// Status finds out whether a hook is live, by sending it calls that are never run.
func (m *Machine) Status(ctx context.Context, agent toolcall.Agent, scope Scope) Status {
	status := Status{Agent: agent, Scope: scope}
	status.Path, _ = m.file(agent, scope) // a scope that the agent lacks holds no hook
	status.State, status.Detail = m.examine(ctx, agent, scope, status.Path)
	status.Live = status.State == Live
	return status
}

func (m *Machine) examine(ctx context.Context, agent toolcall.Agent, scope Scope, path string) (State, string) {
	text, err := read(path)
	if err != nil {
		return Broken, err.Error()
	}
	if !formatOf(agent).holdsHook(text) {
		return Absent, ""
	}
	// Only the command that install would write is tried: a project's settings may hold any other.
	format, program := formatOf(agent), m.programFor(scope)
	if same, _ := format.with(text, m.Program); same == text || format.guardsOnly(text, m.Program) {
		program = m.Program // a project's entry may name this machine's
	}
	renewed, err := format.with(text, program)
	switch {
	case err != nil:
		return Broken, path + ": " + err.Error()
	case renewed != text && !format.guardsOnly(text, program):
		return Broken, fmt.Sprintf("it has been edited, or runs another program than %s; to renew it: herma hook install %s --scope %s", program, agent, scope)
	}
	if !filepath.IsAbs(program) {
		if program = m.lookPath(program); program == "" {
			return Broken, m.notOnPath()
		}
	}
	if where := m.SwitchedOffBy(agent, scope); where != "" {
		return Off, "by " + where
	}
	if err := m.probe(ctx, agent, program); err != nil {
		return Broken, err.Error()
	}
	if renewed != text {
		return Outdated, fmt.Sprintf("it checks each call, but lacks the events that mask output and close a step for undo; to add them: herma hook install %s --scope %s", agent, scope)
	}
	if step := m.StepLeft(ctx, agent, scope); step != "" {
		return Waiting, step
	}
	return Live, "it passed a harmless call and refused a forbidden one"
}

// probe runs the hook's command as the agent would.
func (m *Machine) probe(ctx context.Context, agent toolcall.Agent, program string) error {
	out, err := m.send(ctx, agent, program, record.HarmlessProbe)
	if err != nil || strings.Contains(out, "BLOCKED") {
		return fmt.Errorf("it refused a harmless call: %s", cause(out, err))
	}
	if out, err = m.send(ctx, agent, program, record.ForbiddenProbe); err != nil || !strings.Contains(out, "BLOCKED by herma") {
		return fmt.Errorf("it did not refuse a forbidden call: %s", cause(out, err))
	}
	if filepath.Base(program) == "herma-hook" {
		target, err := filepath.EvalSymlinks(program)
		if err != nil || !exists(filepath.Join(filepath.Dir(target), "herma")) && m.lookPath("herma") == "" {
			return fmt.Errorf("herma is neither beside %s nor on PATH, so nobody could be asked", program)
		}
	}
	return nil
}

func cause(out string, err error) string {
	if err != nil {
		out = err.Error()
	}
	return display.Clip(display.Visible(strings.TrimSpace(out)), 500)
}

func (m *Machine) send(ctx context.Context, agent toolcall.Agent, program, text string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	start := []string{"/bin/sh", "-c", guardCommand(agent, program)}
	if agent == toolcall.OpenCode {
		start = argv(agent, program)
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, start[0], start[1:]...)
	cmd.Env, cmd.Stdin, cmd.Stderr, cmd.WaitDelay = m.Environ, strings.NewReader(shellPayload(agent, text, os.TempDir())), &stderr, time.Second
	out, err := cmd.Output()
	if first, _, _ := strings.Cut(stderr.String(), "\n"); err != nil {
		return "", fmt.Errorf("%s (%w)", first, err)
	}
	return string(out), nil
}

// shellPayload is what an agent sends before it runs a command.
func shellPayload(agent toolcall.Agent, command, dir string) string {
	shape := map[toolcall.Agent]string{
		toolcall.ClaudeCode: `{"session_id":%s,"cwd":%s,"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":%s}}`,
		toolcall.Codex:      `{"session_id":%s,"cwd":%s,"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":%s}}`,
		toolcall.Gemini:     `{"session_id":%s,"cwd":%s,"hook_event_name":"BeforeTool","tool_name":"run_shell_command","tool_input":{"command":%s}}`,
		toolcall.Cursor:     `{"conversation_id":%s,"cwd":%s,"hook_event_name":"beforeShellExecution","command":%s}`,
		toolcall.Copilot:    `{"sessionId":%s,"cwd":%s,"toolName":"bash","toolArgs":{"command":%s}}`,
		toolcall.OpenCode:   `{"sessionID":%s,"cwd":%s,"tool":"bash","args":{"command":%s}}`,
		toolcall.Hermes:     `{"session_id":%s,"cwd":%s,"hook_event_name":"pre_tool_call","tool_name":"terminal","tool_input":{"command":%s}}`,
	}[agent]
	return fmt.Sprintf(shape, jsonText(record.ProbeSession, "", ""), jsonText(dir, "", ""), jsonText(command, "", ""))
}
