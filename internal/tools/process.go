package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/herma-guard/herma/internal/secrets"
)

const (
	maxProcesses = 64      // of one session, finished ones included
	maxLog       = 200_000 // bytes kept of each one's output
)

// processTable holds a session's background commands.
type processTable struct {
	mu  sync.Mutex
	all []*process
}

type process struct {
	id, command string
	stop        context.CancelFunc
	done        chan struct{}
	status      int   // once done
	err         error // once done
	keyboard    keyboard
	known       func() *secrets.Redactor // follows the project's secret files

	mu       sync.Mutex
	redactor *secrets.Writer
	log      processLog
}

// processLog is the end of a process's redacted output.
type processLog struct {
	text    []byte
	dropped int // bytes before text
	polled  int // how much of the output has been returned
}

func (l *processLog) Write(data []byte) (int, error) {
	if l.text = append(l.text, data...); len(l.text) > 2*maxLog {
		l.dropped += len(l.text) - maxLog
		l.text = l.text[:copy(l.text, l.text[len(l.text)-maxLog:])]
	}
	return len(data), nil
}

func (p *process) Write(data []byte) (int, error) {
	p.use(p.known())
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.redactor.Write(data)
}

func (p *process) use(redactor *secrets.Redactor) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.redactor.Use(redactor)
}

func (p *process) finished() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (t *processTable) start(allowed *job, command Command) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.all) >= maxProcesses {
		i := slices.IndexFunc(t.all, (*process).finished)
		if i < 0 {
			allowed.Abandon(context.Background(), allowed.admitted)
			return "", fmt.Errorf("%d background processes are running; kill one first", maxProcesses)
		}
		t.all = slices.Delete(t.all, i, i+1)
	}
	ctx, stop := context.WithCancel(context.Background()) // it outlives the call
	input, keys := io.Pipe()
	p := &process{id: NewSessionID("proc"), command: allowed.Redact(command.Text), stop: stop, done: make(chan struct{})}
	p.redactor = allowed.redactor().Writer(&p.log)
	p.keyboard.use, p.known = p.use, allowed.admitted.Gate.Redactor
	p.keyboard.attach(keys, allowed, command.PTY)
	command.Stdin, command.Stdout, command.Stderr = input, p, p
	go func() {
		defer close(p.done)
		defer stop()
		p.status, p.err = allowed.run(ctx, command, secrets.Terminal)
		input.CloseWithError(errors.New("the process has ended"))
		p.mu.Lock()
		defer p.mu.Unlock()
		_ = p.redactor.Close() // the log takes everything
	}()
	t.all = append(t.all, p)
	return p.id, nil
}

func (t *processTable) list() []*process {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.all)
}

func (t *processTable) killAll() {
	for _, p := range t.list() {
		p.stop()
		<-p.done
	}
}

type processArgs struct {
	Action    string  `json:"action" enum:"list poll log wait kill write submit close" jsonschema:"write types data, submit adds Enter, and close ends the input."`
	SessionID string  `json:"session_id,omitempty" jsonschema:"The process, for every action but list."`
	Data      string  `json:"data,omitempty" jsonschema:"The text to type."`
	Timeout   float64 `json:"timeout,omitempty" jsonschema:"Seconds to wait."`
	Offset    *int    `json:"offset,omitempty" jsonschema:"The first line of the log, from 0."`
	Limit     int     `json:"limit,omitempty" jsonschema:"How many lines of the log."`
}

type processResult struct {
	SessionID string          `json:"session_id,omitempty"`
	Command   string          `json:"command,omitempty"`
	Status    string          `json:"status,omitempty"`
	ExitCode  *int            `json:"exit_code,omitempty"`
	Output    string          `json:"output,omitempty"`
	Note      string          `json:"note,omitempty"`
	Processes []processResult `json:"processes,omitempty"`
}

func (u *use) process(ctx context.Context, args processArgs) (processResult, error) {
	all := u.processes.list()
	if args.Action == "list" {
		result := processResult{Note: fmt.Sprintf("%d in this session", len(all))}
		for _, p := range all {
			result.Processes = append(result.Processes, p.describe(""))
		}
		return result, nil
	}
	i := slices.IndexFunc(all, func(p *process) bool { return p.id == args.SessionID })
	if i < 0 {
		return processResult{}, fmt.Errorf("this session has no process %q", args.SessionID)
	}
	p := all[i]
	switch args.Action {
	case "poll":
	case "log":
		return p.describe(p.lines(args.Offset, cmp.Or(max(0, args.Limit), 200))), nil
	case "kill":
		p.stop()
		<-p.done
	case "wait":
		select {
		case <-p.done:
		case <-ctx.Done():
		case <-time.After(min(cmp.Or(seconds(args.Timeout), 3*time.Minute), 10*time.Minute)):
		}
	case "write", "submit":
		if args.Action == "submit" {
			args.Data += "\n"
		}
		note, err := p.keyboard.enter(ctx, u, args.Data)
		return processResult{SessionID: p.id, Status: "ok", Note: note}, err
	case "close":
		return processResult{SessionID: p.id, Status: "ok"}, p.keyboard.closeInput(ctx, u)
	default:
		return processResult{}, fmt.Errorf("there is no action %q", args.Action)
	}
	result := p.describe("") // first, so that a process reported as ended has no output still to come
	result.Output = p.unread()
	return result, nil
}

func (p *process) describe(output string) processResult {
	result := processResult{SessionID: p.id, Command: p.command, Status: "running", Output: output}
	switch {
	case !p.finished():
	case errors.Is(p.err, context.Canceled):
		result.Status = "killed"
	case p.err != nil:
		result.Status, result.Note = "failed", p.err.Error()
	default:
		result.Status, result.ExitCode = "exited", &p.status
	}
	return result
}

// unread returns the output since the last poll.
func (p *process) unread() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	out := capped{limit: maxOutput}
	if missed := p.log.dropped - p.log.polled; missed > 0 {
		fmt.Fprintf(&out, "[output truncated: %d bytes left out]\n", missed)
	}
	_, _ = out.Write(p.log.text[max(0, p.log.polled-p.log.dropped):])
	p.log.polled = p.log.dropped + len(p.log.text)
	return out.String() + p.redactor.Unfinished()
}

// lines returns part of the log: its end, unless an offset is given.
func (p *process) lines(offset *int, limit int) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	lines := slices.Collect(strings.Lines(string(p.log.text) + p.redactor.Unfinished()))
	start := max(0, len(lines)-limit)
	if offset != nil {
		start = min(max(0, *offset), len(lines))
	}
	out := capped{limit: maxOutput}
	if p.log.dropped > 0 && start == 0 {
		fmt.Fprintf(&out, "[output truncated: the first %d bytes are no longer kept]\n", p.log.dropped)
	}
	_, _ = io.WriteString(&out, strings.Join(lines[start:start+min(limit, len(lines)-start)], ""))
	return out.String()
}
