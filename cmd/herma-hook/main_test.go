package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// binVariable hands the built programs to a copy of the tests in a network namespace.
const binVariable = "HERMA_TEST_HOOK_BIN"

var bin string // holds herma and herma-hook

func TestMain(m *testing.M) { os.Exit(buildAndRun(m)) }

func buildAndRun(m *testing.M) int {
	if runtime.GOOS == "windows" {
		fmt.Println("skipped: Windows has no hooks")
		return 0
	}
	if bin = os.Getenv(binVariable); bin != "" {
		return m.Run()
	}
	var err error
	if bin, err = os.MkdirTemp("", "herma's bin "); err != nil { // every installed command has to quote this
		fmt.Println(err)
		return 1
	}
	defer os.RemoveAll(bin)
	if out, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", bin, ".", "../herma").CombinedOutput(); err != nil {
		fmt.Printf("%v\n%s", err, out)
		return 1
	}
	return m.Run()
}

func unavailable(t *testing.T, reason string) {
	t.Helper()
	if os.Getenv("HERMA_TEST_ALL") == "1" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// user is a scratch home with a project in it.
type user struct {
	*testing.T
	home, project string
	env           []string
	model         *httptest.Server
	serving       sync.Mutex             // is held while it answers
	authorization string                 // the keys in the last request to it
	watchers      []func(request string) // of all that the model is sent
}

func newUser(t *testing.T) *user {
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	u := &user{T: t, home: home, project: home + "/project", env: []string{"HOME=" + home, "PATH=/usr/bin:/bin"}}
	u.write("project/scratch/work.txt", "work\n")
	return u
}

func (u *user) write(name, content string) {
	u.Helper()
	path := filepath.Join(u.home, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		u.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		u.Fatal(err)
	}
}

func (u *user) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(u.home, name))
	return string(data)
}

func (u *user) has(name string) bool {
	_, err := os.Stat(filepath.Join(u.home, name))
	return err == nil
}

func (u *user) command(stdin, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.WaitDelay = u.project, u.env, strings.NewReader(stdin), time.Second
	return cmd
}

// run returns a program's output, then its errors, and its exit status.
func (u *user) run(stdin, program string, args ...string) (string, int) {
	var stdout, stderr bytes.Buffer
	cmd := u.command(stdin, program, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		u.Error(err)
	}
	return stdout.String() + stderr.String(), cmd.ProcessState.ExitCode()
}

func (u *user) herma(args ...string) string {
	u.Helper()
	out, status := u.run("", bin+"/herma", args...)
	if status != 0 {
		u.Errorf("herma %q: status %d\n%s", args, status, out)
	}
	return out
}

// waiting returns the ids of the requests in the inbox.
func (u *user) waiting() []string {
	u.Helper()
	var requests []struct{ ID string }
	if err := json.Unmarshal([]byte(u.herma("approvals", "list", "--json")), &requests); err != nil {
		u.Error(err)
	}
	var ids []string
	for _, request := range requests {
		ids = append(ids, request.ID)
	}
	return ids
}

func (u *user) wants(text string, parts ...string) {
	u.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			u.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

func (u *user) payload(tool, input string) string {
	return fmt.Sprintf(`{"session_id":"s","cwd":%q,"tool_name":%q,"tool_input":%s}`, u.project, tool, input)
}

func TestImportsNoDatabaseAndNoNetwork(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", ".").Output()
	imported := strings.Fields(string(out))
	if err != nil || !slices.Contains(imported, "github.com/herma-guard/herma/internal/guard/gate") {
		t.Fatalf("go list: %v\n%s", err, out)
	}
	modules := []string{"github.com/herma-guard/herma/", "github.com/cespare/xxhash/", "github.com/go-json-experiment/json/", "github.com/gofrs/flock", "github.com/tailscale/hujson",
		"github.com/kballard/go-shellquote", "github.com/klauspost/compress", "go.yaml.in/yaml/", "golang.org/x/net/idna", "golang.org/x/sys/", "golang.org/x/text/", "mvdan.cc/sh/"}
	for _, name := range imported {
		first, _, _ := strings.Cut(name, "/")
		heavy := first == "database" || first == "net" && name != "net/netip" && name != "net/url" || name == "crypto/tls"
		if heavy || strings.Contains(first, ".") && !slices.ContainsFunc(modules, func(module string) bool { return strings.HasPrefix(name, module) }) {
			t.Errorf("herma-hook imports %s, which every tool call would pay for", name)
		}
	}
}
