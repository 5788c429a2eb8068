package config

import (
	"errors"
	"os"
	"slices"
)

// AddAllowed adds entries to command_allowlist, unless they are there. Each
// loads back exactly as given.
func AddAllowed(home Home, entries ...string) error {
	if slices.Contains(entries, "") {
		return errors.New("an allowlist entry cannot be empty")
	}
	return addItems(home, allowlistKey, listOf(entries, literal).children, (*node).equal)
}

// AddTo adds an entry to a key that holds a list of strings, unless it is there.
func AddTo(home Home, key, entry string) error {
	return addItems(home, key, []*node{literal(entry)}, (*node).equal)
}

// RemoveAllowed takes an entry, given as it loads or as it is written, out of
// command_allowlist, and reports whether it was there.
func RemoveAllowed(home Home, entry string) (bool, error) {
	all, err := readFiles(home, os.Environ())
	if err != nil {
		return false, err
	}
	env, _, err := loadEnv(all, os.Environ())
	if err != nil {
		return false, err
	}
	return removeItems(home, allowlistKey, func(item *node) bool {
		budget := maxExpandedBytes
		loaded, _ := item.expanded(env, &budget)
		return item.equal(quoted(entry)) || loaded.equal(quoted(entry))
	})
}

// AddGrants adds grants to approvals.grants, unless they are there.
func AddGrants(home Home, grants ...Grant) error {
	if slices.ContainsFunc(grants, func(g Grant) bool { return g.Rule == "" }) {
		return errors.New("a grant must name a rule")
	}
	return addItems(home, grantsKey, listOf(grants, Grant.node).children, sameGrant)
}

// RemoveGrant takes the grant with this rule and these targets, in any order,
// out of approvals.grants, and reports whether it was there.
func RemoveGrant(home Home, grant Grant) (bool, error) {
	unwanted := grant.node()
	return removeItems(home, grantsKey, func(item *node) bool { return sameGrant(item, unwanted) })
}

func sameGrant(a, b *node) bool {
	one, faultInOne := readGrant(a)
	other, faultInOther := readGrant(b)
	slices.Sort(one.Targets)
	slices.Sort(other.Targets)
	return faultInOne == nil && faultInOther == nil && one.Rule == other.Rule && one.Project == other.Project && slices.Equal(one.Targets, other.Targets)
}

func addItems(home Home, key string, items []*node, same func(a, b *node) bool) error {
	if len(items) == 0 {
		return nil
	}
	return update(home, userConfig, func(text string) (string, error) {
		d, have, err := parseList(home.ConfigFile(), key, text)
		if err != nil {
			return "", err
		}
		// Loading ignores such a list whole, and would ignore the new entry too.
		if key == allowlistKey {
			if err := (texts{field: new([]string)}).read(list(have...)); err != nil {
				return "", err.about(key)
			}
		}
		var added []*node
		for _, item := range items {
			isItem := func(other *node) bool {
				return same(item, other) && (item.kind != literalKind || other.kind == literalKind)
			}
			if !slices.ContainsFunc(have, isItem) && !slices.ContainsFunc(added, isItem) {
				added = append(added, item)
			}
		}
		if len(added) == 0 {
			return text, nil
		}
		return d.extend(key, have, added)
	})
}

func removeItems(home Home, key string, unwanted func(*node) bool) (bool, error) {
	if f, err := readFile(home.ConfigFile()); err != nil || len(f.data) == 0 {
		return false, err
	}
	removed := false
	err := update(home, userConfig, func(text string) (string, error) {
		rest, err := withoutItems(home.ConfigFile(), text, key, unwanted, (*document).remove)
		removed = rest != text
		return rest, err
	})
	return removed && err == nil, err
}

func withoutItems(path, text, key string, unwanted func(*node) bool, remove func(*document, string, []*node, int) (string, error)) (string, error) {
	for {
		d, have, err := parseList(path, key, text)
		i := slices.IndexFunc(have, unwanted)
		if i < 0 {
			return text, err
		}
		if text, err = remove(d, key, have, i); err != nil {
			return "", err
		}
	}
}

// WithItem returns the content of a config.yaml with an item, given as JSON, added to the list at key.
func WithItem(content, key string, item []byte) (string, error) {
	data, err := file{configName, []byte(content)}.edited(func(text string) (string, error) {
		d, have, err := parseList(configName, key, text)
		if err != nil {
			return "", err
		}
		_, added, err := parseYAML(configName, string(item))
		if err != nil {
			return "", err
		}
		return d.extend(key, have, []*node{added})
	})
	return string(data), err
}

// WithoutItems undoes [WithItem]: a list or section goes with its last item. unwanted gets each item as JSON.
func WithoutItems(content, key string, unwanted func(item []byte) bool) (string, error) {
	data, err := file{configName, []byte(content)}.edited(func(text string) (string, error) {
		return withoutItems(configName, text, key, func(item *node) bool { return unwanted(appendJSON(nil, item)) }, (*document).prune)
	})
	return string(data), err
}

// parseList returns the items at key. Any other shape is an error, since
// saving over it would lose what the user wrote.
func parseList(path, key, text string) (*document, []*node, error) {
	d, err := parseDocument(path, text)
	if err != nil {
		return nil, nil, err
	}
	n, fault := lookup(d.root, key)
	if fault != nil {
		return nil, nil, fault
	}
	if n == nil || n.isScalar() && n.text == "" {
		return d, nil, nil
	}
	if n = unquoteCollection(n); !n.isList() {
		return nil, nil, n.errorf("%s: expected a list, found %s; mend that first", key, n.describe())
	}
	return d, n.children, nil
}
