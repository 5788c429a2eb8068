package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/herma-guard/herma/internal/backend/local/sandbox/confine"
	"github.com/herma-guard/herma/internal/config"
)

// Launch is one confined command.
type Launch struct {
	view  *view
	dir   string
	home  string
	owner *Sandbox
	reply *os.File // from the second stage, if there is one
}

// Wrap changes cmd, whose Dir, Env and SysProcAttr are set, to start inside
// the sandbox with the approved paths open. The process that it starts becomes
// the command. The caller closes cmd's ExtraFiles, and the Launch.
//
// At the level off it does nothing and returns nil.
func (s *Sandbox) Wrap(cmd *exec.Cmd, approved []string) (*Launch, error) {
	if s.status.Level == config.SandboxOff {
		return nil, nil
	}
	v, err := s.plan(cmd.Env, approved)
	if err != nil {
		return nil, fmt.Errorf("preparing the sandbox: %w", err)
	}
	launch := &Launch{view: v, dir: cmd.Dir, home: s.options.Paths.Home, owner: s}
	if s.kernel.seatbelt {
		cmd.Args = append([]string{"sandbox-exec", "-p", s.seatbeltProfile(v), cmd.Path}, cmd.Args[1:]...)
		cmd.Path = sandboxExec
		return launch, nil
	}
	if launch.reply, err = s.viaSecondStage(cmd, v); err != nil {
		return nil, fmt.Errorf("preparing the sandbox: %w", err)
	}
	return launch, nil
}

func (s *Sandbox) viaSecondStage(cmd *exec.Cmd, v *view) (reply *os.File, err error) {
	if slices.ContainsFunc(slices.Concat(cmd.Env, cmd.Args), func(text string) bool { return strings.ContainsRune(text, 0) }) {
		return nil, errors.New("a variable or an argument holds a NUL byte")
	}
	spec := &confine.Spec{Loopback: s.options.NoNetwork, Dir: cmd.Dir, Program: cmd.Path, Args: cmd.Args, Env: cmd.Environ()}
	if s.kernel.namespaces != noNamespaces {
		spec.Rules, spec.Pins = v.rules(), v.pins()
		// With no Landlock to forbid mounts, a nested namespace could shed the pins.
		spec.NoNesting = s.kernel.landlock == 0 && s.kernel.namespaces != mountOnly
	}
	s.addLandlock(spec, v)

	specEnd, toStage, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	reply, replyEnd, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, specEnd.Close(), toStage.Close())
	}
	go func() {
		defer toStage.Close()
		_, _ = toStage.WriteString(spec.Encode()) // the second stage notices a short write
	}()
	cmd.Path, cmd.Args = "/proc/self/exe", []string{confine.Name, strconv.Itoa(3 + len(cmd.ExtraFiles))}
	cmd.ExtraFiles = append(cmd.ExtraFiles, specEnd, replyEnd)
	// The command's variables, such as LD_PRELOAD, must not act before it is confined.
	cmd.Dir, cmd.Env = "/", []string{"GOMAXPROCS=1"}
	s.kernel.namespaces.enter(cmd.SysProcAttr, s.options.NoNetwork)
	return reply, nil
}

// Err says, once the process has exited, why the command never started.
func (l *Launch) Err() error {
	if l.reply == nil {
		return nil
	}
	reply, err := io.ReadAll(l.reply)
	if err != nil || string(reply) == confine.Ready {
		return err
	}
	reason := strings.TrimPrefix(string(reply), confine.Ready)
	if reason == "" {
		reason = "its second stage ended without a word"
	}
	return fmt.Errorf("the sandbox could not be set up, so the command has not run: %s", reason)
}

// Close releases the launch, which may be nil.
func (l *Launch) Close() {
	if l != nil && l.reply != nil {
		l.reply.Close()
	}
}
