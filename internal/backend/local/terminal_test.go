//go:build unix

package local

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/herma-guard/herma/internal/backend"
)

const (
	ctrlC = "\x03"
	ctrlZ = "\x1a"
)

// TestMain lets the test binary stand in for a program that runs one command.
func TestMain(m *testing.M) {
	if mode := os.Getenv("LOCAL_TEST_DRIVER"); mode != "" {
		os.Exit(drive(mode, os.Args[1]))
	}
	os.Exit(m.Run())
}

func drive(mode, text string) int {
	home := os.Getenv("HOME")
	b, err := New(Options{Home: home, Dir: home})
	if err != nil {
		panic(err)
	}
	command := backend.Command{Text: text, Env: os.Environ(), Stdout: os.Stdout, Stderr: os.Stderr}
	if mode != "detached" {
		command.Stdin = os.Stdin
	}
	status, err := b.Run(context.Background(), command)
	fmt.Fprintf(os.Stderr, "status=%d,%v\n", status, err)
	if mode == "then-read" {
		var line string
		_, err := fmt.Scan(&line)
		fmt.Printf("driver read %s,%v\n", line, err)
	}
	return status
}

// shell is an interactive bash on a real terminal, with the driver as `run`.
type shell struct {
	*testing.T
	master *os.File
	unread string
}

func newShell(t *testing.T) *shell {
	t.Parallel()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("bash", "--norc", "--noediting", "-i")
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "HISTFILE=", "PS1=prompt> ", "LOCAL_TEST_DRIVER=plain", "run=" + self}
	blocking, err := pty.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	defer blocking.Close()
	master, err := withDeadlines(blocking)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		master.Close()
		_ = cmd.Wait() // the hang-up ends it
	})
	s := &shell{T: t, master: master}
	s.exchange("", "prompt> ")
	return s
}

// exchange types keys and waits for each text in turn.
func (s *shell) exchange(keys string, texts ...string) {
	s.Helper()
	if _, err := s.master.WriteString(keys); err != nil {
		s.Fatal(err)
	}
	_ = s.master.SetReadDeadline(time.Now().Add(30 * time.Second))
	buffer := make([]byte, 4096)
	for _, text := range texts {
		for !strings.Contains(s.unread, text) {
			n, err := s.master.Read(buffer)
			if err != nil {
				s.Fatalf("after %q, waiting for %q in %q: %v", keys, text, s.unread, err)
			}
			s.unread += string(buffer[:n])
		}
		_, s.unread, _ = strings.Cut(s.unread, text)
	}
}

// The commands print ready-2, which their echo as typed does not contain.
const ready = `echo ready-$((1+1))`

func TestTerminalIsLentAndTakenBack(t *testing.T) {
	s := newShell(t)
	s.exchange(`LOCAL_TEST_DRIVER=then-read $run '`+ready+`; read a; echo "got $a"'`+"\n", "ready-2")
	s.exchange("one\n", "got one", "status=0,<nil>")
	s.exchange("two\n", "driver read two,<nil>")
}

func TestCtrlCEndsTheCommandAndRestoresModes(t *testing.T) {
	s := newShell(t)
	s.exchange(`$run 'stty -echo; `+ready+`; exec sleep 60'`+"\n", "ready-2")
	s.exchange(ctrlC, "status=130,<nil>", "prompt> ")
	s.exchange("stty -a\n", " echo ")
}

func TestCtrlZAndFg(t *testing.T) {
	s := newShell(t)
	s.exchange(`$run '`+ready+`; read a; echo "got $a"'`+"\n", "ready-2")
	s.exchange(ctrlZ, "Stopped", "prompt> ")
	s.exchange("set -b; bg\n", "Stopped") // it reads from the background
	s.exchange("fg\n", "read a")
	s.exchange("one\n", "got one", "status=0,<nil>")
}

func TestCtrlZWithNoShellToReturnTo(t *testing.T) {
	s := newShell(t)
	s.exchange(`exec $run 'trap "echo back-$((1+1))" CONT; `+ready+`; sleep 1'`+"\n", "ready-2")
	s.exchange(ctrlZ, "back-2", "status=0,<nil>")
}

func TestPromptWhileStdinIsAPipe(t *testing.T) {
	s := newShell(t)
	s.exchange(`echo piped | $run '`+ready+`; read a </dev/tty; echo "got $a $(cat)"'`+"\n", "ready-2")
	s.exchange("one\n", "got one piped", "status=0,<nil>")
}

func TestPagerKeepsTheTerminal(t *testing.T) {
	s := newShell(t)
	s.exchange(`$run 'echo; until [ -e done ]; do sleep 0.05; done' | { read; `+ready+`; read a </dev/tty; echo "pager got $a"; : >~/done; }`+"\n", "ready-2")
	s.exchange("one\n", "pager got one", "status=0,<nil>")
}

func TestCtrlZInAPipelineStopsTheCommand(t *testing.T) {
	s := newShell(t)
	s.exchange(`echo | $run 'echo $$ >pid; mkfifo go; sleep 1; `+ready+`; read <go'`+"\n", "ready-2")
	s.exchange(ctrlZ, "Stopped", "prompt> ")
	s.exchange(`p=$(<~/pid); until [[ $(cut -d" " -f3 /proc/$p/stat || ps -o stat= -p $p) == *T* ]]; do sleep 0.05; done; `+ready+"\n", "ready-2")
	s.exchange("(echo >~/go &); fg\n", "status=0,<nil>")
}

func TestOtherCommandsHaveNoTerminal(t *testing.T) {
	s := newShell(t)
	s.exchange(`LOCAL_TEST_DRIVER=detached $run 'read a </dev/tty'`+"\n", "status=1,<nil>")
}
