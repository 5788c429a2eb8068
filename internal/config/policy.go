package config

import (
	"path/filepath"
	"slices"
	"strings"
)

// A policy file is a project's or a team's. It takes the keys of config.yaml that are policy, and none that names
// a program, a model or a backend. Its ${...} is only text, so that it cannot learn a variable's value.

// bearing says what a policy's value does to the user's.
type bearing byte

const (
	notPolicy bearing = iota
	forbids           // its entries are added at once
	permits           // they are added once the file is trusted
	ranks             // a stricter choice holds at once, and a looser one once the file is trusted
)

const blocklistSwitch = "security.website_blocklist.enabled"

func bearingOf(name string) bearing {
	switch name {
	case "approvals.deny", "approvals.ask", "approvals.second_person", protectedKey, neverReadKey, "security.protected_instruction_extra_patterns", "security.website_blocklist.domains":
		return forbids
	case allowlistKey, grantsKey, "security.allowed_private_hosts", "security.egress.allow", credentialsKey, "terminal.env_passthrough":
		return permits
	case modeKey, "approvals.cron_mode", "approvals.single_query_mode", "approvals.unattended_mode", "approvals.grant_scope", "approvals.inline_code",
		"approvals.recoverable", "security.redact_secrets", "security.allow_private_urls", blocklistSwitch,
		"security.protected_instruction_files", "security.tirith_fail_open", "security.allow_lazy_installs", "terminal.sandbox", "terminal.network", "undo.enabled":
		return ranks
	}
	return notPolicy
}

func (c *Config) policyKeys() []key {
	return slices.DeleteFunc(c.keys(), func(k key) bool { return bearingOf(k.name) == notPolicy })
}

// policy is what a policy file says.
type policy struct {
	tree    *node
	values  map[string]*node // by key
	ignored []string         // the keys that are not policy
}

// parsePolicy is never lenient, since a slip may drop something that was meant to guard. Relative paths start at roots.
func parsePolicy(f file, roots ...string) (*policy, error) {
	tree, err := parseConfig(f)
	if err != nil {
		return nil, err
	}
	p := &policy{tree: tree.asText(), values: map[string]*node{}}
	scratch := &Config{Home: Home{User: string(filepath.Separator)}}
	var names []string
	for _, k := range scratch.policyKeys() {
		names = append(names, k.name)
		n, fault := k.writtenIn(p.tree)
		if fault != nil {
			return nil, fault
		} else if n == nil {
			continue
		}
		if n = unquoteCollection(n); k.name == protectedKey || k.name == neverReadKey {
			if i := slices.IndexFunc(n.children, func(item *node) bool { return strings.HasPrefix(item.text, "$") }); i >= 0 {
				return nil, n.children[i].errorf("a variable is only text in this file; write ~/ for the home").about(k.name)
			}
			n = startingAt(n, roots)
		}
		if fault := k.value.read(n); fault != nil {
			return nil, fault.about(k.name)
		}
		p.values[k.name] = n
	}
	if domains := p.values["security.website_blocklist.domains"]; domains != nil && p.values[blocklistSwitch] == nil {
		p.values[blocklistSwitch] = literal("true").movedTo(domains.position) // or the list would only look as if it held
	}
	if p.ignored = ignoredIn(p.tree, "", names); len(p.ignored) > 0 {
		if slips := nearMisses(p.tree, "", scratch.keys()); len(slips) > 0 {
			return nil, slips[0].err
		}
	}
	return p, nil
}

// asText returns n with nothing in it to expand.
func (n *node) asText() *node {
	if !n.hasReference() {
		return n
	}
	out := *n
	if out.children = listOf(n.children, (*node).asText).children; n.isScalar() {
		out.kind = literalKind
	}
	return &out
}

// startingAt makes a list's relative paths absolute, once for each root.
func startingAt(paths *node, roots []string) *node {
	if !paths.isList() || len(roots) == 0 {
		return paths
	}
	out := list().movedTo(paths.position)
	for _, item := range paths.children {
		name := strings.TrimSpace(item.text)
		if name == "" || name[0] == '~' || filepath.IsAbs(name) {
			out.children = append(out.children, item)
			continue
		}
		for _, root := range roots {
			out.children = append(out.children, literal(filepath.Join(root, name)).movedTo(item.position))
		}
	}
	return out
}
