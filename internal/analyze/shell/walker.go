package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// walker holds what the whole analysis shares.
type walker struct {
	report    Report
	machine   Machine
	fuel      int // work left, so that cost stays linear in the size of the text
	files     map[string]*file
	numbers   map[secretKey]int
	functions []*function
	scripts   int // files read so far
	earlier   int // bytes at the start of the next inline code that have been judged before
	pipes     int // process substitutions so far

	powershell      *syntax.BinaryCmd // the latest pipeline that was read as PowerShell, and from where
	powershellStart int
	lastLookup      lookup
	lastResolved    string
	aliases         gitAliases
}

const (
	stepCost = 32 // of one statement or word, against one byte of produced text
	maxGaps  = 64
)

func fuelFor(size int) int { return 4<<20 + 256*size }

func newWalker(size int) *walker { return &walker{fuel: fuelFor(size)} }

// spend reports whether the work may be done.
func (w *walker) spend(f *frame, cost int) bool {
	if w.fuel -= cost; w.fuel < 0 {
		w.gap(f.site, Unreadable, "it expands to too much work to follow")
	}
	return w.fuel >= 0
}

func (w *walker) gap(site Site, kind GapKind, reason string) {
	gaps := w.report.Gaps
	if slices.ContainsFunc(gaps, func(g Gap) bool {
		// Past the cap, one gap of a kind for each file is enough to decide.
		return g.Kind == kind && g.Script == site.Script && g.Place == site.Place && g.Dormant == site.Dormant &&
			g.Conditional == site.Conditional && (g.Reason == reason || len(gaps) > maxGaps)
	}) {
		return
	}
	w.report.Gaps = append(w.report.Gaps, Gap{Site: site, Kind: kind, Reason: reason})
}

// frame is the context that a piece of code runs in. Each construct that
// changes it works on a copy.
type frame struct {
	site   Site
	src    *source
	via    *Call
	stdin  []programs.Stream // what standard input may hold; none if it is the caller's
	out    *sink             // nil if nothing reads the output
	feeder *sink             // the output of the stage before, in a pipeline
	active *activation
	exits  *state // collects the states at break and continue

	statement word.Span         // in src
	pipeline  *syntax.BinaryCmd // the one that the statement is a stage of

	depth    int16
	reparses int16
	forks    int16 // pipes and background jobs on the way here
	branches int16 // enclosing parts that may not run
	unrolled int16 // how many times enclosing loops already repeat the walk
	shell    int16 // which child shell this is
	tested   bool  // a failure here does not end the shell under set -e
	merged   bool  // another descriptor leads to the output too
	muted    bool  // without out: the output does not reach the terminal either
	lenient  bool  // started by code in another language, where unknown text is normal
	windows  bool  // the words come from cmd or PowerShell
}

// branch returns the frame of a part that may not run.
func (f *frame) branch() *frame {
	inner := *f
	inner.branches++
	inner.site.Conditional = true
	return &inner
}

func (f *frame) testing() *frame {
	inner := *f
	inner.tested = true
	return &inner
}

// descend goes one level deeper, and reports whether the limit allows that.
func (w *walker) descend(f *frame) bool {
	if f.depth++; f.depth > MaxDepth {
		w.gap(f.site, OverLimit, tooDeep)
		return false
	}
	return w.spend(f, stepCost)
}

const tooDeep = "it nests more than 100 levels deep"

// activation is a function or a script that is running.
type activation struct {
	caller   *activation
	function *function
	script   *Script
	task     string // a script of package.json
	forks    int16
	returned state
	locals   []string
	// For a script: its arguments, and where they were given.
	args  string
	outer Site
}
