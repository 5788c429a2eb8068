// Package service runs a home's gateway under the user's systemd or launchd.
package service

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/herma-guard/herma/internal/atomicfile"
	"github.com/herma-guard/herma/internal/config"
)

// Verb is something to do with the service.
type Verb string

// The verbs.
const (
	Install   Verb = "install"
	Uninstall Verb = "uninstall"
	Start     Verb = "start"
	Stop      Verb = "stop"
	Restart   Verb = "restart"
)

// Service is one home's gateway, as a supervisor knows it.
type Service struct {
	Name string `json:"name"`
	File string `json:"file"`

	home       config.Home
	supervisor supervisor
}

// supervisor is systemd or launchd.
type supervisor interface {
	describe(p *process) string
	// drive follows the writing of the file, and comes before its removal.
	drive(ctx context.Context, verb Verb) error
}

// process is what the supervisor starts.
type process struct {
	args, environ []string
	home          config.Home
}

// For returns the service of a home on a system. It reads nothing.
func For(system string, home config.Home, getenv func(string) string) (*Service, error) {
	suffix := ""
	if home.Profile != "default" {
		suffix = "-" + home.Profile
	}
	if home.Root != filepath.Join(home.User, ".hermes") {
		suffix += fmt.Sprintf("-%.4x", sha256.Sum256([]byte(home.Root)))
	}
	s := &Service{home: home}
	switch system {
	case "linux":
		folder := getenv("XDG_CONFIG_HOME")
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(home.User, ".config")
		}
		s.Name = "herma-gateway" + suffix + ".service"
		s.File, s.supervisor = filepath.Join(folder, "systemd", "user", s.Name), systemd{s.Name}
	case "darwin":
		s.Name = "herma.gateway" + suffix
		s.File = filepath.Join(home.User, "Library", "LaunchAgents", s.Name+".plist")
		s.supervisor = launchd{s.Name, s.File}
	default:
		return nil, errors.New("herma installs a service only with systemd or launchd; have your own supervisor start herma gateway run")
	}
	return s, nil
}

// Install writes the service's file anew, and starts the gateway now and at each login.
// Of the environment it keeps no secret: those belong in the home's .env.
func (s *Service) Install(ctx context.Context, program string, getenv func(string) string) error {
	p := &process{args: []string{program, "--profile", s.home.Profile, "gateway", "run"}, environ: []string{"HERMES_HOME=" + s.home.Root}, home: s.home}
	for _, name := range []string{"PATH", "HERMES_MANAGED_DIR"} {
		if value := getenv(name); value != "" {
			p.environ = append(p.environ, name+"="+value)
		}
	}
	if strings.ContainsFunc(fmt.Sprint(p.args, p.environ, s.home.User), unicode.IsControl) {
		return errors.New("a service's file cannot hold the control character that is in PATH, or in the path of herma or its home")
	}
	if err := atomicfile.MkdirAll(filepath.Dir(s.File), 0o755); err != nil {
		return err
	}
	if err := atomicfile.Write(s.File, []byte(s.supervisor.describe(p)), 0o644); err != nil {
		return err
	}
	if err := s.supervisor.drive(ctx, Install); err != nil {
		return fmt.Errorf("%s is written, but the gateway has not started: %w", s.File, err)
	}
	return nil
}

// Do carries out any other verb.
func (s *Service) Do(ctx context.Context, verb Verb) error {
	if _, err := os.Lstat(s.File); err != nil {
		return fmt.Errorf("the gateway is not installed as a service (there is no %s); herma gateway install does that", s.File)
	}
	err := s.supervisor.drive(ctx, verb)
	if verb != Uninstall {
		return err
	}
	if err != nil {
		err = fmt.Errorf("%s is deleted, but the gateway may still run: %w", s.File, err)
	}
	return errors.Join(os.Remove(s.File), err)
}

func run(ctx context.Context, program string, args ...string) error {
	out, err := exec.CommandContext(ctx, program, args...).CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); ran {
		return fmt.Errorf("%s %s failed: %s", program, strings.Join(args, " "), strings.TrimSpace(string(out)))
	}
	return err
}
