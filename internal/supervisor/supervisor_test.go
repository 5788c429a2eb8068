//go:build unix

package supervisor

import (
	"slices"
	"testing"

	"github.com/herma-guard/herma/internal/session"
	"github.com/herma-guard/herma/internal/toolcall"
)

func TestAgentsFollowTheEnvironment(t *testing.T) {
	for _, test := range []struct {
		environ     []string
		state, host string
	}{
		{[]string{"ANTHROPIC_API_KEY=k"}, "/home/a/.claude", "api.anthropic.com:443"},
		{[]string{"ANTHROPIC_API_KEY=k", "ANTHROPIC_BASE_URL=https://gateway.example:8443/v1", "CLAUDE_CONFIG_DIR=/srv/c/"}, "/srv/c", "gateway.example:8443"},
	} {
		getenv := func(name string) string { return lookUp(test.environ, name) }
		agents, err := parseAgents()
		if err != nil {
			t.Fatal(err)
		}
		for _, a := range agents {
			if _, err := toolcall.Named(string(a.name)); err != nil {
				t.Error(err)
			}
		}
		claude := agents[slices.IndexFunc(agents, func(a agent) bool { return a.runs("/usr/bin/claude") })]
		claude.place("/home/a", getenv)
		reach := session.Reach{Keys: map[string][]string{}}
		if err := claude.addReach(&reach, getenv); err != nil || len(reach.Keys) != 1 || !slices.Equal(reach.Keys["ANTHROPIC_API_KEY"], []string{test.host}) {
			t.Errorf("%q binds %v: %v", test.environ, reach.Keys, err)
		}
		if claude.State[0] != test.state || claude.Protect[0] != test.state+"/settings.json" {
			t.Errorf("%q gives %q and %q", test.environ, claude.State, claude.Protect)
		}
	}
}
