package herma

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/secrets"
	"github.com/herma-guard/herma/internal/session"
	"github.com/herma-guard/herma/internal/tools"
)

// Options configure a [Guard]. The zero value is ready to use.
type Options struct {
	// Dir is where the session starts, which decides its project. The default is the current directory.
	Dir string
	// Home is the Hermes home. The default is HERMES_HOME, or else ~/.hermes.
	Home string
	// Session names the session, so that its grants and denials outlast the Guard.
	Session string
	// Approver is asked about what is dangerous. With none, that is refused.
	Approver Approver
	// Notices gets warnings for a person, a line at a time. With none, they are dropped.
	Notices io.Writer

	_ struct{} // so that fields can be added
}

// Guard is one session's way to the machine.
type Guard struct {
	guard  *tools.Toolbox
	source *config.Source
}

// New returns a guard, or an error that names what is wrong with the settings.
func New(options Options) (*Guard, error) {
	dir, err := filepath.Abs(cmp.Or(options.Dir, "."))
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(dir); err != nil {
		return nil, fmt.Errorf("cannot start a session: %w", err)
	} else if !info.IsDir() {
		return nil, fmt.Errorf("cannot start a session in %s: it is not a directory", dir)
	}
	environ := os.Environ()
	if options.Home != "" {
		environ = append(environ, "HERMES_HOME="+options.Home)
	}
	home, err := config.Locate(environ, "")
	if err != nil {
		return nil, err
	}
	g := &Guard{source: config.NewSource(home, environ)}
	g.guard = tools.New(tools.Options{Options: session.Options{
		Config: g.source.Current, Approver: options.Approver.adapt(), Notices: options.Notices,
		Session: gate.Session{ID: options.Session, Via: "library", Dir: filepath.ToSlash(dir)},
	}})
	if _, err := g.guard.Gate(); err != nil {
		return nil, err
	}
	return g, nil
}

// Close waits for the guard's own background work. Call it when the session ends.
func (g *Guard) Close() error { return g.guard.Close() }

// Check decides on shell text. It never runs, asks or writes.
func (g *Guard) Check(ctx context.Context, command string) (Decision, error) {
	return g.check(ctx, action.Shell, command)
}

// CheckWrite decides on a file tool's write to a path.
func (g *Guard) CheckWrite(ctx context.Context, path string) (Decision, error) {
	return g.check(ctx, action.Write, path)
}

// CheckRead decides on a file tool's read of a path.
func (g *Guard) CheckRead(ctx context.Context, path string) (Decision, error) {
	return g.check(ctx, action.Read, path)
}

// CheckURL decides on a fetch. A name can resolve otherwise the next time, so fetch with [Guard.HTTPClient].
func (g *Guard) CheckURL(ctx context.Context, url string) (Decision, error) {
	return g.check(ctx, action.Fetch, url)
}

func (g *Guard) check(ctx context.Context, kind action.Kind, text string) (Decision, error) {
	// What is only checked happens on this machine, whichever backend the settings name.
	c, err := g.guard.Host.Decide(ctx, &action.Call{Actions: []action.Action{{Kind: kind, Text: text}}})
	if err != nil {
		return Decision{}, err
	}
	return Decision{Verdict: Verdict(c.Verdict), Findings: publicFindings(c.Findings)}, nil
}

// Command is shell text to run with bash.
type Command struct {
	Text    string
	Dir     string        // the default is the session's
	Timeout time.Duration // 0 for none
	Stdin   io.Reader     // nil is empty
	Stdout  io.Writer     // gets redacted text; nil discards
	Stderr  io.Writer

	_ struct{}
}

// ErrTimeout says that a command was ended, with all that it had started, because its time was up.
var ErrTimeout = tools.ErrTimeout

// Run runs a command on this machine, and returns its exit status. If it may not run, the error is a [*RefusedError].
func (g *Guard) Run(ctx context.Context, command Command) (int, error) {
	if err := gate.ValidateWorkdir(command.Dir); err != nil {
		return -1, err
	}
	status, err := g.guard.Run(ctx, tools.Command{
		Text: command.Text, Dir: command.Dir, Timeout: command.Timeout, Redact: true,
		Stdin: command.Stdin, Stdout: command.Stdout, Stderr: command.Stderr,
	})
	var refusal *action.Refusal
	if errors.As(err, &refusal) {
		err = &RefusedError{Findings: publicFindings(refusal.Findings), message: refusal.Message}
	}
	if err != nil {
		return -1, err
	}
	return status, nil
}

// HTTPClient returns a client that reaches only public hosts that the settings
// allow. It checks the very address that it dials, and every redirect, and records each request.
func (g *Guard) HTTPClient() *http.Client { return g.guard.Host.HTTPClient("http") }

// FilterEnv returns the NAME=value pairs that a command may inherit: all but the agent's own keys and tokens.
func (g *Guard) FilterEnv(environ []string) []string {
	var passthrough []string
	if cfg, err := g.source.Current(); err == nil {
		passthrough = cfg.Terminal.EnvPassthrough
	}
	return secrets.Filter(environ, secrets.Terminal, passthrough)
}

// Redact masks the secrets in text.
func (g *Guard) Redact(text string) string { return g.guard.Redact(text) }

// RedactWriter masks the secrets in a stream, also where one is split between
// writes. It holds an unfinished line back until it is closed, and is for one goroutine.
func (g *Guard) RedactWriter(w io.Writer) io.WriteCloser { return g.guard.Redactor().Writer(w) }
