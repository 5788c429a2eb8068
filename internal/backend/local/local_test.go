//go:build unix

package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/backend/backendtest"
)

func open(t *testing.T) *Backend {
	t.Helper()
	b, err := New(Options{Home: t.TempDir(), Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	return b
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

func combined(t *testing.T, b *Backend, command backend.Command) string {
	t.Helper()
	var out bytes.Buffer
	command.Stdout, command.Stderr = &out, &out
	if status, err := b.Run(t.Context(), command); status != 0 || err != nil {
		t.Fatalf("%.200q: status %d, %v: %s", command.Text, status, err, &out)
	}
	return out.String()
}

func TestConformance(t *testing.T) {
	backendtest.Suite{Open: func(t *testing.T) backend.Backend { return open(t) }}.Run(t)
}

func TestNothingButTheTextRuns(t *testing.T) {
	t.Setenv("OF_THE_PARENT", "leaked")
	b := open(t)
	rc := filepath.Join(b.options.Home, ".bashrc")
	if err := os.WriteFile(rc, []byte("echo start-up file ran"), 0o600); err != nil {
		t.Fatal(err)
	}
	got := combined(t, b, backend.Command{
		Text: `echo "$OF_THE_PARENT$CDPATH$GLOBIGNORE$ENV" no*match $KEPT; shopt -qo posix || type -t pwd`,
		Env: []string{
			"BASH_ENV=" + rc, "ENV=" + rc, "SSH_CLIENT=127.0.0.1 1 22", "SHELLOPTS=xtrace", "BASHOPTS=nullglob", "CDPATH=/",
			"GLOBIGNORE=x", "POSIXLY_CORRECT=1", "BASH_FUNC_pwd%%=() { :; }", "KEPT=kept",
		},
	})
	if want := " no*match kept\nbuiltin\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTextCutShortDoesNotRun(t *testing.T) {
	pipe, err := pipeText("echo ran MA")
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	cmd := exec.Command("bash", "-c", fmt.Sprintf(pipedScript, "MARK"))
	cmd.ExtraFiles = []*os.File{pipe}
	if out, _ := cmd.Output(); len(out) > 0 || cmd.ProcessState.ExitCode() != 125 {
		t.Errorf("got %q, %v", out, cmd.ProcessState)
	}
}

func TestOneWriterKeepsTheOrder(t *testing.T) {
	got := combined(t, open(t), backend.Command{Text: "for i in {1..200}; do echo out; echo err >&2; done"})
	if got != strings.Repeat("out\nerr\n", 200) {
		t.Errorf("got %q", got)
	}
}

func TestEndingReachesOtherGroupsAndAsksFirst(t *testing.T) {
	b := open(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var out bytes.Buffer
	_, err := b.Run(ctx, backend.Command{
		Text: `set -m; sleep 60 & trap ': >asked; exit' TERM; echo $!; wait`,
		Stdout: writerFunc(func(data []byte) (int, error) {
			defer cancel()
			return out.Write(data)
		}),
	})
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("Run = %v", err)
	}
	if _, err := os.Stat(filepath.Join(b.options.Dir, "asked")); err != nil {
		t.Errorf("the command got no TERM: %v", err)
	}
	child, err := strconv.Atoi(strings.TrimSpace(out.String()))
	all, listErr := processes()
	if err != nil || listErr != nil {
		t.Fatal(err, listErr)
	}
	for _, p := range all {
		if p.pid == child {
			t.Errorf("%+v survived", p)
		}
	}
}

func TestSlowWriterLosesNothingToABackgroundChild(t *testing.T) {
	b, total := open(t), 0
	slow := writerFunc(func(data []byte) (int, error) {
		time.Sleep(2 * linger)
		total += len(data)
		return len(data), nil
	})
	const text = `(for i in {1..600}; do [ -e go ] && break; sleep 0.05; done; echo late && : >survived) & head -c 60000 /dev/zero`
	if _, err := b.Run(t.Context(), backend.Command{Text: text, Stdout: slow}); err != nil || total != 60000 {
		t.Errorf("got %d bytes, %v", total, err)
	}
	combined(t, b, backend.Command{Text: `: >go; for i in {1..600}; do [ -e survived ] && exit; sleep 0.05; done; false`})
}

func TestBrokenStreams(t *testing.T) {
	failing := func(err error) io.Writer { return writerFunc(func([]byte) (int, error) { return 0, err }) }
	b := open(t)
	if _, err := b.Run(t.Context(), backend.Command{Text: "echo a", Stdout: failing(syscall.ENOSPC)}); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("on a full disk: %v", err)
	}
	if _, err := b.Run(t.Context(), backend.Command{Text: "cat", Stdin: iotest.ErrReader(syscall.EIO)}); !errors.Is(err, syscall.EIO) {
		t.Errorf("on unreadable input: %v", err)
	}
	if status, err := b.Run(t.Context(), backend.Command{Text: "yes", Stdout: failing(syscall.EPIPE)}); status != 128+int(syscall.SIGPIPE) || err != nil {
		t.Errorf("into a closed pipe: %d, %v", status, err)
	}
}
