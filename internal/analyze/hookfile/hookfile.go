// Package hookfile reads what an agent's settings say about herma's hook.
package hookfile

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// parseSettings reads a JSON object. It is strict unless it has comments or trailing commas, which only some agents accept.
func parseSettings(text string) (settings map[string]any, strict bool) {
	const mostBrackets = 100_000 // hujson recurses without a limit
	data := []byte(strings.TrimPrefix(text, "\uFEFF"))
	if strict = json.Valid(data); !strict && strings.Count(text, "[")+strings.Count(text, "{") < mostBrackets {
		data, _ = hujson.Standardize(data)
	}
	decoder := json.NewDecoder(strings.NewReader(string(data)))
	decoder.UseNumber()
	if !json.Valid(data) || decoder.Decode(&settings) != nil {
		return nil, false
	}
	return settings, strict
}

// canonical writes JSON with sorted keys and without needless escapes.
func canonical(value any) string {
	text, _ := json.Marshal(value) // it came from JSON
	return string(text)
}

// hookSwitches returns the settings that turn the hook off, in JSON, TOML or a jq filter.
func hookSwitches(text string) []string {
	settings, _ := parseSettings(text)
	if settings != nil {
		text = canonical(settings) // so that escapes hide nothing
	}
	text = word.Lower(text)
	squeezed := strings.NewReplacer(" ", "", "\t", "", "\n", ";", "\r", "", `"`, "", "'", "", "=", ":").Replace(text)
	var found []string
	for _, setting := range []string{
		"disableallhooks:true", "allowmanagedhooksonly:true", "allow_managed_hooks_only:true",
		"hooks:false", "codex_hooks:false", "enablehooks:false", "hooksconfig.enabled:false",
		"hermes_yolo_mode:", "hermes_home:", "hermes_managed_dir:", // in the variables that an agent gives its hooks
	} {
		if startsName(squeezed, setting) {
			found = append(found, setting)
		}
	}
	for _, list := range []string{"hooksconfig.disabled", "plugins"} {
		_, rest, _ := strings.Cut(strings.ReplaceAll(squeezed, ";", ""), list)
		if items, _, _ := strings.Cut(rest, "]"); excludesHook(items) || list != "plugins" && strings.Contains(items, Name) {
			found = append(found, list)
		}
	}
	if plugins, _ := settings["plugins"].([]any); excludesHook(strings.ReplaceAll(canonical(plugins), `"`, "")) {
		found = append(found, "plugins")
	}
	_, config, _ := strings.Cut(strings.ReplaceAll(squeezed, ";", ""), "hooksconfig:{")
	config, _, _ = strings.Cut(config, "}")
	if own, ok := settings["hooksConfig"]; ok {
		config = strings.ReplaceAll(canonical(own), `"`, "")
	}
	if strings.Contains(config, "enabled:false") {
		found = append(found, "hooksconfig.enabled:false")
	}
	if strings.Contains(config, Name) {
		found = append(found, "hooksconfig.disabled")
	}
	return found
}

// startsName reports whether text holds a setting, and not just the end of another, as in "webhooks".
func startsName(text, setting string) bool {
	for {
		before, after, found := strings.Cut(text, setting)
		if !found || strings.TrimRight(before, "abcdefghijklmnopqrstuvwxyz_") == before {
			return found
		}
		text = after
	}
}

// excludesHook reads a list of OpenCode's plugins, where "-ID" and "-PREFIX*" switch some off.
func excludesHook(list string) bool {
	return slices.ContainsFunc(strings.FieldsFunc(list, func(c rune) bool { return strings.ContainsRune("[],", c) }), func(item string) bool {
		id, excluded := strings.CutPrefix(item, "-")
		return excluded && word.Match(word.Glob(id), Name)
	})
}

