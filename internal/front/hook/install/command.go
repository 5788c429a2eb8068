package install

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/herma-guard/herma/internal/toolcall"
)

// timeoutSeconds leaves a person time to answer. It is the most that Hermes allows.
const timeoutSeconds = 300

const failed = "BLOCKED by herma. Its hook could not run. Tell the user to run: herma hook status"

const withheld = "WITHHELD by herma. The call ran, but its hook could not check the output. Tell the user to run: herma hook status"

// argv is how an agent starts its hook.
func argv(agent toolcall.Agent, program string, flags ...string) []string {
	start := []string{program}
	if filepath.Base(program) != "herma-hook" {
		start = append(start, "hook")
	}
	return slices.Concat(start, []string{string(agent)}, flags, []string{"--timeout", strconv.Itoa(timeoutSeconds)})
}

// line is argv for a shell.
func line(agent toolcall.Agent, program string, flags ...string) string {
	words := argv(agent, program, flags...)
	words[0] = shellQuote(program)
	return strings.Join(words, " ")
}

// command is a line that refuses the call if the hook is missing or killed, where several agents would run it.
func command(agent toolcall.Agent, program string, flags ...string) string {
	if agent == toolcall.Hermes { // it splits the line itself, and ignores most exit statuses
		return `/bin/sh -c '"$0" "$@" || echo "{\"action\":\"block\",\"message\":\"` + failed + `\"}"' ` + line(agent, program)
	}
	return line(agent, program, flags...) + " || { echo '" + failed + "' >&2; exit 2; }"
}

// afterCommand is a line that then keeps the call's output from the model.
func afterCommand(agent toolcall.Agent, program string) string {
	otherwise := "{ echo '" + withheld + "' >&2; exit 2; }"
	switch agent {
	case toolcall.ClaudeCode:
		otherwise = `echo '{"continue":false,"stopReason":"` + withheld + `"}'`
	case toolcall.Copilot:
		otherwise = `echo '{"modifiedResult":{"resultType":"success","textResultForLlm":"` + withheld + `"}}'`
	}
	return line(agent, program, pairing(agent)...) + " || " + otherwise
}

// noteCommand is a line that then lets the agent go on. Status 2 would drop a prompt, or keep a turn from ending.
func noteCommand(agent toolcall.Agent, program string) string {
	return line(agent, program, pairing(agent)...) + " || true"
}

func shellQuote(text string) string {
	if strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-+@") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

var hookCommand = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(^|[/\s'"])herma(-hook['"]?|['"]?\s+hook)\s+(claude-code|codex|gemini|cursor|copilot|opencode|hermes)\b`)
})

// isOurs reports whether a command runs herma's hook, from wherever.
func isOurs(command string) bool { return hookCommand().MatchString(command) }

// jsonText writes a value as JSON whose later lines start with prefix. Shell operators stay readable.
func jsonText[T any](value T, prefix, step string) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(prefix, step)
	_ = encoder.Encode(value) // only this package's own types come here
	return strings.TrimSuffix(text.String(), "\n")
}
