package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/setting"
)

// Ignored returns the keys in the files that herma does not act on. A section stands for all that is in it.
func (c *Config) Ignored() []string {
	read := []string{"_config_version", "model.default", "model.model", "model.name", "model.provider", "model.base_url", "model.api_base",
		"model.api_key", "model.context_length", "model.max_tokens", "model.default_headers"}
	add := func(prefix string, keys []key) {
		for _, k := range keys {
			read = append(read, prefix+k.name)
		}
	}
	for _, k := range c.keys() {
		if k.name != "model" && k.name != "platforms" && k.name != "mcp_servers" {
			read = append(read, k.name, k.olderName())
		}
	}
	add("mcp_servers.*.", new(MCPServer).keys())
	inPlatform := slices.DeleteFunc(platformKeys(new(setting.Platform)), func(k key) bool { return k.name == "routes" })
	for _, name := range adapters() {
		prefixes := []string{"platforms.", "gateway.platforms."}
		if slices.Contains(ChatPlatforms(), name) {
			prefixes = append(prefixes, "")
		}
		for _, prefix := range prefixes {
			for _, extra := range []string{".", ".extra."} {
				add(prefix+name+extra, inPlatform)
				add(prefix+name+extra+"routes.*.", routeKeys(new(setting.Route)))
			}
		}
	}
	written, _ := parseConfigs(c.files) // They parsed when c was loaded.
	return ignoredIn(written, "", read)
}

// ignoredIn takes what is read as dotted keys from n down, in which * is any one name.
func ignoredIn(n *node, prefix string, read []string) (ignored []string) {
	for _, entry := range n.children {
		var inside []string
		for _, name := range read {
			if first, rest, _ := strings.Cut(name, "."); first == entry.key || first == "*" {
				inside = append(inside, rest)
			}
		}
		if inside == nil {
			ignored = append(ignored, prefix+entry.key)
		} else if entry.isMap() && !slices.Contains(inside, "") {
			ignored = append(ignored, ignoredIn(entry, prefix+entry.key+".", inside)...)
		}
	}
	return ignored
}

// Unenforced words a warning for each thing that is written to stop an agent, and that herma does not run.
func (c *Config) Unenforced() (warnings []string) {
	for i := range c.Hooks {
		if why := c.SkipsHook(&c.Hooks[i]); why != "" {
			warnings = append(warnings, "the hook "+c.Redactor().Redact(c.Hooks[i].Command)+" does not run: "+why)
		}
	}
	if why := c.lacksOwnHome(); why != "" {
		warnings = append(warnings, why)
	}
	if c.beyond.worktree {
		warnings = append(warnings, noWorktree)
	}
	for _, name := range c.activePlugins() {
		warnings = append(warnings, cmp.Or(c.missesPlugin(name, toolHook, messageHook),
			"the plugin "+name+" does not run, as herma runs no Python plugins; if it blocks anything, that holds only in Hermes"))
	}
	return warnings
}
