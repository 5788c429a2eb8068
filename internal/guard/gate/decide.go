package gate

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/urls"
	"github.com/herma-guard/herma/internal/policy"
	"github.com/herma-guard/herma/internal/store/sessions"
)

// Decide analyses a call, which keeps that analysis, and says what should happen to it.
// Without a resolver, a host's name is refused as unresolved.
func (g *Gate) Decide(ctx context.Context, call *action.Call, resolve urls.Resolver) (policy.Decision, error) {
	memory, err := g.memory()
	if err = cmp.Or(g.Broken, err); err != nil {
		return policy.Decision{}, err
	}
	decision := g.decideHere(ctx, call, memory, resolve)
	if decision.Verdict == action.Block {
		return decision, nil
	}
	if further := append(g.policiesReached(call), memory.Held...); len(further) > 0 {
		if g = g.under(further); g.Broken != nil {
			return policy.Decision{}, g.Broken
		}
		return g.decideHere(ctx, call, memory, resolve), nil
	}
	return decision, nil
}

func (g *Gate) decideHere(ctx context.Context, call *action.Call, memory sessions.Memory, resolve urls.Resolver) policy.Decision {
	g.Stamp(call)
	g.known.expire()
	blank := policy.Case{Settings: &g.Settings, Rules: g.rules, Paths: g.Paths, Memory: memory}
	asTool := blank
	if asTool.Tool = call; call.Withheld != "" {
		asTool.Findings = []action.Finding{g.rules.Named("tool.withheld").Finding(call.Withheld)}
	} else if call.Untrusted {
		f := g.Finding("tool.untrusted", "the tool "+call.Tool+" of "+call.Server)
		f.Targets = []string{call.Server + " " + call.Tool}
		asTool.Findings = []action.Finding{f}
	} else {
		asTool.Findings = g.rules.JudgeTool(call, g.Abs)
	}
	decision := policy.Decide(&asTool)
	for i := range call.Actions {
		a := analysis{Gate: g, Case: blank, Action: &call.Actions[i], call: call}
		// A fetch starts from this machine, wherever commands run.
		a.Isolated = g.Session.Place != nil && g.Session.Place.Isolated && a.Kind != action.Fetch
		a.run(ctx, resolve)
		a.spareHarmless(ctx)
		a.guardPolicies(ctx)
		g.attribute(a.Findings)
		decision.Add(g.decide(&a.Case, call))
	}
	call.Changes = g.Session.Place == nil && mayChange(call)
	return decision
}

// Weigh decides on findings that have come up since the analysis.
func (g *Gate) Weigh(findings []action.Finding) policy.Decision {
	memory, _ := g.memory() // with no grants they ask
	g.locate(findings, nil)
	return policy.Decide(&policy.Case{Settings: &g.Settings, Rules: g.rules, Paths: g.Paths, Memory: memory, Findings: findings})
}

// Finding returns a finding of one of the rules that no analysis raises.
func (g *Gate) Finding(rule, detail string) action.Finding {
	return g.rules.Named(rule).Finding(detail)
}

func (g *Gate) memory() (sessions.Memory, error) {
	switch {
	case g.Session.ID != "":
		return sessions.Store{Home: g.Config.Home.Dir}.Load(g.Session.ID)
	case g.Session.Answers != nil:
		return g.Session.Answers(), nil
	}
	return sessions.Memory{}, nil
}

// Stamp says whose call it is, and where it happens.
func (g *Gate) Stamp(call *action.Call) {
	if call.ID == "" {
		call.ID = fmt.Sprintf("%016x", rand.Uint64())
	}
	call.Caller = action.Caller{Via: g.Session.Via, Session: g.Session.ID, User: g.LocalUser(), Host: g.host()}
	if g.Session.User != nil {
		call.Caller.User = g.Session.User()
	}
	call.Masked = call.Masked && g.Config.Security.RedactSecrets
	call.Project, call.Dir, call.Reports = g.Paths.Project, g.Session.Dir, nil
	for _, a := range call.Actions {
		call.Dir = cmp.Or(a.Dir, call.Dir)
	}
}

// LocalUser names whoever runs herma. It asks no user database, which would link the C library into the hook.
func (g *Gate) LocalUser() string {
	env := g.Config.Env
	return cmp.Or(env.Get("USER"), env.Get("LOGNAME"), env.Get("USERNAME"), "uid "+strconv.Itoa(os.Getuid()))
}

func hostname() string {
	name, _ := os.Hostname() // then the record has none
	return name
}
