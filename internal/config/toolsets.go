package config

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"
)

// The platforms that are no part of the gateway, and the one whose messages are strangers'.
const (
	PlatformCLI     = "cli"
	PlatformCron    = "cron"
	PlatformMCP     = "mcp"
	platformWebhook = "webhook"
)

// Scope says which of the settings on tools and skills hold for a session.
type Scope struct {
	Platform string
	// Toolsets, unless nil, are a route's or a job's own. They stand in place of the user's list for the platform.
	Toolsets []string
}

// Tool names one of herma's tools, or one of an MCP server's as the server does. Without a Name, it is the server as a whole.
type Tool struct{ Server, Name string }

// Limits bound what the built-in agent does. Zero is no limit.
type Limits struct {
	TurnTime time.Duration // agent.run_budget_seconds
	Searches int           // in a turn
	// Where loops are stopped, a turn ends after so many failures of one call, equal results in a row, or failures of one tool.
	SameFailures, SameResults, ToolFailures int
	CodeTime                                time.Duration
	OutputBytes                             int // of a command
	Lines, LineLength                       int // of read_file
	MCPResult                               int

	stopsLoops, stopsUnwatched bool
	retries                    int
}

// StopsLoops reports whether a turn that gets nowhere is ended. By default that is so where no person or client watches it.
func (l *Limits) StopsLoops(platform string) bool {
	return l.stopsLoops || l.stopsUnwatched && !slices.Contains([]string{"", PlatformCLI, "api_server"}, platform)
}

// Skills holds the settings under skills.
type Skills struct {
	ExternalDirs  []string // absolute
	WriteApproval bool

	disabled         []string
	platformDisabled map[string][]string
}

// IsOff reports whether a skill is switched off on a platform.
func (s *Skills) IsOff(platform, name string) bool {
	is := func(entry string) bool { return strings.EqualFold(entry, name) }
	return slices.ContainsFunc(s.disabled, is) || slices.ContainsFunc(s.platformDisabled[platform], is)
}

// toolsets is what one layer, or the user, says about tools.
type toolsets struct {
	layer    *Layer // nil for the user
	disabled []string
	cli      []string // the top-level toolsets
	platform map[string][]string
	custom   map[string][]string
}

func (t *toolsets) keys() []key {
	return []key{
		{"agent.disabled_toolsets", "", "", names(&t.disabled), agentOnly},
		{"platform_toolsets", "", "", listMap{&t.platform}, agentOnly},
		{"toolsets", "", "", names(&t.cli), agentOnly},
		{"custom_toolsets", "", "", listMap{&t.custom}, agentOnly},
	}
}

// readToolsets keeps each layer's lists apart, since names that differ can stand for the same tools.
func (d *decoder) readToolsets() *Error {
	for _, l := range append([]*Layer{nil}, d.Layers...) {
		t, tree := toolsets{layer: l}, d.own
		if l != nil {
			tree = l.tree
		}
		for _, k := range t.keys() {
			n, err := d.valueIn(k, tree, Env{})
			if err == nil && n != nil {
				err = k.value.read(n)
			}
			if err != nil {
				return err.about(k.name)
			}
		}
		d.toolsets = append(d.toolsets, t)
	}
	return nil
}

// Withholds says why a session does not have a tool, or returns "" if it does. Nothing else decides that.
func (c *Config) Withholds(scope Scope, tool Tool) string {
	if scope.Platform == "" {
		return ""
	}
	what, listed := strings.TrimSpace(tool.Server+" "+tool.Name), false
	for _, t := range slices.Backward(c.toolsets) {
		list, ownList := t.listFor(scope)
		listed = listed || list != nil
		allServers := tool.Server != "" && !ownList && scope.Platform != platformWebhook && !c.namesServer(&t, list)
		if t.has(t.disabled, tool, true) || list != nil && (!allServers && !t.has(list, tool, false) || tool.Server != "" && slices.Contains(list, "no_mcp")) {
			if t.layer != nil {
				return what + " is switched off by " + t.layer.String()
			}
			return what + " is switched off for this session"
		}
	}
	if why := c.lacksOwnHome(); why != "" && tool.Server == "" && (tool.Name == "terminal" || tool.Name == "execute_code") {
		return why
	}
	if !listed && scope.Platform == platformWebhook && !new(toolsets).has([]string{"web"}, tool, false) {
		return what + " is not among a webhook's tools"
	}
	if server := c.MCPServers[tool.Server]; tool.Server != "" && (!server.Enabled || tool.Name != "" && !server.offers(tool.Name)) {
		return what + " is switched off"
	}
	return ""
}

