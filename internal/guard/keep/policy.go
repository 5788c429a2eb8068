package keep

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/checkpoint"
	"github.com/herma-guard/herma/internal/guard"
	"github.com/herma-guard/herma/internal/preview"
	"github.com/herma-guard/herma/internal/setting"
	"github.com/herma-guard/herma/internal/store/sessions"
)

// holdPolicy keeps a session from freeing itself of a project's policy, and says so. The files
// are left as they are, since a pull, or a person at the same time, may have made the change.
func holdPolicy(c *guard.Case, outcome *checkpoint.Outcome) (notice string) {
	if len(outcome.Policy) == 0 {
		return ""
	}
	start, byFolder := paths.Resolve(c.Gate.Session.Dir, true), map[string]map[string][]byte{}
	for name, content := range outcome.Policy {
		root, inside, _ := strings.Cut(name, "/"+paths.PolicyFolder+"/")
		if inside != "config.yaml" && path.Dir(inside) != "rules" || !word.Within(start, root) {
			continue // a folder further down may be a sample
		}
		if byFolder[root] == nil {
			byFolder[root] = map[string][]byte{}
		}
		byFolder[root][inside] = content
	}
	g, session := c.Gate, c.Gate.Session.ID
	if len(byFolder) == 0 {
		return ""
	}
	notice = "this changed the project's policy: " + someOf(slices.Sorted(maps.Keys(outcome.Policy)), c) + ". "
	held := session != ""
	for root, files := range byFolder {
		dir := setting.PolicyDir{Dir: root + "/" + paths.PolicyFolder, Root: root, Project: paths.Identify(root, g.Paths.Home)}
		held = held && sessions.Store{Home: g.Config.Home.Dir}.Hold(session, dir, files) == nil
	}
	if held {
		notice += "What it forbade holds until this session ends. "
	}
	return notice + "To take the step back: herma undo " + outcome.Step.ID
}

// explainPull tells why a pull has stopped half-way in the sandbox. What it would bring could not be known beforehand.
func explainPull(ctx context.Context, c *guard.Case, step *checkpoint.Step) (notice string) {
	if !c.Gate.Session.Confined || step == nil || step.Added+step.Changed+step.Removed == 0 || !strings.Contains(step.Command, "pull") ||
		!slices.ContainsFunc(c.Gate.Paths.Policies, func(dir string) bool { return preview.AwaitsMerge(ctx, dir) }) {
		return ""
	}
	return "the pull brings a change to " + paths.PolicyFolder + ", which the sandbox keeps read-only, so git has stopped half-way. " +
		"Take that back with herma undo " + step.ID + ", then have a person pull in a terminal of their own"
}
