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

const usage = "usage: herma-hook AGENT [--masks] [--timeout SECONDS]\nAn agent runs this around each tool call. To set that up: herma hook install"

// The flags of a hook, beside its timeout.
const (
	MasksFlag  = "--masks"  // see [toolcall.Hook]
	ScreenFlag = "--screen" // see [Invocation.Screen]
)

// Main is the herma-hook program. It returns the exit status.
func Main(args, environ []string, stdin io.Reader, stdout, stderr io.Writer) int {
	in := Invocation{Hook: toolcall.Hook{Environ: environ}, Timeout: DefaultTimeout, Stdin: stdin}
	if len(args) == 3 && args[1] == ScreenFlag {
		return in.Screen(args[2])
	}
	if err := in.setArguments(args); err != nil {
		if event := (&toolcall.Event{Agent: in.Agent}); in.Agent != "" {
			return event.Reply(event.Failure(err), stdout, stderr)
		}
		fmt.Fprintf(stderr, "herma-hook: %v\n%s\n", err, usage)
		return 2
	}
	in.Words = args[:1]
	event, answer := in.Serve(context.Background(), in.judgeAlone)
	return event.Reply(answer, stdout, stderr)
}

func (in *Invocation) setArguments(args []string) (err error) {
	if len(args) == 0 {
		return errors.New("no agent is named")
	}
	in.Agent, err = toolcall.Named(args[0])
	if args = args[1:]; len(args) > 0 && args[0] == MasksFlag {
		in.Masks, args = true, args[1:]
	}
	if err != nil || len(args) == 0 {
		return err
	}
	if len(args) != 2 || args[0] != "--timeout" {
		return fmt.Errorf("herma-hook does not take %q", args)
	}
	seconds, err := strconv.ParseUint(args[1], 10, 16)
	if err != nil || seconds == 0 {
		return fmt.Errorf("--timeout takes whole seconds from 1 to 65535, not %q", args[1])
	}
	in.Timeout = time.Duration(seconds) * time.Second
	return nil
}

// lean returns a guard with the parts that herma-hook has.
func (in *Invocation) lean(session gate.Session) (*guard.Guard, *gate.Gate, error) {
	home, err := config.Locate(in.Environ, "")
	if err != nil {
		return nil, nil, err
	}
	cfg, err := config.LoadCached(home, in.Environ)
	if err != nil {
		return nil, nil, err
	}
	current := gate.New(cfg, session)
	return &guard.Guard{Gate: func() (*gate.Gate, error) { return current, nil }, Checkpointer: keep.Checkpoints{}, Recorder: record.Log{}}, current, nil
}

// judgeAlone takes a call along the path, and hands it to herma if it needs a part that this program lacks.
func (in *Invocation) judgeAlone(ctx context.Context, event *toolcall.Event) (toolcall.Answer, error) {
	lean, current, err := in.lean(event.Session)
	if err != nil {
		return toolcall.Answer{}, err
	} else if current.Config.AwaitsTeam() {
		return in.handOver(ctx, event)
	}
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
	cmd := exec.CommandContext(ctx, herma, "hook", string(in.Agent), "--json", "--timeout", strconv.Itoa(seconds), MasksFlag+"="+strconv.FormatBool(in.Masks))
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
