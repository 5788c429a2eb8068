package config

import (
	"os"
	"slices"
	"strings"
)

// Unset takes a dotted key out of config.yaml, with the sections that hold nothing else, or a variable in UPPER_CASE out of .env.
func Unset(home Home, key string) error {
	if isVariableName(key) {
		return unsetEnv(home, key)
	}
	return update(home, userConfig, func(text string) (string, error) {
		d, err := parseDocument(home.ConfigFile(), text)
		if err != nil {
			return "", err
		}
		path := strings.Split(key, ".")
		if _, depth := d.find(path); depth < len(path) {
			return "", position{file: d.path}.errorf("%s is not written in this file", key)
		}
		return d.prune(key, nil, 0)
	})
}

func unsetEnv(home Home, name string) error {
	return update(home, userEnv, func(text string) (string, error) {
		all, _, err := parseDotenv(home.EnvFile(), text)
		if err != nil {
			return "", err
		}
		if all = slices.DeleteFunc(all, func(a assignment) bool { return a.name != name }); len(all) == 0 {
			return "", position{file: home.EnvFile()}.errorf("%s is not written in this file", name)
		}
		for _, a := range slices.Backward(all) {
			text = text[:strings.LastIndexAny(text[:a.from], "\r\n")+1] + text[nextLine(text, a.to):]
		}
		return text, nil
	})
}

// Add puts entries at the end of the list at a key, or of a variable's comma-separated list, unless they are there.
// A list that is not written out starts from its default.
func Add(home Home, key string, entries ...string) error {
	if isVariableName(key) {
		return changeEnvList(home, key, func(have []string) ([]string, error) {
			for _, entry := range entries {
				if !slices.Contains(have, entry) {
					have = append(have, entry)
				}
			}
			return have, nil
		})
	}
	return changeList(home, key, entries, func(d *document, have []*node, item *node) (string, error) {
		if slices.ContainsFunc(have, item.equal) {
			return d.text, nil
		}
		return d.extend(key, have, []*node{item})
	})
}

// Remove is the opposite of [Add]. An entry that is not there is an error.
func Remove(home Home, key string, entries ...string) error {
	if isVariableName(key) {
		return changeEnvList(home, key, func(have []string) ([]string, error) {
			for _, entry := range entries {
				if !slices.Contains(have, entry) {
					return nil, position{file: home.EnvFile()}.errorf("%s does not hold %q", key, entry)
				}
			}
			return slices.DeleteFunc(have, func(entry string) bool { return slices.Contains(entries, entry) }), nil
		})
	}
	return changeList(home, key, entries, func(d *document, have []*node, item *node) (string, error) {
		i := slices.IndexFunc(have, item.equal)
		if i < 0 {
			return "", position{file: d.path}.errorf("%s does not hold %s", key, inline(item))
		}
		return d.remove(key, have, i)
	})
}

// changeList takes each entry as text, as a pattern such as *push* needs, unless it is a mapping in braces.
func changeList(home Home, key string, entries []string, change func(d *document, have []*node, item *node) (string, error)) error {
	return update(home, userConfig, func(text string) (string, error) {
		for _, entry := range entries {
			d, have, err := parseList(home.ConfigFile(), key, text)
			if err != nil {
				return "", err
			}
			if d.root.at(key).isNull() {
				have = defaultItems(home, key)
			}
			item := quoted(entry)
			if mapping, err := parseValue(entry); err == nil && strings.HasPrefix(entry, "{") && strings.Contains(entry, ":") {
				item = mapping
			}
			if text, err = change(d, have, item); err != nil {
				return "", err
			}
		}
		return text, takesEffect(home, userConfig, key, text)
	})
}

func defaultItems(home Home, name string) []*node {
	for _, k := range (&Config{Home: home}).keys() {
		if k.name == name {
			if k.setDefault(); k.value.show().isList() {
				return k.value.show().children
			}
		}
	}
	return nil
}

func changeEnvList(home Home, name string, change func(have []string) ([]string, error)) error {
	cfg, err := Load(home, os.Environ())
	if err != nil {
		return err
	}
	var have []string
	for entry := range strings.SplitSeq(cfg.Env.Get(name), ",") {
		if entry = strings.TrimSpace(entry); entry != "" {
			have = append(have, entry)
		}
	}
	if have, err = change(have); err != nil {
		return err
	}
	return SetEnv(home, name, strings.Join(have, ","))
}
