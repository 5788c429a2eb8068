package config

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
)

const hooksKey = "hooks.pre_tool_call"

// Hook is a program of the user's or the administrator's that may refuse a tool call.
type Hook struct {
	Command    string
	Argv       []string
	Matcher    string // a regular expression for the tool's whole name
	Timeout    time.Duration
	FailClosed bool
	Layer      *Layer // nil if it is the user's
}

func (h *Hook) keys() []key {
	return []key{
		{name: "command", value: text{&h.Command, nil}},
		{name: "matcher", value: text{&h.Matcher, pattern}},
		{name: "timeout", preset: "60", value: seconds(&h.Timeout)},
		{name: "failClosed", value: flag{&h.FailClosed}},
		{name: "fail_closed", value: flag{&h.FailClosed}},
	}
}

// isHermas reports whether the hook is herma's own, which would only decide the same call again.
func (h *Hook) isHermas() bool {
	words := strings.Fields(strings.NewReplacer(`'`, "", `"`, "").Replace(h.Command))
	for i, word := range words {
		name := strings.TrimSuffix(filepath.Base(word), ".exe")
		if rest := words[i+1:]; name == "herma-hook" && slices.Index(rest, "hermes") == 0 || name == "herma" && slices.Index(rest, "hook") == 0 {
			return true
		}
	}
	return false
}

type hooksValue struct{ *Config }

func (v hooksValue) read(n *node) *Error {
	if !n.isList() {
		return n.errorf("expected a list of hooks, found %s", n.describe())
	}
	for _, item := range n.children {
		var hook Hook
		if err := readKeys(item, hook.keys()); err != nil {
			return err
		}
		if hook.isHermas() {
			continue
		}
		var err error
		if hook.Argv, err = shellquote.Split(hook.Command); err != nil || len(hook.Argv) == 0 {
			return item.errorf("expected a command, with every quote closed")
		}
		for i, word := range hook.Argv {
			hook.Argv[i] = v.Home.ExpandUser(word)
		}
		if i := slices.IndexFunc(v.Layers, func(l *Layer) bool { return l.values[hooksKey] != nil && l.values[hooksKey].holds(item) }); i >= 0 {
			hook.Layer = v.Layers[i]
		}
		hook.Timeout = min(hook.Timeout, 300*time.Second)
		v.Hooks = append(v.Hooks, hook)
	}
	return nil
}

func (v hooksValue) show() *node {
	return listOf(v.Hooks, func(h Hook) *node { return showKeys(h.keys()).with([]string{"failClosed"}, nil) })
}

// HookScripts returns the files that hold the hooks' code. They run outside any sandbox, so an agent may not change them.
func (c *Config) HookScripts() (paths []string) {
	for _, hook := range c.Hooks {
		for _, word := range hook.Argv {
			if !filepath.IsAbs(word) {
				continue
			}
			if info, err := os.Stat(word); err == nil && info.Mode().IsRegular() || word == hook.Argv[0] {
				paths = append(paths, word)
			}
		}
	}
	return paths
}

// SkipsHook says why a hook does not run, as it would not in Hermes, or returns "".
func (c *Config) SkipsHook(hook *Hook) string {
	isOn := func(name string) bool {
		on, _ := quoted(c.Env.Get(name)).boolean()
		return on
	}
	switch {
	case hook.Layer != nil:
		return ""
	case isOn("HERMES_SAFE_MODE"):
		return "HERMES_SAFE_MODE is set"
	case c.acceptHooks || isOn("HERMES_ACCEPT_HOOKS"):
		return ""
	}
	type consent struct{ Event, Command string }
	var stored struct{ Approvals []consent }
	f, _ := readFile(filepath.Join(c.Home.Dir, "shell-hooks-allowlist.json"))
	text, _ := f.text()
	_ = json.Unmarshal([]byte(text), &stored) // a file that cannot be read holds no consent
	if slices.Contains(stored.Approvals, consent{"pre_tool_call", hook.Command}) {
		return ""
	}
	return "it has not been accepted; to accept your hooks: herma config set hooks_auto_accept true"
}
