package toolcall

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/inline"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// isSQL reports whether an argument is for a database. A query may as well be a search, in which "drop table" is only words.
func (r *reader) isSQL(name, text string) bool {
	switch {
	case oneOf(name, "sql ddl dml statement statements"):
		return true
	case !oneOf(name, "query queries"):
		return false
	case slices.ContainsFunc(word.Parts(r.Tool), func(part string) bool { return oneOf(part, "search docs documentation") }):
		return false
	}
	verb := strings.Fields(text)[0]
	return verb == strings.ToUpper(verb) || strings.Contains(text, ";") || r.isNamed("sql", "postgres", "database", "query", "exec", "migrat") ||
		slices.ContainsFunc(word.Parts(r.Server+" "+r.Tool), func(part string) bool { return part == "pg" || strings.HasSuffix(part, "db") })
}

func (r *reader) sqlDialect() inline.Language {
	switch {
	case r.isNamed("postgres", "supabase", "neon", "cockroach"):
		return inline.PostgreSQL
	case r.isNamed("mysql", "maria"):
		return inline.MySQL
	case r.isNamed("sqlite", "turso"):
		return inline.SQLite
	}
	return inline.SQL
}

// isNamed reports whether the name of the tool or its server holds one of some parts.
func (r *reader) isNamed(parts ...string) bool {
	name := strings.ToLower(r.Server + " " + r.Tool)
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(name, part) })
}
