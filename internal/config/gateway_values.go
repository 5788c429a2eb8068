package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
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
		if k.setDefault(); !n.isMap() {
			continue
		}
		if written, err := lookup(n, k.name); err != nil {
			first = cmp.Or(first, err)
		} else if written != nil {
			if err := k.value.read(written); err != nil {
				first = cmp.Or(first, err.about(k.name))
			}
		}
	}
	return first
}

// showKeys leaves out a list of names that is not written, since an empty one means something else.
func showKeys(keys []key) *node {
	shown := mapping()
	for _, k := range keys {
		if list, ok := k.value.(nameList); !ok || *list.field != nil {
			shown = shown.with(strings.Split(k.name, "."), k.value.show())
		}
	}
	return shown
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
	flat := withoutExtra(entry)
	if flat.isMap() { // Hermes writes '' for what is not set
		flat = mapping(slices.DeleteFunc(slices.Clone(flat.children), func(n *node) bool { return n.isScalar() && n.text == "" })...)
	}
	if err := readKeys(flat, platformKeys(&p)); err != nil && hasAdapter(entry.key) {
		fault = err.about(entry.key)
	}
	return p, fault
}

// withoutExtra lifts what is under extra to the platform's own level.
func withoutExtra(entry *node) *node {
	if extra := entry.child("extra"); extra.isMap() {
		return extra.overlay(entry).with([]string{"extra"}, nil).named(entry.key)
	}
	return entry
}

// gatherPlatforms adds to platforms what is in the two other places where Hermes looks.
func gatherPlatforms(tree, platforms *node) *node {
	if platforms != nil && !platforms.isMap() {
		return platforms
	}
	for _, name := range adapters() {
		var elsewhere *node
		if short := tree.child(strings.TrimSuffix(name, "_cloud")); short.isMap() && takesShortSection(tree, name) {
			elsewhere = withoutExtra(short).with([]string{"unauthorized_dm_behavior"}, nil) // which is a key of its own
		}
		if elsewhere = elsewhere.overlay(withoutExtra(tree.at("gateway.platforms." + name))); !elsewhere.isNull() {
			platforms = platforms.with([]string{name}, elsewhere.overlay(withoutExtra(platforms.child(name))))
			platforms.position = tree.position
		}
	}
	return platforms
}

// takesShortSection keeps the empty whatsapp section of a new Hermes home from hiding whatsapp_cloud.
func takesShortSection(tree *node, name string) bool {
	has := func(name string) bool {
		return tree.at("platforms."+name) != nil || tree.at("gateway.platforms."+name) != nil
	}
	if has("whatsapp_cloud") && !has("whatsapp") && strings.HasPrefix(name, "whatsapp") {
		return name == "whatsapp_cloud"
	}
	return slices.Contains(ChatPlatforms(), name)
}

func adapters() []string { return append(ChatPlatforms(), "whatsapp_cloud", "webhook", "api_server") }

func hasAdapter(name string) bool { return slices.Contains(adapters(), name) }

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
		for _, name := range []string{"filters", "script"} {
			if n := entry.child(name); !n.isNull() && (n.text != "" || len(n.children) > 0) {
				route.Unsupported = name
			}
		}
		if profile := entry.field("profile"); profile != "" && profile != defaultProfile {
			route.Unsupported = "profile"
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
	text, err := f.text()
	if err != nil || strings.TrimSpace(text) == "" {
		return nil, err
	}
	var written any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber() // A chat's id has more digits than a float.
	if err := decoder.Decode(&written); err != nil {
		return nil, &Error{File: f.path, Cause: "it is not valid JSON"}
	}
	var routes map[string]setting.Route
	if err := (routesValue{&routes}).read(fromJSON(written).movedTo(position{file: f.path})); err != nil {
		return nil, err
	}
	return routes, nil
}

func fromJSON(value any) *node {
	switch value := value.(type) {
	case nil:
		return &node{}
	case map[string]any:
		return mappingOf(value, fromJSON)
	case []any:
		return listOf(value, fromJSON)
	}
	return quoted(fmt.Sprint(value))
}
