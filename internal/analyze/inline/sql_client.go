package inline

import (
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// reachOutside reports the SQL at i if it uses a file or a program.
func (r *sqlReader) reachOutside(s statement, i int) {
	t, operand := s[i], s.at(i+1)
	if operand.is("(") {
		operand = s.at(i + 2)
	}
	if operand.kind != sqlString {
		return
	}
	copies := s[0].is("COPY")
	var kind Kind
	switch {
	case t.is("PROGRAM") && s.at(i-1).isAny("TO", "FROM"), t.is("xp_cmdshell"):
		kind = Shell
	case t.is("TO") && copies, t.isAny("OUTFILE", "DUMPFILE", "writefile"), t.is("INTO") && s[0].is("VACUUM"):
		kind = WriteFile
	case t.is("FROM") && copies, t.isAny("INFILE", "readfile", "load_file", "pg_read_file", "read_text"):
		kind = ReadFile
	default:
		return
	}
	r.out.add(kind, int(t.offset), part(r.code, operand.text))
}

// clientCommand reads a command that the client runs itself, if one starts here.
func (r *sqlReader) clientCommand() bool {
	src := r.code.Text
	switch c := src[r.pos]; {
	case c == '\\' && r.dialect == PostgreSQL:
		r.psqlCommand()
	case c == '\\' && r.dialect == MySQL:
		r.mysqlEscape()
	case len(r.tokens) > 0:
		return false
	case c == '.' && r.dialect == SQLite:
		r.dotCommand()
	case c == '#' && r.dialect == SQLite:
		r.pos = lineEnd(src, r.pos)
	case isLetter(c) && r.dialect == MySQL:
		end := nameEnd(src, r.pos)
		return isBlank(byteAt(src, end)) && r.mysqlCommand(word.Lower(src[r.pos:end]), end)
	default:
		return false
	}
	return true
}

// restOfLine consumes the line from i on.
func (r *sqlReader) restOfLine(i int) string {
	r.pos = lineEnd(r.code.Text, i)
	return strings.TrimSpace(r.code.Text[min(i, r.pos):r.pos])
}

func (r *sqlReader) use(kind Kind, offset int, text string) {
	if text != "" {
		r.out.add(kind, offset, part(r.code, text))
	}
}

// fileOrPipe reports an operand that names a file or, after a bar, a command.
func (r *sqlReader) fileOrPipe(kind Kind, offset int, operand string) {
	if command, piped := strings.CutPrefix(unquote(operand), "|"); piped {
		r.use(Shell, offset, strings.TrimSpace(command))
	} else if names := fields(operand); len(names) > 0 {
		r.use(kind, offset, names[0])
	}
}

func (r *sqlReader) psqlCommand() {
	src, start := r.code.Text, r.pos
	end := nameEnd(src, start+1)
	if byteAt(src, start+1) == '!' {
		r.use(Shell, start, r.restOfLine(start+2))
		return
	}
	name := src[start+1 : end]
	if strings.EqualFold(name, "copy") {
		r.readString(sqlToken{offset: int32(start)}, "COPY "+quoteCopyFile(r.restOfLine(end)))
		return
	}
	if name == "gexec" {
		r.tokens.matchParentheses()
		for i := 0; i < len(r.tokens); i++ {
			if t := r.tokens[i]; t.kind == sqlString {
				var text string
				text, i = r.tokens.concatenation(i)
				r.readString(t, text)
			}
		}
	}
	if strings.HasPrefix(name, "g") || name == "watch" {
		r.endStatement()
	}
	operand := r.psqlOperand(end)
	switch name {
	case "o", "out", "g", "gx", "w", "write":
		r.fileOrPipe(WriteFile, start, operand)
	case "i", "ir", "include", "include_relative":
		r.fileOrPipe(ReadFile, start, operand)
	case "cd":
		r.fileOrPipe(Chdir, start, operand)
	}
}

// psqlOperand consumes the arguments of a command, which end at the next
// backslash, and reports those in backquotes.
func (r *sqlReader) psqlOperand(start int) string {
	src := r.code.Text
	if byteAt(src, skipBlanks(src, start)) == '|' {
		return r.restOfLine(start)
	}
	end := start
	for ; end < len(src) && src[end] != '\n' && src[end] != '\\'; end++ {
		if quote := src[end]; quote == '\'' || quote == '`' {
			opened := end
			for end++; end < len(src) && src[end] != quote && src[end] != '\n'; {
				end++
			}
			if quote == '`' {
				r.use(Shell, opened, src[opened+1:end])
			}
			if byteAt(src, end) != quote {
				break
			}
		}
	}
	r.pos = end
	if strings.HasPrefix(src[end:], `\\`) {
		r.pos += 2
	}
	return strings.TrimSpace(src[start:end])
}

// quoteCopyFile quotes the file name that \copy, unlike COPY, takes bare.
func quoteCopyFile(line string) string {
	words := strings.Fields(line)
	for i := len(words) - 2; i >= 0; i-- {
		if !strings.EqualFold(words[i], "to") && !strings.EqualFold(words[i], "from") {
			continue
		}
		switch file := words[i+1]; word.Lower(strings.TrimSuffix(file, ";")) {
		case "program", "stdin", "stdout", "pstdin", "pstdout":
		default:
			if !strings.ContainsAny(strings.Join(words[i+1:], ""), "'") && !strings.HasSuffix(file, ")") {
				words[i+1] = "'" + file + "'"
				return strings.Join(words, " ")
			}
		}
		break
	}
	return line
}

func (r *sqlReader) mysqlEscape() {
	name := ""
	switch byteAt(r.code.Text, r.pos+1) {
	case 'g', 'G':
		r.endStatement()
	case '!':
		name = "system"
	case 'P':
		name = "pager"
	case 'T':
		name = "tee"
	case '.':
		name = "source"
	case 'd':
		name = "delimiter"
	}
	if !r.mysqlCommand(name, r.pos+2) {
		r.pos = min(r.pos+2, len(r.code.Text))
	}
}

func (r *sqlReader) mysqlCommand(name string, operand int) bool {
	start := r.pos
	var kind Kind
	switch name {
	case "system", "pager":
		kind = Shell
	case "tee":
		kind = AppendFile
	case "source":
		kind = ReadFile
	case "delimiter":
		const longest = 15
		if names := fields(r.restOfLine(operand)); len(names) > 0 {
			r.delimiter = strings.TrimPrefix(names[0][:min(len(names[0]), longest)], ";")
		}
		return true
	default:
		return false
	}
	// The client may take what follows a semicolon for SQL again.
	line := r.restOfLine(operand)
	first, rest, _ := strings.Cut(line, ";")
	if kind == Shell {
		first = strings.TrimSuffix(line, ";")
	}
	r.use(kind, start, first)
	if rest != "" {
		r.readString(sqlToken{offset: int32(start)}, rest)
	}
	return true
}

func (r *sqlReader) dotCommand() {
	start := r.pos
	args := fields(r.restOfLine(start + 1))
	if len(args) < 2 {
		return
	}
	abbreviates := func(name string, shortest int) bool {
		return len(args[0]) >= shortest && strings.HasPrefix(name, args[0])
	}
	operands := args[1:]
	for len(operands) > 1 && strings.HasPrefix(operands[0], "-") {
		operands = operands[1:]
	}
	operand := operands[0]
	if strings.HasPrefix(operand, "|") {
		operand = strings.Join(operands, " ")
	}
	switch last := args[len(args)-1]; {
	case abbreviates("shell", 2), abbreviates("system", 2):
		r.use(Shell, start, strings.Join(args[1:], " "))
	case strings.HasPrefix(operand, "|") && (args[0][0] == 'o' || abbreviates("read", 3) || abbreviates("import", 3)):
		r.use(Shell, start, strings.TrimSpace(operand[1:]))
	case abbreviates("open", 2) && args[1] == "--new":
		r.use(DeleteFile, start, last)
	case abbreviates("output", 1), abbreviates("once", 2), abbreviates("backup", 3), abbreviates("save", 3):
		if last != "stdout" && !strings.HasPrefix(last, "-") {
			r.use(WriteFile, start, last)
		}
	case abbreviates("read", 3), abbreviates("import", 3):
		r.use(ReadFile, start, operand)
	case args[0] == "cd":
		r.use(Chdir, start, operand)
	}
}

func unquote(text string) string {
	if n := len(text); n >= 2 && (text[0] == '\'' || text[0] == '"') && text[n-1] == text[0] {
		return text[1 : n-1]
	}
	return text
}

// fields splits a line at blanks, as the Redis and SQLite clients do: quotes
// group, and double quotes allow escapes. No field is empty.
func fields(line string) []string {
	var all []string
	for i := skipBlanks(line, 0); i < len(line); i = skipBlanks(line, i) {
		var field strings.Builder
		for i < len(line) && !isBlank(line[i]) {
			quote := line[i]
			if i++; quote != '"' && quote != '\'' {
				field.WriteByte(quote)
				continue
			}
			start := i
			for ; i < len(line) && line[i] != quote; i++ {
				if line[i] == '\\' && (quote == '"' || byteAt(line, i+1) == quote) {
					i++
				}
			}
			text := line[start:min(i, len(line))]
			if i++; quote == '"' {
				text = unescape(text, false)
			}
			field.WriteString(text)
		}
		if field.Len() > 0 {
			all = append(all, field.String())
		}
	}
	return all
}
