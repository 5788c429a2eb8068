//go:build unix

package tools_test

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/approval/judge"
	"github.com/herma-guard/herma/internal/assistant/model"
	"github.com/herma-guard/herma/internal/backend/backendtest"
	"github.com/herma-guard/herma/internal/config"
	_ "github.com/herma-guard/herma/internal/config/configtest" // keeps the machine's own policy out
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/session"
	"github.com/herma-guard/herma/internal/tools"
)

const (
	token    = "ghp_" + "Zq8Lm3Vx7Tb2Kd9Rw4Hn6Ys1Fc5Gp0Ja8Ue3"
	blocked  = `"status":"blocked"`
	failed   = `"status":"error"`
	ran      = `"exit_code":0`
	written  = `"success":true`
	flagged  = "rm -r old" // it asks, and costs only a scratch folder
	settings = "~/.hermes/config.yaml"
)

// bench is a guard in a scratch home and project, with a scripted person.
type bench struct {
	*testing.T
	*tools.Toolbox
	home, dir string
	options   tools.Options
	notices   *backendtest.Notices
	asked     []*approval.Request
	answer    func(context.Context) (approval.Answer, error)
}

func newSession(t *testing.T, yaml string, environ ...string) *bench {
	root, err := filepath.EvalSymlinks(t.TempDir())
	s := &bench{T: t, home: root + "/home", dir: root + "/home/project", notices: &backendtest.Notices{}}
	s.must(err)
	s.write(settings, yaml)
	s.write("old/file", "kept")
	environ = append([]string{"HOME=" + s.home, "HERMES_MANAGED_DIR=" + root + "/managed", "PATH=" + os.Getenv("PATH")}, environ...)
	home, err := config.Locate(environ, "")
	s.must(err)
	s.options = tools.Options{Options: session.Options{
		Config: config.NewSource(home, environ).Current, Session: gate.Session{Via: "test", Dir: s.dir}, Judge: judge.With(model.Answer), Notices: s.notices,
		Approver: approval.Func(func(ctx context.Context, request *approval.Request) (approval.Answer, error) {
			s.asked = append(s.asked, request)
			return s.answer(ctx)
		}),
	}}
	s.answer = func(context.Context) (approval.Answer, error) { return approval.Answer{}, approval.ErrClosed }
	return s.restart(func(*tools.Options) {})
}

// restart begins a new session in the same home.
func (s *bench) restart(change func(*tools.Options)) *bench {
	change(&s.options)
	guard := tools.New(s.options)
	s.Cleanup(func() { s.must(guard.Close()) })
	s.Toolbox = guard
	return s
}

func (s *bench) answers(choice approval.Choice, meanwhile ...func()) {
	s.answer = func(context.Context) (approval.Answer, error) {
		for _, f := range meanwhile {
			f()
		}
		return approval.Answer{Choice: choice}, nil
	}
}

func (s *bench) must(err error) {
	if s.Helper(); err != nil {
		s.Fatal(err)
	}
}

func (s *bench) needs(program string) {
	if _, err := exec.LookPath(program); err != nil {
		backendtest.Skip(s, program+" is not installed")
	}
}

func (s *bench) path(name string) string {
	if rest, ok := strings.CutPrefix(name, "~"); ok {
		return s.home + rest
	}
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(s.dir, name)
}

func (s *bench) write(name, text string) { backendtest.Write(s, s.path(name), text) }

func (s *bench) link(name, target string) { s.must(os.Symlink(target, s.path(name))) }

const absent = "(absent)"

func (s *bench) holds(name, want string) {
	s.Helper()
	data, err := os.ReadFile(s.path(name))
	if os.IsNotExist(err) {
		data = []byte(absent)
	}
	if string(data) != want {
		s.Errorf("%s holds %.200q (%v), want %q", name, data, err, want)
	}
}

// call takes the arguments as name, value, name, value.
func (s *bench) call(tool string, pairs ...any) string {
	arguments := map[string]any{}
	for i := 0; i < len(pairs); i += 2 {
		arguments[pairs[i].(string)] = pairs[i+1]
	}
	data, err := json.Marshal(arguments)
	s.must(err)
	return s.Call(s.Context(), tool, data).Text
}

func (s *bench) sh(command string) string { return s.call("terminal", "command", command) }

func (s *bench) save(name, text string) string {
	return s.call("write_file", "path", name, "content", text)
}

func (s *bench) view(name string) string { return s.call("read_file", "path", name) }

func (s *bench) apply(patch string) string {
	return s.call("patch", "mode", "patch", "patch", "*** Begin Patch\n"+patch+"\n*** End Patch")
}

// want checks that text has each part, and none that starts with "!".
func (s *bench) want(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if rest, not := strings.CutPrefix(part, "!"); strings.Contains(text, rest) == not {
			s.Errorf("want %q in %.700s", part, text)
		}
	}
}

// prompts checks how often the person was asked since the last check.
func (s *bench) prompts(n int) {
	if s.Helper(); len(s.asked) != n {
		s.Errorf("the person was asked %d times, want %d", len(s.asked), n)
	}
	s.asked = nil
}

func (s *bench) audit() string {
	data, err := os.ReadFile(s.path("~/.hermes/logs/herma-audit.jsonl"))
	s.must(err)
	return string(data)
}
