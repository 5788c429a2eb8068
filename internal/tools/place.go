package tools

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/backend/local"
	"github.com/herma-guard/herma/internal/backend/remote"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/secrets"
	"github.com/herma-guard/herma/internal/setting"
)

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

// describePlace tells the gate where commands run, as far as that is known without connecting.
func (t *Toolbox) describePlace(cfg *config.Config, session *gate.Session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	open := t.place.serves(cfg)
	if cfg.Terminal.Backend == setting.BackendLocal {
		session.NoSudo = open && t.place.info.NoSudo
		session.Confined = open && (t.place.info.Sandbox == string(setting.SandboxProtect) || t.place.info.Sandbox == string(setting.SandboxWorkspace))
		return
	}
	session.Place = &gate.Place{Home: "/root", Isolated: backend.Isolated(cfg.Backend())}
	if user := cfg.Terminal.SSH.User; cfg.Terminal.Backend == setting.BackendSSH && user != "root" {
		session.Place.Home = "/home/" + cmp.Or(user, "user")
	}
	if open {
		session.Place.Home, session.Dir = t.place.info.Home, t.place.info.Dir
	}
}

// retire sets the backend aside. Background processes may still be using it. It needs the lock.
func (t *Toolbox) retire() {
	if t.place != nil {
		t.retired, t.place = append(t.retired, t.place.Backend), nil
	}
}

// connect opens the backend that the settings name, and returns it with the gate that knows it.
func (t *Toolbox) connect(ctx context.Context) (*place, *gate.Gate, error) {
	t.connecting.Lock()
	defer t.connecting.Unlock()
	current, err := t.Gate()
	if err != nil {
		return nil, nil, err
	}
	t.mu.Lock()
	p := t.place
	t.mu.Unlock()
	if p.serves(current.Config) {
		return p, current, nil
	}
	p = &place{config: current.Config}
	if p.Backend, err = t.openBackend(current); err != nil {
		return nil, nil, err
	}
	if p.info, err = p.Info(ctx); err != nil {
		p.Close()
		return nil, nil, err
	}
	t.mu.Lock()
	t.retire()
	if t.place = p; p.info.SandboxNote != "" {
		t.NoticeOnce(p.info.SandboxNote)
	}
	t.mu.Unlock()
	current, err = t.Gate()
	return p, current, err
}

// Info describes where commands run. It may have to connect.
func (t *Toolbox) Info(ctx context.Context) (backend.Info, error) {
	p, _, err := t.connect(ctx)
	if err != nil {
		return backend.Info{}, err
	}
	return p.info, nil
}

func (t *Toolbox) openBackend(current *gate.Gate) (backend.Backend, error) {
	cfg, terminal := current.Config, &current.Config.Terminal
	if terminal.Backend == setting.BackendLocal {
		return local.New(local.Options{
			Home: cfg.Home.User, Dir: t.options.Session.Dir, Paths: current.Paths,
			Sandbox: terminal.Sandbox, SandboxExplicit: terminal.SandboxExplicit, NoNetwork: !terminal.Network || cfg.Security.Egress.IsSet(),
		})
	}
	if t.options.OpenRemote == nil {
		return nil, fmt.Errorf("terminal.backend is %s, and this program has only the local backend; run the command through herma itself", terminal.Backend)
	}
	return t.options.OpenRemote(cfg.Backend(), remote.Options{
		Session: taskID(t.options.Session.ID), Dir: t.options.Session.Dir, Notices: t.options.Notices,
		Credentials: func() []remote.Credential { return t.credentials(current) },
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
func (t *Toolbox) credentials(current *gate.Gate) []remote.Credential {
	t.mu.Lock()
	defer t.mu.Unlock()
	var files []remote.Credential
	for _, name := range slices.Concat(current.Config.Terminal.CredentialFiles, t.skillCredentials) {
		path, err := credentialPath(current, name)
		if err != nil {
			t.NoticeOnce(err.Error())
		} else if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			files = append(files, remote.Credential{HostPath: path, Name: filepath.ToSlash(filepath.Clean(name))})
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
func (t *Toolbox) environment(cfg *config.Config, child secrets.Child) []string {
	t.mu.Lock()
	passthrough := slices.Concat(cfg.Terminal.EnvPassthrough, t.skillEnv)
	t.mu.Unlock()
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
	if t.options.Session.InGateway || t.options.Session.Via == "gateway" {
		environ = append(environ, "HERMES_EXEC_ASK=1")
	}
	return environ
}
