//go:build unix

// Package cloudtest holds the parts of the stand-ins for hosted sandboxes. They
// run the tests' commands on this machine, in a scratch folder.
package cloudtest

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// Machine stands for a sandbox whose home is this folder.
type Machine string

// Command prepares a process there. When ctx ends, so does its process group.
func (m Machine) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Env = string(m), []string{"HOME=" + string(m), "PATH=/usr/local/bin:/usr/bin:/bin"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

// Upload writes a file in two steps, as a transfer over a network would.
func Upload(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Write(data[:len(data)/2]); err != nil {
		return err
	}
	_, err = file.Write(data[len(data)/2:])
	return err
}

// Entry is a piece of a process's output.
type Entry struct {
	Stream string `json:"stream"`
	Data   string `json:"data"`
}

// Log is the output of a process, which can be read from its start at any time.
type Log struct {
	mutex   sync.Mutex
	entries []Entry
	ended   bool
	changed chan struct{}
}

// Launch starts a process there.
func (m Machine) Launch(ctx context.Context, args ...string) (*Log, error) {
	log, cmd := &Log{changed: make(chan struct{})}, m.Command(ctx, args...)
	cmd.Stdout, cmd.Stderr = stream{log, "stdout"}, stream{log, "stderr"}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // herma asks for no exit status
		// A real sandbox takes its /tmp with it, and a killed process cannot tidy up.
		if dir := regexp.MustCompile(`/tmp/\.herma-in-\w+`).FindString(strings.Join(args, " ")); dir != "" {
			os.RemoveAll(dir)
		}
		log.change(func() { log.ended = true })
	}()
	return log, nil
}

func (l *Log) change(do func()) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	do()
	close(l.changed)
	l.changed = make(chan struct{})
}

// Follow passes on every entry until the process ends.
func (l *Log) Follow(ctx context.Context, send func(Entry) error) error {
	for sent := 0; ; {
		l.mutex.Lock()
		entries, ended, changed := slices.Clone(l.entries[sent:]), l.ended, l.changed
		l.mutex.Unlock()
		for _, entry := range entries {
			if err := send(entry); err != nil {
				return err
			}
		}
		if sent += len(entries); ended {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return io.ErrClosedPipe
		}
	}
}

type stream struct {
	log  *Log
	name string
}

func (s stream) Write(data []byte) (int, error) {
	s.log.change(func() { s.log.entries = append(s.log.entries, Entry{s.name, string(data)}) })
	return len(data), nil
}
