package hook

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/guard"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/guard/keep"
	"github.com/herma-guard/herma/internal/guard/record"
	"github.com/herma-guard/herma/internal/toolcall"
)

const usage = "usage: herma-hook AGENT [--timeout SECONDS]\nAn agent runs this before each tool call. To set that up: herma hook install"

// Main is the herma-hook program. It returns the exit status.
func Main(args, environ []string, stdin io.Reader, stdout, stderr io.Writer) int {
	in := Invocation{Timeout: DefaultTimeout, Environ: environ, Stdin: stdin}
	if err := in.setArguments(args); err != nil {
		if in.Agent != "" {
			return toolcall.Reply(in.Agent, toolcall.Failure(err), stdout, stderr)
		}
		fmt.Fprintf(stderr, "herma-hook: %v\n%s\n", err, usage)
		return 2
	}
	dialect, answer := in.Decide(context.Background(), in.judgeAlone)
	return toolcall.Reply(dialect, answer, stdout, stderr)
}

func (in *Invocation) setArguments(args []string) (err error) {
	if len(args) == 0 {
		return errors.New("no agent is named")
	}
	if in.Agent, err = toolcall.Named(args[0]); err != nil || len(args) == 1 {
		return err
	}
	if len(args) != 3 || args[1] != "--timeout" {
		return fmt.Errorf("herma-hook does not take %q", args[1:])
	}
	seconds, err := strconv.ParseUint(args[2], 10, 16)
	if err != nil || seconds == 0 {
		return fmt.Errorf("--timeout takes whole seconds from 1 to 65535, not %q", args[2])
	}
	in.Timeout = time.Duration(seconds) * time.Second
	return nil
}

// judgeAlone takes a call along the path with the parts that this program has, and hands it to herma if it needs another.
func (in *Invocation) judgeAlone(ctx context.Context, event *toolcall.Event) (toolcall.Answer, error) {
	home, err := config.Locate(in.Environ, "")
	if err != nil {
		return toolcall.Answer{}, err
	}
	cfg, err := config.LoadCached(home, in.Environ)
	if err != nil {
		return toolcall.Answer{}, err
	}
	current := gate.New(cfg, event.Session)
	lean := guard.Guard{Gate: func() (*gate.Gate, error) { return current, nil }, Checkpointer: keep.Checkpoints{}, Recorder: record.Log{}}
	c, err := lean.Admit(ctx, &event.Call)
	if errors.Is(err, guard.ErrIncomplete) {
		return in.handOver(ctx, event)
	}
	return AnswerOf(c, err)
}

// handOver has herma decide. Its answer comes back in herma's own form, so
// that silence or a crash cannot pass for no objection.
func (in *Invocation) handOver(ctx context.Context, call *toolcall.Event) (toolcall.Answer, error) {
	herma, err := Sibling("herma")
	if err != nil {
		return toolcall.Answer{}, err
	}
	deadline, _ := ctx.Deadline()
	seconds := max(1, int(time.Until(deadline).Seconds()))
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, herma, "hook", string(in.Agent), "--json", "--timeout", strconv.Itoa(seconds))
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = in.Environ, bytes.NewReader(call.Payload), &stdout, &stderr
	if err := cmd.Run(); err != nil {
		first, _, _ := strings.Cut(strings.TrimSpace(stderr.String()), "\n")
		return toolcall.Answer{}, fmt.Errorf("%s failed (%w) %s", herma, err, first)
	}
	var answer toolcall.Answer
	if err := json.Unmarshal(stdout.Bytes(), &answer); err != nil {
		return toolcall.Answer{}, fmt.Errorf("%s gave no answer: %w", herma, err)
	}
	return answer, nil
}

// Sibling finds one of herma's programs: beside the running one, else on PATH.
func Sibling(name string) (string, error) {
	if self, err := os.Executable(); err == nil {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(self), name)); err == nil {
			return path, nil
		}
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("%s is neither beside this program nor on PATH", name)
	}
	return path, nil
}
