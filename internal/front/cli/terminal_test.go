//go:build unix

package cli

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
)

// desk is a scratch home and a project that holds the folder "old".
type desk struct {
	*testing.T
	home, project string
}

func newDesk(t *testing.T) *desk {
	t.Parallel()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	d := &desk{T: t, home: filepath.Join(root, "home"), project: filepath.Join(root, "project")}
	d.write(filepath.Join(d.home, ".hermes", "config.yaml"), "# mine\n")
	d.refill()
	return d
}

func (d *desk) write(path, text string) {
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		d.Fatal(err)
	}
}

func (d *desk) refill() { d.write(filepath.Join(d.project, "old", "notes.md"), "notes\n") }

func (d *desk) oldExists() bool {
	_, err := os.Stat(filepath.Join(d.project, "old"))
	return err == nil
}

// command is killed if it hangs, so that its test fails by name.
func (d *desk) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	d.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "herma", args...)
	cmd.Dir = d.project
	cmd.Env = []string{"HOME=" + d.home, "PATH=" + os.Getenv("PATH"), "TERM=xterm", "NO_COLOR=1", "GORACE=atexit_sleep_ms=0"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

func (d *desk) output(status int, args ...string) string {
	d.Helper()
	cmd := d.command(args...)
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		d.Fatalf("%v: %v\n%s", args, cmd.ProcessState, out)
	}
	return string(out)
}

func (d *desk) holds(text string, parts ...string) {
	d.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			d.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// screen is a process on a real terminal.
type screen struct {
	*testing.T
	cmd      *exec.Cmd
	terminal *os.File
	mu       sync.Mutex
	text     strings.Builder
	seen     int
	grew     chan struct{}
	closed   chan struct{} // all that was written has been read
}

func (d *desk) open(cmd *exec.Cmd) *screen {
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 50, Cols: 200})
	if err != nil {
		d.Fatal(err)
	}
	s := &screen{T: d.T, cmd: cmd, terminal: terminal, grew: make(chan struct{}, 1), closed: make(chan struct{})}
	d.Cleanup(func() {
		_ = cmd.Process.Kill()
		terminal.Close()
	})
	go func() {
		defer close(s.closed)
		for buffer := make([]byte, 4096); ; {
			n, err := terminal.Read(buffer)
			s.mu.Lock()
			s.text.Write(buffer[:n])
			s.mu.Unlock()
			select {
			case s.grew <- struct{}{}:
			default:
			}
			if err != nil {
				return
			}
		}
	}()
	return s
}

// expect waits for text to appear after what was last expected, and returns all up to it.
// It returns at once, so that the next key finds any gap between a prompt and its readiness.
func (s *screen) expect(text string) string {
	s.Helper()
	for deadline := time.After(time.Minute); ; {
		s.mu.Lock()
		fresh := s.text.String()[s.seen:]
		s.mu.Unlock()
		if i := strings.Index(fresh, text); i >= 0 {
			s.seen += i + len(text)
			return fresh[:i]
		}
		select {
		case <-s.grew:
		case <-deadline:
			s.Fatalf("%q did not appear in:\n%s", text, fresh)
		}
	}
}

func (s *screen) press(keys string) {
	if _, err := s.terminal.WriteString(keys); err != nil {
		s.Fatal(err)
	}
}

func (s *screen) answer(keys string) *screen {
	s.expect("[o]nce [s]ession [a]lways [d]eny")
	s.press(keys)
	return s
}

func (s *screen) exits(want int) {
	s.Helper()
	_ = s.cmd.Wait()
	if got := s.cmd.ProcessState.ExitCode(); got != want {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.Fatalf("exit status %d, want %d; the screen:\n%s", got, want, s.text.String())
	}
}

func (d *desk) remove(flags ...string) *screen {
	return d.open(d.command(append(append([]string{"run"}, flags...), "--", "rm -rf old")...))
}

func TestPromptShowsWhatIsAtStake(t *testing.T) {
	d := newDesk(t)
	s := d.open(d.command("run", "--session", "s", "--", "echo 'a\x1b[2Kb' && rm -rf old"))
	shown := s.expect("[o]nce")
	for _, want := range []string{`echo 'a\x1b[2Kb' && rm -rf old`, "^^^^^^^^^^", d.project + "/old", "1 file"} {
		if !strings.Contains(shown, want) || strings.Contains(shown, "\x1b") {
			t.Errorf("the prompt lacks %q, or holds an escape:\n%s", want, shown)
		}
	}
	if !d.oldExists() {
		t.Error("it ran before the answer")
	}
}