// listFor returns the toolsets that a session is limited to, or nil.
func (t *toolsets) listFor(scope Scope) (list []string, isSessionsOwn bool) {
	if scope.Toolsets != nil && t.layer == nil {
		return scope.Toolsets, true
	}
	list = t.platform[scope.Platform]
	switch {
	case list == nil && scope.Platform == "whatsapp":
		list = t.platform["whatsapp_cloud"]
	case list == nil && scope.Platform == PlatformCLI && len(t.cli) > 0:
		list = t.cli
	}
	return list, false
}

// namesServer reports whether a list picks among the MCP servers. As in Hermes, one that names none has them all.
func (c *Config) namesServer(t *toolsets, list []string) bool {
	return slices.ContainsFunc(t.expand(list), func(name string) bool {
		_, isServer := c.MCPServers[name]
		return isServer || strings.HasPrefix(name, "mcp-")
	})
}

// expand adds what custom toolsets stand for.
func (t *toolsets) expand(list []string) []string {
	list = slices.Clone(list)
	for i := 0; i < len(list); i++ {
		for _, name := range t.custom[list[i]] {
			if !slices.Contains(list, name) {
				list = append(list, name)
			}
		}
	}
	return list
}

// has reports whether some toolsets hold a tool. To disable a platform's bundle leaves the tools that all platforms share, as in Hermes.
func (t *toolsets) has(list []string, tool Tool, disabling bool) bool {
	return slices.ContainsFunc(t.expand(list), func(name string) bool {
		switch {
		case name == "all" || name == "*":
			return true
		case tool.Server != "":
			return strings.TrimPrefix(name, "mcp-") == tool.Server || name == tool.Server
		}
		return name == tool.Name || slices.Contains(ToolsOf(name), tool.Name) && (!disabling || !strings.HasPrefix(name, "hermes-"))
	})
}

// CoreToolsets names the toolsets that herma's tools belong to.
func CoreToolsets() []string {
	return []string{"terminal", "file", "web", "search", "skills", "code_execution", "cronjob"}
}

// ToolsOf returns those of herma's tools that are in one of Hermes' toolsets.
func ToolsOf(toolset string) (tools []string) {
	var parts []string
	switch toolset {
	case "terminal":
		return []string{"terminal", "process"}
	case "file":
		return []string{"read_file", "write_file", "patch", "search_files"}
	case "web", "safe", "hermes-webhook":
		return []string{"web_search", "web_extract"}
	case "search":
		return []string{"web_search"}
	case "skills":
		return []string{"skills_list", "skill_view"}
	case "code_execution":
		return []string{"execute_code"}
	case "cronjob":
		return []string{"cronjob"}
	case "debugging":
		parts = []string{"terminal", "file", "web"}
	case "coding", "hermes-acp":
		parts = []string{"terminal", "file", "web", "skills", "code_execution"}
	default:
		if strings.HasPrefix(toolset, "hermes-") {
			parts = CoreToolsets()
		}
	}
	for _, part := range parts {
		tools = append(tools, ToolsOf(part)...)
	}
	return tools
}

// offers applies tools.include and tools.exclude.
func (s *MCPServer) offers(tool string) bool {
	matches := func(glob string) bool {
		// To fnmatch a slash is a character like any other, and [!a] is [^a].
		matched, _ := path.Match(strings.NewReplacer("/", "\x00", "[!", "[^").Replace(glob), strings.ReplaceAll(tool, "/", "\x00"))
		return matched || glob == tool
	}
	return (s.include == nil || slices.ContainsFunc(s.include, matches)) && !slices.ContainsFunc(s.exclude, matches)
}

// nameList is a list of names that is nil only if it is not written. It may also be written "a, b".
type nameList struct{ commaList }

func names(field *[]string) value { return nameList{commaList{texts{field, pattern}}} }

func (v nameList) read(n *node) *Error {
	err := v.commaList.read(n)
	if *v.field == nil && (n.isList() || n.word() != "") {
		*v.field = []string{}
	}
	return err
}

type listMap struct{ field *map[string][]string }

func (v listMap) read(n *node) (first *Error) {
	if n = unquoteCollection(n); !n.isMap() {
		return n.errorf("expected a mapping of names to lists, found %s", n.describe())
	}
	*v.field = make(map[string][]string, len(n.children))
	for _, entry := range n.children {
		var list []string
		if entry.isNull() {
			continue
		} else if err := names(&list).read(entry); err != nil {
			first = cmp.Or(first, err.about(entry.key))
		}
		(*v.field)[entry.key] = list
	}
	return first
}

func (v listMap) show() *node {
	return mappingOf(*v.field, func(list []string) *node { return listOf(list, quoted) })
}

// Identifier spells a server's or a tool's name as it stands in the name that a model is given.
func Identifier(name string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, name)
}
