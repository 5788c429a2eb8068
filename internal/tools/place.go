package tools

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/backend/local"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/secrets"
	"github.com/herma-guard/herma/internal/setting"
	"github.com/herma-guard/herma/internal/tools/gate"
)

// RemoteOptions is what a backend other than the local one needs from its session.
type RemoteOptions struct {
	Task        string // safe as the name of a folder
	Dir         string // on the host
	Credentials func() []Credential
	Notices     io.Writer
}

// Credential is a file in the Hermes home that commands may read.
type Credential struct{ HostPath, Name string }

// place is an open backend, and the settings that it was opened under.
type place struct {
	backend.Backend
	info   backend.Info
	config *config.Config
}

func (p *place) serves(cfg *config.Config) bool {
	return p != nil && (p.config == cfg || reflect.DeepEqual(p.config.Terminal, cfg.Terminal) && reflect.DeepEqual(p.config.Security, cfg.Security))
}

// StartDir returns where an agent's session starts on this machine: in terminal.cwd, else in
// launched. With any other backend, terminal.cwd is a folder there. A folder that is missing is returned with the error.
func StartDir(cfg *config.Config, launched string) (string, error) {
	dir := cfg.Terminal.Cwd
	switch {
	case dir == "" || cfg.Terminal.Backend != setting.BackendLocal:
		return launched, nil
	case dir == "~" || strings.HasPrefix(dir, "~/"):
		dir = cfg.Home.User + dir[1:]
	case !filepath.IsAbs(dir):
		dir = filepath.Join(launched, dir)
	}
	dir = filepath.ToSlash(filepath.Clean(dir))
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return dir, fmt.Errorf("terminal.cwd: %s is not a directory", dir)
	}
	return dir, nil
}

// describePlace tells the gate where commands run, as far as that is known without connecting. It needs the lock.
func (g *Guard) describePlace(cfg *config.Config, session *gate.Session) {
	open := g.place.serves(cfg)
	if cfg.Terminal.Backend == setting.BackendLocal {
		session.NoSudo = open && g.place.info.NoSudo
		session.Confined = open && (g.place.info.Sandbox == string(setting.SandboxProtect) || g.place.info.Sandbox == string(setting.SandboxWorkspace))
		return
	}
	session.Place = &gate.Place{Home: "/root", Isolated: backend.Isolated(cfg.Backend())}
	if user := cfg.Terminal.SSH.User; cfg.Terminal.Backend == setting.BackendSSH && user != "root" {
		session.Place.Home = "/home/" + cmp.Or(user, "user")
	}
	if open {
		session.Place.Home, session.Dir = g.place.info.Home, g.place.info.Dir
	}
}

// retire sets the backend aside. Background processes may still be using it. It needs the lock.
func (g *Guard) retire() {
	if g.place != nil {
		g.retired, g.place = append(g.retired, g.place.Backend), nil
	}
}

// connect opens the backend that the settings name, and returns it with the gate that knows it.
func (g *Guard) connect(ctx context.Context) (*place, *gate.Gate, error) {
	g.connecting.Lock()
	defer g.connecting.Unlock()
	current, err := g.Gate()
	if err != nil {
		return nil, nil, err
	}
	g.mu.Lock()
	p := g.place
	g.mu.Unlock()
	if p.serves(current.Config) {
		return p, current, nil
	}
	p = &place{config: current.Config}
	if p.Backend, err = g.openBackend(current); err != nil {
		return nil, nil, err
	}
	if p.info, err = p.Info(ctx); err != nil {
		p.Close()
		return nil, nil, err
	}
	g.mu.Lock()
	g.retire()
	if g.place = p; p.info.SandboxNote != "" {
		g.warnOnce(p.info.SandboxNote)
	}
	g.mu.Unlock()
	current, err = g.Gate()
	return p, current, err
}

// Info describes where commands run. It may have to connect.
func (g *Guard) Info(ctx context.Context) (backend.Info, error) {
	p, _, err := g.connect(ctx)
	if err != nil {
		return backend.Info{}, err
	}
	return p.info, nil
}

