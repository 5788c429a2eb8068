//go:build unix

package gateway

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
	pt "github.com/herma-guard/herma/internal/assistant/gateway/platformtest"
	"github.com/herma-guard/herma/internal/assistant/model"
	"github.com/herma-guard/herma/internal/assistant/model/modeltest"
	"github.com/herma-guard/herma/internal/config"
	_ "github.com/herma-guard/herma/internal/config/configtest" // keeps the machine's own policy out
	"github.com/herma-guard/herma/internal/tools"
)

const childVariable = "HERMA_TEST_GATEWAY_CHILD"

// TestMain lets a test run this binary as a gateway that it can kill.
func TestMain(m *testing.M) {
	if os.Getenv(childVariable) == "" {
		os.Exit(m.Run())
	}
	dir, err := os.Getwd()
	if err == nil {
		err = Run(context.Background(), optionsFor(os.Environ(), dir))
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

func optionsFor(environ []string, dir string) Options {
	home, err := config.Locate(environ, "")
	if err != nil {
		panic(err)
	}
	var guard tools.Options
	guard.Config, guard.Session.Dir = config.NewSource(home, environ).Current, dir
	return Options{Guard: guard, Environ: environ, Second: pt.Second}
}

// obey is a model that does what a message says, and repeats anything else.
func obey(r *modeltest.Request) modeltest.Step {
	last := r.Last()
	_, text, _ := strings.Cut(last.Content, "do ")
	switch verb, rest, _ := strings.Cut(text, " "); {
	case last.Role == model.ToolRole:
		return modeltest.Step{Text: "result " + last.Content}
	case verb == "run":
		return modeltest.Run(rest)
	case verb == "call":
		name, arguments, _ := strings.Cut(rest, " ")
		return modeltest.Step{Calls: []modeltest.Call{{Name: name, Arguments: arguments}}}
	case verb == "hang":
		return modeltest.Step{Hang: true}
	}
	return modeltest.Step{Text: fmt.Sprintf("heard %s (%d)", last.Content, len(r.Messages)-1)}
}

// rig is a scratch home and project, with Telegram's stand-in. Users 1 to 3 are allowed.
type rig struct {
	t *testing.T
	*pt.Telegram
	model   *modeltest.Server
	home    config.Home
	dir     string
	environ []string
	options Options
	stop    func()
}

func prepare(t *testing.T, yaml string, environ ...string) *rig {
	t.Helper()
	r := &rig{t: t, Telegram: pt.NewTelegram(t), model: modeltest.Serve(t, obey), dir: t.TempDir()}
	r.environ = append(append(r.Environ(), "HOME="+t.TempDir(), "HERMES_MANAGED_DIR="+t.TempDir(), "PATH="+os.Getenv("PATH")), environ...)
	var err error
	r.home, err = config.Locate(r.environ, "")
	pt.Must(t, err)
	pt.Must(t, r.home.Ensure())
	r.configure(r.model.Config() + yaml)
	r.allow(r.User(1), r.User(2), r.User(3))
	r.options = optionsFor(r.environ, r.dir)
	return r
}

func start(t *testing.T, yaml string, environ ...string) *rig {
	t.Helper()
	t.Parallel()
	r := prepare(t, yaml, environ...)
	r.run()
	return r
}

func (r *rig) configure(yaml string) {
	pt.Must(r.t, os.WriteFile(r.home.ConfigFile(), []byte("terminal: {sandbox: 'off'}\n"+yaml), 0o600))
}

func (r *rig) allow(users ...string) {
	pt.Must(r.t, config.SetEnv(r.home, "TELEGRAM_ALLOWED_USERS", strings.Join(users, ",")))
}

func (r *rig) run() {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- Run(ctx, r.options) }()
	r.stop = sync.OnceFunc(func() {
		cancel()
		pt.Same(r.t, "the gateway's error", <-ended, nil)
	})
	r.t.Cleanup(r.stop)
	pt.Eventually(r.t, "Telegram is connected", func() bool {
		platforms := r.status().Platforms
		return len(platforms) > 0 && platforms[0].State == Connected
	})
}

func (r *rig) status() Status {
	status, err := ReadStatus(r.home)
	pt.Must(r.t, err)
	return status
}

func (r *rig) log() string {
	data, _ := os.ReadFile(logPath(r.home))
	return string(data)
}

func (r *rig) awaitLog(text string) {
	r.t.Helper()
	pt.Eventually(r.t, "the log holds "+text, func() bool { return strings.Contains(r.log(), text) })
}

// folder makes a scratch folder, and returns the message that has the model delete it.
func (r *rig) folder(name string) string {
	pt.Must(r.t, os.MkdirAll(filepath.Join(r.dir, name), 0o700))
	pt.Must(r.t, os.WriteFile(filepath.Join(r.dir, name, "notes.txt"), []byte("x"), 0o600))
	return "do run rm -rf " + name
}

func (r *rig) exists(name string) bool {
	_, err := os.Stat(filepath.Join(r.dir, name))
	return err == nil
}

// person writes in one chat, and reads what has come since they last wrote.
type person struct {
	*rig
	id, group string
	chat      platform.Chat
	read      int
}

func (r *rig) private(n int) *person {
	return &person{rig: r, id: r.User(n), chat: platform.Chat{Platform: r.Name(), ID: r.User(n)}}
}

func (r *rig) member(n int) *person {
	return &person{rig: r, id: r.User(n), group: r.Group(1), chat: platform.Chat{Platform: r.Name(), ID: r.Group(1)}}
}

func (p *person) say(text string) *person {
	p.read = len(p.Posts(p.chat))
	p.Say(pt.Said{User: p.id, Group: p.group, Thread: p.chat.Thread, Text: text})
	return p
}

func (p *person) press(on pt.Post, label string) *person {
	p.t.Helper()
	p.read = len(p.Posts(p.chat))
	p.Press(p.id, on, dataOf(p.t, on, label))
	return p
}

func dataOf(t *testing.T, on pt.Post, label string) string {
	t.Helper()
	for _, b := range on.Buttons {
		if b.Label == label {
			return b.Data
		}
	}
	t.Fatalf("%+v has no button %q", on, label)
	return ""
}

func (p *person) gets(text string) (found pt.Post) {
	p.t.Helper()
	defer func() {
		if p.t.Failed() {
			p.t.Logf("the chat: %+v\nthe log:\n%s", p.Posts(p.chat), p.log())
		}
	}()
	pt.Eventually(p.t, "the bot writes "+text, func() bool {
		for _, found = range p.Posts(p.chat)[p.read:] {
			if strings.Contains(found.Text, text) {
				return true
			}
		}
		return false
	})
	return found
}

// prompt waits for a question, and returns it with its id.
func (p *person) prompt() (pt.Post, string) {
	p.t.Helper()
	post := p.gets("Press a button")
	return post, post.Text[strings.LastIndex(post.Text, "Request ")+len("Request "):][:6]
}

// closed waits until a prompt has lost its buttons and holds a text.
func (p *person) closed(prompt pt.Post, text string) {
	p.t.Helper()
	pt.Eventually(p.t, "the prompt closes with "+text, func() bool {
		for _, post := range p.Posts(p.chat) {
			if post.ID == prompt.ID {
				return post.Buttons == nil && strings.HasPrefix(post.Text, prompt.Text) && strings.Contains(post.Text, text)
			}
		}
		return false
	})
}

func holds(t *testing.T, what, text, part string, want bool) {
	t.Helper()
	if strings.Contains(text, part) != want {
		t.Errorf("%s holds %q: %v, want %v\n%s", what, part, !want, want, text)
	}
}
