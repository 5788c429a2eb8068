package shell

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/secrets"
)

// Showing is output that reaches whoever runs the command, and may hold secrets.
type Showing struct {
	Site
	Program string
	Origin  word.Origin // see [Report.Secrets]
}

// note numbers a secret, and returns the origin of text that holds it.
func (w *walker) note(secret programs.Secret) word.Origin {
	number, isNumbered := w.numbers[secretKey{secret.Keeper, secret.Name, secret.Place}]
	if isPlain := secret.Files == nil && secret.Lines == nil; !isPlain || !isNumbered {
		number, w.report.Secrets = len(w.report.Secrets), append(w.report.Secrets, secret)
		if isPlain {
			if w.numbers == nil {
				w.numbers = map[secretKey]int{}
			}
			w.numbers[secretKey{secret.Keeper, secret.Name, secret.Place}] = number
		}
	}
	return word.Holding(number, word.Whole)
}

type secretKey struct {
	keeper programs.Keeper
	name   string
	place  programs.Place
}

// Note returns the origin of text that holds a secret.
func (c *command) Note(secret programs.Secret) word.Origin {
	secret.Place = c.st.machine.place
	return c.w.note(secret)
}

// Narrow returns the origin of the lines that pass a filter.
func (c *command) Narrow(origin word.Origin, filter *programs.LineFilter) word.Origin {
	const mostFollowed = 64 // keeps the cost linear
	if len(c.w.report.Secrets) > mostFollowed || origin&word.Encoded != 0 {
		return origin
	}
	var before, after word.Origin
	for number, secret := range c.w.report.Secrets {
		if bit := word.Holding(number, word.Whole); origin&bit != 0 {
			secret.Lines = append(slices.Clip(secret.Lines), filter)
			before, after = before|bit, after|c.w.note(secret)
		}
	}
	return origin&^before | after
}

// show records what reaches the terminal.
func (c *command) show(origin word.Origin) {
	if origin&word.Secrets == 0 {
		return
	}
	showing := Showing{Site: c.f.site, Origin: origin}
	if c.call != nil {
		showing.Program = c.call.Name
	}
	c.w.report.Shown = append(c.w.report.Shown, showing)
}

// showWritten covers the files that stand for the command's own output.
func (c *command) showWritten(e *programs.Effect) {
	switch origin := e.Content.Origin & word.Secrets; {
	case origin == 0 || !e.Kind.Changes():
	case isStandardOutput(e.Target.Text):
		c.Print(unknownStream(origin))
	case getopt.Listed("/dev/stderr /dev/tty /dev/fd/2 /proc/self/fd/2", e.Target.Text):
		c.show(origin)
	}
}

// trace covers set -x, which prints each command's words.
func (c *command) trace(words ...word.Word) {
	if c.st.vars.find(keyTrace) != nil && slices.ContainsFunc(c.st.get(keyTrace).values, func(v value) bool { return v.words != nil }) {
		c.show(word.Concat(words...).Origin)
	}
}

// secretIn returns the origin of a variable that the shell has started with.
func (m *Machine) secretIn(name string) word.Origin {
	if m.walker == nil || !isName(name) || m.place == programs.Disposable {
		return 0
	}
	if name == strings.ToUpper(name) && secrets.NamesSecret(name) || m.HoldsSecret != nil && m.HoldsSecret(name) {
		return m.walker.note(programs.Secret{Keeper: programs.InVariable, Name: name, Place: m.place})
	}
	return 0
}

// Variable returns a variable's value, as far as it is known.
func (c *command) Variable(name string) word.Word {
	if !isName(name) {
		return word.Unknown(0)
	}
	return c.lookup(name).first()
}

// Environment returns the origin of a list of all variables.
func (c *command) Environment() word.Origin {
	origin := c.Note(programs.Secret{Keeper: programs.InEnvironment})
	c.st.vars.leaves(func(name string) {
		c.w.fuel--
		for _, v := range c.st.get(name).values {
			origin |= v.first().Origin & word.Secrets
		}
	})
	return origin | word.Secret
}

// load notes that variables of unknown names have been set from text of some origin.
func (c *command) load(origin word.Origin) {
	if origin &= word.Secrets; origin != 0 {
		c.st = c.st.put(keyLoaded, c.st.get(keyLoaded).with(scalar(word.Unknown(origin))))
	}
}

// loadedFrom returns the origin of a value that is assigned in a secret file.
func (c *command) loadedFrom(name, text string) word.Origin {
	if script := c.f.site.Script; script != nil && secrets.IsSecretFile(word.Base(script.Path)) && word.IsLiteral(text) && secrets.WorthMasking(name, text) {
		origin := c.Note(programs.Secret{Keeper: programs.InFile, Name: script.Path})
		if slices.ContainsFunc(secrets.InFile(name+"="+text), func(v secrets.Value) bool { return v.Lead != "" }) {
			return origin.As(word.Altered) // without its name, a short value is not recognised
		}
		return origin
	}
	return 0
}

// secretAt returns the origin of what a file holds, if its name says that this may be a secret.
func (c *command) secretAt(name word.Word, absolute, resolved string) word.Origin {
	base := word.Base(absolute)
	switch mark := word.IndexMark(absolute); {
	case mark >= 0 && name.Origin&word.Listing != 0 && strings.Contains(name.Text, "/") && strings.HasPrefix(absolute, "/"): // what find has found
		only := strings.NewReplacer(word.Some, "*", word.Hole, "*").Replace(word.Unglob(base))
		root := absolute[:max(1, strings.LastIndexByte(absolute[:mark], '/'))]
		return c.Note(programs.Secret{Keeper: programs.InTree, Name: root, Files: &programs.FileFilter{Only: []string{only}}})
	case strings.Contains(absolute, "/run/secrets/") && !getopt.Listed("namespace ca.crt", base): // where containers are handed theirs
		return c.Note(programs.Secret{Keeper: programs.InStore, Name: absolute})
	case word.HasGlob(base) || paths.MayHoldSecret(base):
		return c.Note(programs.Secret{Keeper: programs.InFile, Name: absolute})
	case resolved != absolute && paths.MayHoldSecret(word.Base(resolved)):
		return c.Note(programs.Secret{Keeper: programs.InFile, Name: resolved})
	}
	return 0
}

// inForm returns words whose secrets have been brought into another form.
func inForm(words []word.Word, form word.Form) []word.Word {
	words = slices.Clone(words)
	for i := range words {
		words[i].Origin = words[i].Origin.As(form)
	}
	return words
}

// File returns the origin of the secrets in a file.
func (c *command) File(name word.Word) word.Origin { return c.Content(name).Origin & word.Secrets }
