package rules

import (
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/hookfile"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// switchesHookOff reports whether an effect plainly stops the hook from running.
func (e *effect) switchesHookOff() bool {
	removes := e.Kind == programs.Delete || e.Kind == programs.MoveAway || e.Kind == programs.Erase
	if removes && e.Place == programs.Here && !e.Narrowed && e.removesHookFile() {
		return true
	}
	if e.class != paths.AgentSettings && (e.class != paths.UserProtected || !e.Paths.Is(e.Real, paths.AgentSettings) && !e.Paths.Is(e.Path, paths.AgentSettings)) {
		return false
	}
	before := ""
	if e.Place == programs.Here {
		before = readSettings(e.Real)
	}
	switch {
	case removes:
		return hookfile.SwitchesHookOff(before, "") || strings.HasPrefix(word.Base(e.Real), hookfile.Name)
	case e.Kind == programs.Overwrite && word.IsLiteral(e.Content.Text):
		return hookfile.SwitchesHookOff(before, e.Content.Text)
	case e.Kind == programs.Overwrite && e.Content.File != "" && readSettings(e.Content.File) != "":
		return hookfile.SwitchesHookOff(before, readSettings(e.Content.File))
	case e.Kind == programs.Append:
		return hookfile.SwitchesHookOff(before, before+e.Content.Text)
	case e.program() == "chmod":
		return paths.RunsHook(before) && stopsOwnerReading(programs.ParsePermission("chmod", e.Call.Args()).Setting)
	}
	// The result is not known, so go by what the command says it is after.
	for _, c := range e.report.Calls {
		text := word.Join(slices.DeleteFunc(slices.Clone(c.Args()), func(arg word.Word) bool { return arg == e.Target }), " ").Text
		if hookfile.DisablesHooks(text) || c == e.Call && e.Kind == programs.Edit && strings.Contains(text, hookfile.Name) ||
			getopt.Listed("jq yq gojq jaq", c.Name) && paths.RunsHook(before) && dropsHooks(text) {
			return true
		}
	}
	return hookfile.DisablesHooks(e.Content.Text)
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
			(e.Paths.HoldsHook(name) || e.Paths.Is(name, paths.AgentSettings) && paths.RunsHook(readSettings(name)))
	})
}

func readSettings(name string) string { return paths.ReadSettings(name) }