// hookEntries returns all in a settings file that the hook depends on, in a form that can be compared.
func hookEntries(text string) []string {
	settings, strict := parseSettings(text)
	switch {
	case settings != nil:
		return hookHandlers(settings, strict)
	case paths.RunsHook(text) && strings.Contains(text, "export default"): // a plugin is one entry as a whole
		return []string{text}
	}
	return hookTables(text, "")
}

func hookHandlers(settings map[string]any, strict bool) []string {
	var entries []string
	events, _ := settings["hooks"].(map[string]any)
	for event, value := range events {
		groups, _ := value.([]any)
		for i, value := range groups {
			group, _ := value.(map[string]any)
			handlers, nested := group["hooks"].([]any)
			if !nested {
				handlers = []any{value}
			}
			for j, handler := range handlers {
				text := canonical(handler)
				if !paths.RunsHook(text) {
					continue
				}
				entry := event + canonical(settings["version"]) + canonical(group["matcher"]) + text
				if strings.Contains(text, "hook codex") || strings.Contains(text, "hook' codex") {
					entry += fmt.Sprint(i, j) // Codex trusts a hook at one position
				}
				if entries = append(entries, entry); strict && !strings.Contains(text, " gemini") {
					entries = append(entries, "strict"+entry)
				}
			}
		}
	}
	return entries
}

// hookTables returns the TOML tables that run the hook, or that hold Codex's trust in it, among those with some text in their header.
func hookTables(text, inHeader string) []string {
	var tables [][]string
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if line[0] == '[' || tables == nil {
			tables = append(tables, nil)
		}
		tables[len(tables)-1] = append(tables[len(tables)-1], line)
	}
	var entries []string
	for _, lines := range tables {
		table := strings.Join(lines, "\n")
		if strings.Contains(lines[0], inHeader) && (paths.RunsHook(table) && strings.HasPrefix(table, "[[hooks.") || trustsHook(lines[0])) {
			entries = append(entries, table)
		}
	}
	return entries
}

// trustsHook reports whether a header such as [hooks.state."FILE:pre_tool_use:0:0"] is about one of herma's hooks.
func trustsHook(header string) bool {
	key, ok := strings.CutPrefix(header, "[hooks.state.")
	parts := strings.Split(strings.Trim(key, `"']`), ":")
	if !ok || len(parts) < 4 {
		return false
	}
	file, position := strings.Join(parts[:len(parts)-3], ":"), parts[len(parts)-3:]
	settings, _ := parseSettings(paths.ReadSettings(file))
	events, _ := settings["hooks"].(map[string]any)
	i, err := strconv.Atoi(position[1])
	for event, value := range events {
		if groups, _ := value.([]any); err == nil && i >= 0 && i < len(groups) && strings.EqualFold(event, strings.ReplaceAll(position[0], "_", "")) {
			return paths.RunsHook(canonical(groups[i]))
		}
	}
	return false
}

// CodexRunsAfterHook reports whether Codex's config.toml holds its user's trust in the hook that herma runs after a call.
func CodexRunsAfterHook(config string) bool {
	return slices.ContainsFunc(hookTables(paths.ReadSettings(config), ":post_tool_use:"), func(table string) bool {
		return strings.Contains(table, "trusted_hash") && !strings.Contains(strings.ReplaceAll(table, " ", ""), "enabled=false")
	})
}

// SwitchesHookOff reports whether changing an agent's settings from before to after stops herma's hook from running.
func SwitchesHookOff(before, after string) bool {
	return lacksAny(hookSwitches(before), hookSwitches(after)) || lacksAny(hookEntries(after), hookEntries(before))
}

func lacksAny(have, want []string) bool {
	slices.Sort(have)
	return slices.ContainsFunc(want, func(item string) bool {
		_, found := slices.BinarySearch(have, item)
		return !found
	})
}

// DisablesHooks reports whether text holds a setting that stops hooks.
func DisablesHooks(text string) bool { return len(hookSwitches(text)) > 0 }

// Name is in every setting that runs herma's hook.
const Name = "herma"
