package config

import (
	"slices"
	"strings"
)

// order returns the stricter of two values. Where one is malformed it returns what will fail to load, or else top.
type order func(below, top *node) *node

// orderOf says what stricter means for a setting. Any other setting is pinned: the top layer's value holds.
func orderOf(name string) order {
	if parts := strings.SplitN(name, ".", 3); len(parts) == 3 && (parts[0] == "mcp_servers" || parts[0] == "platforms") {
		name = parts[0] + ".*." + parts[2]
	} else if strings.HasPrefix(name, "skills.platform_disabled.") {
		return union
	}
	switch name {
	case "approvals.deny", "approvals.ask", "approvals.second_person", protectedKey, neverReadKey, "security.protected_instruction_extra_patterns",
		"security.website_blocklist.domains", "security.website_blocklist.shared_files", "agent.disabled_toolsets", "skills.disabled", hooksKey,
		"mcp_servers.*.tools.exclude", "platforms.*.ignored_channels", "platforms.*.ignored_threads":
		return union
	case allowlistKey, grantsKey, "security.allowed_private_hosts", "security.egress.allow", "security.trusted_files", "security.acked_advisories", "skills.external_dirs",
		"terminal.env_passthrough", "terminal.credential_files", "terminal.docker_forward_env", "terminal.docker_volumes", "mcp_servers.*.tools.include":
		return intersection
	case modeKey:
		return ranked("manual", "smart", "off")
	case "terminal.sandbox":
		return ranked("workspace", "protect", "off")
	case "approvals.cron_mode", "approvals.single_query_mode", "approvals.unattended_mode":
		return ranked("deny", "approve")
	case "approvals.grant_scope":
		return ranked("target", "class")
	case "approvals.inline_code":
		return ranked("ask", "read")
	case "approvals.recoverable":
		return ranked("ask", "allow")
	case "mcp_servers.*.trust":
		return ranked("untrusted", "full")
	case "security.redact_secrets", "security.website_blocklist.enabled", "security.protected_instruction_files", "security.tirith_enabled",
		"undo.enabled", "privacy.redact_pii", "skills.write_approval", KeyConfirmSlash, KeyConfirmMCPReload, "platforms.*.require_authenticated_sender", "platforms.*.require_mention":
		return ranked("on", "off")
	case yoloKey, "security.allow_private_urls", "security.allow_lazy_installs", "security.tirith_fail_open", "terminal.network", "terminal.docker_network",
		"terminal.docker_mount_cwd_to_workspace", "hooks_auto_accept", "mcp_servers.*.enabled", "platforms.*.enabled":
		return ranked("off", "on")
	case "agent.max_turns", "agent.run_budget_seconds", "terminal.timeout", "terminal.max_foreground_timeout", "code_execution.timeout",
		"tool_output.max_bytes", "tool_output.max_lines", "tool_output.max_line_length", "tool_budget.mcp_result_size_chars":
		return smaller
	}
	return nil
}

// union is for lists of what is forbidden.
func union(below, top *node) *node {
	below, top = asList(below), asList(top)
	if !below.isList() {
		return below
	} else if !top.isList() {
		return top
	}
	both := *top
	both.children = slices.Concat(top.children, slices.DeleteFunc(slices.Clone(below.children), top.holds))
	return &both
}

// intersection is for lists of what is allowed.
func intersection(below, top *node) *node {
	if below, top = asList(below), asList(top); !below.isList() || !top.isList() {
		return top
	}
	shared := *top
	shared.children = slices.DeleteFunc(slices.Clone(top.children), func(entry *node) bool { return !below.holds(entry) })
	return &shared
}

// asList takes a lone name for a list of one.
func asList(n *node) *node {
	if !n.isScalar() {
		return n
	}
	return &node{position: n.position, kind: listKind, children: []*node{n}}
}

// ranked is for a choice, whose words are given strictest first.
func ranked(words ...string) order {
	rank := func(n *node) int {
		if on, isSwitch := n.boolean(); isSwitch && on {
			return slices.Index(words, "on")
		} else if isSwitch {
			return slices.Index(words, "off")
		}
		return slices.Index(words, n.word())
	}
	return func(below, top *node) *node {
		if i := rank(below); i >= 0 && i <= rank(top) {
			return below.movedIf(i == rank(top), top.position)
		}
		return top
	}
}

// movedIf credits a value to the layer that agrees with it.
func (n *node) movedIf(agreed bool, to position) *node {
	if agreed {
		return n.movedTo(to)
	}
	return n
}

func smaller(below, top *node) *node {
	own, isNumber := below.number()
	if limit, ok := top.number(); isNumber && ok && own >= 1 && own < limit {
		return below
	}
	return top
}
