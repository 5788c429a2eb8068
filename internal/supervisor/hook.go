package supervisor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/toolcall"
)

// Hooks is what the supervisor needs of the agents' hooks.
type Hooks interface {
	// Added returns some settings with the hook added.
	Added(agent toolcall.Agent, settings string) (string, error)
	// Installed returns the user's settings file, and its text if the hook were installed.
	Installed(toolcall.Agent) (path, text string, err error)
	// SwitchedOffBy names the settings that would keep the hook from running in a folder, or returns "". environ adds to the user's.
	SwitchedOffBy(agent toolcall.Agent, dir string, environ []string) string
	// Serve answers the hook inside, as calls of one session. environ adds to the hook's. news gives what has been refused since it was last asked.
	Serve(ctx context.Context, conn net.Conn, who gate.Session, environ []string, news func() string)
}

// addHook gives the agent the hook for this run, and returns the arguments that this takes.
func (r *run) addHook() ([]string, error) {
	if r.agent.name == "" {
		return nil, nil
	}
	for _, dir := range r.startFolders() {
		if where := r.Hooks.SwitchedOffBy(r.agent.name, dir, r.agent.Env); where != "" && !r.agent.HookOutranks {
			return nil, fmt.Errorf("%s switches herma's hook off, so no command would be read: take that setting out", where)
		}
	}
	switch a := &r.agent; {
	case a.HookFlag == "":
		name, text, err := r.Hooks.Installed(a.name)
		if err != nil {
			return nil, err
		}
		if r.home != nil && !word.Within(name, a.State[0]) {
			return nil, r.showInHome(name, text)
		}
		return nil, r.show(name, text, r.privateDir())
	case slices.ContainsFunc(r.Args, func(arg string) bool { return arg == a.HookFlag || strings.HasPrefix(arg, a.HookFlag+"=") }):
		return nil, fmt.Errorf("%s would replace herma's hook: put those settings in one of the agent's own files", a.HookFlag)
	default:
		text, err := r.Hooks.Added(a.name, a.HookSettings)
		return []string{a.HookFlag, text}, err
	}
}

func (r *run) serveHooks(ctx context.Context, listener net.Listener) {
	var environ []string
	if r.agent.PrivateAs != "" {
		environ = []string{r.agent.PrivateAs + "=" + r.privateDir()}
	}
	const mostAtOnce = 32 // each may hold 16 MiB
	turns := make(chan struct{}, mostAtOnce)
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // there is no descriptor to spare
			time.Sleep(time.Second / 10)
			continue
		}
		r.hooked.Store(true)
		turns <- struct{}{}
		go func() {
			defer func() { conn.Close(); <-turns }()
			r.Hooks.Serve(ctx, conn, r.Session, environ, r.outlet.News)
		}()
	}
}
