//go:build unix

package supervisor

import (
	"os"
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
		agents, err := loadAgents("/home/a", getenv)
		if err != nil {
			t.Fatal(err)
		}
		for _, a := range agents {
			if _, err := toolcall.Named(string(a.name)); err != nil {
				t.Error(err)
			}
		}
		claude := agents[slices.IndexFunc(agents, func(a agent) bool { return a.runs("/usr/bin/claude") })]
		reach := session.Reach{Keys: map[string][]string{}}
		if err := claude.addReach(&reach, getenv); err != nil || len(reach.Keys) != 1 || !slices.Equal(reach.Keys["ANTHROPIC_API_KEY"], []string{test.host}) {
			t.Errorf("%q binds %v: %v", test.environ, reach.Keys, err)
		}
		if claude.State[0] != test.state || claude.Protect[0] != test.state+"/settings.json" {
			t.Errorf("%q gives %q and %q", test.environ, claude.State, claude.Protect)
		}
	}
}

func TestTheLastRunRemovesMountPoints(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/own.json", []byte("{}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	var first, second mountPoints
	for _, points := range []*mountPoints{&first, &second} {
		for _, name := range []string{"/own.json", "/skills/", "/hooks/deep/herma.json"} {
			if err := points.need(dir + name); err != nil {
				t.Fatal(err)
			}
		}
	}
	first.release()
	if _, err := os.Stat(dir + "/hooks/deep/herma.json"); err != nil {
		t.Errorf("the second run has lost its mount point: %v", err)
	}
	second.release()
	if left, _ := os.ReadDir(dir); len(left) != 1 || left[0].Name() != "own.json" {
		t.Errorf("left: %v", left)
	}
}
