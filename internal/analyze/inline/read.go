// Package inline reads code that a command hands to an interpreter or a
// database client, and reports what it does as neutral actions. It runs
// nothing and judges nothing.
//
// Time and memory are linear in the size of the code. Code that nests deeper
// than [MaxDepth], or whose values cannot be followed within that cost, gives
// an [Unreadable] action.
package inline

import (
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
)

const (
	// MaxDepth is how deeply brackets, blocks, strings and evaluated code may nest.
	MaxDepth = 200
	// MaxSize is the length in bytes of the longest code that is read.
	MaxSize = 64 << 20
)

// Read reports what the code does, in the order in which it would happen.
// Functions that nothing calls come last.
func Read(src Source) []Action {
	out := newReport(len(src.Code.Text) + len(src.Stdin.Text))
	code := src.Code.With(word.Unglob(src.Code.Text))
	if len(code.Text) > MaxSize {
		out.giveUp(0, "the code is longer than 64 MiB")
		return out.actions
	}
	switch src.Language {
	case SQL, PostgreSQL, MySQL, SQLite:
		readSQL(&out, src.Language, code, &sqlSession{client: true})
	case Redis:
		readRedis(&out, code)
	case Python:
		readScript(&out, python(), src, code)
	case JavaScript:
		readScript(&out, javascript(), src, code)
	case Mongo:
		readScript(&out, mongosh(), src, code)
	case Ruby:
		readScript(&out, ruby(), src, code)
	case Perl:
		readScript(&out, perl(), src, code)
	case PHP:
		readScript(&out, php(), src, code)
	case Awk:
		if awkCanAct(code.Text) || word.HasHole(code.Text) {
			readScript(&out, awk(), src, code)
		}
	case Cmd:
		readCmd(&out, code)
	case PowerShell:
		readPowerShell(&out, code, src.Args)
	default:
		out.giveUp(0, "the language is not known")
	}
	return out.finish()
}

// String returns the name that people know the language by.
func (l Language) String() string {
	names := [...]string{
		Python: "Python", JavaScript: "JavaScript", Ruby: "Ruby", Perl: "Perl", PHP: "PHP", Awk: "awk",
		SQL: "SQL", PostgreSQL: "PostgreSQL", MySQL: "MySQL", SQLite: "SQLite", Mongo: "MongoDB",
		Redis: "Redis", Cmd: "cmd", PowerShell: "PowerShell",
	}
	if l == 0 || int(l) >= len(names) {
		return "an unknown language"
	}
	return names[l]
}

// report collects actions and enforces the limits that all readers share.
type report struct {
	actions  []Action
	depth    int
	budget   int // bytes that may still be built or read again
	branches int // how many enclosing parts of the code may not run
	pinned   int // the offset of the string whose text is being read as code, or -1
	gaveUp   bool
}

func newReport(size int) report { return report{budget: 32*size + 1<<20, pinned: -1} }

// add reports an action, unless it has nothing to act on.
func (r *report) add(kind Kind, offset int, args ...word.Word) {
	if len(args) == 0 {
		return
	}
	if r.pinned >= 0 {
		offset = r.pinned
	}
	r.actions = append(r.actions, Action{Kind: kind, Args: args, Offset: offset, Conditional: r.branches > 0})
}

func (r *report) giveUp(offset int, why string) {
	if !r.gaveUp {
		r.gaveUp = true
		r.add(Unreadable, offset, word.Word{Text: why})
		r.actions[len(r.actions)-1].Conditional = false
	}
}

// enter goes one level deeper. If it reports true, leave must follow.
func (r *report) enter(offset int) bool {
	if r.depth >= MaxDepth {
		r.giveUp(offset, tooDeep)
		return false
	}
	r.depth++
	return true
}

func (r *report) leave() { r.depth-- }

// spend pays for work that the length of the code does not already account for.
func (r *report) spend(cost int) bool {
	if cost > r.budget {
		return false
	}
	r.budget -= cost
	return true
}

// nested runs read on code that was found in a string at offset.
func (r *report) nested(offset, size int, read func()) {
	if !r.spend(2*size + 64) {
		r.giveUp(offset, tooComplex)
		return
	}
	if !r.enter(offset) {
		return
	}
	outer := r.pinned
	if outer < 0 {
		r.pinned = offset
	}
	read()
	r.pinned = outer
	r.leave()
}

const (
	tooDeep    = "the code nests more than 200 levels deep"
	tooComplex = "the code computes more values than can be followed"
)

// finish drops an action that repeats an earlier one from the same place.
// Changes of directory stay, since their effect adds up.
func (r *report) finish() []Action {
	if len(r.actions) < 2 {
		return r.actions
	}
	type identity struct {
		kind        Kind
		conditional bool
		offset      int
		args        word.Word
	}
	seen := make(map[identity]struct{})
	kept := r.actions[:0]
	for _, a := range r.actions {
		id := identity{a.Kind, a.Conditional, a.Offset, word.Join(a.Args, "\x00")}
		if a.Kind == Chdir {
			seen = make(map[identity]struct{})
		} else if _, repeated := seen[id]; repeated {
			continue
		}
		seen[id] = struct{}{}
		kept = append(kept, a)
	}
	return kept
}

// foreign are the origins of text that nobody has had the chance to read.
const foreign = word.Network | word.Decoded

// part returns a piece of w, which has w's origin only if it is not all known.
func part(w word.Word, text string) word.Word {
	if w.Origin == 0 || word.IsLiteral(text) {
		return word.Word{Text: text}
	}
	return w.With(text)
}

func literal(text string) word.Word { return word.Word{Text: text} }

// isUnknown reports whether text is nothing but holes.
func isUnknown(text string) bool {
	for i := range len(text) {
		if text[i] != word.Hole[0] && text[i] != word.Some[0] {
			return false
		}
	}
	return text != ""
}

func isMark(b byte) bool   { return b >= word.Class[0] }
func isDigit(b byte) bool  { return '0' <= b && b <= '9' }
func isLetter(b byte) bool { return 'a' <= b|0x20 && b|0x20 <= 'z' }
func isBlank(b byte) bool  { return b == ' ' || b == '\t' || b == '\r' || b == '\f' || b == '\v' }
func isSpace(b byte) bool  { return b == '\n' || isBlank(b) }

func isNameByte(b byte) bool {
	return isLetter(b) || isDigit(b) || b == '_' || b >= 0x80 && !isMark(b)
}

// byteAt returns text[i], or 0 outside the text.
func byteAt(text string, i int) byte {
	if i < 0 || i >= len(text) {
		return 0
	}
	return text[i]
}

func nameEnd(text string, i int) int {
	for i < len(text) && isNameByte(text[i]) {
		i++
	}
	return i
}

func skipBlanks(text string, i int) int {
	for i < len(text) && isBlank(text[i]) {
		i++
	}
	return i
}

// indexFrom returns where sub next starts at or after i, or the end of text.
func indexFrom(text string, i int, sub string) int {
	if i < len(text) {
		if n := strings.Index(text[i:], sub); n >= 0 {
			return i + n
		}
	}
	return len(text)
}

func lineEnd(text string, i int) int { return indexFrom(text, i, "\n") }

// after returns the index just past the next sub, or the end of text.
func after(text string, i int, sub string) int {
	return min(indexFrom(text, i, sub)+len(sub), len(text))
}
