package full

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/front/hook"
	"github.com/herma-guard/herma/internal/front/hook/install"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/session"
	"github.com/herma-guard/herma/internal/toolcall"
)

// Wrapped is the hook of an agent under herma wrap, as the supervisor sees it.
type Wrapped struct {
	Home    config.Home
	Environ []string
	Options session.Options
}

// Added returns some settings with the hook added.
func (w *Wrapped) Added(agent toolcall.Agent, settings string) (string, error) {
	program, err := install.FindProgram()
	if err != nil {
		return "", err
	}
	return install.WithHook(agent, settings, program)
}

// Installed returns the user's settings file, and its text if the hook were installed.
func (w *Wrapped) Installed(agent toolcall.Agent) (path, text string, err error) {
	program, err := install.FindProgram()
	if err != nil {
		return "", "", err
	}
	change, err := (&install.Machine{Home: w.Home, Program: program, Environ: w.Environ}).Install(agent, install.User)
	if err != nil {
		return "", "", err
	}
	return change.Path, change.After, nil
}

// SwitchedOffBy names the settings that would keep the hook from running in a folder, or returns "".
func (w *Wrapped) SwitchedOffBy(agent toolcall.Agent, dir string, environ []string) string {
	return (&install.Machine{Home: w.Home, Project: dir, Environ: slices.Concat(w.Environ, environ)}).SwitchedOffBy(agent, install.User)
}

// Serve answers one [hook.Forwarded]. Any program inside can send one, so it says only what
// the call is: not whose session or project, nor who may answer. What is not understood gets no answer.
func (w *Wrapped) Serve(ctx context.Context, conn net.Conn, who gate.Session, environ []string, news func() string) {
	const longestWait = 10 * time.Minute
	var sent hook.Forwarded
	if conn.SetReadDeadline(time.Now().Add(hook.DefaultTimeout)) != nil || json.NewDecoder(io.LimitReader(conn, 2*toolcall.MaxInput)).Decode(&sent) != nil {
		return
	}
	in := hook.Invocation{
		Hook:    toolcall.Hook{Agent: sent.Agent, Masks: sent.Masks, Environ: slices.Concat(w.Environ, environ, []string{"HERMES_HOME=" + w.Home.Dir})},
		Timeout: min(sent.Timeout, longestWait), Stdin: bytes.NewReader(sent.Payload),
		Vet: func(event *toolcall.Event) {
			s := &event.Session
			s.ID, s.Dir, s.Wrapped, s.Confined, s.NoSudo = who.ID, who.Dir, who.Wrapped, who.Confined, who.NoSudo
			event.Asks, event.Script = false, ""
		},
	}
	event, answer := in.Serve(ctx, func(ctx context.Context, event *toolcall.Event) (toolcall.Answer, error) {
		defer news() // those were no call's connections
		return Judge(ctx, w.Home, w.Options, event)
	})
	if event.Phase == toolcall.After {
		answer.Notice = strings.TrimSpace(answer.Notice + "\n" + news())
	}
	_ = conn.SetWriteDeadline(time.Now().Add(hook.DefaultTimeout))
	_ = json.NewEncoder(conn).Encode(answer) // a hook that gets none refuses
}
