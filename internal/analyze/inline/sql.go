package inline

import (
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// sqlSession is what one piece of SQL leaves behind for the next.
type sqlSession struct {
	client    bool // the text goes to a command-line client, which has commands of its own
	attached  bool // another database was opened
	temporary map[string]bool
	routines  map[string][]Action // what a stored routine would do if it were called
}

type sqlReader struct {
	out     *report
	session *sqlSession
	dialect Language
	code    word.Word
	pos     int
	tokens  statement

	delimiter   string // MySQL's replacement for the semicolon
	inVersioned bool   // inside /*! */
	routine     sqlRoutine
}

// sqlRoutine is a trigger, function or procedure whose definition is being read.
type sqlRoutine struct {
	name   string
	first  int // the index of its first action
	blocks int // how many BEGINs are open
}

func readSQL(out *report, dialect Language, code word.Word, session *sqlSession) {
	if dialect != SQL {
		r := sqlReader{out: out, session: session, dialect: dialect, code: code, tokens: make(statement, 0, 16)}
		r.scan()
		return
	}
	readSQL(out, SQLite, code, session)
	if session.client || strings.ContainsAny(code.Text, "\\$#`[/-\"") || strings.Contains(word.Lower(code.Text), "program") {
		readSQL(out, PostgreSQL, code, session)
		readSQL(out, MySQL, code, session)
	}
}

func (r *sqlReader) endStatement() {
	s := r.tokens
	r.tokens = s[:0]
	if len(s) == 0 {
		return
	}
	s.matchParentheses()
	if name, ok := routineName(s); ok && r.routine.blocks == 0 {
		r.routine = sqlRoutine{name: name, first: len(r.out.actions)}
	}
	r.statement(s)
	if r.routine.name != "" {
		r.followRoutine(s)
	}
}

func routineName(s statement) (string, bool) {
	if !s[0].is("CREATE") {
		return "", false
	}
	for i := 1; i < min(len(s), 10) && !s[i].isAny("TABLE", "VIEW", "INDEX", "("); i++ {
		if s[i].isAny("TRIGGER", "FUNCTION", "PROCEDURE", "RULE") {
			name, _ := s.name(s.skip(i+1, "IF", "NOT", "EXISTS"))
			return word.Lower(name[strings.LastIndexByte(name, '.')+1:]), true
		}
	}
	return "", false
}

// followRoutine sets a routine's actions aside once its definition ends. If it
// never does, they stay reported.
func (r *sqlReader) followRoutine(s statement) {
	for i, t := range s {
		switch {
		case r.dialect == PostgreSQL && !s.at(i+1).is("ATOMIC") && r.routine.blocks == 0:
		case t.is("BEGIN"), t.is("CASE") && !s.at(i-1).is("END"):
			r.routine.blocks++
		case t.is("END") && !s.at(i+1).isAny("IF", "LOOP", "WHILE", "REPEAT"):
			r.routine.blocks--
		}
	}
	if r.routine.blocks > 0 {
		return
	}
	if held := r.out.actions[r.routine.first:]; len(held) > 0 && !r.out.gaveUp {
		if r.session.routines == nil {
			r.session.routines = map[string][]Action{}
		}
		r.session.routines[r.routine.name] = append([]Action(nil), held...)
		r.out.actions = r.out.actions[:r.routine.first]
	}
	r.routine = sqlRoutine{}
}

func (r *sqlReader) statement(s statement) {
	if s[0].isAny("GRANT", "REVOKE", "COMMENT", "SHOW") || s[0].isAny("EXPLAIN", "DESCRIBE", "DESC") && !analyses(s) {
		return
	}
	for i := 0; i < len(s); i++ {
		if s[i].kind != sqlWord || s.at(i-1).is(".") && !s.at(i+1).is("(") {
			continue
		}
		switch t := s[i]; {
		case t.is("ALTER") && s.at(i+1).is("TABLE"):
			r.alterTable(s, i)
			return
		case t.is("DROP"):
			r.drop(s, i)
		case t.is("DELETE"):
			r.deleteRows(s, i)
		case t.is("UPDATE"):
			r.updateRows(s, i)
		case t.is("TRUNCATE"):
			r.truncate(s, i)
		case t.is("CREATE"):
			r.create(s, i)
		case t.is("ATTACH"):
			r.session.attached = true
		case t.isAny("EXECUTE", "EXEC", "PREPARE") && !s.at(i+1).isAny("FUNCTION", "PROCEDURE"):
			i = r.dynamic(s, i)
		case t.is("DO") && i == 0, t.is("AS") && r.routine.name != "" && s.at(i+1).kind == sqlString:
			i = r.dynamic(s, i)
		default:
			r.reachOutside(s, i)
			r.callRoutine(s, i)
		}
	}
}

// analyses reports whether an EXPLAIN runs the statement that it explains.
func analyses(s statement) bool {
	for i := 1; i < len(s) && !s[i].isAny("SELECT", "DELETE", "UPDATE", "WITH", "INSERT"); i++ {
		if s[i].isAny("ANALYZE", "ANALYSE") {
			return !s.at(i+1).isAny("FALSE", "OFF", "0")
		}
	}
	return false
}

func (r *sqlReader) callRoutine(s statement, i int) {
	if len(r.session.routines) == 0 || r.routine.name != "" || s.at(0).isAny("DROP", "ALTER", "CREATE") {
		return
	}
	if s.at(i+1).is("(") || s.at(i-1).is("CALL") {
		name := word.Lower(s[i].text)
		for _, a := range r.session.routines[name] {
			r.out.add(a.Kind, int(s[i].offset), a.Args...)
		}
		delete(r.session.routines, name)
	}
}

// dynamic reads the string after the keyword at i as SQL, and returns the index
// of its last token.
func (r *sqlReader) dynamic(s statement, i int) int {
	first := i + 1
	for first < i+5 && s.at(first).kind != sqlString && !s.at(first).isAny("DELETE", "UPDATE", "AS") {
		first++
	}
	if s.at(first).kind != sqlString || s.at(first-1).is("(") && !s.at(first-2).isAny("FORMAT", "EXEC", "EXECUTE") {
		return i
	}
	text, last := s.concatenation(first)
	r.readString(s[first], text)
	return last
}

// concatenation joins the pieces of 'a' || b || 'c'.
func (s statement) concatenation(i int) (text string, last int) {
	var joined strings.Builder
	for {
		if s.at(i).kind == sqlString {
			joined.WriteString(s[i].text)
			i++
		} else {
			joined.WriteString(word.Hole)
			for i++; s.at(i).isAny("(", ".") || s.at(i-1).is("."); {
				i = s.next(i)
			}
		}
		if !s.at(i).is("|") || !s.at(i+1).is("|") {
			return joined.String(), i - 1
		}
		i += 2
	}
}

func (r *sqlReader) readString(at sqlToken, text string) {
	for _, verb := range [...]string{"%I", "%s", "%L"} {
		text = strings.ReplaceAll(text, verb, word.Hole)
	}
	r.out.nested(int(at.offset), len(text), func() {
		client := r.session.client
		r.session.client = false
		readSQL(r.out, r.dialect, part(r.code, text), r.session)
		r.session.client = client
	})
}

// name returns the possibly qualified name at i, and the index after it.
func (s statement) name(i int) (string, int) {
	isName := func(t sqlToken) bool { return t.kind != sqlEnd && t.kind != sqlSymbol }
	if !isName(s.at(i)) {
		return "", i
	}
	name := s[i].text
	for parts := 1; parts < 4 && s.at(i+1).is(".") && isName(s.at(i+2)); parts++ {
		i += 2
		name += "." + s[i].text
	}
	return name, i + 1
}

// table is like name, but takes a placeholder for an unknown name.
func (s statement) table(i int) (string, int) {
	if s.at(i).isAny("?", "%", ":", "$", "{") {
		return word.Hole, i + 1
	}
	return s.name(i)
}
