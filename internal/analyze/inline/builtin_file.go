package inline

import (
	"strconv"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// written is a file or a pipe that the program opened, and what it has put there.
type written struct {
	action int // its index, or -1 for a pipe
	parts  []word.Word
	pipe   word.Word // the command that reads it
}

func pathArgument(c call) value {
	path := c.arg(0, "path", "file", "name", "filename")
	if c.option("dir_fd").kind != vNone && path.kind == vText && !strings.HasPrefix(path.Text, "/") {
		path.Text = word.Some + "/" + path.Text // it starts in a folder that was opened earlier
	}
	return path
}

// onPath reports an action on the first argument.
func onPath(kind Kind) handler {
	return func(m *machine, c call) value {
		m.combine([]value{pathArgument(c)}, func(one []value) value {
			m.emit(kind, one[0].word())
			return value{}
		})
		return m.callBack(c, unknown(0))
	}
}

// onPaths reports an action on every argument, lists included.
func onPaths(kind Kind) handler {
	return func(m *machine, c call) value {
		for _, v := range m.flatten(c.args) {
			onPath(kind)(m, call{args: []value{v}})
		}
		return unknown(0)
	}
}

// removal deletes a tree if the options say so, and otherwise as plain does.
func removal(plain handler) handler {
	return func(m *machine, c call) value {
		if options := c.arg(1); c.option("recursive").isSet() || options.kind != vNone && options.kind != vDict && options.kind != vFunction {
			return onPath(DeleteTree)(m, c)
		}
		return plain(m, c)
	}
}

func chdir(m *machine, c call) value {
	dir := pathArgument(c).word()
	m.emit(Chdir, dir)
	if dir = m.export(dir); m.out.branches == 0 && strings.HasPrefix(dir.Text, "/") {
		m.directory = dir.Text
	} else {
		m.directory = word.Some
	}
	return m.callBack(c, unknown(0))
}

func readFile(m *machine, c call) value {
	name := pathArgument(c).word()
	switch {
	case name.Text == "0" || name.Text == "/dev/stdin" || name.Text == "php://stdin":
		return m.callBack(c, stdin(m, c))
	case (m.dialect.syntax == PHP || m.dialect.syntax == Ruby) && isURL(name.Text):
		return request(0)(m, call{args: []value{text(name)}})
	}
	if strings.HasPrefix(c.option("flag", "flags").Text, "w") {
		m.create(WriteFile, name)
	}
	m.emit(ReadFile, name)
	content := unknown(m.secretAt(name))
	if file := m.contents[name.Text]; file != nil {
		content = m.content(file)
	}
	return m.callBack(c, object("file", content))
}

func (m *machine) content(file *written) value {
	if !m.afford(len(file.parts)) {
		return unknown(lost)
	}
	parts := make([]value, len(file.parts))
	for i, w := range file.parts {
		parts[i] = text(w)
	}
	return m.join(parts, "")
}

func (m *machine) create(kind Kind, name word.Word) value {
	file := &written{action: len(m.out.actions)}
	if m.emit(kind, name); !m.out.gaveUp {
		m.files, m.contents[name.Text] = append(m.files, file), file
	}
	return handle(file)
}

func handle(file *written) value {
	return value{kind: vText, name: "file", Word: word.Unknown(0), box: &box{file: file}}
}

// writeFile writes the second argument to the file that the first names.
func writeFile(kind Kind) handler {
	return func(m *machine, c call) value {
		kind := kind
		if strings.HasPrefix(c.option("flag", "flags", "mode").Text, "a") || c.option("append").isSet() || c.arg(2).name == "file_append" {
			kind = AppendFile
		} else if strings.HasPrefix(c.option("flag").Text, "w") {
			kind = WriteFile
		}
		file := m.create(kind, pathArgument(c).word())
		if content := c.arg(1, "data"); content.kind != vNone && content.kind != vDict {
			writeTo(m, call{args: []value{file, content}})
		}
		m.callBack(c, unknown(0))
		return file
	}
}

// openFile opens the first argument in the mode of the second.
func openFile(m *machine, c call) value {
	mode, block := c.arg(1, "mode"), c.arg(max(0, len(c.args)-1))
	var file value
	flags := mode.Text[:min(len(mode.Text), 4)]
	if end := strings.IndexAny(flags, ":|"); end >= 0 { // an encoding or a compression follows
		flags = flags[:end]
	}
	switch {
	case pathArgument(c).kind == vNumber && pathArgument(c).Text != "0":
		return unknown(0)
	case mode.kind == vText && strings.Contains(flags, "a"), strings.HasSuffix(mode.name, "APPEND"):
		file = m.create(AppendFile, pathArgument(c).word())
	case mode.kind == vText && (strings.ContainsAny(flags, "wxc+") || !word.IsLiteral(flags)), strings.HasSuffix(mode.name, "WRONLY"):
		file = m.create(WriteFile, pathArgument(c).word())
	default:
		file = readFile(m, call{args: []value{pathArgument(c)}})
	}
	if block.kind == vFunction {
		m.invoke(block, call{args: []value{file}})
	}
	return file
}

// truncateOpen cuts a file that is open, so that it is no longer only added to.
func truncateOpen(m *machine, c call) value {
	if b := c.arg(0).box; b != nil && b.file != nil && b.file.action >= 0 && !m.out.gaveUp {
		m.out.actions[b.file.action].Kind = WriteFile
	}
	return m.callBack(c, unknown(0))
}

// unpack reports an archive that is unpacked into the folder in the second argument.
func unpack(m *machine, c call) value {
	argv := []value{known("tar"), known("-x")}
	if dir := c.arg(1, "path", "extract_dir"); dir.kind != vNone {
		argv = append(argv, known("-C"), dir)
	}
	return m.exec(argv, call{})
}

func writeTo(m *machine, c call) value {
	target := c.arg(0)
	if target.box == nil || target.box.file == nil {
		return unknown(0)
	}
	m.sinks++
	for _, v := range m.flatten(c.args[1:]) {
		if file := target.box.file; file.action < 0 {
			m.feed(file.pipe, v.word())
		} else {
			file.parts = append(file.parts, v.word())
		}
	}
	return unknown(0)
}

// printTo writes a line to the file that the named argument "file" gives.
func printTo(m *machine, c call) value {
	if file := c.option("file"); file.name == "file" {
		writeTo(m, call{args: []value{file, m.join(c.args, " "), known("\n")}})
		return value{}
	}
	return printed(m, c)
}

// closeFiles adds what was written to the actions that opened the files.
func (m *machine) closeFiles() {
	for _, file := range m.files {
		content := m.content(file).word()
		content.Origin &^= anchored | lost
		if len(file.parts) > 0 && (!isUnknown(content.Text) || content.Origin != 0) {
			action := &m.out.actions[file.action]
			action.Args = append(action.Args, content)
		}
	}
}

// command reports the call as the program that does the same, given count of its arguments.
func command(program string, count int) handler {
	return func(m *machine, c call) value {
		var argv []value
		for field := range strings.FieldsSeq(program) {
			argv = append(argv, known(field))
		}
		operands := []value{c.arg(0, "src", "path"), c.arg(1, "dst", "target")}
		for _, operand := range operands[:count] {
			argv = append(argv, m.operands(operand)...)
		}
		m.exec(argv, call{})
		return m.callBack(c, unknown(0))
	}
}

// operands keeps paths from being taken for options.
func (m *machine) operands(v value) []value {
	paths := m.flatten([]value{m.orUnknown(v)})
	for i, name := range paths {
		if strings.HasPrefix(name.Text, "-") {
			paths[i] = m.join([]value{known("./"), name}, "")
		}
	}
	return paths
}

// setting reports a call of the form (path, setting) as "program setting path".
func setting(program string, show func(value) value) handler {
	return func(m *machine, c call) value {
		var argv []value
		for field := range strings.FieldsSeq(program) {
			argv = append(argv, known(field))
		}
		argv = append(argv, show(c.arg(1, "mode", "user", "uid", "length")))
		m.exec(append(argv, m.operands(pathArgument(c))...), call{})
		return m.callBack(c, unknown(0))
	}
}

func octal(mode value) value {
	if n, ok := mode.integer(); ok && mode.kind == vNumber {
		return known(strconv.FormatInt(int64(n), 8))
	}
	return owner(mode)
}

func owner(v value) value {
	if w := v.word(); w.Text != word.Hole {
		return text(w)
	}
	return known(word.Some)
}

func length(v value) value {
	if v.kind == vNone || v.kind == vFunction {
		return known("0")
	}
	return owner(v)
}
