package pack

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/config"
)

const (
	mostForms = 20_000 // in a pack: programs times commands
	mostWords = 16     // in a command
)

// formFields are the keys of a form as they are written.
type formFields struct{ programs, commands, flags, unless []string }

func (p *parser) form(item config.Value) []Form {
	var f formFields
	for _, field := range p.entries(item, "a form") {
		if !f.take(p, field) {
			p.fail(field, "unknown key %q; a form has program, command, flags and unless", field.Key())
		}
	}
	if len(f.programs) == 0 {
		p.fail(item, "the form names no program")
	}
	return f.expand(p, item)
}

func (f *formFields) take(p *parser, field config.Value) bool {
	switch field.Key() {
	case "program":
		for _, name := range p.texts(field) {
			if strings.ContainsAny(name, " |") || programs.Name(name) == "" {
				p.fail(field, "%q is not a program's name; write several as a list, and subcommands under \"command\"", name)
			}
			f.programs = append(f.programs, programs.Name(name))
		}
	case "command":
		f.commands = p.phrases(field)
	case "unless":
		f.unless = p.phrases(field)
	case "flags":
		for _, flag := range p.texts(field) {
			if !strings.HasPrefix(flag, "-") || strings.Count(flag, " ") > 1 || strings.Contains(flag, " -") {
				p.fail(field, "%q is not one flag, such as --force or --env=prod", flag)
			}
			f.flags = append(f.flags, p.phrase(field, strings.Replace(flag, " ", "=", 1)))
		}
	default:
		return false
	}
	return true
}

func (p *parser) phrases(field config.Value) (all []string) {
	for _, text := range p.texts(field) {
		all = append(all, p.phrase(field, text))
	}
	return all
}

// phrase writes words as [getopt.Says] wants them.
func (p *parser) phrase(field config.Value, text string) string {
	words := strings.Fields(text)
	if len(words) > mostWords || strings.Contains(text, ",") {
		p.fail(field, "%.60q has a comma or over %d words; write several as a list", text, mostWords)
	}
	for i, w := range words {
		choices := strings.Split(w, "|")
		for j, choice := range choices {
			if strings.Trim(choice, "-") == "" || (choice[0] == '-') != (w[0] == '-') {
				p.fail(field, "%.60q is no word, or no choice of words or of flags; write a choice as a|b", w)
			}
			if name, _, _ := strings.Cut(choice, "="); !getopt.IsShort(strings.TrimSuffix(name, "*")) {
				choices[j] = word.Lower(choice)
			} else {
				choices[j] = name + word.Lower(choice[len(name):])
			}
		}
		if words[i] = strings.Join(choices, "|"); w == "..." {
			words[i] = getopt.AnyWords
		}
	}
	return strings.Join(words, " ")
}

func (f *formFields) expand(p *parser, at config.Value) (forms []Form) {
	if len(f.programs) == 0 && len(f.commands)+len(f.flags)+len(f.unless) > 0 {
		p.fail(at, "the rule has a command or flags, but no program")
	}
	if len(f.commands) == 0 {
		f.commands = []string{""}
	}
	if p.forms += len(f.programs) * len(f.commands); p.forms > mostForms {
		p.fail(at, "the pack has over %d pairs of a program and a command", mostForms)
		return nil
	}
	unless := strings.Join(append(slices.Clone(f.unless), ""), ",")
	for _, program := range f.programs {
		for _, command := range f.commands {
			forms = append(forms, Form{program, strings.TrimSpace(command + " " + strings.Join(f.flags, "|")), unless})
		}
	}
	return forms
}

// Fit is how a call stands to a form.
type Fit uint8

// The fits.
const (
	Differs Fit = iota
	Excused     // one of the form's exceptions holds
	MayFit      // for some value of the words that are not known
	Fits
)

// Fit compares a program's arguments with the form.
func (f *Form) Fit(args []word.Word) Fit {
	switch {
	case !getopt.MaySay(args, f.Says):
		return Differs
	case f.excuses(args):
		return Excused
	case !getopt.Says(args, f.Says):
		return MayFit
	}
	return Fits
}

func (f *Form) excuses(args []word.Word) bool {
	for phrase := range strings.SplitSeq(f.Unless, ",") {
		if phrase != "" && getopt.SurelySays(args, phrase) {
			return true
		}
	}
	return false
}
