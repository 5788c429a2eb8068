package herma_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/herma-guard/herma"
)

// source is this package's folder, and realEnv the environment that the go tool needs.
var (
	source  string
	realEnv = os.Environ()
)

// TestMain moves to a scratch home and project, since the examples use the defaults.
func TestMain(m *testing.M) {
	scratch, err := os.MkdirTemp("", "herma-library")
	if err == nil {
		source, err = os.Getwd()
	}
	home, project := filepath.Join(scratch, "home"), filepath.Join(scratch, "project")
	if err = errors.Join(err, os.Mkdir(home, 0o700), os.Mkdir(project, 0o700), os.Chdir(project), os.Setenv("HOME", home), os.Unsetenv("HERMES_HOME")); err != nil {
		log.Fatal(err)
	}
	status := m.Run()
	os.RemoveAll(scratch)
	os.Exit(status)
}

func newGuard(t *testing.T, options herma.Options) *herma.Guard {
	t.Helper()
	options.Home = t.TempDir()
	guard, err := herma.New(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { guard.Close() })
	return guard
}

func TestWithoutAnApproverTheDangerousIsRefused(t *testing.T) {
	_, err := newGuard(t, herma.Options{}).Run(t.Context(), herma.Command{Text: "rm -r old"})
	var refused *herma.RefusedError
	if !errors.As(err, &refused) || refused.Findings[0].Rule != "files.recursive-delete" {
		t.Errorf("got %v", err)
	}
}

func TestAKeyIsNeitherReadUnaskedNorShown(t *testing.T) {
	guard := newGuard(t, herma.Options{})
	if decision, err := guard.CheckRead(t.Context(), "~/.ssh/id_ed25519"); err != nil || decision.Verdict != herma.Ask {
		t.Errorf("got %+v, %v", decision, err)
	}
	if got := guard.Redact("postgres://app:made-up-password@db/app"); got != "postgres://app:[REDACTED]@db/app" {
		t.Errorf("got %q", got)
	}
}

func TestAFailingApproverDenies(t *testing.T) {
	guard := newGuard(t, herma.Options{Approver: func(context.Context, herma.Request) (herma.Answer, error) { return herma.Once, errors.New("lost") }})
	if _, err := guard.Run(t.Context(), herma.Command{Text: "rm -r old"}); !errors.As(err, new(*herma.RefusedError)) {
		t.Errorf("got %v", err)
	}
}

func TestTimeout(t *testing.T) {
	if _, err := newGuard(t, herma.Options{}).Run(t.Context(), herma.Command{Text: "sleep 60", Timeout: 50 * time.Millisecond}); !errors.Is(err, herma.ErrTimeout) {
		t.Errorf("got %v", err)
	}
}

func TestFiftyAlwaysAnswersAtOnceLoseNone(t *testing.T) {
	guard := newGuard(t, herma.Options{Approver: func(context.Context, herma.Request) (herma.Answer, error) { return herma.Always, nil }})
	var all sync.WaitGroup
	for i := range 50 {
		all.Go(func() {
			if _, err := guard.Run(t.Context(), herma.Command{Text: fmt.Sprint("rm -rf missing-", i)}); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	for i := range 51 {
		if decision, err := guard.Check(t.Context(), fmt.Sprint("rm -rf missing-", i)); err != nil || (decision.Verdict == herma.Allow) != (i < 50) {
			t.Errorf("missing-%d: %v, %v", i, decision.Verdict, err)
		}
	}
}

func TestAContainerBackendInTheSettingsExcusesNothing(t *testing.T) {
	t.Setenv("TERMINAL_ENV", "docker")
	t.Setenv("HERMES_HOME", t.TempDir())
	guard, err := herma.New(herma.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer guard.Close()
	command, _ := guard.Check(t.Context(), "rm -r old")
	write, _ := guard.CheckWrite(t.Context(), os.Getenv("HERMES_HOME")+"/config.yaml")
	if command.Verdict != herma.Ask || len(write.Findings) == 0 || write.Verdict != herma.Block {
		t.Errorf("the command: %+v, the write: %+v", command, write)
	}
	if _, err := guard.Run(t.Context(), herma.Command{Text: "true"}); err == nil || !strings.Contains(err.Error(), "terminal.backend") {
		t.Errorf("got %v", err)
	}
}

func TestASessionNeedsADirectory(t *testing.T) {
	for _, dir := range []string{"missing", filepath.Join(source, "go.mod")} {
		if _, err := herma.New(herma.Options{Dir: dir}); err == nil || !strings.Contains(err.Error(), dir) {
			t.Errorf("%s: %v", dir, err)
		}
	}
}

// writerFunc is a writer that cannot be compared.
type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

func TestAChildGetsNoOwnKeyAndItsOutputIsRedacted(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "made-up-key")
	t.Setenv("DEPLOY_TOKEN", "made-up-token")
	var out, errs strings.Builder
	status, err := newGuard(t, herma.Options{}).Run(t.Context(), herma.Command{
		Text: `echo "${OPENAI_API_KEY-unset}"; printf 'with %s' "$DEPLOY_TOKEN" >&2; exit 3`, Stdout: writerFunc(out.Write), Stderr: writerFunc(errs.Write),
	})
	if status != 3 || err != nil || out.String() != "unset\n" || errs.String() != "with [REDACTED:DEPLOY_TOKEN]" {
		t.Errorf("%d, %v, %q, %q", status, err, out.String(), errs.String())
	}
}

func TestHTTPClientDoesNotReachLoopback(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the server was reached") }))
	defer server.Close()
	if response, err := newGuard(t, herma.Options{}).HTTPClient().Get(server.URL); err == nil {
		response.Body.Close()
		t.Error("no error")
	}
}

func goTool(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Env = source, realEnv
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(out)
}

func TestImportsNoChatOrCloudSDK(t *testing.T) {
	modules := goTool(t, "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", ".")
	for module := range strings.FieldsSeq(modules) {
		allowed := strings.HasPrefix(module, "golang.org/x/") ||
			slices.Contains([]string{"github.com/herma-guard/herma", "mvdan.cc/sh/v3", "go.yaml.in/yaml/v3", "github.com/gofrs/flock",
				"github.com/creack/pty", "github.com/cespare/xxhash/v2", "github.com/tailscale/hujson", "github.com/aymanbagabas/go-udiff", "github.com/google/jsonschema-go",
				"github.com/go-json-experiment/json", "github.com/klauspost/compress", "github.com/kballard/go-shellquote", "github.com/pelletier/go-toml/v2"}, module)
		if !allowed {
			t.Errorf("the library pulls in %s", module)
		}
	}
}
