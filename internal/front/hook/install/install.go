// Package install puts herma's hook into other agents' settings, takes it out
// again, and finds out whether it is live.
package install

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/herma-guard/herma/internal/atomicfile"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/secrets"
	"github.com/herma-guard/herma/internal/toolcall"
)

// Scope says whose settings hold a hook.
type Scope string

// The scopes.
const (
	User    Scope = "user"
	Project Scope = "project"
	System  Scope = "system" // the agent's managed settings, for every user
)

// HasScope reports whether an agent reads hooks from a scope's settings.
func HasScope(agent toolcall.Agent, scope Scope) bool {
	if scope == System {
		return systemFile(agent) != ""
	}
	return scope != Project || layoutOf(agent).projectFolder != ""
}

// Machine is where the agents and herma are.
type Machine struct {
	Home    config.Home
	Project string // absolute
	Program string // herma-hook, or herma where that is missing
	Environ []string
}

// Change is an edit to one settings file. "" stands for no file.
type Change struct {
	Agent         toolcall.Agent
	Scope         Scope
	Path          string
	Before, After string
}

// format edits one kind of settings file.
type format interface {
	// with returns the text with the hook run by program, and with no other hook of herma's.
	with(text, program string) (string, error)
	// without returns the text less herma's hook, or "" if nothing else is in it.
	without(text string) (string, error)
	holdsHook(text string) bool
	// guardsOnly reports whether a text that is not up to date still has program run before each call.
	guardsOnly(text, program string) bool
}

// Install plans the change that adds an agent's hook, or brings it up to date.
func (m *Machine) Install(agent toolcall.Agent, scope Scope) (*Change, error) {
	if runtime.GOOS == "windows" {
		return nil, errors.New("hooks are not available on Windows; run the agent and herma under WSL")
	}
	return m.plan(agent, scope, func(text string) (string, error) { return formatOf(agent).with(text, m.programFor(scope)) })
}

// programFor leaves a project's hook to be found on PATH, since its settings are shared with other machines.
func (m *Machine) programFor(scope Scope) string {
	if scope == Project {
		return filepath.Base(m.Program)
	}
	return m.Program
}

// WithHook returns some settings of an agent's, with the hook that program runs.
func WithHook(agent toolcall.Agent, settings, program string) (string, error) {
	return formatOf(agent).with(settings, program)
}

// Uninstall plans the change that removes an agent's hook.
func (m *Machine) Uninstall(agent toolcall.Agent, scope Scope) (*Change, error) {
	return m.plan(agent, scope, formatOf(agent).without)
}

func (m *Machine) plan(agent toolcall.Agent, scope Scope, edit func(string) (string, error)) (*Change, error) {
	path, err := m.file(agent, scope)
	if err != nil {
		return nil, err
	}
	change := &Change{Agent: agent, Scope: scope, Path: path}
	if change.Before, err = read(path); err != nil {
		return nil, err
	}
	if change.After, err = edit(change.Before); err != nil {
		return nil, fmt.Errorf("%s was left as it is: %w", path, err)
	}
	return change, nil
}

// Empty reports whether the file is already as it should be.
func (c *Change) Empty() bool { return c.Before == c.After }

// Diff shows the change.
// It shows no line around it, since settings often hold keys.
func (c *Change) Diff() string {
	diff, _ := udiff.ToUnified(c.Path, c.Path, c.Before, udiff.Lines(c.Before, c.After), 0) // the edits are its own
	return secrets.New().Redact(diff)
}

// Apply makes the change, unless something else has edited the file since it was planned.
func (c *Change) Apply() error {
	err := c.apply()
	if c.Scope == System && errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("only an administrator can change %s; run this again with sudo", c.Path)
	}
	return err
}

func (c *Change) apply() error {
	if c.Empty() {
		return nil
	}
	folderMode, fileMode := fs.FileMode(0o700), fs.FileMode(0o600)
	if c.Scope != User {
		folderMode, fileMode = 0o755, 0o644
	}
	if err := atomicfile.MkdirAll(filepath.Dir(c.Path), folderMode); err != nil {
		return err
	}
	if c.Agent == toolcall.Hermes { // herma's other commands write this file too
		unlock, err := atomicfile.Lock(c.Path)
		if err != nil {
			return err
		}
		defer unlock()
	}
	switch now, err := read(c.Path); {
	case err != nil || now == c.After:
		return err
	case now != c.Before:
		return fmt.Errorf("%s was changed by something else just now; try again", c.Path)
	}
	after := c.After
	if after == "" {
		if _, err := os.Readlink(c.Path); err != nil {
			return c.remove()
		}
		if filepath.Ext(c.Path) == ".json" { // a link into the user's dotfiles stays
			after = "{}\n"
		}
	}
	return atomicfile.Write(c.Path, []byte(after), fileMode)
}

// remove also takes the agent's folders that held nothing else, since they would pass for an installed agent.
func (c *Change) remove() error {
	if err := os.Remove(c.Path); err != nil || c.Agent == toolcall.Hermes {
		return err
	}
	folder := c.Path
	for range strings.SplitSeq(layoutOf(c.Agent).file, "/") {
		folder = filepath.Dir(folder)
		if info, err := os.Lstat(folder); err == nil && info.IsDir() {
			_ = os.Remove(folder) // it fails unless the folder is empty
		}
	}
	return nil
}

func read(path string) (string, error) {
	const largest = 16 << 20
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	case err != nil:
		return "", err
	case !info.Mode().IsRegular() || info.Size() > largest:
		return "", fmt.Errorf("%s is not a regular file of at most %d MiB", path, largest>>20)
	}
	data, err := os.ReadFile(path)
	return string(data), err
}
