package inline

import (
	"path"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
)

func (m *machine) shell(script word.Word) value {
	m.emit(Shell, script.With(word.Unglob(script.Text)))
	return outputOf(script.Text)
}

// outputOf is what a command line prints.
func outputOf(line string) value {
	switch program := programOf(line); {
	case program == "curl" || program == "wget":
		return unknown(word.Network)
	case program == "pgrep" || program == "pidof":
		return unknown(word.Processes)
	case listed(" base64 xxd gunzip zcat ", program):
		return unknown(word.Decoded)
	}
	return unknown(0)
}

func programOf(line string) string {
	program, _, _ := strings.Cut(strings.TrimSpace(line[:min(len(line), 256)]), " ")
	return path.Base(program)
}

// shellText gives the first argument to a shell.
func shellText(m *machine, c call) value {
	return m.combine([]value{c.arg(0, "args", "cmd", "command")}, func(one []value) value {
		script := one[0].word()
		if c.option("cwd", "chdir").kind != vNone {
			return m.exec([]value{known("sh"), known("-c"), text(script.With(word.Unglob(script.Text)))}, c)
		}
		output := m.shell(script)
		m.feed(script, c.option("input").Word)
		return m.callBack(c, output)
	})
}

// exec runs a program, under the options of c.
func (m *machine) exec(argv []value, c call) value {
	if len(argv) == 0 {
		return unknown(0)
	}
	first := 0
	if dir := c.option("cwd", "chdir"); dir.kind != vNone {
		argv, first = append([]value{known("env"), known("-C"), dir}, argv...), 3
	}
	return m.callBack(c, m.combine(argv, func(argv []value) value {
		words := make([]word.Word, len(argv))
		for i, v := range argv {
			words[i] = v.word()
		}
		m.emit(Exec, words...)
		if input := c.option("input"); len(argv) == first+1 && input.kind != vNone {
			m.feed(words[first], input.word())
		}
		return outputOf(words[first].Text)
	}))
}

// feed reports input that a command line takes as code.
func (m *machine) feed(line, input word.Word) {
	program := programOf(line.Text)
	_, operands, _ := strings.Cut(strings.TrimSpace(line.Text[:min(len(line.Text), 256)]), " ")
	switch {
	case input.Text == "":
	case listed(" psql mysql mariadb sqlite3 ", program):
		m.readSQL(input)
	case operands != "" && !listed(" - -s -e -x -ex ", operands):
	case listed(" sh bash dash zsh ksh ", program):
		m.shell(input)
	case listed(" python python3 node perl ruby php ", program):
		m.emit(Exec, literal(program), literal(codeFlag(program)), input)
	}
}

func codeFlag(interpreter string) string {
	switch interpreter {
	case "python", "python3":
		return "-c"
	case "php":
		return "-r"
	}
	return "-e"
}

// spawn runs a program and arguments, given one by one or in lists.
func spawn(m *machine, c call) value {
	argv := m.flatten(c.args)
	if len(argv) == 0 {
		argv = m.flatten([]value{c.option("cmd", "args")})
	} else if c.option("args").kind == vList {
		argv = append(argv, m.flatten([]value{c.option("args")})...)
	}
	if c.option("shell").isSet() {
		options := c.named
		if last := c.arg(max(0, len(c.args)-1)); last.kind == vDict {
			options = last
		}
		return shellText(m, call{[]value{m.join(argv, " ")}, options})
	}
	return m.exec(argv, c)
}

// child starts a program, and returns a handle on its input.
func child(m *machine, c call) value {
	process := handle(&written{action: -1, pipe: m.join(m.flatten(c.args), " ").word()})
	process.name, process.Word = "child", spawn(m, c).word()
	return process
}

// system gives one argument to a shell, and runs several as a program.
func system(m *machine, c call) value {
	if argv := m.flatten(c.args); len(argv) == 1 {
		return shellText(m, call{argv, c.named})
	}
	return spawn(m, c)
}

// popen runs a command, and returns a file that is its output and its input.
func popen(m *machine, c call) value {
	pipe := handle(&written{action: -1, pipe: m.join(m.flatten([]value{c.arg(0)}), " ").word()})
	pipe.Word = system(m, call{args: []value{c.arg(0)}}).word()
	return m.callBack(c, pipe)
}

