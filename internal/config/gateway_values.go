package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/herma-guard/herma/internal/setting"
)

// strangersValue takes a wrong value for the quietest choice.
type strangersValue struct{ field *setting.Strangers }

func (v strangersValue) read(n *node) *Error {
	*v.field = setting.StrangersIgnore
	return oneOf(v.field, setting.StrangersPair, setting.StrangersIgnore, setting.StrangersDecline).read(n)
}

func (v strangersValue) show() *node { return quoted(string(*v.field)) }

type enabledValue struct{ platform *setting.Platform }

func (v enabledValue) read(n *node) *Error {
	err := flag{&v.platform.Enabled}.read(n)
	v.platform.Disabled = !v.platform.Enabled
	return err
}

func (v enabledValue) show() *node { return plain(strconv.FormatBool(v.platform.Enabled)) }

// commaList is a list that may also be written "a, b".
type commaList struct{ texts }

func (v commaList) read(n *node) *Error {
	if n = unquoteCollection(n); n.isScalar() {
		n = listOf(strings.Split(n.text, ","), quoted).movedTo(n.position)
	}
	return v.texts.read(n)
}

// secret refuses a placeholder, which anyone could guess.
func secret(s string) (string, error) {
	if strings.HasPrefix(s, "${") && strings.HasSuffix(s, "}") {
		return "", errors.New("it names a variable that is not set")
	}
	return s, nil
}

// readKeys reads a mapping by a table, and stops at no fault but returns the first.
func readKeys(n *node, keys []key) (first *Error) {
	if !n.isMap() && !n.isNull() {
		first = n.errorf(`expected a section of "key: value" lines, found %s`, n.describe())
	}
	for _, k := range keys {
		k.setDefault()
		if written := n.child(k.name); !written.isNull() {
			if err := k.value.read(written); err != nil {
				first = cmp.Or(first, err.about(k.name))
			}
		}
	}
	return first
}

func showKeys(keys []key) *node {
	return mapping(listOf(keys, func(k key) *node { return k.value.show().named(k.name) }).children...)
}

// platformsValue keeps each fault with its platform, so that the others run.
type platformsValue struct{ field **node }

func (v platformsValue) read(n *node) (first *Error) {
	if !n.isMap() {
		return n.errorf("expected a mapping of platforms to their settings, found %s", n.describe())
	}
	*v.field = n
	for _, entry := range n.children {
		_, fault := readPlatform(entry)
		first = cmp.Or(first, fault)
	}
	return first
}

func (v platformsValue) show() *node {
	entries := slices.Clone(cmp.Or(*v.field, mapping()).children)
	slices.SortFunc(entries, func(a, b *node) int { return cmp.Compare(a.key, b.key) })
	return mapping(entries...)
}

// readPlatform gives the defaults for a nil entry.
func readPlatform(entry *node) (p setting.Platform, fault *Error) {
	flat := entry
	if extra := entry.child("extra"); extra.isMap() {
		flat = extra.overlay(entry)
	}
	if err := readKeys(flat, platformKeys(&p)); err != nil && hasAdapter(entry.key) {
		fault = err.about(entry.key)
	}
	return p, fault
}

func hasAdapter(name string) bool {
	return slices.Contains(append(ChatPlatforms(), "whatsapp_cloud", "webhook", "api_server"), name)
}

type routesValue struct{ field *map[string]setting.Route }

func (v routesValue) read(n *node) *Error {
	if !n.isMap() {
		return n.errorf("expected a mapping of names to routes, found %s", n.describe())
	}
	routes := make(map[string]setting.Route, len(n.children))
	for _, entry := range n.children {
		var route setting.Route
		if err := readKeys(entry, routeKeys(&route)); err != nil {
			return err.about(entry.key)
		}
		routes[entry.key] = route
	}
	*v.field = routes
	return nil
}

func (v routesValue) show() *node {
	return mappingOf(*v.field, func(route setting.Route) *node { return showKeys(routeKeys(&route)) })
}

// subscriptions reads the webhook routes in the home's
// webhook_subscriptions.json, which need not exist.
func (h Home) subscriptions() (map[string]setting.Route, error) {
	f, err := readFile(filepath.Join(h.Dir, "webhook_subscriptions.json"))
	if err != nil {
		return nil, err
	}
	if len(f.data) == 0 {
		return nil, nil
	}
	var written map[string]json.RawMessage
	if err := json.Unmarshal(f.data, &written); err != nil {
		return nil, &Error{File: f.path, Cause: err.Error()}
	}
	routes := make(map[string]setting.Route, len(written))
	for name, entry := range written {
		route := setting.Route{Enabled: true, Deliver: "log"}
		if err := json.Unmarshal(entry, &route); err != nil {
			return nil, &Error{File: f.path, Cause: name + ": " + err.Error()}
		}
		routes[name] = route
	}
	return routes, nil
}
