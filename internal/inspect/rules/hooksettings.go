package rules

import (
	"os"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/inspect/paths"
	"github.com/herma-guard/herma/internal/inspect/programs"
	"github.com/herma-guard/herma/internal/inspect/word"
)

// hookName is in every setting that runs herma's hook.
const hookName = "herma"

// switchesHookOff reports whether an effect plainly stops the hook from running.
func (e *effect) switchesHookOff() bool {
	removes := e.Kind == programs.Delete || e.Kind == programs.MoveAway || e.Kind == programs.Erase
	if removes && e.Place == programs.Here && !e.Narrowed && folderRunsHook(e.Real) {
		return true
	}
	if e.class != paths.AgentSettings {
		return false
	}
	before := ""
	if e.Place == programs.Here {
		before = readSettings(e.Real)
	}
	switch {
	case removes:
		return SwitchesHookOff(before, "") || strings.HasPrefix(word.Base(e.Real), hookName)
	case e.Kind == programs.Overwrite && word.IsLiteral(e.Content.Text):
		return SwitchesHookOff(before, e.Content.Text)
	case e.Kind == programs.Overwrite && e.Content.File != "" && readSettings(e.Content.File) != "":
		return SwitchesHookOff(before, readSettings(e.Content.File))
	case e.Kind == programs.Append:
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

// folderRunsHook reports whether an agent's own folder holds the hook. A folder
// further up, such as a whole project, is not removed for the hook's sake.
func folderRunsHook(folder string) bool {
	var names []string
	switch word.Base(folder) {
	case ".claude", ".gemini":
		names = []string{"settings.json", "settings.local.json"}
	case ".codex", ".cursor":
		names = []string{"hooks.json"}
	case ".copilot", ".github":
		names = []string{"hooks/herma.json"}
	case ".opencode", "opencode":
		names = []string{"plugins/herma.js"}
	case "hooks":
		names = []string{"herma.json"}
	case "plugins":
		names = []string{"herma.js"}
	}
	return slices.ContainsFunc(names, func(name string) bool { return runsHook(readSettings(folder + "/" + name)) })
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

func disablesHooks(text string) bool { return len(hookSwitches(text)) > 0 }

// runsHook reports whether text names the hook: herma-hook, or herma hook, whose path may be quoted.
func runsHook(text string) bool {
	return strings.Contains(text, hookName+"-hook") || strings.Contains(text, hookName+" hook ") || strings.Contains(text, hookName+"' hook ")
}

// readSettings returns a settings file, or "" if there is none that an agent could read.
func readSettings(path string) string {
	const largest = 16 << 20
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return ""
	}
	data, _ := os.ReadFile(path)
	return string(data)
}
