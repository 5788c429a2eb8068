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
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/policy"
	"github.com/herma-guard/herma/internal/tools/gate"
)

const usage = "usage: herma-hook AGENT [--timeout SECONDS]\nAn agent runs this before each tool call. To set that up: herma hook install"

// Main is the herma-hook program. It returns the exit status.
func Main(args, environ []string, stdin io.Reader, stdout, stderr io.Writer) int {
	in := Invocation{Timeout: DefaultTimeout, Environ: environ, Stdin: stdin}
	if err := in.setArguments(args); err != nil {
		if in.Agent != "" {
			return Reply(in.Agent, Failure(err), stdout, stderr)
		}
		fmt.Fprintf(stderr, "herma-hook: %v\n%s\n", err, usage)
		return 2
	}
	dialect, answer := in.Decide(context.Background(), in.judgeAlone)
	return Reply(dialect, answer, stdout, stderr)
}

func (in *Invocation) setArguments(args []string) (err error) {
	if len(args) == 0 {
		return errors.New("no agent is named")
	}
	if in.Agent, err = Named(args[0]); err != nil || len(args) == 1 {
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

// judgeAlone answers what the gate can settle, and hands the rest to herma.
func (in *Invocation) judgeAlone(ctx context.Context, call *Call) (Answer, error) {
	home, err := config.Locate(in.Environ, "")
	if err != nil {
		return Answer{}, err
	}
	cfg, err := config.LoadCached(home, in.Environ)
	if err != nil {
		return Answer{}, err
	}
	g := gate.New(cfg, call.Session)
	memory, err := g.Memory()
	if err != nil {
		return Answer{}, err
	}
	result := g.Check(ctx, memory, call.Actions...)
	if needsMore(&result.Decision) {
		return in.handOver(ctx, call)
	}
	answer := Answer{Verdict: result.Verdict}
	if result.Verdict == action.Block {
		answer.Reason = g.Refusal(&result.Decision)
	}
	if err := g.Record(call.Actions, &result, gate.Outcome{Verdict: result.Verdict, By: string(result.Gate)}); err != nil {
		if result.Verdict == action.Allow && len(result.Cleared) > 0 {
			return Answer{}, err // what is dangerous does not run off the record
		}
		answer.Notice = "warning: " + err.Error()
	}
	return answer, nil
}

// needsMore reports whether a decision waits for a person, a resolver or a snapshot.
func needsMore(d *policy.Decision) bool {
	switch d.Verdict {
	case action.Block:
		return !slices.ContainsFunc(d.Findings, func(f action.Finding) bool { return f.Verdict == action.Block && f.Rule != "url.unresolved" }) &&
			slices.ContainsFunc(d.Findings, func(f action.Finding) bool { return f.Rule == "url.unresolved" })
	case action.Allow:
		return slices.ContainsFunc(d.Cleared, func(c policy.Cleared) bool { return len(c.Losses) > 0 })
	default:
		return true
	}
}

// handOver has herma decide. Its answer comes back in herma's own form, so
// that silence or a crash cannot pass for no objection.
func (in *Invocation) handOver(ctx context.Context, call *Call) (Answer, error) {
	herma, err := Sibling("herma")
	if err != nil {
		return Answer{}, err
	}
	deadline, _ := ctx.Deadline()
	seconds := max(1, int(time.Until(deadline).Seconds()))
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, herma, "hook", string(in.Agent), "--json", "--timeout", strconv.Itoa(seconds))
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = in.Environ, bytes.NewReader(call.Payload), &stdout, &stderr
	if err := cmd.Run(); err != nil {
		first, _, _ := strings.Cut(strings.TrimSpace(stderr.String()), "\n")
		return Answer{}, fmt.Errorf("%s failed (%w) %s", herma, err, first)
	}
	var answer Answer
	if err := json.Unmarshal(stdout.Bytes(), &answer); err != nil {
		return Answer{}, fmt.Errorf("%s gave no answer: %w", herma, err)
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
