package inline

import (
	"strconv"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// lose reports that a table's data goes, unless the table is a temporary one.
func (r *sqlReader) lose(kind Kind, at sqlToken, prefix, table string) {
	name := word.Lower(table)
	if r.session.temporary[name] || strings.HasPrefix(name, "#") || strings.HasPrefix(name, "pg_temp.") ||
		r.dialect == SQLite && strings.HasPrefix(name, "temp.") {
		if kind == Drop {
			delete(r.session.temporary, name) // the name now means the table that it hid
		}
		return
	}
	r.out.add(kind, int(at.offset), part(r.code, prefix+table))
}

func (r *sqlReader) loseEach(kind Kind, s statement, verb, i int, prefix string) {
	for {
		table, end := s.table(s.skip(i, "IF", "EXISTS", "ONLY"))
		if table == "" {
			if s.at(end).kind == sqlEnd && prefix != "" {
				return
			}
			table = word.Hole
		}
		r.lose(kind, s[verb], prefix, table)
		if i = s.skip(end, "*"); !s.at(i).is(",") {
			return
		}
		i++
	}
}

func (r *sqlReader) create(s statement, i int) {
	kind := s.skip(i+1, "OR", "REPLACE", "GLOBAL", "LOCAL")
	switch {
	case s.at(kind).isAny("TEMP", "TEMPORARY") && s.at(kind+1).is("TABLE"):
		r.disposable(s, s.skip(kind+2, "IF", "NOT", "EXISTS"))
	case !r.session.client && s.at(i+1).is("TABLE") && !s.at(i+2).is("IF"):
		r.disposable(s, i+2) // a driver would have raised an error had the table existed
	case s.at(kind-1).is("REPLACE") && s.at(kind).isAny("DATABASE", "SCHEMA"):
		r.dropNamed(s, i, kind)
	}
}

// disposable notes that the table named at i holds nothing from before.
func (r *sqlReader) disposable(s statement, i int) {
	if name, _ := s.name(i); name != "" && word.IsLiteral(name) {
		if r.session.temporary == nil {
			r.session.temporary = map[string]bool{}
		}
		r.session.temporary[word.Lower(name)] = true
	}
}

func (r *sqlReader) drop(s statement, i int) {
	switch object := s.at(i + 1); {
	case object.isAny("TABLE", "TABLES"):
		r.loseEach(Drop, s, i, i+2, "TABLE ")
	case object.isAny("DATABASE", "SCHEMA", "KEYSPACE", "ROLE", "USER", "OWNED", "TABLESPACE", "COLUMNFAMILY"):
		if !s.at(i + 2).is("MAPPING") {
			r.dropNamed(s, i, i+1)
		}
	case object.isAny("TYPE", "DOMAIN", "EXTENSION") && s[len(s)-1].is("CASCADE"):
		r.dropNamed(s, i, i+1) // takes every column of that type along
	case object.kind == sqlWord && word.HasHole(object.text):
		r.out.add(Drop, int(s[i].offset), r.code.With(object.text))
	}
}

func (r *sqlReader) dropNamed(s statement, verb, object int) {
	what := strings.ToUpper(s[object].text)
	if what == "OWNED" {
		what += " BY"
	}
	name, _ := s.table(s.skip(object+1, "IF", "EXISTS", "BY"))
	if name == "" {
		name = word.Hole
	}
	r.out.add(Drop, int(s[verb].offset), part(r.code, what+" "+name))
}

func (r *sqlReader) truncate(s statement, i int) {
	next := s.at(i + 1)
	if next.is("TABLE") || startsStatement(s, i) && next.kind != sqlEnd && !next.isAny("(", "=", ",", "FROM") {
		r.loseEach(Truncate, s, i, s.skip(i+1, "TABLE"), "")
	}
}

func startsStatement(s statement, i int) bool {
	return i == 0 || s[i-1].isAny("BEGIN", "THEN", "ELSE", "LOOP", "GO") || isUnknown(s[i-1].text)
}

func (r *sqlReader) alterTable(s statement, start int) {
	table, i := s.table(s.skip(start+2, "IF", "EXISTS", "ONLY"))
	if r.session.temporary[word.Lower(table)] {
		return
	}
	for ; i < len(s); i = s.next(i) {
		switch t := s[i]; {
		case t.is("DROP") && s.at(i+1).isAny("TABLE", "DATABASE", "SCHEMA"):
			r.drop(s, i)
		case t.is("DROP"):
			r.dropPart(s, i, table)
		case t.is("TRUNCATE") && s.at(i+1).is("PARTITION"), t.is("CLEAR") && s.at(i+1).is("COLUMN"):
			r.lose(Truncate, t, "", table)
		case t.is("DELETE") && s.at(i+1).isAny("WHERE", "IN") && r.takesEveryRow(s, i+1):
			r.lose(DeleteRows, t, "", table)
		case t.is("UPDATE") && s.at(i+2).is("=") && r.takesEveryRow(s, i+1):
			r.lose(UpdateRows, t, "", table)
		}
	}
}

func (r *sqlReader) dropPart(s statement, i int, table string) {
	if s.at(i+1).isAny("CONSTRAINT", "INDEX", "KEY", "PRIMARY", "FOREIGN", "CHECK", "DEFAULT", "NOT", "IDENTITY",
		"EXPRESSION", "UNIQUE", "PROJECTION", "STATISTICS") {
		return
	}
	what := "COLUMN "
	if s.at(i+1).isAny("PARTITION", "PART", "DETACHED") {
		what = "PARTITION "
	}
	name, _ := s.table(s.skip(i+1, "COLUMN", "DETACHED", "PARTITION", "PART", "IF", "EXISTS", "("))
	if len(table) > 256 {
		table = word.Some
	}
	r.out.add(Drop, int(s[i].offset), part(r.code, what+table+"."+name))
}

// isClause reports whether the DELETE or UPDATE at i only names an event or a lock.
func isClause(s statement, i int) bool {
	return s.at(i-1).isAny("ON", "FOR", "DO", "KEY", "OF", "BEFORE", "AFTER", "OR", ",") && !s.at(i+1).is("FROM")
}

func (r *sqlReader) deleteRows(s statement, i int) {
	at := s.skip(i+1, "LOW_PRIORITY", "QUICK", "IGNORE", "*")
	if isClause(s, i) || !s.at(at).is("FROM") && (!startsStatement(s, i) || s[0].is("MERGE")) {
		return
	}
	if table, end := s.table(s.skip(at, "FROM", "ONLY")); table != "" && r.takesEveryRow(s, end) {
		r.lose(DeleteRows, s[i], "", table)
	}
}

func (r *sqlReader) updateRows(s statement, i int) {
	at := s.skip(i+1, "LOW_PRIORITY", "OR", "IGNORE", "REPLACE", "ROLLBACK", "ABORT", "FAIL", "ONLY")
	if isClause(s, i) || s.at(at).is("SET") {
		return
	}
	table, end := s.table(at)
	for set := end; table != "" && !endsClause(s, set); set = s.next(set) {
		if s[set].is("SET") {
			if r.takesEveryRow(s, end) {
				r.lose(UpdateRows, s[i], "", table)
			}
			return
		}
	}
}

func endsClause(s statement, i int) bool {
	return i >= len(s) || s[i].isAny(")", "RETURNING", "ORDER", "LIMIT", "DELETE", "UPDATE", "SELECT") && !s.at(i-1).is(".")
}

// takesEveryRow reports whether nothing narrows the statement that goes on at i.
func (r *sqlReader) takesEveryRow(s statement, i int) bool {
	outerJoin := false
	for ; !endsClause(s, i); i = s.next(i) {
		outerJoin = outerJoin || s[i].isAny("LEFT", "RIGHT", "FULL", "CLUSTER")
		if s[i].is("ON") && !s.at(i+1).is("CLUSTER") && !outerJoin {
			return false // an inner join picks rows as WHERE does
		}
		if s[i].is("WHERE") {
			end := i + 1
			for !endsClause(s, end) {
				end = s.next(end)
			}
			return r.alwaysTrue(s, i+1, min(end, len(s)))
		}
	}
	return true
}

// alwaysTrue reports whether the condition s[i:end] holds for every row.
func (r *sqlReader) alwaysTrue(s statement, i, end int) bool {
	if !r.out.enter(int(s.at(i).offset)) {
		return false
	}
	defer r.out.leave()
	holds := true
	for start := i; ; i = s.next(i) {
		if i < end && !s[i].isAny("AND", "OR") {
			continue
		}
		holds = holds && r.factorTrue(s, start, min(i, end))
		if i >= end || s[i].is("OR") {
			if holds || i >= end {
				return holds
			}
			holds = true
		}
		start = i + 1
	}
}

func (r *sqlReader) factorTrue(s statement, i, end int) bool {
	if i >= end {
		return false
	}
	first, last := s[i], s[end-1]
	switch {
	case first.is("(") && int(first.close) == end-1:
		return r.alwaysTrue(s, i+1, end-1)
	case end-i == 1:
		n, isNumber := sqlNumber(first)
		return isNumber && n != 0
	case end-i == 2:
		n, isNumber := sqlNumber(last)
		return first.is("NOT") && isNumber && n == 0
	case end-i == 3 && s[i+1].isAny("LIKE", "ILIKE"):
		return last.kind == sqlString && last.text != "" && strings.Trim(last.text, "%") == ""
	case end-i == 3:
		return compares(first, s[i+1].text, last)
	case end-i == 4 && s[i+1].kind == sqlSymbol && s[i+2].kind == sqlSymbol:
		return compares(first, s[i+1].text+s[i+2].text, last)
	}
	return false
}

func sqlNumber(t sqlToken) (int, bool) {
	switch {
	case t.is("TRUE"):
		return 1, true
	case t.is("FALSE"):
		return 0, true
	case !isDigit(byteAt(t.text, 0)):
		return 0, false
	}
	n, err := strconv.Atoi(t.text)
	return n, err == nil
}

// compares reports whether the comparison holds whatever the row.
func compares(left sqlToken, operator string, right sqlToken) bool {
	a, leftNumber := sqlNumber(left)
	b, rightNumber := sqlNumber(right)
	switch {
	case left.kind == sqlSymbol || !word.IsLiteral(left.text) || !word.IsLiteral(right.text):
		return false
	case leftNumber && rightNumber:
	case left.kind == sqlString && right.kind == sqlString:
		a, b = strings.Compare(left.text, right.text), 0
	case left.kind != right.kind || !strings.EqualFold(left.text, right.text) || left.is("NULL"):
		return false
	}
	switch word.Lower(operator) {
	case "=", "==", "is":
		return a == b
	case "<>", "!=":
		return a != b
	case "<":
		return a < b
	case ">":
		return a > b
	case "<=":
		return a <= b
	case ">=":
		return a >= b
	}
	return false
}
