package backendtest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"syscall"
	"testing/iotest"

	"github.com/herma-guard/herma/internal/backend"
)

func streamChecks() []check {
	return []check{
		{"one writer", oneWriter}, {"broken streams", brokenStreams}, {"late output", lateOutput},
		{"other process groups", otherGroups}, {"only the text runs", onlyTheText},
	}
}

func oneWriter(p place) {
	var both bytes.Buffer
	p.run(backend.Command{Text: "for i in {1..200}; do echo out; echo err >&2; done", Stdout: &both, Stderr: &both})
	if both.String() != strings.Repeat("out\nerr\n", 200) {
		p.Errorf("got %.200q", &both)
	}
}

func brokenStreams(p place) {
	failing := func(err error) io.Writer {
		r, w := io.Pipe()
		r.CloseWithError(err)
		return w
	}
	if _, err := p.try(p.Context(), backend.Command{Text: "echo a", Stdout: failing(syscall.ENOSPC)}); !errors.Is(err, syscall.ENOSPC) {
		p.Errorf("on a full disk: %v", err)
	}
	if _, err := p.try(p.Context(), backend.Command{Text: "cat", Stdin: iotest.ErrReader(syscall.EIO)}); !errors.Is(err, syscall.EIO) {
		p.Errorf("on unreadable input: %v", err)
	}
	p.expect(backend.Command{Text: "for i in {1..600}; do echo y; sleep 0.05; done", Stdout: failing(syscall.EPIPE)}, result{status: 141})
}

// lateOutput stands for a server that is left running, and logs.
func lateOutput(p place) {
	const child = `(for ((i = 0; i < 1200; i++)); do [ -e release ] && break; sleep 0.05; done
for i in 1 2 3; do head -c 200000 /dev/zero && head -c 200000 /dev/zero >&2 || exit; sleep 0.05; done; : >survived) &`
	p.expect(backend.Command{Text: child}, result{})
	p.expect(backend.Command{Text: ": >release; for i in {1..400}; do [ -e survived ] && exit; sleep 0.05; done; false"}, result{})
}

func otherGroups(p place) { p.expectEnded(backend.Command{Text: "set -m; " + heartbeat}) }

func cancelInTerminal(p place) {
	p.expectEnded(backend.Command{Text: "trap '' HUP; " + heartbeat, PTY: true})
}

// expectEnded cancels a heartbeat, and checks that it stops.
func (p place) expectEnded(command backend.Command) {
	ctx, stop := context.WithCancel(p.Context())
	defer stop()
	command.Stdout = &trigger{act: stop}
	if _, err := p.try(ctx, command); !errors.Is(err, context.Canceled) {
		p.Fatalf("Run = %v, want context.Canceled", err)
	}
	p.expect(backend.Command{Text: `a=$(wc -c <beat); sleep 0.3; [ "$a" = "$(wc -c <beat)" ] && echo still`}, result{stdout: "still\n"})
}

func onlyTheText(p place) {
	p.write("rc", []byte("echo start-up file ran"))
	p.expect(backend.Command{
		Text: `echo no*match; type -t pwd`,
		Env:  []string{"BASH_ENV=" + p.dir + "/rc", "SHELLOPTS=xtrace", "BASHOPTS=nullglob", "BASH_FUNC_pwd%%=() { :; }"},
	}, result{stdout: "no*match\nbuiltin\n"})
}
