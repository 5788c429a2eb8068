package rules

import (
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// hookName is in every setting that runs herma's hook.
const hookName = "herma"

// switchesHookOff reports whether an effect plainly stops the hook from running.
func (e *effect) switchesHookOff() bool {
	removes := e.Kind == programs.Delete || e.Kind == programs.MoveAway || e.Kind == programs.Erase
	if removes && e.Place == programs.Here && !e.Narrowed && e.removesHookFile() {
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
	case e.program() == "chmod":
		return paths.RunsHook(before) && stopsOwnerReading(programs.ParsePermission("chmod", e.Call.Args()).Setting)
	}
	// The result is not known, so go by what the command says it is after.
	for _, c := range e.report.Calls {
		text := word.Join(slices.DeleteFunc(slices.Clone(c.Args()), func(arg word.Word) bool { return arg == e.Target }), " ").Text
		if disablesHooks(text) || c == e.Call && e.Kind == programs.Edit && strings.Contains(text, hookName) ||
			getopt.Listed("jq yq gojq jaq", c.Name) && paths.RunsHook(before) && dropsHooks(text) {
			return true
		}
	}
	return disablesHooks(e.Content.Text)
}

// dropsHooks reports whether a jq filter takes away all hooks, or all of an event that herma uses.
func dropsHooks(filter string) bool {
	filter = strings.NewReplacer(" ", "", `"`, "").Replace(word.Lower(filter))
	const events = "pretooluse posttooluse posttoolusefailure posttoolbatch sessionstart userpromptsubmit userpromptsubmitted stop agentstop " +
		"beforetool aftertool beforeagent afteragent beforeshellexecution beforemcpexecution beforereadfile beforesubmitprompt " +
		"pre_tool_call post_tool_call pre_llm_call on_session_end"
	for _, event := range append(strings.Fields(events), "") {
		key := strings.TrimSuffix(".hooks."+event, ".")
		for _, form := range []string{"del(" + key + ")", key + "={}", key + "=[]", key + "=null"} {
			if strings.Contains(filter, form) {
				return true
			}
		}
	}
	return false
}

func stopsOwnerReading(mode string) bool {
	if octal, err := strconv.ParseUint(mode, 8, 16); err == nil {
		return octal&0o400 == 0
	}
	return slices.ContainsFunc(strings.Split(mode, ","), func(clause string) bool {
		i := strings.IndexAny(clause, "-=")
		return i >= 0 && (i == 0 || strings.ContainsAny(clause[:i], "ua")) && strings.Contains(clause[i:], "r") == (clause[i] == '-')
	})
}

// removesHookFile reports whether an effect takes an agent's folder away, or by a pattern the file in it that runs the hook.
func (e *effect) removesHookFile() bool {
	folder, pattern := path.Split(e.Real)
	if !word.HasGlob(pattern) || word.HasHole(pattern) {
		return (e.Tree || e.Kind == programs.MoveAway) && e.Paths.HoldsHook(e.Real)
	}
	if folder = path.Clean(folder); !e.Paths.HoldsHook(folder) {
		return false
	}
	children, _ := os.ReadDir(folder) // then the shell matches nothing either
	return slices.ContainsFunc(children, func(child os.DirEntry) bool {
		name := folder + "/" + child.Name()
		return word.MatchName(pattern, child.Name()) &&
			(e.Paths.HoldsHook(name) || e.Paths.ClassifyResolved(name) == paths.AgentSettings && paths.RunsHook(readSettings(name)))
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

func disablesHooks(text string) bool { return len(hookSwitches(text)) > 0 }

func readSettings(name string) string { return paths.ReadSettings(name) }
