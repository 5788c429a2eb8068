package rules

import (
	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/display"
)

var dataRules = []Rule{
	{
		ID: "sql.drop", Title: "Drops a table or a database", Destroys: true,
		Traits: action.LosesRecords | action.OutlivesContainer | action.EvenIfTrusted,
		Reason: "Its data goes with it.", Safer: "Take a dump first, or rename it.", Classes: []string{"SQL DROP"},
		Hit: []string{"DROP TABLE users", "psql -c 'drop database shop'", "echo 'DROP SCHEMA app CASCADE;' | mysql", "redis-cli FLUSHALL",
			"sqlite3 app.db <<EOF\ndrop table t;\nEOF", "echo 'drop table t' | psql -e",
			"cockroach sql -e 'drop database a'", "npx wrangler d1 execute db --command 'drop table t'", "heroku pg:psql -c 'drop table t'",
			"bq query 'drop table d.t'", `node -e 'prisma.$executeRawUnsafe("drop table t")'`,
			"echo 'drop table t' | python manage.py dbshell", "python -c 'from app import db; db.drop_all()'",
			`node -e "require('./models').sequelize.sync({force: true})"`},
		Miss: []string{`psql -c "select 'DROP TABLE x'"`, "grep 'DROP TABLE' a.sql", "sqlite3 :memory: 'drop table t'", "redis-cli get flushall",
			"wrangler d1 execute db --command 'select 1'", `node -e "db.sync({force: false}); del.sync(['tmp'], {force: true})"`},
		kinds: 1 << programs.Drop, onEffect: onData("drops"),
	},
	{
		ID: "sql.delete-all", Title: "Deletes every row", Destroys: true,
		Traits: action.LosesRecords | action.OutlivesContainer,
		Reason: "Nothing narrows the statement.", Safer: "Add a WHERE clause.", Classes: []string{"SQL DELETE without WHERE"},
		Hit: []string{"mysql -e 'DELETE FROM orders'", "sqlite3 app.db 'delete from t; select 1 where 1'", "psql -c 'delete from t -- where id = 1'",
			"turso db shell app 'delete from t'", "python manage.py shell -c 'from app.models import User; User.objects.all().delete()'",
			"python -c 'User.query.delete()'", "rails runner 'User.delete_all'", "rails r 'User.all.destroy_all'", "node -e 'new PrismaClient().user.deleteMany({})'"},
		Miss: []string{"psql -c 'DELETE FROM orders WHERE id = 4'", "psql -c 'delete from t\nwhere id = 4'",
			"./manage.py shell -c 'User.objects.all().filter(id=1).delete()'", "python -c 'cache.delete()'", "rails runner 'User.where(id: 1).delete_all'",
			"node -e 'prisma.user.deleteMany({where: {id: 1}})'"},
		kinds: 1 << programs.DeleteRows, onEffect: onData("deletes all of"),
	},
	{
		ID: "sql.truncate", Title: "Empties a table", Destroys: true,
		Traits: action.LosesRecords | action.OutlivesContainer,
		Reason: "Every row is lost.", Classes: []string{"SQL TRUNCATE"},
		Hit:   []string{"psql -c 'TRUNCATE TABLE orders'", "mysql -e 'truncate orders'", "TRUNCATE TABLE orders", "php artisan tinker --execute='User::truncate();'"},
		Miss:  []string{"mysql -e 'select truncate(1.5, 0)'"},
		kinds: 1 << programs.TruncateTable, onEffect: onData("empties"),
	},
	{
		ID: "sql.update-all", Title: "Overwrites every row", Destroys: true,
		Traits: action.LosesRecords | action.OutlivesContainer,
		Reason: "Nothing narrows the statement, and the old values are lost.", Safer: "Add a WHERE clause.",
		Hit: []string{`psql -c "update users set role = 'admin'"`}, Miss: []string{"psql -c 'update users set n = 1 where id = 2'"},
		kinds: 1 << programs.UpdateRows, onEffect: onData("overwrites all of"),
	},
}

// onData matches a statement, unless its database ends with the command.
func onData(verb string) func(*effect) *match {
	return func(e *effect) *match {
		m := &match{detail: verb + " " + e.Target.Text, targets: []string{e.Target.Text}}
		if e.Call == nil {
			return m
		}
		if getopt.Listed("sqlite3 sqlite duckdb", e.Call.Name) && !mentions(e.Call.Args(), "attach") && !mentions(e.Call.Args(), ".open") {
			inMemory := len(e.Call.Argv) > 1 && e.Call.Argv[1].Text == ":memory:"
			if inMemory && !mentions([]word.Word{e.Call.Stdin.Word}, "attach") && !mentions([]word.Word{e.Call.Stdin.Word}, ".open") {
				return nil
			}
		}
		// The client's own arguments say which database it is.
		m.targets[0] += " (" + e.clientLine() + ")"
		return m
	}
}

// clientLine is the command line of the effect's program. Each of its statements
// repeats it, so a long one is cut, and the hole at its end keeps a grant from covering it.
func (e *effect) clientLine() string {
	const longest = 256
	if e.client != e.Call {
		line := (&call{Call: e.Call}).text()
		if len(line) > longest {
			line = display.Clip(word.Show(line), longest) + word.Some
		}
		e.client, e.clientText = e.Call, line
	}
	return e.clientText
}
