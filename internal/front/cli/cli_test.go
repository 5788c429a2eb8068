//go:build unix

package cli

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/front/hook"
	"github.com/herma-guard/herma/internal/sandbox"
)

// TestMain lets the scripts and the terminal tests run this very binary as herma.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"herma":      func() { os.Exit(Main()) },
		"herma-hook": func() { os.Exit(hook.Main(os.Args[1:], os.Environ(), os.Stdin, os.Stdout, os.Stderr)) },
		"detached":   detached,
		"shop-mcp":   shopServer,
	})
}

// TestScripts runs testdata/*.txtar, each in $WORK/project with $WORK/home as
// the home. What they run is harmless; what is not goes only to herma check.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, "home")
			env.Cd = filepath.Join(env.WorkDir, "project")
			env.Setenv("HOME", home)
			env.Setenv("HERMES_MANAGED_DIR", filepath.Join(env.WorkDir, "managed"))
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			if err := os.MkdirAll(home, 0o700); err != nil {
				return err
			}
			return os.MkdirAll(env.Cd, 0o755)
		},
		Condition: func(name string) (bool, error) {
			if name == "namespaces" {
				box, err := sandbox.New(sandbox.Options{Paths: paths.New(paths.Options{})})
				return err == nil && strings.HasPrefix(box.Status().Mechanism, "namespaces"), err
			}
			if name != "clones" {
				return false, errors.New("there is no such condition")
			}
			return exec.Command("sh", "-c", `echo x > "$0/a" && cp --reflink=always "$0/a" "$0/b"`, t.TempDir()).Run() == nil, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": status, "capture": capture},
	})
}
