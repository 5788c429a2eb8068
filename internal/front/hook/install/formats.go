package install

import (
	_ "embed"
	"errors"
	"strings"

	"github.com/herma-guard/herma/internal/front/hook"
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

// guarding returns the entries for the events before a call.
func guarding(agent toolcall.Agent, line string) []registration {
	entry := entryOf(agent, line)
	switch agent {
	case toolcall.ClaudeCode:
		entry.Matcher, entry.Hooks[0].OnFailure = "*", "block"
	case toolcall.Codex:
		entry.Matcher, entry.Hooks[0].OnFailure = ".*", "block"
	case toolcall.Gemini:
		entry.Matcher = ".*"
		return []registration{{"BeforeTool", entry}}
	case toolcall.Cursor:
		// preToolUse cannot ask, so it gets only the tools that have no event of their own.
		entry.FailClosed = true
		rest := entry
		rest.Matcher = "Write|Delete|Grep|WebFetch"
		return []registration{{"beforeShellExecution", entry}, {"beforeMCPExecution", entry}, {"beforeReadFile", entry}, {"preToolUse", rest}}
	default:
		return []registration{{"preToolUse", entry}}
	}
	return []registration{{"PreToolUse", entry}}
}

// pairing tells a hook that it runs after each call too. Codex and Hermes have their user
// trust each line, and a new one would leave them unguarded until then.
func pairing(agent toolcall.Agent) []string {
	if agent == toolcall.Codex || agent == toolcall.Hermes {
		return nil
	}
	return []string{hook.MasksFlag}
}

func guardCommand(agent toolcall.Agent, program string) string {
	return command(agent, program, pairing(agent)...)
}

func registrations(agent toolcall.Agent, program string) []registration {
	events := map[toolcall.Agent]struct{ masking, others string }{
		toolcall.ClaudeCode: {"PostToolUse", "PostToolUseFailure PostToolBatch SessionStart UserPromptSubmit Stop"},
		toolcall.Codex:      {"PostToolUse", "UserPromptSubmit Stop"},
		toolcall.Gemini:     {"AfterTool", "BeforeAgent AfterAgent"},
		toolcall.Cursor:     {"", "postToolUse postToolUseFailure beforeSubmitPrompt stop"},
		toolcall.Copilot:    {"postToolUse", "postToolUseFailure userPromptSubmitted agentStop"},
	}[agent]
	all := guarding(agent, guardCommand(agent, program))
	if events.masking != "" {
		all = append(all, registration{events.masking, entryOf(agent, afterCommand(agent, program))})
	}
	for event := range strings.FieldsSeq(events.others) {
		all = append(all, registration{event, entryOf(agent, noteCommand(agent, program))})
	}
	return all
}

func entryOf(agent toolcall.Agent, line string) handler {
	switch agent {
	case toolcall.Gemini:
		return handler{Hooks: []handler{{Name: "herma", Type: "command", Command: line, Timeout: timeoutSeconds * 1000}}}
	case toolcall.Cursor:
		return handler{Command: line, Timeout: timeoutSeconds}
	case toolcall.Copilot:
		return handler{Type: "command", Bash: line, TimeoutSec: timeoutSeconds}
	}
	return handler{Hooks: []handler{{Type: "command", Command: line, Timeout: timeoutSeconds}}}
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
	if strings.Trim(text, "{} \t\r\n") != "" && !p.holdsHook(text) {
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

func (plugin) guardsOnly(text, program string) bool {
	return strings.Contains(text, jsonText(argv(toolcall.OpenCode, program), "", "")) &&
		strings.Contains(text, `"tool.execute.before"`) && !strings.Contains(text, `"tool.execute.after"`)
}

func (plugin) holdsHook(text string) bool { return strings.Contains(text, "herma hook install") }
