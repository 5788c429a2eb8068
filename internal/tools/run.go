package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"time"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/secrets"
	"github.com/herma-guard/herma/internal/tools/gate"
)

// Command is shell text to run.
type Command struct {
	Text    string
	Dir     string // "" for the session's; it may be relative to that
	Timeout time.Duration
	Stdin   io.Reader
	Stdout  io.Writer
	Stderr  io.Writer
	PTY     bool
	// Redact masks secrets in the output, which is for a model, a chat or a log.
	Redact bool
	// Starting, if set, is called once the command is allowed, and returns the signals to pass on to it.
	Starting func() <-chan os.Signal
}

// ErrTimeout says that a command was ended because its time was up.
var ErrTimeout = errors.New("the command timed out")

// Run takes a command along the whole path, and returns its exit status. If it
// may not run, the error is a [*Refusal].
func (g *Guard) Run(ctx context.Context, command Command) (int, error) {
	job, err := g.prepare(ctx, gate.Action{Kind: gate.Shell, Text: command.Text, Dir: command.Dir})
	if err != nil {
		return 0, err
	}
	return job.run(ctx, command, secrets.Terminal)
}

// job is an action that has been allowed, with the place where it is to run.
type job struct {
	*Guard
	*Permit
	place *place
	gate  *gate.Gate
	dir   string
}

func (g *Guard) prepare(ctx context.Context, action gate.Action) (*job, error) {
	p, current, err := g.connect(ctx)
	if err != nil {
		return nil, err
	}
	action.Dir = word.Abs("/", current.Abs(current.Session.Dir, cmp.Or(action.Dir, ".")))
	if current.Session.Place == nil {
		if info, err := os.Stat(action.Dir); err != nil {
			return nil, fmt.Errorf("cannot work in that directory: %w", err)
		} else if !info.IsDir() {
			return nil, fmt.Errorf("cannot work in %s: it is not a directory", action.Dir)
		}
	}
	g.provision(ctx, current.Config)
	permit, err := g.allow(ctx, current, action)
	if err != nil {
		return nil, err
	}
	return &job{Guard: g, Permit: permit, place: p, gate: current, dir: action.Dir}, nil
}

func (j *job) run(ctx context.Context, command Command, child secrets.Child) (int, error) {
	defer j.Finish()
	run := backend.Command{
		Text: command.Text, Dir: j.dir, Env: j.environment(j.gate.Config, child), PTY: command.PTY,
		Stdin: command.Stdin, Stdout: command.Stdout, Stderr: command.Stderr, Unprotect: j.unprotect, Unconfined: j.unconfined,
	}
	if command.Redact {
		defer j.redact(&run)()
	}
	if command.Starting != nil {
		run.Signals = command.Starting()
	}
	if command.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, command.Timeout, ErrTimeout)
		defer cancel()
	}
	status, err := j.place.Run(ctx, run)
	if err != nil && errors.Is(context.Cause(ctx), ErrTimeout) {
		return status, ErrTimeout
	}
	return status, err
}

// redact puts the redactor before a command's output, and returns the function that flushes it.
func (j *job) redact(run *backend.Command) (flush func()) {
	var writers []*secrets.Writer
	wrap := func(out io.Writer) io.Writer {
		if out == nil {
			return nil
		}
		writers = append(writers, j.redactor().Writer(out))
		return writers[len(writers)-1]
	}
	if reflect.ValueOf(run.Stdout).Comparable() && run.Stdout == run.Stderr { // a caller's writer may be a function
		run.Stdout = locked(wrap(run.Stdout))
		run.Stderr = run.Stdout
	} else {
		run.Stdout, run.Stderr = wrap(run.Stdout), wrap(run.Stderr)
	}
	return func() {
		for _, w := range writers {
			_ = w.Close() // the same stream has taken all else, or has already failed
		}
	}
}

// redactor knows whether the output may quote a .env file.
func (j *job) redactor() *secrets.Redactor {
	if j.quotesEnvFile() {
		return j.gate.Redactor().In(secrets.EnvFile)
	}
	return j.gate.Redactor()
}

func (p *Permit) quotesEnvFile() bool {
	return slices.ContainsFunc(p.result.Reports, func(report *shell.Report) bool {
		return slices.ContainsFunc(report.Effects, func(e shell.Effect) bool {
			isEnv := func() bool {
				return e.Paths.Classify(e.Real) == paths.ProjectEnv || !word.HasHole(e.Real) && word.MatchName(word.Base(e.Real), ".env")
			}
			return e.Kind == programs.Read && isEnv() && (e.Call == nil || e.Call.Name != "source" && e.Call.Name != ".")
		})
	})
}
