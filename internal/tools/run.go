package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/guard"
	"github.com/herma-guard/herma/internal/guard/keep"
	"github.com/herma-guard/herma/internal/secrets"
	"github.com/herma-guard/herma/internal/session"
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
// may not run, the error is a [*action.Refusal].
func (t *Toolbox) Run(ctx context.Context, command Command) (int, error) {
	job, err := (&use{Toolbox: t, tool: "terminal", unmasked: !command.Redact}).prepare(ctx, action.Action{Kind: action.Shell, Text: command.Text, Dir: command.Dir})
	if err != nil {
		return 0, err
	}
	return job.run(ctx, command, secrets.Terminal)
}

// job is an action that has been allowed, with the place where it is to run.
type job struct {
	*Toolbox
	admitted  *guard.Case
	place     *place
	dir       string
	aftermath string // what it turned out to destroy
}

func (u *use) prepare(ctx context.Context, a action.Action) (*job, error) {
	p, current, err := u.connect(ctx)
	if err != nil {
		return nil, err
	}
	a.Dir = word.Abs("/", current.Abs(current.Session.Dir, cmp.Or(a.Dir, ".")))
	if current.Session.Place == nil {
		if info, err := os.Stat(a.Dir); err != nil {
			return nil, fmt.Errorf("cannot work in that directory: %w", err)
		} else if !info.IsDir() {
			return nil, fmt.Errorf("cannot work in %s: it is not a directory", a.Dir)
		}
	}
	u.provision(ctx, current.Config)
	if err := u.admit(ctx, u.Session, a); err != nil {
		return nil, err
	}
	allowed := &job{Toolbox: u.Toolbox, admitted: u.admitted, place: p, dir: a.Dir}
	u.admitted = nil // the job knows its exit status, and may outlive the call
	return allowed, nil
}

func (j *job) run(ctx context.Context, command Command, child secrets.Child) (status int, err error) {
	defer func() {
		outcome := action.Exited(status)
		if err != nil {
			outcome = action.Ended(err)
		}
		j.aftermath = j.Finish(ctx, j.admitted, outcome)
	}()
	run := backend.Command{
		Text: command.Text, Dir: j.dir, Env: j.environment(j.admitted.Gate.Config, child), PTY: command.PTY,
		Stdin: command.Stdin, Stdout: command.Stdout, Stderr: command.Stderr,
	}
	run.Unprotect, run.Unconfined = openings(j.admitted)
	if j.admitted.Gate.Session.Place == nil {
		run.Needs = needsOf(j.admitted)
		run.Env = append(run.Env, keep.InCall+"="+j.admitted.Call.ID)
	}
	if text, is := asksTheStore(j.admitted); is {
		run.Text, run.Unconfined = text, true
	}
	if cfg := j.admitted.Gate.Config; cfg.Security.Egress.IsSet() && cfg.Terminal.Network && j.admitted.Gate.Session.Place == nil && !run.Unconfined {
		outlet, err := j.OpenOutlet(session.Reach{Environ: run.Env, Keep: namesOf(run.Env)}) // it has been filtered
		if err != nil {
			return -1, err
		}
		defer outlet.Close()
		defer func() {
			if news := outlet.News(); news != "" && status > 0 && command.Stderr != nil {
				fmt.Fprintln(command.Stderr, "herma: "+news)
			}
		}()
		run.Env, run.Doors = outlet.Environ, &outlet.Doors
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
	status, err = j.place.Run(ctx, run)
	if err != nil && errors.Is(context.Cause(ctx), ErrTimeout) {
		return status, ErrTimeout
	}
	return status, err
}

// redact puts the redactor before a command's output, and returns the function that flushes it.
func (j *job) redact(run *backend.Command) (flush func()) {
	var writers []*secrets.Writer
	redactor := j.redactor()
	wrap := func(out io.Writer) io.Writer {
		if out == nil {
			return nil
		}
		writers = append(writers, redactor.Writer(out))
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

// redactor is made before the command runs, which may print a value and then remove it from its file.
func (j *job) redactor() *secrets.Redactor { return j.admitted.Gate.RedactorFor(j.admitted.Call) }

// openings lets the sandbox pass what a person has allowed, and no more.
func openings(c *guard.Case) (unprotect []string, unconfined bool) {
	consented, places := c.Consented(), c.Gate.Paths
	for _, f := range consented {
		for _, path := range f.Patterns {
			path = word.FixedPart(path)
			isOutside := c.Gate.Config.Terminal.Sandbox == "workspace" && !places.InProject(path)
			opens := f.Traits.Has(action.OpensProtected) || f.Traits.Has(action.OpensOutside) && isOutside
			if opens && f.Harm != "" && strings.HasPrefix(path, "/") && !places.HoldsHome(path) {
				unprotect = append(unprotect, path)
			}
		}
	}
	return unprotect, action.AnyHas(consented, action.LeavesSandbox)
}

// asksTheStore reports whether a command is nothing but herma's undo, redo or diff, which need what the
// sandbox hides. The text that it returns starts this very herma, whatever PATH holds.
func asksTheStore(c *guard.Case) (text string, is bool) {
	reports, own := c.Call.Reports, c.Gate.Paths.Programs
	if len(own) == 0 || len(reports) != 1 || len(reports[0].Calls) != 1 || c.Call.Actions[0].Kind != action.Shell || shell.IsCompound(c.Call.Text()) {
		return "", false
	}
	call := reports[0].Calls[0]
	if call.Name != "herma" || len(call.Argv) < 2 || !getopt.Listed("undo redo diff", call.Argv[1].Text) {
		return "", false
	}
	text = programs.Quote(own[0])
	for _, arg := range call.Args() {
		if !word.IsLiteral(arg.Text) {
			return "", false
		}
		text += " " + programs.Quote(arg.Text)
	}
	return text, true
}

func namesOf(environ []string) []string {
	names := make([]string, len(environ))
	for i, variable := range environ {
		names[i], _, _ = strings.Cut(variable, "=")
	}
	return names
}
