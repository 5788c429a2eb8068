package config

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/herma-guard/herma/internal/setting"
)

// beyond holds the limits that herma cannot apply. What they would limit does not start.
type beyond struct {
	homeMode                      string
	worktree                      bool
	enabled, disabled, hermesOnly []string // plugins
}

// The events at which a plugin can stop a call, or a message to the gateway.
const (
	toolHook    = "pre_tool_call"
	messageHook = "pre_gateway_dispatch"
)

const noWorktree = "worktree: herma makes no worktrees, so chat does not work in a main checkout; start it in one from git worktree add, or set worktree to false"

// CheckAgent says why the built-in agent may not work for a platform in a project, if it may not.
func (c *Config) CheckAgent(platform, project string) error {
	if c.beyond.worktree && platform == PlatformCLI && project != "" && isFolder(filepath.Join(project, ".git")) {
		return errors.New(noWorktree)
	}
	events := []string{toolHook}
	if platform != PlatformCLI && platform != PlatformCron {
		events = append(events, messageHook)
	}
	for _, name := range c.activePlugins() {
		if why := c.missesPlugin(name, events...); why != "" {
			return errors.New(why)
		}
	}
	return nil
}

// lacksOwnHome says why no command may run, or returns "". Hermes gives commands the profile's home only if that folder exists.
func (c *Config) lacksOwnHome() string {
	if c.beyond.homeMode != "profile" || c.Terminal.Backend != setting.BackendLocal || !isFolder(filepath.Join(c.Home.Dir, "home")) {
		return ""
	}
	return "terminal.home_mode: herma cannot give local commands the profile's HOME, so the agent runs none; use a container backend, or set it to auto"
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// activePlugins returns those that Hermes would load, and that the user has not agreed to do without.
func (c *Config) activePlugins() []string {
	if safeMode, _ := quoted(c.Env.Get("HERMES_SAFE_MODE")).boolean(); safeMode {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.beyond.enabled), func(name string) bool {
		return slices.Contains(c.beyond.disabled, name) || slices.Contains(c.beyond.hermesOnly, name)
	})
}

// missesPlugin words the refusal if a plugin's manifest names one of the events. A plugin need not name its hooks, so "" proves nothing.
func (c *Config) missesPlugin(name string, events ...string) string {
	manifest := c.manifestOf(name)
	for _, event := range events {
		for _, field := range []string{"provides_hooks", "hooks"} {
			if hooks := asList(manifest.child(field)); hooks.isList() && slices.ContainsFunc(hooks.children, func(n *node) bool { return n.word() == event }) {
				return "the plugin " + name + " has a " + event + " hook, which herma cannot run, so the agent does not start; to do without it: herma config add plugins.hermes_only " + name
			}
		}
	}
	return ""
}

// manifestOf finds a plugin of the home by its folder, or else by the name that it gives itself.
func (c *Config) manifestOf(name string) *node {
	root := filepath.Join(c.Home.Dir, "plugins")
	read := func(folder string) *node {
		f, _ := readFile(filepath.Join(root, folder, "plugin.yaml"))
		manifest, _ := parseConfig(f) // Hermes loads no plugin whose manifest is broken
		return manifest
	}
	if manifest := read(name); manifest.isMap() && len(manifest.children) > 0 {
		return manifest
	}
	folders, _ := os.ReadDir(root) // most homes have none
	for _, folder := range folders {
		if manifest := read(folder.Name()); manifest.field("name") == name {
			return manifest
		}
	}
	return nil
}
