package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/secrets"
)

// The limits on what a model is shown, and on its programs.
const (
	maxOutput = 50_000
	maxErrors = 10_000
	timedOut  = 124
)

type terminalArgs struct {
	Command    string  `json:"command" jsonschema:"The command."`
	Background bool    `json:"background,omitempty" jsonschema:"Return at once with a session_id for the process tool."`
	Timeout    float64 `json:"timeout,omitempty" jsonschema:"Seconds before the command is ended."`
	Workdir    string  `json:"workdir,omitempty" jsonschema:"The directory to run it in."`
	PTY        bool    `json:"pty,omitempty" jsonschema:"Give it a terminal, for programs that need one."`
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

func (u *use) terminal(ctx context.Context, args terminalArgs) (terminalResult, error) {
	current, err := u.Gate()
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
	u.lingers = args.Background
	allowed, err := u.prepare(ctx, action.Action{Kind: action.Shell, Text: args.Command, Dir: args.Workdir})
	if err != nil {
		return terminalResult{}, err
	}
	command := Command{Text: args.Command, PTY: args.PTY, Timeout: timeout}
	if args.Background {
		id, err := u.processes.start(allowed, command)
		return terminalResult{Output: "Started in the background.", SessionID: id, Note: allowed.admitted.Notice}, err
	}
	out := &capped{limit: current.Config.Limits.OutputBytes}
	command.Stdout, command.Stderr, command.Timeout = out, out, cmp.Or(timeout, current.Config.Terminal.Timeout)
	return allowed.collect(ctx, command, secrets.Terminal, out, &capped{})
}

// seconds keeps an absurd number from overflowing.
func seconds(n float64) time.Duration { return time.Duration(min(n, 1e9) * float64(time.Second)) }

func (j *job) collect(ctx context.Context, command Command, child secrets.Child, out, errs *capped) (terminalResult, error) {
	command.Redact = true
	status, err := j.run(ctx, command, child)
	result := terminalResult{Output: out.String(), Stderr: errs.String(), ExitCode: status, Truncated: out.truncated() || errs.truncated(), Note: cmp.Or(j.aftermath, j.admitted.Notice)}
	if errors.Is(err, ErrTimeout) {
		result.ExitCode, result.Error, err = timedOut, fmt.Sprintf("it timed out after %v and was ended", command.Timeout), nil
	}
	return result, err
}

type codeArgs struct {
	Code string `json:"code" jsonschema:"The program."`
}

func (u *use) executeCode(ctx context.Context, args codeArgs) (terminalResult, error) {
	allowed, err := u.prepare(ctx, action.Action{Kind: action.Code, Text: args.Code})
	if err != nil {
		return terminalResult{}, err
	}
	out, errs := &capped{limit: maxOutput}, &capped{limit: maxErrors}
	command := Command{Text: "exec python3 -u -", Stdin: strings.NewReader(args.Code), Stdout: out, Stderr: errs, Timeout: allowed.admitted.Gate.Config.Limits.CodeTime}
	return allowed.collect(ctx, command, secrets.Code, out, errs)
}
