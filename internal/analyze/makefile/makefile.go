// Package makefile finds the shell commands that make may run for some goals.
// It follows explicit rules and plain variables; the rest is unknown text.
package makefile

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// Command is a line of a recipe, or the text of a $(shell …).
type Command struct {
	Text        string // may hold holes
	Line        int
	Conditional bool
}

type rule struct {
	prerequisites []string
	recipe        []Command // not yet expanded
}

type reader struct {
	variables map[string]string
	fixed     map[string]bool // by the command line
	rules     map[string][]*rule
	first     string // the default goal
	at        Command
	budget    int // bytes that expansion may still produce
	commands  []Command
}

// Commands returns what may run for make's operands, which are goals and assignments.
// It reports false if the file expands to too much to follow.
func Commands(text, dir string, operands []string) (commands []Command, complete bool) {
	r := &reader{
		variables: map[string]string{"MAKE": "make", "RM": "rm -f", "CC": "cc", "CXX": "c++", "AR": "ar", "CURDIR": dir, "PWD": dir, "HOME": "$${HOME}"},
		fixed:     map[string]bool{}, rules: map[string][]*rule{}, budget: 1<<20 + 32*len(text),
	}
	var goals []string
	for _, operand := range operands {
		if name, value, isAssignment := strings.Cut(operand, "="); isAssignment {
			r.variables[name], r.fixed[name] = value, true
		} else {
			goals = append(goals, operand)
		}
	}
	r.read(text)
	if len(goals) == 0 {
		if goals = []string{r.first}; r.variables[".DEFAULT_GOAL"] != "" {
			goals = strings.Fields(r.expand("$(.DEFAULT_GOAL)", 0))
		}
	}
	r.build(goals)
	return r.commands, r.budget >= 0
}

func (r *reader) read(text string) {
	var current *rule
	lines, conditions := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n"), 0
	for next := 0; next < len(lines); next++ {
		start := next
		for strings.HasSuffix(lines[next], `\`) && next+1 < len(lines) {
			next++
		}
		line := strings.Join(lines[start:next+1], "\n")
		r.at = Command{Line: start + 1, Conditional: conditions > 0}
		if recipe, ok := strings.CutPrefix(line, "\t"); ok && current != nil {
			current.recipe = append(current.recipe, r.here(recipe))
			continue
		}
		line, _, _ = strings.Cut(strings.ReplaceAll(line, "\\\n", " "), "#")
		line = strings.TrimPrefix(strings.TrimPrefix(strings.TrimSpace(line), "override "), "export ")
		switch directive, rest, _ := strings.Cut(line, " "); directive {
		case "", "else":
		case "ifeq", "ifneq", "ifdef", "ifndef":
			conditions++
		case "endif":
			conditions--
		case "define":
			start = next + 1
			for next < len(lines) && strings.TrimSpace(lines[next]) != "endef" {
				next++
			}
			r.assign(strings.TrimRight(rest, " :?+="), "=", strings.Join(lines[min(start, next):next], "\n"))
		default:
			current = r.statement(line)
		}
	}
}

func (r *reader) here(text string) Command {
	command := r.at
	command.Text = text
	return command
}

// statement reads an assignment or the head of a rule, and returns the rule.
func (r *reader) statement(line string) *rule {
	i := indexOutside(line, ":=")
	if i < 0 {
		return nil
	}
	if rest := strings.TrimLeft(line[i:], ":"); strings.HasPrefix(rest, "=") {
		name := strings.TrimRight(line[:i], "?+!")
		r.assign(strings.TrimSpace(name), line[len(name):len(line)-len(rest)+1], strings.TrimSpace(rest[1:]))
		return nil
	}
	needs, recipe, hasRecipe := strings.Cut(strings.TrimLeft(line[i:], ":"), ";")
	if j := indexOutside(needs, "="); j >= 0 { // a variable of these targets alone
		r.assign(strings.Trim(needs[:j], " \t:?+"), "=", word.Some)
		return nil
	}
	made := &rule{prerequisites: strings.Fields(r.expand(needs, 0))}
	if hasRecipe {
		made.recipe = []Command{r.here(recipe)}
	}
	for target := range strings.FieldsSeq(r.expand(line[:i], 0)) {
		r.rules[target] = append(r.rules[target], made)
		if r.first == "" && !strings.HasPrefix(target, ".") && !strings.Contains(target, "%") {
			r.first = target
		}
	}
	return made
}

func (r *reader) assign(name, operator, value string) {
	old, defined := r.variables[name]
	switch operator {
	case "?=":
		if defined {
			return
		}
	case "+=":
		r.budget -= len(old)
		value = old + " " + value
	case "!=":
		value = r.call("shell", value, 0)
	case "=":
	default:
		value = strings.ReplaceAll(r.expand(value, 0), "$", "$$")
	}
	if r.at.Conditional && (defined || value == "") || r.budget < 0 {
		value = word.Hole // the other branch may have been taken
	}
	if !r.fixed[name] {
		r.variables[name] = value
	}
}

// build takes every target to be out of date.
func (r *reader) build(targets []string) {
	for len(targets) > 0 && r.budget >= 0 {
		target := targets[len(targets)-1]
		targets = targets[:len(targets)-1]
		rules := r.rules[target]
		delete(r.rules, target)
		r.variables["@"] = target
		for _, made := range rules {
			r.budget -= len(made.prerequisites) + len(made.recipe)
			targets = append(targets, made.prerequisites...)
			for _, r.at = range made.recipe {
				r.run(r.expand(r.at.Text, 0))
			}
		}
	}
	slices.SortStableFunc(r.commands, func(a, b Command) int { return a.Line - b.Line })
}

// run notes a command, without the signs that tell make how to run it.
func (r *reader) run(text string) {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if i == 0 || !strings.HasSuffix(lines[i-1], `\`) {
			lines[i] = strings.TrimLeft(line, " \t@-+")
		}
	}
	if text = strings.Join(lines, "\n"); text != "" {
		r.commands = append(r.commands, r.here(text))
	}
}
