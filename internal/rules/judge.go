package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/display"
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

// findingKey says which matches make one finding.
type findingKey struct {
	rule    string
	verdict action.Verdict
	span    word.Span
	script  *shell.Script
	line    int
	host    string
	program string
	masked  bool
}

type targetKey struct {
	finding int
	target  string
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
	for _, library := range j.settings.Packs {
		j.applyPacks(c, library)
	}
	if c.starts == nil && (!c.Modelled || c.listed || getopt.Listed(senders, c.Name)) {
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
		j.minded[e] = won.loss != nil
	}
}

// verdictAt returns what a match comes to where it stands.
func (j *judge) verdictAt(r *Rule, site *shell.Site, m *match) action.Verdict {
	verdict := r.Verdict()
	m.maybe = m.maybe || slices.ContainsFunc(m.targets, word.HasHole) && !r.Floor
	switch {
	case site.Place == programs.Disposable && !r.Traits.Has(action.OutlivesContainer):
		return action.Allow
	case site.Script != nil && !reportsWhenTrusted(r, site, m) && j.trusts(site.Script):
		return action.Allow
	case r.gap == shell.OverLimit:
		return verdict
	case site.Place != programs.Here && (r.Source == "" || r.Reach != pack.Remote), m.maybe, site.Script != nil && site.Conditional:
		return action.Ask
	}
	return verdict
}

// add notes a match, if it counts where it stands.
func (j *judge) add(r *Rule, site *shell.Site, by usage, m *match) {
	verdict := j.verdictAt(r, site, m)
	if verdict == action.Allow {
		return
	}
	if j.places == nil {
		j.places, j.seen, j.minded = map[findingKey]int{}, map[targetKey]bool{}, map[*shell.Effect]bool{}
		j.harmful, j.answers = map[*shell.Call]bool{}, map[question]bool{}
	}
	program := by.program
	if by.report = j.report; by.call != nil {
		program = by.call.Name
		j.harmful[by.call.Call] = j.harmful[by.call.Call] || r.Floor || r.Destroys && !r.Traits.Has(action.LosesNothing|action.OpensProtected)
	}
	key := findingKey{r.ID, verdict, site.Span, site.Script, site.Line, site.Host, program, m.masked}
	i, merging := j.places[key]
	if !merging {
		i = len(j.findings)
		j.places[key] = i
		j.findings = append(j.findings, newFinding(r, site, program, m, verdict))
	}
	if f := &j.findings[i]; len(f.Classes) > 0 {
		f.Classes = by.keysFor(f.Classes) // a key has to cover every match in the finding
	}
	j.merge(i, site, m, merging)
}

func newFinding(r *Rule, site *shell.Site, program string, m *match, verdict action.Verdict) action.Finding {
	f := r.Finding(m.detail)
	f.Verdict, f.Span, f.Program, f.Masked = verdict, site.Span, program, m.masked
	if m.classes != nil {
		f.Classes = m.classes
	}
	if m.careful {
		f.Traits |= action.Careful
	}
	if r.Floor {
		f.Consent, f.Traits = action.Once, f.Traits|action.NeverGranted
	}
	if site.Script != nil {
		f.Script, f.Line = word.Show(site.Script.Path), site.Line
	}
	if site.Place == programs.Here {
		f.Harm = m.harm
	}
	return f
}

// merge adds a match's targets to a finding.
func (j *judge) merge(i int, site *shell.Site, m *match, merging bool) {
	f := &j.findings[i]
	if m.maybe {
		f.Consent = min(f.Consent, action.Once)
	}
	if !m.careful {
		f.Traits &^= action.Careful
	}
	f.Narrowed = m.narrowed && (f.Narrowed || !merging)
	for _, target := range m.targets {
		if site.Place != programs.Here {
			target = site.Host + ":" + target
		}
		if key := (targetKey{i, target}); !j.seen[key] {
			j.seen[key] = true
			f.Targets = append(f.Targets, word.Show(target))
			f.Patterns = append(f.Patterns, target)
		}
	}
	if m.loss == nil || site.Place != programs.Here {
		return
	}
	if argv := m.loss.Argv; len(argv) > 0 { // one call can have as many effects as it has words
		if j.lastArgv == &argv[0] && j.lastFinding == i {
			return
		}
		j.lastArgv, j.lastFinding = &argv[0], i
	}
	key := targetKey{i, "\x00" + m.loss.Dir + word.Join(m.loss.Argv, "\x00").Text + strings.Join(m.loss.Paths, "\x00")}
	if j.seen[key] {
		return
	}
	j.seen[key] = true
	m.loss.Unsure = m.loss.Unsure || j.report.Shifting
	last := len(f.Losses) - 1
	if last >= 0 && m.loss.Argv == nil && f.Losses[last].Kind == m.loss.Kind && f.Losses[last].Unsure == m.loss.Unsure {
		f.Losses[last].Paths = append(f.Losses[last].Paths, m.loss.Paths...)
	} else {
		f.Losses = append(f.Losses, *m.loss)
	}
}

// finish completes each detail, which ends where its targets belong.
func (j *judge) finish() []action.Finding {
	for key, i := range j.places {
		f := &j.findings[i]
		if strings.HasSuffix(f.Detail, " ") {
			f.Detail += listTargets(f.Targets)
		} else if key.host != "" {
			f.Detail += " (on " + key.host + ")"
		}
		const longestDetail = 600
		f.Detail = display.Clip(f.Detail, longestDetail)
	}
	slices.SortStableFunc(j.findings, func(a, b action.Finding) int {
		return cmp.Or(cmp.Compare(a.Verdict, b.Verdict), cmp.Compare(a.Span.Start, b.Span.Start))
	})
	return j.findings
}

func listTargets(targets []string) string {
	const shown = 4
	if len(targets) <= shown {
		return strings.Join(targets, ", ")
	}
	return strings.Join(targets[:shown-1], ", ") + " and " + strconv.Itoa(len(targets)-shown+1) + " more"
}
