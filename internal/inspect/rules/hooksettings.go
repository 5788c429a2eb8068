package rules

import (
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/inspect/programs"
	"github.com/herma-guard/herma/internal/inspect/word"
)

// hookName is in every setting that runs herma's hook.
const hookName = "herma"

// switchesHookOff reports whether an effect on an agent's settings plainly stops the hook from running.
func (e *effect) switchesHookOff() bool {
	before := ""
	if e.Place == programs.Here {
		before = readSettings(e.Real)
	}
	switch e.Kind {
	case programs.Delete, programs.MoveAway, programs.Erase:
		return runsHook(before) || strings.HasPrefix(word.Base(e.Real), hookName)
	case programs.Overwrite:
		if word.IsLiteral(e.Content.Text) {
			return SwitchesHookOff(before, e.Content.Text)
		}
	case programs.Append:
		return SwitchesHookOff(before, before+e.Content.Text)
	}
	// The result is not known, so go by what the command says it is after.
	for _, c := range e.report.Calls {
		text := word.Join(slices.DeleteFunc(slices.Clone(c.Args()), func(arg word.Word) bool { return arg == e.Target }), " ").Text
		if disablesHooks(text) || c == e.Call && e.Kind == programs.Edit && strings.Contains(text, hookName) {
			return true
		}
	}
	return disablesHooks(e.Content.Text)
}

// SwitchesHookOff reports whether changing an agent's settings from before to after stops herma's hook from running.
func SwitchesHookOff(before, after string) bool {
	if disablesHooks(after) && !disablesHooks(before) {
		return true
	}
	kept := hookEntries(after)
	return slices.ContainsFunc(hookEntries(before), func(entry string) bool { return !slices.Contains(kept, entry) })
}

func runsHook(settings string) bool { return strings.Contains(settings, hookName+"-hook") }

// disablesHooks looks for the settings that turn hooks off, in JSON, TOML or a jq filter.
func disablesHooks(text string) bool {
	var value json.RawMessage
	if json.Unmarshal([]byte(text), &value) == nil {
		text = canonical(value) // so that escapes hide nothing
	}
	squeezed := strings.NewReplacer(" ", "", "\t", "", "\n", "", "\r", "", `"`, "", "'", "", "=", ":").Replace(word.Lower(text))
	for _, setting := range []string{"disableallhooks:true", "allowmanagedhooksonly:true", "allow_managed_hooks_only:true", "hooks:false",
		"hooksconfig.enabled:false", "[-" + hookName, ",-" + hookName} {
		if strings.Contains(squeezed, setting) {
			return true
		}
	}
	_, config, _ := strings.Cut(squeezed, "hooksconfig:{")
	config, _, _ = strings.Cut(config, "}")
	return strings.Contains(config, "enabled:false") || strings.Contains(config, hookName)
}

// canonical writes JSON with sorted keys and without needless escapes.
func canonical(value json.RawMessage) string {
	var (
		object map[string]json.RawMessage
		list   []json.RawMessage
		text   string
		parts  []string
	)
	switch {
	case strings.Count(string(value), "[")+strings.Count(string(value), "{") > 2000: // each level parses again
		return string(value)
	case json.Unmarshal(value, &object) == nil && object != nil:
		for key, inner := range object {
			parts = append(parts, key+":"+canonical(inner))
		}
		slices.Sort(parts)
		return "{" + strings.Join(parts, ",") + "}"
	case json.Unmarshal(value, &list) == nil && list != nil:
		for _, inner := range list {
			parts = append(parts, canonical(inner))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case json.Unmarshal(value, &text) == nil:
		return text
	}
	return string(value)
}

// hookEntries returns each entry that runs the hook, with its event, in a form that can be compared.
func hookEntries(settings string) []string {
	if !runsHook(settings) {
		return nil
	}
	var file struct {
		Hooks map[string]json.RawMessage `json:"hooks"`
	}
	if json.Unmarshal([]byte(strings.TrimPrefix(settings, "\uFEFF")), &file) != nil {
		return hookLines(settings)
	}
	var entries []string
	for event, value := range file.Hooks {
		var list []json.RawMessage
		if json.Unmarshal(value, &list) != nil {
			continue
		}
		for _, entry := range list {
			if text := canonical(entry); runsHook(text) {
				entries = append(entries, event+text)
			}
		}
	}
	return entries
}

// hookLines stands in for [hookEntries] where a file is not JSON. A plugin is one entry as a whole.
func hookLines(settings string) []string {
	if strings.Contains(settings, "export ") {
		return []string{settings}
	}
	var lines []string
	for line := range strings.Lines(settings) {
		if runsHook(line) {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

// readSettings returns a settings file, or the small files near the top of a settings folder.
func readSettings(path string) string {
	const largest, deepest = 1 << 20, 1
	var text strings.Builder
	_ = filepath.WalkDir(path, func(name string, entry fs.DirEntry, err error) error { // what cannot be read holds no hook
		if err != nil || entry.IsDir() && strings.Count(name[len(path):], "/") > deepest || text.Len() > largest {
			return fs.SkipDir
		}
		if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() && info.Size() < largest {
			if file, err := os.Open(name); err == nil {
				_, _ = io.Copy(&text, file)
				file.Close()
			}
		}
		return nil
	})
	return text.String()
}
