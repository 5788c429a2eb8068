package config

import (
	"slices"
	"strings"
)

// nearMisses warns of keys under prefix that look like a slip for one of ours.
// Other unknown keys are Hermes' business, and there are hundreds.
func nearMisses(n *node, prefix string, keys []key) (warnings []warning) {
	known := namesUnder(prefix, keys)
	if len(known) == 0 || !n.isMap() {
		return nil
	}
	for _, entry := range n.children {
		if slices.Contains(known, entry.key) {
			if entry.isMap() {
				warnings = append(warnings, nearMisses(entry, prefix+entry.key+".", keys)...)
			}
		} else if advice := advise(prefix, entry.key, known, keys); advice != "" {
			name := prefix + entry.key
			warnings = append(warnings, warning{key: name, err: entry.errorf("unknown key %q; %s", name, advice)})
		}
	}
	return warnings
}

// namesUnder lists the keys and sections directly under a prefix.
func namesUnder(prefix string, keys []key) (names []string) {
	for _, k := range keys {
		if rest, ok := strings.CutPrefix(k.name, prefix); ok && k.inFile() {
			names = appendNew(names, section(rest))
		}
	}
	return names
}

// appendNew skips a repeat of the last name, as the table lists sections in runs.
func appendNew(names []string, name string) []string {
	if len(names) > 0 && names[len(names)-1] == name {
		return names
	}
	return append(names, name)
}

func advise(prefix, name string, known []string, keys []key) string {
	if hermesOnly(prefix, name) {
		return ""
	}
	if strings.Contains(name, ".") && slices.Contains(known, section(name)) {
		return "write each part of a dotted key on its own line, indented under the one before"
	}
	folded := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "-", "_")
	for _, candidate := range known {
		if withinEdits(folded, candidate, 1+len(candidate)/9) {
			return "did you mean " + prefix + candidate + "?"
		}
	}
	if home := misplaced(name, keys); home != "" {
		return "check its indentation: did you mean " + home + "?"
	}
	return ""
}

// misplaced returns the full name of a guarding key that is at the wrong level.
func misplaced(name string, keys []key) string {
	switch name {
	case "approvals", "security", allowlistKey:
		return name
	case "website_blocklist":
		return "security." + name
	case "deny", "ask", "mode", "cron_mode", "inline_code", "domains", "shared_files", "protected_paths", "never_read", "sandbox", "backend", "network":
		i := slices.IndexFunc(keys, func(k key) bool { return strings.HasSuffix(k.name, "."+name) })
		return keys[i].name
	}
	return ""
}

// hermesOnly lists Hermes' own keys that would otherwise pass for slips.
func hermesOnly(prefix, name string) bool {
	switch prefix {
	case "":
		return name == "audio" || name == "network"
	case "terminal.":
		return name == "modal_mode"
	case "whatsapp.":
		return name == "mode"
	case "web.":
		return name == "backend"
	}
	return false
}

// withinEdits reports whether a becomes b by at most limit insertions,
// deletions, replacements and swaps of neighbours.
func withinEdits(a, b string, limit int) bool {
	limit = min(limit, 2)
	if max(len(a)-len(b), len(b)-len(a)) > limit {
		return false
	}
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" {
		return true
	}
	if limit--; limit < 0 {
		return false
	}
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0]
	return withinEdits(a[1:], b, limit) || withinEdits(a, b[1:], limit) || withinEdits(a[1:], b[1:], limit) ||
		swapped && withinEdits(a[2:], b[2:], limit)
}
