package shell

import (
	"errors"
	"runtime"
	"strings"
	"sync"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// source is a text being read as shell.
type source struct {
	text      string
	outermost bool // its offsets are the report's
	lines     bool // its line numbers are a script's
	encoded   bool // marks in it are spelled as private-use characters
	zsh       bool
	reported  bool // its holes have been reported as unknown code
}

// The parser takes only valid UTF-8, so while text is parsed its marks are
// these characters.
const (
	firstMark    = 0xfa
	firstEncoded = '\U0010FFF0'
	encodedLead  = "\xf4\x8f\xbf"
)

func newSource(text string) *source {
	if word.IsLiteral(text) {
		return &source{text: text}
	}
	var out strings.Builder
	text = strings.ReplaceAll(text, encodedLead, word.Some+"\xf4\x8f\xbe") // so that none can be forged
	for i := range len(text) {
		if text[i] >= firstMark {
			out.WriteRune(firstEncoded + rune(text[i]-firstMark))
		} else {
			out.WriteByte(text[i])
		}
	}
	return &source{text: out.String(), encoded: true}
}

// decode brings the marks in a piece of the source back.
func (s *source) decode(text string) string {
	if !s.encoded || !strings.Contains(text, encodedLead) {
		return text
	}
	out := make([]byte, 0, len(text))
	for _, r := range text {
		if r >= firstEncoded {
			out = append(out, byte(r-firstEncoded)+firstMark)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return string(out)
}

func (s *source) slice(from, to syntax.Pos) string {
	end := min(int(to.Offset()), len(s.text))
	return s.text[min(int(from.Offset()), end):end]
}

var errTooDeep = errors.New(tooDeep)

// shallowReader stops the parser before it can overflow the stack, which
// cannot be recovered from. The parser reads as it descends.
type shallowReader struct {
	text      strings.Reader
	unchecked int // bytes read since the last look at the stack, which is slow
}

func (r *shallowReader) Read(buffer []byte) (int, error) {
	const maxFrames, checkEvery = 4000, 4096
	if r.unchecked >= checkEvery {
		var caller [1]uintptr
		if r.unchecked = 0; runtime.Callers(maxFrames, caller[:]) > 0 {
			return 0, errTooDeep
		}
	}
	n, err := r.text.Read(buffer)
	r.unchecked += n
	return n, err
}

// parser is kept between texts, since making one costs as much as parsing a short command.
type parser struct {
	*syntax.Parser
	variant syntax.LangVariant
	input   shallowReader
}

var parsers sync.Pool

func parse(text string, variant syntax.LangVariant) (*syntax.File, error) {
	p, reused := parsers.Get().(*parser)
	if !reused {
		p = &parser{Parser: syntax.NewParser(syntax.KeepComments(true)), variant: syntax.LangBash}
	}
	if p.variant != variant {
		p.variant = variant
		syntax.Variant(variant)(p.Parser)
	}
	p.input.text.Reset(text)
	p.input.unchecked = 0
	file, err := p.Parse(&p.input, "")
	if err == nil { // one that has failed may have kept some of its state
		parsers.Put(p)
	}
	return file, err
}

// IsIncomplete reports whether a shell would wait for more lines after text.
func IsIncomplete(text string) bool {
	if len(text) > MaxSize {
		return false
	}
	_, err := parse(text, syntax.LangBash)
	return syntax.IsIncomplete(err) || strings.HasSuffix(text, "\\\n")
}

// IsRejected reports whether a shell would refuse text for its syntax, and run none of it.
func IsRejected(text string) bool {
	if len(text) > MaxSize {
		return false
	}
	_, err := parse(text, syntax.LangBash)
	_, isSyntax := errors.AsType[syntax.ParseError](err)
	return isSyntax && !syntax.IsIncomplete(err)
}

// WithoutComments returns a short text with its comments cut out, or as it is if it does not parse.
func WithoutComments(text string) string {
	const longest = 64 << 10 // keeps the walk shallow
	if len(text) > longest {
		return text
	}
	file, err := parse(text, syntax.LangBash)
	if err != nil {
		return text
	}
	kept := []byte(text)
	syntax.Walk(file, func(node syntax.Node) bool {
		if comment, ok := node.(*syntax.Comment); ok {
			for i := int(comment.Hash.Offset()); i < len(kept) && kept[i] != '\n'; i++ {
				kept[i] = 0
			}
		}
		return true
	})
	return strings.ReplaceAll(string(kept), "\x00", "")
}

// runText parses a source and walks it.
func (w *walker) runText(outer *frame, st state, src *source, dialect programs.Dialect) flow {
	f := *outer
	f.src = src
	if f.reparses++; f.reparses > MaxReparse+1 {
		w.gap(f.site, OverLimit, "it holds code within code more than 8 levels deep")
		return both(st)
	}
	if !w.spend(&f, len(src.text)) {
		return both(st)
	}
	variant := syntax.LangBash
	if src.zsh = dialect == programs.Zsh; src.zsh {
		variant = syntax.LangZsh
	}
	file, err := parse(src.text, variant)
	if errors.Is(err, errTooDeep) {
		w.gap(f.site, OverLimit, tooDeep)
		return both(st)
	}
	if err != nil {
		w.readAsWindows(&f, st)
		// The statements before the fault are still judged, since bash runs them.
		w.gap(f.site, Unreadable, "it does not parse: "+word.Show(src.decode(err.Error())))
	}
	if reason := auditText(src.text, file, dialect); reason != "" {
		w.gap(f.site, Unreadable, reason)
	}
	if dialect == programs.BashOrPOSIX && mayDifferInPOSIX(src.text) {
		if posix, err := parse(src.text, syntax.LangPOSIX); !errors.Is(err, errTooDeep) {
			silent := f
			silent.out, silent.muted = nil, true
			w.statements(&silent, st, posix.Stmts)
		}
	}
	return w.statements(&f, st, file.Stmts)
}

// mayDifferInPOSIX reports whether dash could run a command that bash takes as data.
func mayDifferInPOSIX(text string) bool {
	return strings.Contains(text, "$'") || strings.Contains(text, "((") || strings.Contains(text, "[[") ||
		strings.Contains(text, "&>") || strings.Contains(text, "$[")
}
