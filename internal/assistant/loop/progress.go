package loop

import (
	"encoding/json"
	"slices"

	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/tools"
)

// progress tells when a turn is getting nowhere.
type progress struct {
	limits  *config.Limits
	last    string // the latest call with its result
	repeats int
	// The failures since the last change: of each call, and of each tool.
	byCall, byTool map[string]int
}

func newProgress(limits *config.Limits) *progress {
	return &progress{limits: limits, byCall: map[string]int{}, byTool: map[string]int{}}
}

// stuck counts a call, and says why the turn has to end, or returns "".
func (p *progress) stuck(tool, arguments string, result *tools.Result) string {
	const sameCall = "the model kept making the same call"
	if tool == "process" { // polling is no loop
		p.last = ""
		return ""
	}
	call := tool + "\n" + arguments
	if now := call + "\n" + result.Text; now != p.last {
		p.last, p.repeats = now, 0
	}
	p.repeats++
	reached := func(count, limit int) bool { return limit > 0 && count >= limit }
	runs := tool == "terminal" || tool == "execute_code"
	if result.Err == nil && (!runs || exitedWell(result)) {
		delete(p.byCall, call)
		delete(p.byTool, tool)
		if runs || slices.Contains([]string{"write_file", "patch", "cronjob"}, tool) {
			clear(p.byCall)
			clear(p.byTool)
		}
		if reached(p.repeats, p.limits.SameResults) {
			return sameCall
		}
		return ""
	}
	p.byCall[call]++
	p.byTool[tool]++
	switch {
	case reached(p.byCall[call], p.limits.SameFailures):
		return sameCall
	case !runs && tool != "web_extract" && reached(p.byTool[tool], p.limits.ToolFailures): // different commands that fail are a diagnosis
		return "one tool kept failing"
	}
	return ""
}

func exitedWell(result *tools.Result) bool {
	var ended struct {
		Status int `json:"exit_code"`
	}
	return json.Unmarshal([]byte(result.Text), &ended) == nil && ended.Status == 0
}