// kill takes a process and a signal.
func kill(m *machine, c call) value {
	signal := known("TERM")
	switch given := c.arg(1); given.kind {
	case vSymbol:
		signal = known(strings.TrimPrefix(given.name[strings.LastIndexByte(given.name, '.')+1:], "SIG"))
	case vText, vNumber:
		signal = text(given.With(strings.TrimPrefix(given.Text, "SIG")))
	}
	return m.exec(append([]value{known("kill"), m.join([]value{known("-"), signal}, "")}, m.flatten([]value{c.arg(0)})...), call{})
}

func evalText(m *machine, c call) value {
	if c.arg(0).kind == vFunction || c.arg(0).kind == vNone {
		return m.callBack(c, unknown(0))
	}
	return m.runText(c.arg(0).word())
}

// request fetches the URL in argument i. Headers are not counted as data, since
// sending a key in one is how a service is called.
func request(i int) handler {
	return func(m *machine, c call) value {
		target := c.arg(i, "url")
		if target.kind == vDict {
			target = call{named: target}.option("url", "hostname", "host")
		}
		if target.name == "request" {
			return m.callBack(c, unknown(word.Network))
		}
		args := []word.Word{target.word()}
		for _, data := range [...]value{c.arg(i + 1), c.option("data"), c.option("json"), c.option("body"), c.option("files"), c.option("params")} {
			if options := data.kind == vDict && m.dialect.syntax == JavaScript && data == c.arg(i+1); data.kind != vNone && data.kind != vFunction && !options {
				args = append(args, data.word())
			}
		}
		m.emit(Connect, args...)
		if method := c.option("method"); word.Lower(method.Text) == "delete" || i == 1 && word.Lower(c.arg(0).Text) == "delete" {
			m.sendDelete(target)
		}
		return m.callBack(c, connection(target))
	}
}

func deleteRequest(m *machine, c call) value {
	m.sendDelete(c.arg(0, "url"))
	return request(0)(m, c)
}

// sendDelete reads the request as curl's. One to a host that is not known is most often a test of the project's own server.
func (m *machine) sendDelete(target value) {
	if url := target.word(); isURL(url.Text) && word.IsLiteral(strings.SplitN(url.Text, "/", 4)[2]) {
		m.emit(Exec, literal("curl"), literal("-X"), literal("DELETE"), url)
	}
}

// connection is a socket, a request or a response: it reads as downloaded text.
func connection(address value) value {
	return value{kind: vText, name: "socket", Word: word.Unknown(word.Network), box: &box{self: &address}}
}

func newSocket(*machine, call) value { return connection(unknown(0)) }

// dial connects to the host in argument i, or in the pair that is there.
func dial(i int) handler {
	return func(m *machine, c call) value {
		host := c.option("host", "hostname", "PeerAddr")
		if host.kind == vNone {
			host = c.arg(i)
		}
		if host.kind == vList && len(host.box.items) > 0 {
			host = host.box.items[0]
		}
		if host.kind == vNumber || host.kind == vFunction {
			host = known("localhost")
		}
		m.emit(Connect, host.word())
		if socket := c.arg(0); socket.name == "socket" && socket.box != nil {
			*socket.box.self = host
		}
		return m.callBack(c, connection(host))
	}
}

func send(m *machine, c call) value {
	if socket := c.arg(0); socket.name == "socket" && socket.box != nil && len(c.args) > 1 {
		m.emit(Connect, socket.box.self.word(), m.join(m.flatten(c.args[1:]), " ").word())
	}
	return unknown(word.Network)
}

// redirect notices a socket that becomes the input of a program, as in a reverse shell.
func redirect(m *machine, c call) value {
	if c.arg(0).origin()&word.Network != 0 {
		m.emit(Eval, word.Unknown(word.Network))
	}
	return value{}
}

func download(m *machine, c call) value {
	body := request(0)(m, call{args: []value{c.arg(0, "url")}})
	if name := c.arg(1, "filename"); name.kind != vNone {
		writeFile(WriteFile)(m, call{args: []value{name, body}})
	}
	return unknown(0)
}

func quotedForShell(m *machine, c call) value {
	return m.rewrite(c.arg(0), func(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" })
}

func isURL(name string) bool {
	return strings.HasPrefix(name, "http://") || strings.HasPrefix(name, "https://") || strings.HasPrefix(name, "ftp://")
}
