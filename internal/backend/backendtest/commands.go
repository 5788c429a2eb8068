package backendtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/backend/remote"
)

// awkward breaks any quoting that is not right.
const awkward = `R&D (copy) 'a' "b" $HOME; ` + "`x` \\ * é"

func commandChecks() []check {
	return []check{
		{"info", info}, {"output", output}, {"streaming", streaming}, {"exit status", exitStatus},
		{"bash", bash}, {"stdin", stdin}, {"directory", directory}, {"environment", environment},
		{"timeout", timeout}, {"cancel", cancel}, {"large output", largeOutput}, {"large text", largeText},
		{"background", background}, {"concurrent", concurrent},
	}
}

func info(p place) {
	got, err := p.backend.Info(p.Context())
	if err != nil || !strings.HasPrefix(got.Home, "/") || !strings.HasPrefix(got.Dir, "/") {
		p.Fatalf("Info = %+v, %v", got, err)
	}
	p.dir = ""
	p.expect(backend.Command{Text: "pwd; echo ~"}, result{stdout: got.Dir + "\n" + got.Home + "\n"})
}

func output(p place) {
	p.expect(backend.Command{Text: `printf 'a\0\377\r\nb'; printf c >&2`}, result{stdout: "a\x00\xff\r\nb", stderr: "c"})
	if status, err := p.backend.Run(p.Context(), backend.Command{Text: "echo a; echo b >&2"}); status != 0 || err != nil {
		p.Errorf("with no writers: %d, %v", status, err)
	}
}

func streaming(p place) {
	var wrote sync.WaitGroup
	defer wrote.Wait()
	answer := &trigger{act: func() {
		wrote.Go(func() {
			if err := remote.WriteFile(p.Context(), p.backend, p.dir+"/seen", nil); err != nil {
				p.Error(err)
			}
		})
	}}
	p.expect(backend.Command{Text: "echo ready; until [ -e seen ]; do sleep 0.05; done", Stdout: answer}, result{})
}

func exitStatus(p place) {
	for text, want := range map[string]int{
		"": 0, "false": 1, "exit 42": 42, "exit 255": 255, "no-such-program": 127, "-x": 127, "if": 2,
		"kill -TERM $$": 143, "kill -KILL $$": 137,
	} {
		if got := p.run(backend.Command{Text: text}); got.status != want {
			p.Errorf("%q: %+v, want status %d", text, got, want)
		}
	}
}

func bash(p place) {
	p.expect(backend.Command{Text: `a=(x{1,2}); [[ ${a[1]} == x2 ]] && ! shopt -qo posix && echo $#`}, result{stdout: "0\n"})
}

func stdin(p place) {
	data := noise(1 << 20)
	p.expect(backend.Command{Text: "cat", Stdin: bytes.NewReader(data)}, result{stdout: string(data)})
	p.expect(backend.Command{Text: "cat"}, result{})
	p.expect(backend.Command{Text: "true", Stdin: bytes.NewReader(data)}, result{})

	endless, w := io.Pipe()
	defer w.Close()
	p.expect(backend.Command{Text: "echo done", Stdin: endless}, result{stdout: "done\n"})
}

func directory(p place) {
	p.expect(backend.Command{Text: `mkdir "$NAME"`, Env: []string{"NAME=" + awkward}}, result{})
	dir := p.dir + "/" + awkward
	p.expect(backend.Command{Text: "pwd", Dir: dir}, result{stdout: dir + "\n"})

	got, err := p.try(p.Context(), backend.Command{Text: "echo ran", Dir: p.dir + "/missing"})
	if got.stdout != "" || err == nil && got.status == 0 {
		p.Errorf("in a missing directory: %+v, %v", got, err)
	}
}

func environment(p place) {
	value := awkward + "\nsecond=line\n"
	p.expect(backend.Command{Text: `printf %s "$VALUE|${EMPTY-unset}"`, Env: []string{"VALUE=" + value, "EMPTY="}}, result{stdout: value + "|"})
	p.expect(backend.Command{Text: `echo "${VALUE-unset}"`}, result{stdout: "unset\n"})
}

// heartbeat appends to a file from a child that ignores TERM, for a minute at most.
const heartbeat = `(trap '' TERM; for ((i = 0; i < 1200; i++)); do echo >>beat; sleep 0.05; done) &
until [ -s beat ]; do sleep 0.05; done; echo ready; sleep 60`

