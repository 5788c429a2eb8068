//go:build unix

package mcp

import (
	"fmt"
	"io"
	"os/exec"
	"sync"
	"syscall"
)

// watchdog leads the server's process group. Its input ends when herma does, even by SIGKILL.
const watchdog = `trap '' HUP INT TERM; read -r _; kill -s TERM 0; sleep 1; kill -s KILL 0`

// group is a server with everything that it starts.
type group struct {
	mu       sync.Mutex
	leader   *exec.Cmd // nil once reaped, when its id may be another's
	lifeline io.Closer
}

func startGroup(server *exec.Cmd) (*group, error) {
	leader := exec.Command("/bin/sh", "-c", watchdog, "herma-mcp-watchdog")
	leader.Env, leader.Dir, leader.SysProcAttr = []string{"PATH=/usr/bin:/bin"}, "/", &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := leader.StdinPipe()
	if err == nil {
		err = leader.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("starting its watchdog: %w", err)
	}
	g := &group{leader: leader, lifeline: lifeline}
	server.SysProcAttr.Setpgid, server.SysProcAttr.Pgid = true, leader.Process.Pid
	if err := server.Start(); err != nil {
		g.kill()
		return nil, err
	}
	return g, nil
}

func (g *group) terminate() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.leader != nil {
		_ = syscall.Kill(-g.leader.Process.Pid, syscall.SIGTERM) // kill follows
	}
}

// kill may be called once.
func (g *group) kill() {
	g.mu.Lock()
	defer g.mu.Unlock()
	_ = syscall.Kill(-g.leader.Process.Pid, syscall.SIGKILL) // it fails only if all have gone
	_ = g.lifeline.Close()
	_ = g.leader.Wait()
	g.leader = nil
}
