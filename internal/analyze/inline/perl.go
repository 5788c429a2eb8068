package inline

import (
	"strings"
	"sync"

	"github.com/herma-guard/herma/internal/analyze/word"
)

var perl = sync.OnceValue(func() *dialect {
	d := newDialect(Perl)
	d.property("", "%ENV", environment)
	d.property("", "@ARGV", arguments(0))
	d.property("", "STDIN $_", stdin)
	d.property("", "$0 __FILE__", scriptFile)
	d.define("", "shift", perlShift)
	d.define("", "push", appended)
	d.define("", "join", func(m *machine, c call) value { return m.join(m.flatten(c.from(1).args), c.arg(0).word().Text) })
	d.define("", "sprintf", sprintf)
	d.define("", "chr", characters)
	d.define("", "pack", func(m *machine, c call) value {
		return packed(m, call{args: []value{list(m.flatten(c.from(1).args)...), c.arg(0)}})
	})
	d.define("", "decode_base64", decoder(fromBase64))
	d.define("", "unpack uncompress memGunzip", decoder(nil))
	d.define("", "eval", topical(evalText))
	d.define("", "system exec", system)
	d.define("", "readpipe", shellText)
	d.define("", "kill", swapped(kill))
	d.define("", "glob", func(m *machine, c call) value { return glob(m, call{args: []value{expandUser(m, c)}}) })
	d.define("", "tempdir", temporary)
	d.define("", "tempfile", func(m *machine, c call) value { return list(unknown(0), temporary(m, c)) })
	d.define("", "getcwd cwd", workingDirectory)
	d.define("", "dirname", dirname)
	d.define("Spec.", "catfile catdir", pathJoin)
	d.define("", "chdir", chdir)
	d.define("", "unlink", topical(onPaths(DeleteFile)))
	d.define("", "rmtree remove_tree", func(m *machine, c call) value {
		for len(c.args) > 1 && c.args[len(c.args)-1].kind == vNumber { // rmtree's flags
			c.args = c.args[:len(c.args)-1]
		}
		return onPaths(DeleteTree)(m, c)
	})
	d.define("", "rename", command("mv -T", 2))
	d.define("", "move", command("mv", 2))
	d.define("", "copy", command("cp", 2))
	d.define("", "symlink", command("ln -s", 2))
	d.define("", "chmod", swapped(setting("chmod", octal)))
	d.define("", "truncate", setting("truncate -s", length))
	d.define("", "open", perlOpen)
	d.define("", "get", request(0))
	d.define("", "getstore", download)
	d.define("Tiny.", "new", constant(object("agent", unknown(0))))
	d.define("UserAgent.", "new", constant(object("agent", unknown(0))))
	d.define("agent.", "get post put", request(1))
	d.define("INET.", "new", dial(0))
	d.define("", "inet_aton", dial(0))
	d.define("DBI.", "connect", database)
	d.define("database.", "do prepare", query)
	return d
})

// topical gives a builtin $_ when it has no argument.
func topical(h handler) handler {
	return func(m *machine, c call) value {
		if len(c.args) == 0 {
			c.args = []value{m.lookUp("$_")}
		}
		return h(m, c)
	}
}

func perlShift(m *machine, c call) value {
	from := c.arg(0)
	if from.kind == vNone {
		if m.scope.find("@_") == nil {
			m.globals.put("@_", &variable{value: m.lookUp("@ARGV")})
		}
		from = m.lookUp("@_")
	}
	if from.kind != vList || len(from.box.items) == 0 {
		return unknown(from.origin())
	}
	first := from.box.items[0]
	if !from.box.partial {
		from.box.items = from.box.items[1:]
	}
	return first
}

// perlOpen takes a handle, then a mode and a name, apart or in one string.
func perlOpen(m *machine, c call) value {
	whole := m.rewrite(m.join(m.flatten(c.from(1).args), " "), strings.TrimSpace).word()
	rest := func(mode string) word.Word {
		name := strings.TrimSpace(strings.TrimPrefix(whole.Text, mode))
		if strings.HasPrefix(name, ":") { // layers
			_, name, _ = strings.Cut(name, " ")
		}
		return whole.With(name)
	}
	switch mode := whole.Text[:min(2, len(whole.Text))]; {
	case (mode == "-|" || mode == "|-") && len(c.args) > 2:
		return system(m, c.from(2))
	case strings.HasPrefix(mode, "|"):
		return m.shell(rest("|"))
	case len(c.args) == 2 && strings.HasSuffix(whole.Text, "|"):
		return m.shell(whole.With(strings.TrimSuffix(whole.Text, "|")))
	case mode == ">&" || mode == "<&":
		return unknown(0)
	case mode == ">>":
		return m.create(AppendFile, rest(mode))
	case mode == "+<" || mode == "+>":
		return m.create(WriteFile, rest(mode))
	case strings.HasPrefix(mode, ">"):
		return m.create(WriteFile, rest(">"))
	}
	m.emit(ReadFile, rest("<"))
	return unknown(0)
}