func TestPromptDenies(t *testing.T) {
	for name, tc := range map[string]struct{ keys, reason string }{
		"deny": {"d\n", "denied it"}, "enter": {"\n", "denied it"}, "ctrl-c": {"\x03", "interrupted"}, "end of input": {"\x04", "closed"},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			s := d.remove().answer(tc.keys)
			s.expect(tc.reason)
			if s.exits(exitRefused); !d.oldExists() {
				t.Error("it ran")
			}
		})
	}
}

func TestPromptTimesOutAndIgnoresEarlyKeys(t *testing.T) {
	d := newDesk(t)
	d.write(filepath.Join(d.home, ".hermes", "config.yaml"), "approvals: {timeout: 1}\n")
	cmd := d.command()
	cmd.Path, cmd.Args = "/bin/sh", []string{"sh", "-c", "read go; exec herma run -- 'rm -rf old'"}
	s := d.open(cmd)
	s.press("go\no\no\n")
	s.expect("timed out")
	if s.exits(exitRefused); !d.oldExists() {
		t.Error("keys typed before the prompt approved it")
	}
}

func TestOnceCoversOneRun(t *testing.T) {
	d := newDesk(t)
	s := d.remove("--session", "s")
	s.answer("stop\n").answer("o\n").exits(0)
	if d.oldExists() {
		t.Error("it did not run")
	}
	d.remove("--session", "s").answer("d\n").exits(exitRefused)
}

func TestSessionCoversThatSession(t *testing.T) {
	d := newDesk(t)
	d.remove("--session", "s").answer("s\n").exits(0)
	d.refill()
	d.remove("--session", "other").answer("\n").exits(exitRefused)
	d.remove("--session", "s").exits(0)
}

func TestAlwaysCoversThatTarget(t *testing.T) {
	d := newDesk(t)
	d.remove().answer("a\n").exits(0)
	d.refill()
	d.remove().exits(0)
	d.open(d.command("run", "--", "rm -rf other")).answer("d\n").exits(exitRefused)
	saved, err := os.ReadFile(filepath.Join(d.home, ".hermes", "config.yaml"))
	if err != nil || !strings.HasPrefix(string(saved), "# mine\n") || !strings.Contains(string(saved), d.project+"/old") {
		t.Errorf("config.yaml is %q, %v", saved, err)
	}
}

func TestPromptLeavesStdinToTheCommand(t *testing.T) {
	d := newDesk(t)
	cmd := d.command()
	cmd.Path, cmd.Args = "/bin/sh", []string{"sh", "-c", "echo o | herma run -- 'rm -rf old; sed s/o/piped/'"}
	s := d.open(cmd).answer("o\n")
	s.expect("piped")
	s.exits(0)
}

func TestColour(t *testing.T) {
	d := newDesk(t)
	cmd := d.command("check", "--", "rm -rf old")
	cmd.Env = append(cmd.Env, "NO_COLOR=")
	d.open(cmd).expect("\x1b[1;4;31mrm -rf old\x1b[0m")
}

func TestSignalsReachTheCommand(t *testing.T) {
	d := newDesk(t)
	s := d.open(d.command("run", "--", "trap 'exit 9' TERM; echo ready; while :; do sleep 0.05; done"))
	s.expect("ready")
	if err := s.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	s.exits(9)
}

func TestWatchAnswersAWaitingSession(t *testing.T) {
	d := newDesk(t)
	watch := d.open(d.command("approvals", "watch"))
	watch.expect("Waiting for requests")
	run := d.command("run", "--", "rm -rf old")
	if err := run.Start(); err != nil {
		t.Fatal(err)
	}
	watch.expect("rm -rf old")
	watch.answer("o\n")
	if err := run.Wait(); err != nil || d.oldExists() {
		t.Errorf("the waiting command did not run: %v", err)
	}
	watch.expect("Waiting for requests")
	watch.press("\x03")
	watch.exits(0)
}
