package wording

import (
	"slices"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/word"
)

func (l *Line) gatherParts() {
	const mostWords = 4
	parts, words := word.Parts(l.Program), 0
	if l.Program == "make" { // whose name is no verb
		parts = nil
	}
	l.named = len(parts)
	for _, t := range l.Subcommand() {
		// An option may be a switch, so its value counts if it is exactly the verb and the option is not known to take data.
		if t.Option == "" && words < mostWords || len(t.Parts) == 1 && words == 0 && !getopt.Listed(dataOptions, t.Option) {
			parts = append(parts, t.Parts...)
		}
		if t.Option == "" {
			words++
		}
	}
	l.parts = parts
}

// orders reports whether the program's name or its subcommand holds one of some verbs, and nothing says that it only looks.
func (l *Line) orders(verbs string) bool {
	parts := l.parts
	first := slices.IndexFunc(parts, func(part string) bool { return getopt.Listed(verbs, part) })
	return first >= 0 && !hasAny(parts[:first], looking+" "+makingFiles+" search find grep explain view") &&
		!hasAny(parts[first+1:], looking+" "+makingFiles+" check diff plan preview validate verify pending current version watch")
}

// Tests reports whether the line runs tests.
func (l *Line) Tests() bool {
	return l.RunsTests() || l.Program == "k6" || l.orders("test tests spec e2e")
}

// Deploys reports whether the line puts a new version into service.
func (l *Line) Deploys() bool { return l.orders("deploy redeploy rollback apply upgrade publish") }

// Deletes reports whether the line takes something away, however cheap.
func (l *Line) Deletes() bool { return l.orders(destroying + " unset flush clear reset") }

// ChangesSchema reports whether the line migrates, seeds or restores a database.
func (l *Line) ChangesSchema() bool {
	return l.orders("migrate seed loaddata mongorestore mongoimport") ||
		l.orders("db database schema migration migrations alembic liquibase flyway goose dbmate drizzle prisma pg dbt") &&
			l.orders("push up down upgrade downgrade update apply sync run load restore rollback revert setup prepare import execute")
}

// Uploads reports whether the line sends something, to wherever its other words say.
func (l *Line) Uploads() bool { return l.orders("upload push put") }

// Copies reports whether the line copies to its last operand.
func (l *Line) Copies() bool {
	return len(l.Terms) > 1 && l.orders("cp copy copyto sync rsync mv mirror")
}

// NamesTarget reports whether a variable or an option, by its name, says what a program connects to.
func NamesTarget(name string) bool {
	return name != "NODE_ENV" && !word.NamesProduction(name) && hasAny(word.Parts(name),
		"url uri dsn host hostname server endpoint database db pghost pgdatabase pgservice env environment stage target profile settings project "+
			"context kubeconfig cluster workspace namespace stack app")
}

// RotatesKey reports whether the line makes a key or a password stop working.
func (l *Line) RotatesKey() bool {
	return l.orders("rotate regenerate revoke roll rekey reset invalidate") && !l.Tests() &&
		l.orders("key keys apikey secret secrets token tokens credential credentials password passwords cert certs certificate certificates")
}
