package open

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/backend/backendtest"
	"github.com/herma-guard/herma/internal/backend/remote"
)

func TestMissingBackendNamesTheFixAndRunsNothing(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for name, want := range map[string]string{
		"docker": "set DOCKER_HOST", "ssh": "install OpenSSH", "singularity": "Apptainer|only on Linux", "local": "terminal.backend",
		"modal": "MODAL_TOKEN_ID", "daytona": "DAYTONA_API_KEY", "vercel_sandbox": "VERCEL_TOKEN",
	} {
		dir := t.TempDir()
		cfg := backendtest.Settings(t, "TERMINAL_ENV="+name, "DOCKER_HOST=unix://"+dir+"/none", "TERMINAL_SSH_HOST=worker")
		b, err := Backend(cfg, remote.Options{Session: "s"})
		if err == nil {
			_, err = b.Run(t.Context(), backend.Command{Text: ": >ran", Dir: dir})
			backendtest.Close(t, b)
		}
		_, checkErr := Check(t.Context(), cfg)
		for _, err := range []error{err, checkErr} {
			if err == nil || !regexp.MustCompile(want).MatchString(err.Error()) {
				t.Errorf("%s: got %v, want %q", name, err, want)
			}
		}
		if _, err := os.Stat(filepath.Join(dir, "ran")); err == nil {
			t.Errorf("%s ran the command on this machine", name)
		}
	}
}

func TestSessionIds(t *testing.T) {
	cfg := backendtest.Settings(t, "TERMINAL_ENV=docker")
	for want, ids := range map[bool][]string{
		true:  {"a", "Task_1.2-x", strings.Repeat("a", 128)},
		false: {"", ".", "..", "../a", "a/b", "a:b", "a,b", "-a", "a b", "a\n", "é", strings.Repeat("a", 129)},
	} {
		for _, id := range ids {
			if _, err := Backend(cfg, remote.Options{Session: id}); (err == nil) != want {
				t.Errorf("%q: %v", id, err)
			}
		}
	}
	if _, err := os.Stat(cfg.Home.Dir); err == nil {
		t.Error("opening a backend created the home")
	}
}
