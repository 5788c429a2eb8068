package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/session"
)

// Wrapped is a stdio server to put behind the guard.
type Wrapped struct {
	Argv []string
	Env  []string // NAME or NAME=VALUE
	// Timeout is how long a request may go without an answer or progress; 0 for ever.
	Timeout time.Duration
}

// relay passes messages between a client and a server. It works on their bytes,
// since the SDK's types would drop unknown fields and round large numbers.
type relay struct {
	life    context.Context
	leave   func()
	screen  *screen
	timeout time.Duration
	client  lineWriter
	queue   chan json.RawMessage // for the server, which may be slow to read
	rounds  *rounds[ruling]

	mu        sync.Mutex
	pending   map[string]*exchange     // the client's requests, by id
	asked     map[string]bool          // the server's requests that the client has yet to answer
	questions map[string]chan *message // herma's own, by id
	forms     bool                     // the client said at the start that it has them
	ended     error                    // why the server is gone
}

// Wrap runs a server behind the guard until either side leaves or ctx ends. The
// options' approver answers for a client that cannot ask its user, and their
// notices get the server's standard error too.
func Wrap(ctx context.Context, options session.Options, server Wrapped, client Stdio) error {
	if options.Notices == nil {
		options.Notices = io.Discard
	}
	options.Session.AskPrivate, options.Notices = true, &lineWriter{to: options.Notices}
	options.Session.AskOpenShell = true // what a later call types into it may not look like a command
	options.Approver = throughClient(options)
	guard := session.New(options)
	current, err := guard.Gate()
	if err != nil {
		return err
	}
	env, err := environmentOf(current.Config.Env, server.Env)
	if err != nil {
		return err
	}
	s := newScreen(guard, filepath.Base(server.Argv[0]), options.Session.Dir, env, options.Notices)
	s.origin = originOf(server.Argv)
	for _, name := range env.unset {
		s.tell("warning: " + name + " is not set, so the server does not get it")
	}
	running, err := startProcess(s, server.Argv, options.Notices)
	if err != nil {
		return err
	}
	r := &relay{
		screen: s, timeout: server.Timeout, client: lineWriter{to: client.Out}, queue: make(chan json.RawMessage, 256), rounds: newRounds[ruling](),
		pending: map[string]*exchange{}, asked: map[string]bool{}, questions: map[string]chan *message{},
	}
	r.life, r.leave = context.WithCancel(ctx)
	defer r.leave()
	return r.run(running, client.In)
}

func (r *relay) run(server *process, in io.Reader) error {
	clientGone, serverGone := make(chan struct{}), make(chan struct{})
	go r.feed(server.stdin)
	go func() {
		defer close(clientGone)
		for line, err := range lines(in) {
			r.fromClient(line, err)
		}
	}()
	go func() {
		defer close(serverGone)
		defer server.stdout.Close()
		for line, err := range lines(server.stdout) {
			r.fromServer(line, err)
		}
	}()
	select {
	case <-serverGone:
		err := server.ending()
		r.failAll(err)
		closesWithin(clientGone, grace/2) // a request on its way, such as the first, gets the reason too
		return err
	case <-clientGone:
		r.drain(serverGone)
	case <-r.life.Done():
	}
	err := server.ending()
	closesWithin(serverGone, 3*grace)
	if unanswered := r.failAll(err); r.life.Err() == nil && (unanswered > 0 || server.cmd.ProcessState.ExitCode() > 0) {
		return err
	}
	return nil
}

// drain gives the requests that the client has left behind some time, and then ends the server's input.
func (r *relay) drain(serverGone <-chan struct{}) {
	for end := time.Now().Add(lastCall); time.Now().Before(end) && r.life.Err() == nil; {
		r.mu.Lock()
		idle := len(r.pending) == 0
		r.mu.Unlock()
		if idle || closesWithin(serverGone, 10*time.Millisecond) {
			break
		}
	}
	go r.toServer(nil)
	closesWithin(serverGone, grace/2)
}

// feed writes to the server until it is given nil.
func (r *relay) feed(stdin io.WriteCloser) {
	out := lineWriter{to: stdin}
	for {
		select {
		case line := <-r.queue:
			if line == nil || out.send(line) != nil {
				_ = stdin.Close() // what is unanswered fails when the server ends, or in time
			}
		case <-r.life.Done():
			return
		}
	}
}

func (r *relay) toServer(line json.RawMessage) {
	select {
	case r.queue <- line:
	case <-r.life.Done():
	}
}

func (r *relay) toClient(line json.RawMessage) {
	if r.client.send(line) != nil {
		r.leave()
	}
}

// refusalText words an error that kept a request from the server.
func (r *relay) refusalText(err error) string {
	var refusal *action.Refusal
	if errors.As(err, &refusal) || errors.Is(err, errNoQuestion) {
		return r.screen.redactor().text(err.Error())
	}
	return "BLOCKED by herma. The call could not be checked: " + r.screen.redactor().errorText(err.Error()) + "."
}

// originOf keeps the words of a command line that may name a server, and no option or address that may hold a secret.
func originOf(argv []string) string {
	names := []string{filepath.Base(argv[0])}
	for _, arg := range argv[1:] {
		if lower := strings.ToLower(arg); !strings.ContainsAny(arg, "= ") && !strings.Contains(arg, "://") && (strings.Contains(lower, "mcp") || strings.Contains(lower, "server")) {
			names = append(names, arg)
		}
	}
	return strings.Join(names, " ")
}
