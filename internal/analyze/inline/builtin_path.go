package inline

import (
	"path"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// joinPath joins parts with slashes. With restarts, an absolute part drops those before it.
func (m *machine) joinPath(parts []value, restarts bool) value {
	return m.combine(parts, func(parts []value) value {
		var kept []value
		for i, v := range parts {
			w := v.word()
			if restarts && strings.HasPrefix(w.Text, "/") {
				kept = kept[:0]
			}
			if w.Text == "" {
				continue
			}
			if i < len(parts)-1 && !strings.HasSuffix(w.Text, "/") {
				if w.Text == word.Hole {
					w.Text = word.Some // an empty part adds no slash
				}
				kept = append(kept, text(w), known("/"))
			} else {
				kept = append(kept, text(w))
			}
		}
		if len(kept) == 0 {
			return known(".")
		}
		return m.join(kept, "")
	})
}

func pathJoin(m *machine, c call) value    { return m.joinPath(m.flatten(c.args), false) }
func pathResolve(m *machine, c call) value { return m.joinPath(c.args, true) }

func dirname(m *machine, c call) value {
	return m.rewrite(c.arg(0), func(name string) string {
		switch base := path.Base(name); {
		case word.HasHole(base) && !strings.Contains(name, "/"):
			return word.Some
		case base == "." || base == "..":
			return name + "/.."
		}
		if dir := path.Dir(strings.TrimSuffix(name, "/")); name != "/" {
			return dir
		}
		return name
	})
}

func basename(m *machine, c call) value {
	v := m.rewrite(c.arg(0), path.Base)
	v.Origin &^= anchored
	return v
}

func home(m *machine, _ call) value {
	if v, ok := m.environment["HOME"]; ok {
		return v
	}
	if m.src.Home == "" {
		return known(word.Some)
	}
	return known(m.src.Home)
}

func expandUser(m *machine, c call) value {
	w := c.arg(0).word()
	if w.Text != "~" && !strings.HasPrefix(w.Text, "~/") {
		return text(w)
	}
	return m.join([]value{home(m, c), text(w.With(w.Text[1:]))}, "")
}

// expandVariables fills in $NAME and ${NAME}.
func expandVariables(m *machine, c call) value {
	return m.fillIn(c.arg(0), '$', func(rest string) (value, int) {
		end := nameEnd(rest, 0)
		if strings.HasPrefix(rest, "{") {
			end = after(rest, 0, "}")
		}
		return getenv(0)(m, call{args: []value{known(strings.Trim(rest[:end], "{}"))}}), end
	})
}

func workingDirectory(m *machine, _ call) value {
	switch {
	case m.directory == "":
		return text(word.Word{Text: ".", Origin: anchored})
	case m.directory[0] == '/':
		return known(m.directory)
	}
	return known(".")
}

func scriptFile(m *machine, _ call) value {
	switch {
	case m.src.File == "":
		return text(word.Word{Text: "./" + word.Some, Origin: anchored})
	case m.src.File[0] == '/':
		return known(m.src.File)
	}
	return text(word.Word{Text: "./" + m.src.File, Origin: anchored})
}

func scriptDirectory(m *machine, c call) value {
	return dirname(m, call{args: []value{scriptFile(m, c)}})
}

func temporary(m *machine, c call) value {
	dir := c.option("dir")
	if dir.kind == vNone {
		dir = known("/tmp")
	}
	return m.callBack(c, m.joinPath([]value{dir, known(word.Fresh)}, false))
}

var temporaryRoot = value{kind: vText, Word: word.Word{Text: "/tmp"}}

func listing(m *machine, pattern value) value {
	v := m.rewrite(pattern, word.Glob)
	v.Origin |= word.Listing
	return v
}

// matching lists, as objects of a class, what a pattern finds. A ** may stand for no folder at all.
func matching(m *machine, class string, pattern value) value {
	found := someOf(object(class, listing(m, pattern)))
	if strings.Contains(pattern.key(), "**/") {
		found.box.add(object(class, listing(m, m.rewrite(pattern, func(s string) string { return strings.ReplaceAll(s, "**/", "") }))))
	}
	return found
}

func glob(m *machine, c call) value {
	found := matching(m, "", c.arg(0, "pathname"))
	if last := c.arg(max(1, len(c.args)-1)); last.kind == vFunction && m.dialect.syntax == Ruby {
		mapped(m, call{args: []value{found, last}})
	}
	return found
}

// names lists the entries of a folder without the folder.
func names(m *machine, c call) value { return m.callBack(c, someOf(listing(m, known("*")))) }

// below lists, as objects of a class, what matches the second argument in the first.
func below(class, between string) handler {
	return func(m *machine, c call) value {
		parts := []value{c.arg(0), known(between), c.arg(1)}
		if parts[0].kind == vNone {
			parts[0] = known(".")
		}
		if parts[2].kind != vText {
			parts[2] = known("*")
		}
		return matching(m, class, m.joinPath(parts, false))
	}
}

func environment(m *machine, _ call) value {
	if m.src.Secrets == nil {
		return object("env", unknown(word.Secret))
	}
	return object("env", unknown(m.src.Secrets.Environment()))
}

// getenv reads the variable that argument i names.
func getenv(i int) handler {
	return func(m *machine, c call) value {
		name, _ := c.arg(i).literal()
		if v, ok := m.environment[name]; ok {
			return v
		}
		switch {
		case len(c.args) == 0:
			return environment(m, c)
		case name == "HOME":
			return home(m, c)
		case name == "PWD":
			return workingDirectory(m, c)
		case name == "TMPDIR":
			return temporaryRoot
		case isSecretName(name):
			return unknown(word.Secret | m.secretIn(name))
		}
		return m.either(unknown(m.secretIn(name)), c.arg(i+1, "default"))
	}
}

func isSecretName(name string) bool {
	for piece := range strings.SplitSeq(word.Lower(name[:min(len(name), longestName)]), "_") {
		if listed(" key apikey token secret password passwd pass credential credentials pgpassword ", piece) {
			return true
		}
	}
	return false
}

// arguments lists the program's arguments after n names that come before them.
func arguments(n int) handler {
	return func(m *machine, c call) value {
		if !m.afford(len(m.src.Args)) {
			return someOf(unknown(lost))
		}
		all := list()
		for range n {
			all.box.add(scriptFile(m, c))
		}
		for _, arg := range m.src.Args {
			all.box.add(text(arg))
		}
		return all
	}
}

func stdin(m *machine, _ call) value {
	if m.src.Stdin.Text == "" {
		return object("file", unknown(m.src.Stdin.Origin))
	}
	return object("file", text(m.src.Stdin))
}
