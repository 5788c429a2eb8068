package pack

import (
	"cmp"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
)

const longestText = 1000

func isID(text string) bool {
	return text != "" && len(text) <= 64 && !strings.ContainsFunc(strings.ToLower(text), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9') && !strings.ContainsRune("._-", r)
	})
}

// Parse reads a pack. Its error names the file and the line.
func Parse(file string, data []byte, origin Origin) (*Pack, error) {
	root, err := config.ParseDocument(file, data)
	if err != nil {
		return nil, err
	}
	p, pack := parser{file: file, origin: origin}, &Pack{File: file}
	for _, section := range p.entries(root, "a pack") {
		switch key := section.Key(); {
		case key == "rules":
			for _, item := range section.Items() {
				pack.Rules = append(pack.Rules, p.rule(item))
			}
		case key == "routine" && origin == Builtin:
			for _, item := range section.Items() {
				pack.Routine = append(pack.Routine, p.fields(item))
			}
		default:
			p.fail(section, "unknown key %q; a pack has a list under \"rules:\"", key)
		}
	}
	return pack, p.err
}

// parser keeps the first fault.
type parser struct {
	file   string
	origin Origin
	forms  int
	err    error
}

func (p *parser) fail(at config.Value, format string, args ...any) {
	p.err = cmp.Or(p.err, at.Errorf(format, args...))
}

func (p *parser) rule(item config.Value) Rule {
	r := p.fields(item)
	switch {
	case !isID(r.ID):
		p.fail(item, "a rule needs an id of at most 64 letters, digits, dots and dashes, such as shipit.promote")
	case len(r.Forms) == 0:
		p.fail(item, "the rule %s names no program", r.ID)
	case r.Title == "" && !r.Extends:
		p.fail(item, "the rule %s has no title", r.ID)
	}
	return r
}

func (p *parser) fields(item config.Value) Rule {
	r := Rule{File: p.file, Line: item.Line(), Verdict: action.Ask, Reach: Remote}
	var own formFields
	var more []Form
	for _, field := range p.entries(item, "a rule") {
		switch field.Key() {
		case "id":
			r.ID = p.text(field)
		case "title":
			r.Title = p.text(field)
		case "reason":
			r.Reason = p.text(field)
		case "safer":
			r.Safer = p.text(field)
		case "verdict":
			if p.choice(field, "ask", "block") == "block" {
				r.Verdict = action.Block
			}
		case "reaches":
			r.Reach = Reach(p.choice(field, string(InProject), string(OnMachine), string(Remote)))
		case "match":
			r.Match = p.examples(field)
		case "pass":
			r.Pass = p.examples(field)
		case "forms":
			for _, form := range field.Items() {
				more = append(more, p.form(form)...)
			}
		default:
			if !own.take(p, field) && (p.origin != Builtin || !p.builtinField(&r, field)) {
				p.fail(field, "unknown key %q; a rule has id, title, reason, safer, verdict, reaches, program, command, flags, unless, forms, match and pass", field.Key())
			}
		}
	}
	r.Forms = append(own.expand(p, item), more...)
	return r
}

// builtinField reads what only herma's own packs may say, since it can open something.
func (p *parser) builtinField(r *Rule, field config.Value) bool {
	switch field.Key() {
	case "extends":
		r.ID, r.Extends = p.text(field), true
	case "always":
		r.ByKind = p.choice(field, "same-words", "whole-rule") == "whole-rule"
	case "hermes_keys":
		r.HermesKeys = p.texts(field)
	case "in_skill":
		r.Severity, r.Category, _ = strings.Cut(p.text(field), " ")
	case "traits":
		var err error
		if r.Traits, err = action.ParseTraits(p.texts(field)); err != nil {
			p.fail(field, "%v", err)
		}
	default:
		return false
	}
	return true
}

func (p *parser) entries(v config.Value, what string) []config.Value {
	entries, ok := v.Entries()
	if !ok {
		p.fail(v, "%s is a set of \"key: value\" lines", what)
		return nil
	}
	return entries
}

// text returns one line, however it was folded.
func (p *parser) text(v config.Value) string {
	text, ok := v.Text()
	text = strings.Join(strings.Fields(text), " ")
	switch {
	case !ok || text == "":
		p.fail(v, "expected text%s; put quotes around one that holds \": \" or starts with a symbol", forKey(v))
	case len(text) > longestText:
		p.fail(v, "the text%s is over %d bytes", forKey(v), longestText)
	case display.Visible(text) != text:
		p.fail(v, "the text%s holds a control or hidden character", forKey(v))
	}
	return text
}

func forKey(v config.Value) string {
	if v.Key() == "" {
		return ""
	}
	return " for " + v.Key()
}

func (p *parser) texts(v config.Value) (all []string) {
	for _, item := range v.Items() {
		all = append(all, p.text(item))
	}
	return all
}

func (p *parser) choice(v config.Value, choices ...string) string {
	text := strings.ToLower(p.text(v))
	if !slices.Contains(choices, text) {
		p.fail(v, "%s is %q, and has to be one of: %s", v.Key(), text, strings.Join(choices, ", "))
	}
	return text
}

func (p *parser) examples(v config.Value) (all []Example) {
	for _, item := range v.Items() {
		command, ok := item.Text()
		if !ok {
			p.fail(item, "an example is a command; put quotes around one that holds \": \"")
		}
		all = append(all, Example{command, item.Line()})
	}
	return all
}
