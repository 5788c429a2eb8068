// Package shell reads a command as bash would, without running it. It evaluates
// what can be known and reports the calls, effects and gaps that remain. It is
// the only package that sees the syntax tree.
package shell

import (
	"fmt"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/inline"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// The limits. Past one of them, text is refused.
const (
	MaxSize    = 2 << 20 // bytes in a command or a script
	MaxDepth   = 100     // groups, substitutions, calls and launchers inside one another
	MaxReparse = 8       // texts inside texts, as with eval or sh -c
)

// Machine is where a command would run.
type Machine struct {
	Dir   string // absolute
	Paths *paths.Policy
	// Vars holds the few variables whose value is taken as known, such as HOME.
	Vars map[string]string
	// Earlier is what the same shell or interpreter has already been given. It
	// sets the scene, and is not reported again.
	Earlier string
	Zsh     bool // the shell is zsh, not bash
	// HoldsSecret reports whether a variable that the shell starts with holds a secret, whatever its name. It may be nil.
	HoldsSecret func(name string) bool

	walker *walker
	place  programs.Place
}

// Analyze reads shell text. It looks at the disk only to follow links and to
// read the scripts that the text runs.
func Analyze(text string, machine *Machine) *Report {
	w := newWalker(len(text) + len(machine.Earlier))
	whole := word.Span{End: len(text)}
	if len(text) > MaxSize {
		w.gap(Site{Span: whole}, OverLimit, fmt.Sprintf("the command has %d bytes, and the limit is 2 MiB", len(text)))
		return &w.report
	}
	if reason := tooDeepAtOnce(text, machine); reason != "" {
		w.gap(Site{Span: whole}, OverLimit, reason)
		return &w.report
	}
	w.guarded(machine, whole, func(f *frame, st state) {
		w.runText(f, w.replay(f, st), &source{text: text, outermost: true}, machine.dialect())
	})
	if isPlain(text) {
		return &w.report
	}
	if reason := controlCharacter(text); reason != "" {
		w.gap(Site{Span: whole}, ControlCharacter, reason)
	}
	if plain := PlainForm(text); plain != text && len(plain) <= MaxSize {
		w.analyzePlainForm(plain, machine, whole)
	}
	return &w.report
}

// tooDeepAtOnce reads only the start of a long text. If that is past a limit, as
// a chain of launchers is, so is the whole, which would take long just to parse.
func tooDeepAtOnce(text string, machine *Machine) (reason string) {
	const start = 8 << 10
	if len(text) <= 2*start {
		return ""
	}
	for _, gap := range Analyze(text[:max(0, strings.LastIndexAny(text[:start], " \t\n"))], machine).Gaps {
		if gap.Kind == OverLimit && gap.Script == nil {
			return gap.Reason
		}
	}
	return ""
}

// AnalyzeCode reads a program in another language, as if it were given to its interpreter.
func AnalyzeCode(language inline.Language, code string, machine *Machine) *Report {
	w := newWalker(len(code) + len(machine.Earlier))
	w.earlier = len(machine.Earlier)
	whole := word.Span{End: len(code)}
	if len(code) > MaxSize {
		w.gap(Site{Span: whole}, OverLimit, fmt.Sprintf("the code has %d bytes, and the limit is 2 MiB", len(code)))
		return &w.report
	}
	w.guarded(machine, whole, func(f *frame, st state) {
		w.each(f, st, func(c *command) flow {
			c.Run(programs.Code{Language: language, Text: programs.Stream{Word: word.Literal(machine.Earlier + code)}})
			return both(st)
		})
	})
	return &w.report
}

// AnalyzeEffect reports one effect that no command stands behind, such as a file tool's.
func AnalyzeEffect(effect programs.Effect, machine *Machine) *Report {
	w := newWalker(len(effect.Target.Text))
	w.guarded(machine, word.Span{}, func(f *frame, st state) {
		w.each(f, st, func(c *command) flow {
			c.Affect(effect)
			return both(st)
		})
	})
	return &w.report
}

// AnalyzeScript reads a file of code, in shell if the language is zero, as if it were run with unknown arguments.
func AnalyzeScript(script *Script, language inline.Language, machine *Machine) *Report {
	w := newWalker(len(script.Content))
	if len(script.Content) > MaxSize {
		w.gap(Site{Script: script, Paths: machine.Paths}, OverLimit, "the script is larger than 2 MiB")
		return &w.report
	}
	w.guarded(machine, word.Span{}, func(f *frame, st state) {
		w.each(f, st, func(c *command) flow {
			code := programs.Code{Language: language, Name: word.Word{Text: script.Path}, Args: []word.Word{word.Unknown(0)}}
			return c.runScript(&code, script, word.Literal(script.Content), c.interpreter(&code))
		})
	})
	return &w.report
}

// replay returns the state that the machine's earlier text has left.
func (w *walker) replay(f *frame, st state) state {
	if st.machine.Earlier == "" {
		return st
	}
	st = w.either(w.runText(f, st, &source{text: st.machine.Earlier}, st.machine.dialect()))
	for _, fn := range w.functions {
		fn.called = true
	}
	w.report, st.dead = Report{Shifting: w.report.Shifting, Secrets: w.report.Secrets}, false
	return st
}

// analyzePlainForm adds what the text does once it reads as a person sees it.
// That form is never run, so its being unreadable says nothing.
func (w *walker) analyzePlainForm(plain string, machine *Machine, whole word.Span) {
	gaps := len(w.report.Gaps)
	w.fuel, w.files = fuelFor(len(plain)), nil
	w.guarded(machine, whole, func(f *frame, st state) { w.runText(f, st, &source{text: plain}, machine.dialect()) })
	kept := w.report.Gaps[:gaps]
	for _, gap := range w.report.Gaps[gaps:] {
		if gap.Kind == ForkBomb {
			kept = append(kept, gap)
		}
	}
	w.report.Gaps = kept
}

// guarded starts a walk, and turns a fault in it into a refusal.
func (w *walker) guarded(machine *Machine, whole word.Span, walk func(*frame, state)) {
	defer func() {
		if fault := recover(); fault != nil {
			w.gap(Site{Span: whole}, OverLimit, fmt.Sprintf("herma failed while reading it: %v", fault))
		}
	}()
	f := &frame{site: Site{Span: whole, Paths: machine.Paths}, src: &source{}}
	w.machine = *machine
	w.machine.walker = w
	walk(f, state{machine: &w.machine})
	w.walkDormant(0)
}
