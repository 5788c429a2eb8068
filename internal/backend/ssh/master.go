package ssh

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/backend/remote"
)

const (
	loginTimeout = time.Minute
	maxSocketDir = 60 // a socket's path holds 104 bytes, and ssh adds to the name
)

// master is the process that holds the shared connection. It runs cat on a
// pipe from this process, so it ends when this process does, even by a crash.
type master struct {
	client
	dir    string // private; it holds the socket
	kill   context.CancelFunc
	exited chan struct{}
}

func connect(ctx context.Context, c client, options remote.Options) (*master, error) {
	parent := os.TempDir()
	if len(parent) > maxSocketDir && runtime.GOOS != "windows" {
		parent = "/tmp"
	}
	dir, err := os.MkdirTemp(parent, "herma-")
	if err != nil {
		return nil, err
	}
	life, kill := context.WithCancel(context.Background())
	m := &master{client: c, dir: dir, kill: kill, exited: make(chan struct{})}
	var log remote.Log
	ready := m.start(life, &log)
	select {
	case <-ready:
		if strings.Contains(log.String(), "Permanently added") {
			options.Notify("%s is a new host, and its key is now in known_hosts", c.host)
		}
		return m, nil
	case <-m.exited:
		err = fmt.Errorf("cannot connect to %s: %s (%s)", c.host, advice(log.String()), &log)
	case <-time.After(loginTimeout):
		err = fmt.Errorf("%s started no command in %v: check that `ssh %[1]s true` works", c.host, loginTimeout)
	case <-ctx.Done():
		err = ctx.Err()
	}
	return nil, errors.Join(err, m.close())
}

func (m *master) start(life context.Context, log *remote.Log) <-chan struct{} {
	const word = "herma-ready"
	ready := make(chan struct{})
	stdin, hold := io.Pipe()
	lines, stdout := io.Pipe()
	go func() {
		for scanner := bufio.NewScanner(lines); scanner.Scan(); {
			if strings.HasSuffix(scanner.Text(), word) {
				close(ready)
				break
			}
		}
		_, _ = io.Copy(io.Discard, lines)
	}()
	go func() {
		defer close(m.exited)
		defer hold.Close()
		defer stdout.Close()
		cmd := m.command(life, append(m.share("yes"), "-T"), "echo "+word+"; exec cat")
		if err := remote.RunProgram(life, cmd, remote.Process{Stdin: stdin, Stdout: stdout, Stderr: log}); err != nil {
			fmt.Fprint(log, " ", err)
		}
	}()
	return ready
}

func (m *master) share(asMaster string) []string {
	if runtime.GOOS == "windows" {
		return nil // OpenSSH shares no connections there
	}
	return []string{"-o", "ControlMaster=" + asMaster, "-o", "ControlPersist=no", "-o", "ControlPath=" + configWord(filepath.Join(m.dir, "s"))}
}

func advice(log string) string {
	switch {
	case strings.Contains(log, "has changed") || strings.Contains(log, "HAS CHANGED"):
		return "its host key has changed; if you expected that, remove the old one with `ssh-keygen -R`"
	case strings.Contains(log, "Host key verification failed"):
		return "its host key is not known; log in once with ssh to accept it"
	case strings.Contains(log, "Permission denied"):
		return "it accepted no key; check terminal.ssh_user and terminal.ssh_key, or add the key to the agent with `ssh-add`"
	}
	return "check terminal.ssh_host and terminal.ssh_port, and that sshd runs there"
}

func (m *master) alive() bool {
	select {
	case <-m.exited:
		return false
	default:
		return true
	}
}

func (m *master) close() error {
	if m == nil {
		return nil
	}
	m.kill()
	<-m.exited
	return os.RemoveAll(m.dir)
}
