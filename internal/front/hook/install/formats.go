package install

import (
	_ "embed"
	"errors"
	"strings"

	"github.com/herma-guard/herma/internal/toolcall"
)

// handler is a hook in any of the JSON formats. Each agent uses some of the fields.
type handler struct {
	Name       string    `json:"name,omitempty"`
	Type       string    `json:"type,omitempty"`
	Command    string    `json:"command,omitempty"`
	Bash       string    `json:"bash,omitempty"`
	Matcher    string    `json:"matcher,omitempty"`
	Timeout    int       `json:"timeout,omitempty"`
	TimeoutSec int       `json:"timeoutSec,omitempty"`
	OnFailure  string    `json:"onFailure,omitempty"`
	FailClosed bool      `json:"failClosed,omitempty"`
	Hooks      []handler `json:"hooks,omitempty"`
}

// registration is an entry in the list of one event.
type registration struct {
	event string
	entry handler
}

func registrations(agent toolcall.Agent, program string) []registration {
	line := command(agent, program)
	blocking := []handler{{Type: "command", Command: line, Timeout: timeoutSeconds, OnFailure: "block"}}
	switch agent {
	case toolcall.ClaudeCode:
		return []registration{{"PreToolUse", handler{Matcher: "*", Hooks: blocking}}}
	case toolcall.Codex:
		return []registration{{"PreToolUse", handler{Matcher: ".*", Hooks: blocking}}}
	case toolcall.Gemini:
		return []registration{{"BeforeTool", handler{Matcher: ".*", Hooks: []handler{{Name: "herma", Type: "command", Command: line, Timeout: timeoutSeconds * 1000}}}}}
	case toolcall.Cursor:
		// preToolUse cannot ask, so it gets only the tools that have no event of their own.
		entry := handler{Command: line, Timeout: timeoutSeconds, FailClosed: true}
		rest := entry
		rest.Matcher = "Write|Delete|Grep|WebFetch"
		return []registration{{"beforeShellExecution", entry}, {"beforeMCPExecution", entry}, {"beforeReadFile", entry}, {"preToolUse", rest}}
	default:
		return []registration{{"preToolUse", handler{Type: "command", Bash: line, TimeoutSec: timeoutSeconds}}}
	}
}

func formatOf(agent toolcall.Agent) format {
	switch agent {
	case toolcall.OpenCode:
		return plugin{}
	case toolcall.Hermes:
		return hermesConfig{}
	}
	return jsonSettings{agent}
}

//go:embed opencode.js
var pluginSource string

// plugin is OpenCode's format: a file of herma's own.
type plugin struct{}

func (p plugin) with(text, program string) (string, error) {
	if strings.TrimSpace(text) != "" && !p.holdsHook(text) {
		return "", errors.New("it is not herma's plugin")
	}
	return strings.Replace(pluginSource, "[/* argv */]", jsonText(argv(toolcall.OpenCode, program), "", ""), 1), nil
}

func (p plugin) without(text string) (string, error) {
	if p.holdsHook(text) {
		return "", nil
	}
	return text, nil
}

func (plugin) holdsHook(text string) bool { return strings.Contains(text, "herma hook install") }
