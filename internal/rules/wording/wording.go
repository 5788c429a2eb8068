// Package wording guesses from its words alone what a tool is told to do.
package wording

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// Term is one operand of a tool, where a subcommand could stand.
type Term struct {
	Text  string
	Parts []string // none if it is plainly data, such as a path or a sentence
	// Option is the one before it, without dashes, if it may be that option's value.
	Option string
	// IsValue says that it is the value of an option such as --action.
	IsValue bool
	IsLast  bool // of all the arguments
}

func (t *Term) isWord() bool { return t.Option == "" && len(t.Parts) > 0 }

// Line is a tool's arguments.
type Line struct {
	Program string
	Terms   []Term   // the first few
	Flags   []string // without those that are switched off

	commands int      // how many terms can be commands
	parts    []string // of the program's name, and then of those terms
	named    int      // how many are the name's
}

const (
	mostTerms   = 8
	longestTerm = 80
)

// Read sorts a program's arguments.
func Read(program string, args []word.Word) Line {
	line, option := Line{Program: program}, ""
	for i, arg := range args {
		text := asOption(arg.Text)
		if name, value, _ := strings.Cut(text, "="); len(text) > 1 && text[0] == '-' {
			if option = ""; MayTakeValue(text) {
				option = word.Lower(strings.TrimLeft(name, "-"))
			}
			if !getopt.Listed("false no 0 none never", value) && len(name) <= longestTerm {
				line.Flags = append(line.Flags, name)
			}
			if value != "" && getopt.Listed(actionOptions, word.Lower(strings.TrimLeft(name, "-"))) && len(line.Terms) < mostTerms {
				line.Terms = append(line.Terms, termOf(value, "action"))
			}
			continue
		}
		if len(line.Terms) < mostTerms {
			if value, isAction := strings.CutPrefix(text, "action="); isAction {
				text, option = value, "action"
			} else if verb := verbOfStatement(text, option); verb != "" {
				text, option = verb, "action"
			}
			line.Terms = append(line.Terms, termOf(text, option))
			line.Terms[len(line.Terms)-1].IsLast = i == len(args)-1
		}
		option = ""
	}
	if line.commands = slices.IndexFunc(line.Terms, func(t Term) bool { return t.isWord() && t.takesName() }) + 1; line.commands == 0 {
		line.commands = len(line.Terms)
	}
	line.gatherParts()
	return line
}

// verbOfStatement returns the verb of destruction that starts a line in a tool's own language, or "".
func verbOfStatement(text, option string) string {
	first, _, hasMore := strings.Cut(text, " ")
	verb := word.Lower(first)
	isShouted := getopt.Listed("DROP TRUNCATE", first) && !getopt.Listed(dataOptions, option) // as query languages are written
	if IsVerb(verb) && (hasMore && (isShouted || getopt.Listed(scriptOptions, option)) || !hasMore && option == "o") {
		return verb
	}
	return ""
}

// asOption reads a Windows switch that destroys, such as /delete:name, as a flag.
func asOption(arg string) string {
	if name, _, _ := strings.Cut(arg, ":"); strings.HasPrefix(name, "/") && getopt.Listed("/delete /remove /purge /wipe /erase", word.Lower(name)) {
		return "--" + word.Lower(name[1:])
	}
	return arg
}

func termOf(text, option string) Term {
	t := Term{Text: text, Option: option}
	if getopt.Listed(actionOptions, option) {
		t.Option, t.IsValue = "", true
	}
	if len(text) <= longestTerm && word.IsLiteral(text) && !strings.ContainsAny(text, " \t\n/\\=@,") && !strings.Contains(text, "::") && !isFileName(text) && !startsWithDigit(text) {
		t.Parts = word.Parts(text)
	}
	return t
}

// isFileName tells notes.txt from a command such as vm.destroy.
func isFileName(text string) bool {
	dot := strings.LastIndexByte(text, '.')
	return dot == 0 || dot > 0 && len(text)-dot <= len(".json") && !getopt.Listed(destroying+" "+emptying, text[dot+1:])
}

// MayTakeValue is false for what is no option, has its value attached, or is a switch to nearly every program.
func MayTakeValue(arg string) bool {
	const switches = "- -- -y -q -v -vv --yes --force --all --recursive --quiet --silent --verbose --debug --json --insecure --non-interactive --auto-approve --confirm"
	return strings.HasPrefix(arg, "-") && !strings.Contains(arg, "=") && !strings.HasPrefix(arg, "--no-") && !getopt.Listed(switches, arg)
}

// Subcommand returns the terms that can be commands: those up to the first that takes a name, and that one.
func (l *Line) Subcommand() []Term { return l.Terms[:l.commands] }

// BeforeSubject returns the arguments up to one that only reads, since the rest say what to read.
func BeforeSubject(args []word.Word) []word.Word {
	for i, arg := range args {
		if getopt.Listed(reading, arg.Text) && (i == 0 || !strings.HasPrefix(args[i-1].Text, "-")) {
			return args[:i]
		}
	}
	return args
}

func (t *Term) takesName() bool {
	return getopt.Listed(takingNames, t.Parts[0]) || strings.HasSuffix(t.Text, "info") || getopt.Listed("make generate create new show get describe", t.Parts[len(t.Parts)-1])
}

func startsWithDigit(text string) bool { return text != "" && '0' <= text[0] && text[0] <= '9' }

// RunsTests reports whether the program is one for tests, whose arguments are their names.
func (l *Line) RunsTests() bool {
	return slices.ContainsFunc(l.parts[:l.named], func(part string) bool {
		return strings.HasSuffix(strings.TrimSuffix(part, "s"), "test") || strings.HasPrefix(part, "test") ||
			getopt.Listed("jest mocha ava rspec phpunit pest behave cucumber tox nox nose bats cypress playwright ginkgo newman locust artillery jmeter", part)
	})
}

// LooksAtDisk reports whether the words say that a disk is only read or mounted.
func (l *Line) LooksAtDisk() bool {
	says := func(text string) bool { return hasAny(word.Parts(text), lookingAtDisk) }
	// With the disk as its only operand, a program for labels shows one, and nearly any lists with -l.
	onlyLists := len(l.Terms) == 1 && (len(l.Flags) == 0 && strings.HasSuffix(l.Program, "label") || len(l.Flags) == 1 && getopt.Listed("-l -ll", l.Flags[0]))
	return onlyLists || getopt.MatchesAny(readersOfDisks, l.Program) || says(l.Program) || hasAny(l.Flags, rehearsing) || slices.ContainsFunc(l.Flags, says) ||
		slices.ContainsFunc(l.Terms, func(t Term) bool { return hasAny(t.Parts, lookingAtDisk) })
}

func hasAny(parts []string, list string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return getopt.Listed(list, part) })
}

// isNoun reports whether a word is in a list, in the singular or the plural.
func isNoun(list, noun string) bool {
	stem, isY := strings.CutSuffix(noun, "ies")
	return getopt.Listed(list, noun) || getopt.Listed(list, strings.TrimSuffix(noun, "s")) || getopt.Listed(list, strings.TrimSuffix(noun, "es")) ||
		isY && getopt.Listed(list, stem+"y")
}

// onlyLooks reports whether the first subcommand or a flag asks for a list or the like.
func (l *Line) onlyLooks() bool {
	return len(l.Terms) > 0 && getopt.Listed(looking, l.Terms[0].Text) ||
		slices.ContainsFunc(l.Flags, func(flag string) bool {
			return flag == "-V" || flag == "-?" || getopt.Listed(looking+" version", strings.TrimLeft(flag, "-"))
		})
}