func cancel(p place) {
	ctx, stop := context.WithCancel(p.Context())
	defer stop()
	if _, err := p.try(ctx, backend.Command{Text: heartbeat, Stdout: &trigger{act: stop}}); !errors.Is(err, context.Canceled) {
		p.Fatalf("Run = %v, want context.Canceled", err)
	}
	p.expect(backend.Command{Text: `a=$(wc -c <beat); sleep 0.3; [ "$a" = "$(wc -c <beat)" ] && echo still`}, result{stdout: "still\n"})

	if _, err := p.try(ctx, backend.Command{Text: ": >late"}); !errors.Is(err, context.Canceled) {
		p.Errorf("Run after the end = %v, want context.Canceled", err)
	}
	p.expect(backend.Command{Text: "[ ! -e late ]"}, result{})
}

func timeout(p place) {
	ctx, stop := context.WithTimeout(p.Context(), 300*time.Millisecond)
	defer stop()
	if got, err := p.try(ctx, backend.Command{Text: "sleep 30; echo late"}); !errors.Is(err, context.DeadlineExceeded) || got.stdout != "" {
		p.Errorf("Run = %+v, %v, want context.DeadlineExceeded", got, err)
	}
	p.expect(backend.Command{Text: "echo usable"}, result{stdout: "usable\n"})
}

func largeOutput(p place) {
	zeros := strings.Repeat("\x00", 8<<20)
	p.expect(backend.Command{Text: "head -c 8388608 /dev/zero >&2 & head -c 8388608 /dev/zero; wait"}, result{stdout: zeros, stderr: zeros})
}

func largeText(p place) {
	const tail = "\necho \"$# $LINENO é\"; cat; exit 7"
	for _, size := range []int{128 << 10, backend.MaxText} {
		text := strings.Repeat("#", size-len(tail)) + tail
		p.expect(backend.Command{Text: text, Stdin: strings.NewReader("input")}, result{status: 7, stdout: "0 2 é\ninput"})
	}
	for _, text := range []string{"echo ran " + strings.Repeat("#", backend.MaxText), "echo ran\x00"} {
		if got, err := p.try(p.Context(), backend.Command{Text: text}); err == nil || got.stdout != "" {
			p.Errorf("%.20q, %d bytes: %+v, %v, want an error", text, len(text), got, err)
		}
	}
}

func background(p place) {
	const child = `(for ((i = 0; i < 2400; i++)); do [ -e release ] && break; sleep 0.05; done; : >survived) & echo started`
	p.expect(backend.Command{Text: child}, result{stdout: "started\n"})
	p.expect(backend.Command{Text: ": >release; until [ -e survived ]; do sleep 0.05; done"}, result{})
}

func concurrent(p place) {
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() {
			got, err := p.try(p.Context(), backend.Command{Text: fmt.Sprintf("echo %d; exit %[1]d", i)})
			if want := (result{status: i, stdout: fmt.Sprintln(i)}); got != want || err != nil {
				p.Errorf("got %+v, %v, want %+v", got, err, want)
			}
		})
	}
	all.Wait()
}

func terminal(p place) {
	const text = `[ -t 0 ] && [ -t 1 ] && read -r line </dev/tty && echo "got $line" >&2; cat; exit 3`
	got := p.run(backend.Command{Text: text, PTY: true, Stdin: strings.NewReader("typed\n")})
	if got.status != 3 || !strings.Contains(got.stdout, "got typed\r\n") || got.stderr != "" {
		p.Errorf("got %+v", got)
	}
}

func noTerminal(p place) {
	if got, err := p.try(p.Context(), backend.Command{Text: "echo ran", PTY: true}); err == nil || got.stdout != "" {
		p.Errorf("got %+v, %v, want an error", got, err)
	}
}

func signals(p place) {
	queue := make(chan os.Signal, 1)
	send := &trigger{act: func() { queue <- syscall.SIGTERM }}
	const text = `trap 'exit 9' TERM; echo ready; for ((i = 0; i < 600; i++)); do sleep 0.05; done`
	if got := p.run(backend.Command{Text: text, Stdout: send, Signals: queue}); got.status != 9 {
		p.Errorf("got %+v, want status 9", got)
	}
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // never fails
	return data
}
