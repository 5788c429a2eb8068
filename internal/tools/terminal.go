package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/secrets"
	"github.com/herma-guard/herma/internal/tools/gate"
)

// The limits on what a model is shown, and on its programs.
const (
	maxOutput   = 50_000
	maxErrors   = 10_000
	codeTimeout = 300 * time.Second
	timedOut    = 124
)

type terminalArgs struct {
	Command    string  `json:"command"`
	Background bool    `json:"background"`
	Timeout    float64 `json:"timeout"`
	Workdir    string  `json:"workdir"`
	PTY        bool    `json:"pty"`
}

type terminalResult struct {
	Output    string `json:"output"`
	Stderr    string `json:"stderr,omitempty"`
	ExitCode  int    `json:"exit_code"`
	Error     string `json:"error,omitempty"`
	Truncated bool   `json:"truncated,omitempty"`
	SessionID string `json:"session_id,omitempty"`
	Note      string `json:"note,omitempty"`
}

func (g *Guard) terminal(ctx context.Context, args terminalArgs) (terminalResult, error) {
	current, err := g.Gate()
	if err != nil {
		return terminalResult{}, err
	}
	timeout, longest := seconds(args.Timeout), current.Config.Terminal.MaxForegroundTimeout
	switch {
	case strings.TrimSpace(args.Command) == "":
		return terminalResult{}, errors.New("the command is empty")
	case timeout < 0 || timeout > longest && !args.Background:
		return terminalResult{}, fmt.Errorf("the timeout has to be between 0 and %.0f seconds; run longer work in the background", longest.Seconds())
	}
	if err := gate.ValidateWorkdir(args.Workdir); err != nil {
		return terminalResult{}, err
	}
	allowed, err := g.prepare(ctx, gate.Action{Kind: gate.Shell, Text: args.Command, Dir: args.Workdir})
	if err != nil {
		return terminalResult{}, err
	}
	command := Command{Text: args.Command, PTY: args.PTY, Timeout: timeout}
	if args.Background {
		id, err := g.processes.start(allowed, command)
		return terminalResult{Output: "Started in the background.", SessionID: id, Note: allowed.Notice}, err
	}
	out := &capped{limit: maxOutput}
	command.Stdout, command.Stderr, command.Timeout = out, out, cmp.Or(timeout, current.Config.Terminal.Timeout)
	return allowed.collect(ctx, command, secrets.Terminal, out, &capped{})
}

// seconds keeps an absurd number from overflowing.
func seconds(n float64) time.Duration { return time.Duration(min(n, 1e9) * float64(time.Second)) }

func (j *job) collect(ctx context.Context, command Command, child secrets.Child, out, errs *capped) (terminalResult, error) {
	command.Redact = true
	status, err := j.run(ctx, command, child)
	result := terminalResult{Output: out.String(), Stderr: errs.String(), ExitCode: status, Truncated: out.truncated() || errs.truncated(), Note: j.Notice}
	if errors.Is(err, ErrTimeout) {
		result.ExitCode, result.Error, err = timedOut, fmt.Sprintf("it timed out after %v and was ended", command.Timeout), nil
	}
	return result, err
}

type codeArgs struct {
	Code string `json:"code"`
}

func (g *Guard) executeCode(ctx context.Context, args codeArgs) (terminalResult, error) {
	allowed, err := g.prepare(ctx, gate.Action{Kind: gate.Code, Text: args.Code})
	if err != nil {
		return terminalResult{}, err
	}
	out, errs := &capped{limit: maxOutput}, &capped{limit: maxErrors}
	command := Command{Text: "exec python3 -u -", Stdin: strings.NewReader(args.Code), Stdout: out, Stderr: errs, Timeout: codeTimeout}
	return allowed.collect(ctx, command, secrets.Code, out, errs)
}