func (g *Guard) openBackend(current *gate.Gate) (backend.Backend, error) {
	cfg, t := current.Config, &current.Config.Terminal
	if t.Backend == setting.BackendLocal {
		return local.New(local.Options{
			Home: cfg.Home.User, Dir: g.options.Session.Dir, Paths: current.Paths,
			Sandbox: t.Sandbox, SandboxExplicit: t.SandboxExplicit, NoNetwork: !t.Network,
		})
	}
	if g.options.OpenRemote == nil {
		return nil, fmt.Errorf("terminal.backend is %s, and this program has only the local backend; run the command through herma itself", t.Backend)
	}
	return g.options.OpenRemote(cfg, RemoteOptions{
		Task: taskID(g.options.Session.ID), Dir: g.options.Session.Dir, Notices: g.options.Notices,
		Credentials: func() []Credential { return g.credentials(current) },
	})
}

// taskID names a session's workspace. An id from outside may hold anything.
func taskID(session string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	switch {
	case session == "":
		return "default"
	case len(session) <= 64 && strings.Trim(session, plain) == "" && !strings.ContainsAny(session[:1], "_-"):
		return session
	}
	sum := sha256.Sum256([]byte(session))
	return "s." + hex.EncodeToString(sum[:12])
}

// NewSessionID returns an id that no other session has.
func NewSessionID(kind string) string { return kind + "-" + strings.ToLower(rand.Text()[:12]) }

// credentials returns the files that the settings and the loaded skills name, if they are inside the home.
func (g *Guard) credentials(current *gate.Gate) []Credential {
	g.mu.Lock()
	defer g.mu.Unlock()
	var files []Credential
	for _, name := range slices.Concat(current.Config.Terminal.CredentialFiles, g.skillCredentials) {
		path, err := credentialPath(current, name)
		if err != nil {
			g.warnOnce(err.Error())
		} else if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			files = append(files, Credential{HostPath: path, Name: filepath.ToSlash(filepath.Clean(name))})
		}
	}
	return files
}

func credentialPath(current *gate.Gate, name string) (string, error) {
	home := paths.Resolve(current.Config.Home.Dir, true)
	path := paths.Resolve(home+"/"+name, true)
	if !filepath.IsLocal(name) || !word.Below(path, home) {
		return "", fmt.Errorf("the credential file %q is not passed on: it has to lie inside %s", name, current.Config.Home.Dir)
	}
	if class := paths.New(paths.Options{HermesHomes: []string{home}}).Classify(path); class >= paths.OwnState {
		return "", fmt.Errorf("the credential file %q is not passed on: it is herma's own", name)
	}
	return path, nil
}

// isModelKey knows herma's own key under any name. A short one, such as "ollama", is only a stand-in.
func isModelKey(cfg *config.Config, value string) bool {
	if len(value) < 16 {
		return false
	}
	main, _ := cfg.Model() // with no model there is no key
	judge, _ := cfg.Judge()
	return value == main.APIKey || value == judge.APIKey
}

// environment returns the variables for a command of this session.
func (g *Guard) environment(cfg *config.Config, child secrets.Child) []string {
	g.mu.Lock()
	passthrough := slices.Concat(cfg.Terminal.EnvPassthrough, g.skillEnv)
	g.mu.Unlock()
	if cfg.Terminal.Backend != setting.BackendLocal {
		child = secrets.Container
	}
	if cfg.Terminal.Backend == setting.BackendDocker {
		passthrough = append(passthrough, cfg.Terminal.Docker.ForwardEnv...)
	}
	environ := slices.DeleteFunc(cfg.Env.All(), func(variable string) bool {
		_, value, _ := strings.Cut(variable, "=")
		return isModelKey(cfg, value)
	})
	if child == secrets.Terminal {
		// A secret that only herma's own .env holds was never in the user's shell.
		held := secrets.Confidential(cfg.Env.FromFiles())
		environ = slices.DeleteFunc(environ, func(variable string) bool {
			name, value, _ := strings.Cut(variable, "=")
			return slices.Contains(held, value) && os.Getenv(name) != value && !slices.Contains(passthrough, name) && !strings.HasPrefix(name, "BUZZ_")
		})
	}
	environ = secrets.Filter(environ, child, passthrough)
	if g.options.Session.InGateway || g.options.Session.Via == "gateway" {
		environ = append(environ, "HERMES_EXEC_ASK=1")
	}
	return environ
}
