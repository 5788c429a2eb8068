//go:build unix

package cli

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/herma-guard/herma/internal/assistant/gateway"
	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	pt "github.com/herma-guard/herma/internal/assistant/gateway/platformtest"
	"github.com/herma-guard/herma/internal/assistant/model"
	"github.com/herma-guard/herma/internal/assistant/model/modeltest"
)

// host is a scratch machine, on which herma gateway run may be running.
type host struct {
	t         *testing.T
	home, dir string
	environ   []string
	process   *exec.Cmd
}

func startGateway(t *testing.T, service pt.Service, yaml string) *host {
	h := newHost(t, yaml)
	h.startGateway(service.Environ())
	return h
}

func (h *host) startGateway(variables []string) {
	t := h.t
	pt.Must(t, os.WriteFile(filepath.Join(h.home, ".env"), []byte(strings.Join(variables, "\n")), 0o600))
	var output pt.Log
	h.process = h.herma("gateway", "run")
	h.process.Stderr = &output
	pt.Must(t, h.process.Start())
	t.Cleanup(func() {
		_ = h.process.Process.Kill() // It may have ended.
		if _ = h.process.Wait(); t.Failed() {
			t.Log(output.String())
		}
	})
	pt.Eventually(t, "the gateway has connected", func() bool {
		var status gateway.Status
		out, _ := h.herma("gateway", "status", "--json").Output()
		pt.Must(t, json.Unmarshal(out, &status))
		return len(status.Platforms) == 1 && status.Platforms[0].State == gateway.Connected
	})
}

func (h *host) herma(args ...string) *exec.Cmd {
	command := exec.Command("herma", args...)
	command.Dir, command.Env, command.SysProcAttr = h.dir, h.environ, &syscall.SysProcAttr{Setsid: true}
	return command
}

func (h *host) expect(status int, text string, args ...string) {
	h.t.Helper()
	command := h.herma(args...)
	if out, _ := command.CombinedOutput(); command.ProcessState.ExitCode() != status || !strings.Contains(string(out), text) {
		h.t.Fatalf("herma %v: %v: %s", args, command.ProcessState, out)
	}
}

func (h *host) makeFolder(name string) (exists func() bool) {
	pt.Must(h.t, os.MkdirAll(filepath.Join(h.dir, name), 0o700))
	pt.Must(h.t, os.WriteFile(filepath.Join(h.dir, name, "notes.txt"), []byte("x"), 0o600))
	return func() bool {
		_, err := os.Stat(filepath.Join(h.dir, name))
		return err == nil
	}
}

func (h *host) log() string {
	data, err := os.ReadFile(filepath.Join(h.home, "logs", "gateway.log"))
	pt.Must(h.t, err)
	return string(data)
}

func TestGatewayFromStrangerToResult(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		start   func(testing.TB) pt.Service
		buttons int
	}{
		"telegram": {func(t testing.TB) pt.Service { return pt.NewTelegram(t) }, 4},
		"discord":  {func(t testing.TB) pt.Service { return pt.NewDiscord(t) }, 4},
		"slack":    {func(t testing.TB) pt.Service { return pt.NewSlack(t) }, 4},
		"whatsapp": {func(t testing.TB) pt.Service { return pt.NewWhatsApp(t) }, 3},
		"email":    {func(t testing.TB) pt.Service { return pt.NewEmail(t) }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fromStrangerToResult(t, c.start(t), c.buttons)
		})
	}
}

func fromStrangerToResult(t *testing.T, s pt.Service, buttons int) {
	scripted := modeltest.Serve(t, func(r *modeltest.Request) modeltest.Step {
		if last := r.Last(); last.Role == model.ToolRole {
			return modeltest.Step{Text: "It ended with " + last.Content}
		}
		return modeltest.Run("rm -rf old")
	})
	h := startGateway(t, s, scripted.Config()+"approvals: {mode: manual}\nplatforms: {email: {unauthorized_dm_behavior: pair}}\n")
	user, exists := s.User(1), h.makeFolder("old")

	chat := s.Say(pt.Said{User: user, Text: "tidy up"})
	code := regexp.MustCompile(`code is (\w{8})`).FindStringSubmatch(pt.Await(t, s, chat, "pairing code").Text)[1]
	pt.Same(t, "model calls for a stranger", len(scripted.Requests()), 0)
	h.expect(0, "Paired "+user, "pairing", "approve", s.Name(), code)

	s.Say(pt.Said{User: user, Text: "tidy up"})
	prompt := pt.Await(t, s, chat, "always or no.")
	pt.Await(t, s, chat, "rm -rf old")
	pt.Same(t, "buttons, and the folder is there", []any{len(prompt.Buttons), exists()}, []any{buttons, true})
	if buttons == 0 {
		s.Say(pt.Said{User: user, Text: "yes"})
	} else {
		s.Press(user, prompt, prompt.Buttons[0].Data)
	}
	pt.Await(t, s, chat, "Allowed once by "+user)
	pt.Await(t, s, chat, `"exit_code":0`)
	pt.Same(t, "the folder is there", exists(), false)
	h.expect(0, `"by":"`+s.Name()+":"+user+`"`, "log", "--json")
	if buttons > 0 {
		s.Press(user, prompt, prompt.Buttons[0].Data)
		pt.Await(t, s, chat, "It did nothing")
	}

	h.expect(0, "Revoked", "pairing", "revoke", s.Name(), user)
	s.Say(pt.Said{User: user, Text: "tidy up"})
	pt.Eventually(t, "the second refusal is logged", func() bool { return strings.Count(h.log(), "refused a message") == 2 })
	pt.Same(t, "model calls, the warning, and the code in the log",
		[]any{len(scripted.Requests()), strings.Contains(h.log(), "No user allowlists configured"), strings.Contains(h.log(), code)}, []any{2, true, false})

	h.expect(0, "connected", "gateway", "status")
	pt.Must(t, h.process.Process.Signal(syscall.SIGTERM))
	pt.Must(t, h.process.Wait())
	h.expect(3, "not running", "gateway", "status")
}

func TestGatewayApprovesAHeadlessRunWithNoModel(t *testing.T) {
	t.Parallel()
	s := pt.NewTelegram(t)
	user := s.User(1)
	h := startGateway(t, s, "approvals: {notify: 'telegram:"+user+"'}\nplatforms: {telegram: {allow_from: ['"+user+"']}}\n")
	h.expect(1, "already running", "gateway", "run")
	exists, run := h.makeFolder("old"), h.herma("run", "--", "rm -rf old")
	pt.Must(t, run.Start())
	prompt := pt.Await(t, s, platform.Chat{Platform: s.Name(), ID: user}, "rm -rf old")
	s.Press(user, prompt, prompt.Buttons[0].Data)
	pt.Must(t, run.Wait())
	pt.Same(t, "the folder is there", exists(), false)
}
