package policy

import (
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// namesTool reports whether a pattern from the user's lists names a call's tool. Clients spell an
// MCP tool in several ways, and a pattern in any of them holds for all: mcp__github__merge*
// also covers mcp_github_merge_pr and github-merge_pr.
func namesTool(pattern string, call *action.Call) bool {
	if !call.Opaque && len(call.Actions) > 0 && call.Actions[0].Kind == action.Shell {
		// A pattern such as bash* or *rm* is about commands, not about the tool that runs them all.
		_, isProgram := programs.Interpreter(pattern)
		return pattern == call.Tool && !isProgram
	}
	matches := func(pattern, name string) bool { return word.Match(word.Glob(joined(pattern)), joined(name)) }
	if matches(pattern, call.Tool) {
		return true
	}
	if !call.Opaque || !strings.HasPrefix(joined(pattern), "mcp_") {
		return false
	}
	if call.Server == "" {
		return matches(pattern, "mcp_"+call.Tool)
	}
	// The server has no name here, so the pattern's first words stand for any part of what is known of it.
	rest := strings.TrimPrefix(joined(pattern), "mcp_")
	if server, tool, found := strings.Cut(strings.TrimPrefix(strings.ToLower(pattern), "mcp__"), "__"); found {
		return matches("*"+server+"*", call.Server) && matches(tool, call.Tool)
	}
	server, tool, found := strings.Cut(rest, "_")
	return matches("*"+server+"*", call.Server) && (!found || matches(tool, call.Tool))
}

// joined folds the letter case of a name, and the ways of joining its words.
func joined(name string) string {
	name = strings.NewReplacer("-", "_", ":", "_").Replace(strings.ToLower(name))
	for strings.Contains(name, "__") {
		name = strings.ReplaceAll(name, "__", "_")
	}
	return name
}
