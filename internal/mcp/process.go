package mcp

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/herma-guard/herma/internal/display"
)

// grace is how long a server gets to end by itself: once its input has closed, and again once it has been told to.
const grace = time.Second

// process is a running stdio server.
type process struct {
	screen *screen
	cmd    *exec.Cmd
	group  *group
	stdin  *os.File
	stdout *os.File

	exited    chan struct{} // closed once all of its group has been killed
	logged    chan struct{} // closed once lastWords is complete
	lastWords []string
	stop      func()
}

// startProcess copies the server's standard error to log, redacted.
func startProcess(s *screen, argv []string, log io.Writer) (*process, error) {
	var ours, theirs [3]*os.File
	var errs [3]error
	theirs[0], ours[0], errs[0] = os.Pipe()
	ours[1], theirs[1], errs[1] = os.Pipe()
	ours[2], theirs[2], errs[2] = os.Pipe()
	defer closeAll(theirs)

	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = s.dir, s.environ, theirs[0], theirs[1], theirs[2]
	p := &process{screen: s, cmd: cmd, stdin: ours[0], stdout: ours[1], exited: make(chan struct{}), logged: make(chan struct{})}
	err := errors.Join(errs[:]...)
	var confined confinement
	if err == nil {
		confined, err = s.confine(cmd)
	}
	if err == nil {
		p.group, err = startGroup(cmd)
	}
	for _, file := range cmd.ExtraFiles {
		file.Close()
	}
	if err == nil && confined.launch != nil {
		if err = confined.launch.Err(); err != nil {
			p.group.kill()
			_ = cmd.Wait() // the launch has said why
		}
	}
	if err != nil {
		confined.close()
		closeAll(ours)
		return nil, fmt.Errorf("cannot start the MCP server %s: %w", s.server, err)
	}
	p.stop = sync.OnceFunc(p.shutDown)
	go p.copyLog(ours[2], log)
	go func() {
		_ = cmd.Wait() // ending reports the state
		p.group.kill()
		confined.close()
		// Something that has left the group may still hold the pipes.
		_ = ours[1].SetReadDeadline(time.Now().Add(3 * grace))
		_ = ours[2].SetReadDeadline(time.Now().Add(grace))
		close(p.exited)
	}()
	return p, nil
}

func closeAll(files [3]*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

// shutDown follows the protocol's order: close the input, ask, and then kill.
func (p *process) shutDown() {
	_ = p.stdin.Close()
	if !closesWithin(p.exited, grace) {
		if p.group.terminate(); !closesWithin(p.exited, grace) {
			_ = p.cmd.Process.Kill()
		}
	}
	<-p.exited
	<-p.logged
}

func closesWithin(done <-chan struct{}, limit time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}

// ending stops the server if it still runs, and says how it ended.
func (p *process) ending() error {
	p.stop()
	text := fmt.Sprintf("the MCP server %s has ended (%v)", p.screen.server, p.cmd.ProcessState)
	if len(p.lastWords) > 0 {
		text += "; it last wrote: " + strings.Join(p.lastWords, " | ")
	}
	return errors.New(text)
}

func (p *process) copyLog(from *os.File, to io.Writer) {
	defer close(p.logged)
	defer from.Close()
	masks := p.screen.redactor()
	// The stream's redactor also sees what spans lines, such as a private key, and passes whole lines on.
	masked := masks.named.Writer(writerFunc(func(data []byte) {
		for line := range strings.Lines(string(data)) {
			line = display.Visible(masks.errorText(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "  ")))
			if fmt.Fprintln(to, line); line != "" {
				p.lastWords = append(p.lastWords[max(0, len(p.lastWords)-4):], display.Clip(line, 200))
			}
		}
	}))
	_, _ = io.Copy(masked, from) // it ends with the server
	_ = masked.Close()
}

type writerFunc func([]byte)

func (f writerFunc) Write(data []byte) (int, error) {
	f(data)
	return len(data), nil
}
