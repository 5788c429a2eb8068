package rules

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/display"
)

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
	if by.call != nil {
		program = by.call.Name
		if r.Source == "" { // a rule that someone has added silences no guess, or it could stand in for one that is denied
			j.harmful[by.call.Call] = j.harmful[by.call.Call] || r.Floor || r.Destroys && !r.Traits.Has(action.LosesNothing|action.OpensProtected)
		}
	}
	key := findingKey{r.ID, verdict, site.Span, site.Script, site.Line, site.Host, program, m.masked}
	i, merging := j.places[key]
	if !merging {
		i = len(j.findings)
		j.places[key] = i
		j.findings = append(j.findings, newFinding(r, site, program, m, verdict))
		j.findings[i].Remote = site.Place == programs.Remote && !slices.ContainsFunc(j.report.CallsAt(site.Span), entersLocalContainer)
	}
	if f := &j.findings[i]; len(f.Classes) > 0 {
		f.Classes = by.keysFor(f.Classes) // a key has to cover every match in the finding
	}
	j.merge(i, site, m, merging)
}

func entersLocalContainer(c *shell.Call) bool {
	return c.Place == programs.Here && getopt.Listed("docker podman nerdctl docker-compose podman-compose", c.Name)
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
