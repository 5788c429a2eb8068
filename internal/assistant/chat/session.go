package chat

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gofrs/flock"

	"github.com/herma-guard/herma/internal/assistant/cron"
	"github.com/herma-guard/herma/internal/assistant/loop"
	"github.com/herma-guard/herma/internal/atomicfile"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/mcp"
	"github.com/herma-guard/herma/internal/store/conversations"
	"github.com/herma-guard/herma/internal/tools"
)

// Via marks the terminal's sessions in the audit log and among the conversations.
const Via = "chat"

// List returns the conversations that were held at a terminal, newest first.
func List(home config.Home) ([]conversations.Info, error) {
	all, err := conversations.Store{Home: home.Dir}.List()
	return slices.DeleteFunc(all, func(info conversations.Info) bool { return info.Via != Via }), err
}

// session is a conversation with all that ends with it: grants, yolo, processes and MCP servers.
type session struct {
	id      string
	guard   *tools.Toolbox
	agent   *loop.Agent
	servers *mcp.Servers
	notices io.Writer
	lock    *flock.Flock
	setting *yoloSetting
}

// openSession goes on with the conversation that the options name, or else starts one.
func openSession(ctx context.Context, options tools.Options) (*session, error) {
	cfg, err := options.Config()
	if err != nil {
		return nil, err
	}
	if options.Session.Via = Via; options.Session.ID == "" {
		options.Session.ID = tools.NewSessionID(Via)
	}
	s := &session{id: options.Session.ID, notices: options.Notices, setting: &yoloSetting{source: options.Config}}
	if s.lock, err = lockConversation(cfg.Home, s.id); err != nil {
		return nil, err
	}
	options.Config, options.Session.Scope = s.setting.current, config.Scope{Platform: config.PlatformCLI}
	s.guard = tools.New(options)
	err = s.guard.Forget() // a crash may have left grants behind
	s.guard.SetYolo(options.Session.Yolo)
	if err == nil {
		s.agent, err = loop.New(loop.Options{Guard: s.guard, Stored: true, Tools: s.tools})
	}
	if err == nil {
		err = s.connect(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func lockConversation(home config.Home, id string) (*flock.Flock, error) {
	dir := filepath.Join(home.Dir, "run")
	if err := atomicfile.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, fmt.Sprintf("chat-%.8x.lock", sha256.Sum256([]byte(id)))))
	free, err := lock.TryLock()
	if err == nil && !free {
		err = fmt.Errorf("the conversation %s is open in another terminal", id)
	}
	return lock, err
}

// connect starts the MCP servers, in place of any that are running.
func (s *session) connect(ctx context.Context) error {
	err := s.disconnect()
	if err == nil {
		s.servers, err = mcp.Connect(ctx, s.guard, s.notices)
	}
	return err
}

func (s *session) disconnect() error {
	servers := s.servers
	if s.servers = nil; servers == nil {
		return nil
	}
	return servers.Close()
}

func (s *session) tools() []tools.Tool {
	all := []tools.Tool{cron.Tool(s.guard, nil)}
	if s.servers != nil {
		all = append(all, s.servers.Tools()...)
	}
	return all
}

func (s *session) close() error {
	return errors.Join(s.disconnect(), s.guard.Forget(), s.guard.Close(), os.Remove(s.lock.Path()), s.lock.Close())
}

func (s *session) config() (*config.Config, error) { return s.setting.current() }

// yoloSetting lets /yolo switch off, for one session, what HERMES_YOLO_MODE has switched on.
type yoloSetting struct {
	source func() (*config.Config, error)

	mu            sync.Mutex
	overruled     bool
	original, off *config.Config
}

func (y *yoloSetting) overrule() {
	y.mu.Lock()
	defer y.mu.Unlock()
	y.overruled = true
}

func (y *yoloSetting) current() (*config.Config, error) {
	cfg, err := y.source()
	y.mu.Lock()
	defer y.mu.Unlock()
	if err != nil || !cfg.Yolo || !y.overruled {
		return cfg, err
	}
	if y.original != cfg {
		y.original, y.off = cfg, new(*cfg)
		y.off.Yolo = false
	}
	return y.off, nil
}

// Query takes one turn with nobody to ask, under approvals.single_query_mode.
func Query(ctx context.Context, options tools.Options, text string) (loop.Outcome, error) {
	options.Session.Attendance, options.Approver = gate.SingleQuery, nil
	s, err := openSession(ctx, options)
	if err != nil {
		return loop.Outcome{}, err
	}
	outcome, err := s.agent.Turn(ctx, text, loop.Events{})
	return outcome, errors.Join(err, s.close())
}
