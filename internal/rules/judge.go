package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/rules/pack"
	"github.com/herma-guard/herma/internal/rules/wording"
)

// Settings are the facts about a session that some rules depend on.
type Settings struct {
	AskInlineCode   bool // approvals.inline_code: ask
	AskOpenShell    bool // what is typed into a shell later would not be seen
	HasSudoPassword bool
	NoSudo          bool // the sandbox keeps sudo and its like from working
	Confined        bool // the sandbox keeps protected paths from changing without an approval
	InGateway       bool // the command would run inside a supervised gateway
	Known           Known
	Packs           []*pack.Library // besides the built-in ones
}

// Judge applies every rule to a report. The strictest findings come first.
func (s *Set) Judge(report *shell.Report, settings Settings) (findings []action.Finding) {
	defer func() {
		if fault := recover(); fault != nil {
			findings = []action.Finding{s.Named("text.over-limit").Finding(fmt.Sprintf("herma failed while judging it: %v", fault))}
		}
	}()
	j, reused := s.judges.Get().(*judge)
	if !reused {
		j = new(judge)
	}
	j.set, j.report, j.settings = s, report, settings
	for i, c := range report.Calls {
		j.call = call{Call: c, judge: j}
		if i+1 < len(report.Calls) && report.Calls[i+1].Via == c && report.Calls[i+1].Script == c.Script {
			j.call.starts = report.Calls[i+1]
		}
		j.applyToCall(&j.call)
	}
	for i := range report.Effects {
		j.applyToEffect(&report.Effects[i], s.forKind(report.Effects[i].Kind))
	}
	for i := range report.Gaps {
		gap := &report.Gaps[i]
		for _, r := range s.where(func(r *Rule) bool { return r.gap == gap.Kind }) {
			j.add(r, &gap.Site, usage{}, &match{detail: gap.Reason, maybe: !r.Floor})
		}
	}
	j.guess()
	j.judgeShown(s)
	findings = j.finish()
	j.addBesides()
	*j = judge{}
	s.judges.Put(j)
	return findings
}

type judge struct {
	set       *Set
	report    *shell.Report
	settings  Settings
	findings  []action.Finding
	places    map[findingKey]int
	seen      map[targetKey]bool
	trusted   map[string]bool        // by a script's path
	minded    map[*shell.Effect]bool // those that a finding's losses stand for
	tools     []call                 // those whose words may say what they do
	harmful   map[*shell.Call]bool   // those in which a rule has found a loss
	surveyed  *survey
	answers   map[question]bool
	aimed     []string          // the variables that the command points at production; nil until needed
	databases map[string]string // what [call.productionDatabase] has found

	client      *shell.Call // the latest one whose command line was needed
	clientText  string
	lastArgv    *word.Word // of the latest loss, and the finding that holds it
	lastFinding int

	call   call
	effect effect
}

func (j *judge) applyToCall(c *call) {
	if c.onlyAsksForHelp() {
		return
	}
	for _, r := range j.set.forProgram(c.Name) {
		c.parsed = c.parsed || r.programs != "*"
		if m := r.onCall(c); m != nil {
			j.add(r, &c.Site, usage{call: c}, m)
		}
	}
	if next := c.starts; next != nil && next.Windows && next.Name == c.Name && strings.Contains(c.Name, "-") {
		return // a cmdlet, which is read again as PowerShell reads it
	}
	j.applyPacks(c, j.set.packs)
	j.applyAdded(c)
	startsOther := c.starts != nil && c.starts.Name != "test" // yarn test is a task, not the builtin
	if !startsOther && (!c.Modelled || c.listed || getopt.Listed(senders, c.Name)) {
		j.tools = append(j.tools, *c)
	}
}

// guess goes by the words of the tools in which no rule has found a loss.
func (j *judge) guess() {
	for i := range j.tools {
		c := &j.tools[i]
		if j.harmful[c.Call] || c.isDryRun() || c.asksForHelp() {
			continue
		}
		line := wording.Read(c.Name, c.Args())
		for _, r := range j.set.guesses {
			if m := r.onGuess(c, &line); m != nil && j.verdictAt(r, &c.Site, m) != action.Allow {
				j.add(r, &c.Site, usage{call: c}, m)
				break
			}
		}
	}
}

// applyToEffect reports the strictest match.
func (j *judge) applyToEffect(e *shell.Effect, rules []*Rule) {
	j.effect = effect{Effect: e, judge: j}
	if e.Kind.OnFile() {
		j.effect.classify()
	}
	var winner *Rule
	var won *match
	strictest := action.Allow
	for _, r := range rules {
		if r.Verdict() >= strictest {
			continue
		}
		if m := r.onEffect(&j.effect); m != nil {
			if verdict := j.verdictAt(r, &e.Site, m); verdict < strictest {
				winner, won, strictest = r, m, verdict
			}
		}
	}
	if winner != nil {
		by := usage{effect: &j.effect}
		if e.Call != nil {
			by.call = &call{Call: e.Call, judge: j}
		}
		j.add(winner, &e.Site, by, won)
		j.minded[e], e.Excused = won.loss != nil, false
	}
}

// verdictAt returns what a match comes to where it stands.
func (j *judge) verdictAt(r *Rule, site *shell.Site, m *match) action.Verdict {
	verdict := r.Verdict()
	m.maybe = m.maybe || slices.ContainsFunc(m.targets, word.HasHole) && !r.Floor
	switch {
	case site.Place == programs.Disposable && !r.Traits.Has(action.OutlivesContainer):
		return action.Allow
	case site.Script != nil && !reportsWhenTrusted(r, site, m) && j.trusts(site):
		site.Excused = true
		return action.Allow
	case r.gap == shell.OverLimit:
		return verdict
	case site.Place != programs.Here && (r.Source == "" || r.Reach != pack.Remote), m.maybe, site.Script != nil && site.Conditional:
		return action.Ask
	}
	return verdict
}
