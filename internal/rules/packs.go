package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/rules/pack"
	"github.com/herma-guard/herma/internal/rules/wording"
)

// fromPack makes a rule of a pack's entry. One that is not herma's own gets only traits that tighten.
func fromPack(entry *pack.Rule, origin pack.Origin) *Rule {
	r := &Rule{
		ID: entry.ID, Title: entry.Title, Reason: entry.Reason, Safer: entry.Safer, Floor: entry.Verdict == action.Block, Reach: entry.Reach,
		Destroys: !entry.ByKind, Traits: entry.Traits, Classes: entry.HermesKeys, InSkill: Threat{Severity(entry.Severity), entry.Category},
	}
	if entry.Reach == pack.Remote {
		r.Traits |= action.OutlivesContainer
	}
	if origin != pack.Builtin {
		r.Source = fmt.Sprintf("%s:%d", entry.File, entry.Line)
		r.Traits |= action.NeedsPerson | action.EvenIfTrusted
	}
	if origin == pack.Managed {
		r.Traits, r.inPerson = r.Traits|action.Insistent, true
	}
	r.addExamples(entry)
	return r
}

func (r *Rule) addExamples(entry *pack.Rule) {
	for _, example := range entry.Match {
		r.Hit = append(slices.Clip(r.Hit), example.Command)
	}
	for _, example := range entry.Pass {
		r.Miss = append(slices.Clip(r.Miss), example.Command)
	}
}

// All returns every rule with all its examples, those of other packs too.
func (s *Set) All(others ...*pack.Library) ([]*Rule, error) {
	var all []*Rule
	for _, r := range s.rules {
		all = append(all, new(*r))
	}
	var extensions []*pack.Rule
	for _, library := range append([]*pack.Library{s.packs}, others...) {
		packs, err := library.Packs()
		if err != nil {
			return nil, err
		}
		for _, p := range packs {
			for i := range p.Rules {
				if entry := &p.Rules[i]; entry.Extends {
					extensions = append(extensions, entry)
				} else {
					all = append(all, fromPack(entry, library.Origin))
				}
			}
		}
	}
	for _, entry := range extensions {
		i := slices.IndexFunc(all, func(r *Rule) bool { return r.ID == entry.ID })
		if i < 0 {
			return nil, fmt.Errorf("%s:%d: there is no rule %s to extend", entry.File, entry.Line, entry.ID)
		}
		all[i].addExamples(entry)
	}
	return all, nil
}

// Open returns the packs that someone has put in a folder, or nil. It keeps their index in cache.
func (s *Set) Open(dir string, origin pack.Origin, cache string) (*pack.Library, error) {
	return pack.Open(dir, origin, cache, func(id string) bool {
		return s.packs.Defines(id) || slices.ContainsFunc(s.rules, func(r *Rule) bool { return r.ID == id })
	})
}

// applyAdded applies the packs that people have added. Their tool may be a script, whose own lines are all that herma's rules need.
func (j *judge) applyAdded(c *call) {
	for _, library := range j.settings.Packs {
		j.applyPacks(c, library)
		if !getopt.Listed("sh bash zsh dash ksh source . ruby perl php", c.Name) {
			continue
		}
		if args := (getopt.Spec{Ordered: true, Values: "-o -O"}).Parse(c.Args()); len(args.Operands) > 0 && !args.Has("-c -n -s") {
			script := *c.Call
			script.Name, script.Argv = programs.Name(args.Operand(0)), args.Operands
			j.applyPacks(&call{Call: &script, judge: j}, library)
		}
	}
}

// applyPacks reports the rules that have a form which fits the call.
func (j *judge) applyPacks(c *call, library *pack.Library) {
	isBuiltin := library.Origin == pack.Builtin
	for _, entry := range library.Forms(c.Name) {
		form, id := &entry.Form, entry.ID
		c.listed = c.listed || isBuiltin && form.Program == c.Name
		switch fit := form.Fit(c.Args()); {
		case fit == pack.Differs, fit == pack.MayFit && isBuiltin: // someone who writes a rule wants no variable to get past it
		case id == "":
			c.routine = c.routine || fit == pack.Fits
		case fit == pack.Excused || c.isDryRun():
			c.routine = c.routine || isBuiltin
		case c.asksForHelp() && (!isBuiltin || !j.set.isFloor(id)), isBuiltin && c.onlyReadsAbout(form):
		default:
			m := c.whole()
			m.maybe = fit == pack.MayFit
			r := j.packRule(library, id)
			j.add(r, &c.Site, usage{call: c}, m)
			c.letPass = c.letPass || isBuiltin && r.Reach == pack.Remote && j.verdictAt(r, &c.Site, m) == action.Allow
			c.routine = c.routine || isBuiltin
		}
	}
}

// isFloor needs no pack parsed, since the floor's rules are defined in code.
func (s *Set) isFloor(id string) bool {
	return slices.ContainsFunc(s.rules, func(r *Rule) bool { return r.ID == id && r.Floor })
}

// onlyReadsAbout reports whether a verb that the form takes at any depth stands after one that reads, as in gcloud logging read delete.
func (c *call) onlyReadsAbout(form *pack.Form) bool {
	verbs, atAnyDepth := strings.CutPrefix(form.Says, getopt.AnyWords+" ")
	verb, _, _ := strings.Cut(verbs, "|")
	return atAnyDepth && wording.IsVerb(verb) && form.Fit(wording.BeforeSubject(c.Args())) == pack.Differs
}

func (j *judge) packRule(library *pack.Library, id string) *Rule {
	if library.Origin == pack.Builtin {
		return j.set.Named(id)
	}
	entry, err := library.Rule(id)
	if entry == nil {
		panic(fmt.Sprint("the pack with the rule ", id, " has just changed: ", err)) // Judge refuses the call
	}
	return fromPack(entry, library.Origin)
}
