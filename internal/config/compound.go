package config

import (
	"cmp"
	"path/filepath"
	"strings"
)

// The values here go on with less than was written, never with more.

type modeValue struct{ field *Mode }

func (v modeValue) read(n *node) *Error {
	err := oneOf(v.field, ModeSmart, ModeManual, ModeOff).read(n)
	if err == nil {
		return nil
	}
	*v.field = ModeManual
	if on, _ := n.boolean(); on {
		return nil
	}
	return err
}

func (v modeValue) show() *node { return quoted(string(*v.field)) }

type allowlistValue struct{ field *[]string }

func (v allowlistValue) read(n *node) *Error {
	if err := (texts{v.field, nil}).read(n); err != nil {
		return err
	}
	if n.isScalar() {
		return n.errorf("the list is written inside a string; remove the quotes around it")
	}
	return nil
}

func (v allowlistValue) show() *node { return listOf(*v.field, quoted) }

type grantsValue struct{ field *[]Grant }

func (v grantsValue) read(n *node) (first *Error) {
	if !n.isList() {
		return n.errorf("expected a list, found %s", n.describe())
	}
	*v.field = nil
	for _, item := range n.children {
		if grant, err := readGrant(item); err == nil {
			*v.field = append(*v.field, grant)
		} else {
			first = cmp.Or(first, err)
		}
	}
	return first
}

func (v grantsValue) show() *node { return listOf(*v.field, Grant.node) }

// readGrant insists on targets, even if none, so that a misspelling cannot widen a grant.
func readGrant(n *node) (Grant, *Error) {
	rule, targets, project := n.child("rule"), n.child("targets"), n.child("project")
	if !rule.isScalar() || rule.text == "" || !targets.isList() {
		return Grant{}, n.errorf("expected a rule and a list of targets")
	}
	grant := Grant{Rule: rule.text}
	if project != nil {
		if grant.Project = project.text; !strings.HasPrefix(grant.Project, "/") && !filepath.IsAbs(grant.Project) {
			return Grant{}, project.errorf("expected the project's absolute path, found %s", project.describe())
		}
	}
	err := texts{&grant.Targets, nil}.read(targets)
	return grant, err
}

func (g Grant) node() *node {
	n := mapping(quoted(g.Rule).named("rule"), listOf(g.Targets, quoted).named("targets"))
	if g.Project != "" {
		n.children = append(n.children, quoted(g.Project).named("project"))
	}
	return n
}

type serversValue struct{ field *map[string]MCPServer }

func (v serversValue) read(n *node) (first *Error) {
	if !n.isMap() {
		return n.errorf("expected a mapping of names to servers, found %s", n.describe())
	}
	*v.field = make(map[string]MCPServer, len(n.children))
	for _, entry := range n.children {
		if server, err := readServer(entry); err == nil {
			(*v.field)[entry.key] = server
		} else {
			first = cmp.Or(first, err.about(entry.key))
		}
	}
	return first
}

func (v serversValue) show() *node {
	return mappingOf(*v.field, func(server MCPServer) *node { return showKeys(server.keys()) })
}

func readServer(n *node) (MCPServer, *Error) {
	var server MCPServer
	if err := readKeys(n, server.keys()); err != nil {
		return server, err
	}
	if server.Enabled && strings.TrimSpace(server.Command+server.URL) == "" {
		return server, n.errorf("expected a command or a url")
	}
	if server.include != nil && server.exclude != nil && n.at("tools.include").file == n.at("tools.exclude").file {
		server.exclude = nil // include wins, as in Hermes, but not over another layer
	}
	return server, nil
}

// trustValue takes any word but full for untrusted, as Hermes does.
type trustValue struct{ either }

func (v trustValue) read(n *node) *Error {
	*v.field = n.word() != v.off
	return nil
}

// marker is a key of which only one value changes anything.
type marker struct {
	field *bool
	word  string
}

func (v marker) read(n *node) *Error {
	if !n.isScalar() {
		return n.errorf("expected a word such as %s, found %s", v.word, n.describe())
	}
	*v.field = n.word() == v.word
	return nil
}

func (v marker) show() *node { return either{v.field, "", v.word}.show() }
