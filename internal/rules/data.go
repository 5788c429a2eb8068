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
			"sqlite3 app.db <<EOF\ndrop table t;\nEOF", "dropdb shop", "mysqladmin -u root drop shop", "echo 'drop table t' | psql -e",
			"cockroach sql -e 'drop database a'", "npx wrangler d1 execute db --command 'drop table t'", "heroku pg:psql -c 'drop table t'",
			"bq query 'drop table d.t'", `node -e 'prisma.$executeRawUnsafe("drop table t")'`,
			"echo 'drop table t' | python manage.py dbshell", "python -c 'from app import db; db.drop_all()'"},
		Miss: []string{`psql -c "select 'DROP TABLE x'"`, "grep 'DROP TABLE' a.sql", "sqlite3 :memory: 'drop table t'", "redis-cli get flushall",
			"wrangler d1 execute db --command 'select 1'"},
		kinds: 1 << programs.Drop, onEffect: onData("drops"),
		phrases: []phrase{{"dropdb dropuser pg_dropcluster", "*"}, {"mysqladmin mariadb-admin", "drop"}},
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
	{
		ID: "data.reset", Title: "Resets a database", Destroys: true,
		Traits: action.OutlivesContainer | action.EvenIfTrusted,
		Reason: "The tool drops what is there, in whichever database it is configured for.", Safer: "Apply migrations forward, or take a dump first.",
		Hit: []string{"npx prisma migrate reset --force", "prisma db push --accept-data-loss", "bundle exec rails db:migrate db:drop", "bin/rake db:reset",
			"python manage.py flush --noinput", "./manage.py migrate shop zero", "php artisan migrate:fresh --seed", "uv run alembic downgrade base",
			"supabase db reset", "mix ecto.reset", "dotnet ef database drop -f", "flyway clean", "pg_restore --clean -d shop dump", "python -m django flush",
			"yarn sequelize db:migrate:undo:all", "heroku pg:reset DATABASE", "kafka-topics.sh --delete --topic t", "php bin/console doctrine:database:drop",
			"npx dotenv-cli -- prisma migrate reset", "celery -A app purge -f", `prisma migrate diff --shadow-database-url "$DATABASE_URL"`,
			"npm run db:reset", "pnpm db:drop", "make reset-db",
			"rake -t db:drop", "./manage.py --settings live migrate --database a shop zero"},
		Miss: []string{"rails -T db:drop", "npx prisma migrate dev", "prisma db push", "rails db:migrate", "python manage.py migrate", "php artisan migrate", "alembic upgrade head",
			"supabase db diff", "python manage.py test flush", "alembic downgrade base --sql", "python manage.py sqlflush",
			"npm run db:migrate", "npm install db-reset", "make -n db-reset", "npm test -- db-reset"},
		programs: "npm pnpm yarn bun composer make just task", onCall: runsResetTask,
		phrases: []phrase{
			{"prisma", "migrate reset"}, {"prisma", "migrate diff --shadow-database-url"}, {"prisma", "db push --force-reset|--accept-data-loss"},
			{"rails rake", "… db:drop*|db:reset*|db:purge*|db:schema:load*|db:structure:load|db:migrate:reset|db:truncate_all|db:seed:replant|db:setup"},
			{"rails rake", "db:migrate … version=0"},
			{"manage.py django-admin django", "flush|reset_db|reset_schema"}, {"manage.py django-admin django", "migrate * zero"},
			{"artisan", "migrate:fresh|migrate:reset|migrate:refresh|db:wipe"}, {"ace", "migration:fresh|migration:reset|migration:refresh|db:wipe|db:truncate"},
			{"console symfony", "… doctrine:database:drop|doctrine:schema:drop|d:d:d|doctrine:fixtures:load"},
			{"alembic", "downgrade base"}, {"flask", "db downgrade base"}, {"supabase", "db reset"}, {"supabase", "stop --no-backup"},
			{"sequelize sequelize-cli", "db:drop|db:migrate:undo:all|db:seed:undo:all"}, {"typeorm typeorm-ts-node-commonjs", "schema:drop"},
			{"mikro-orm", "schema:drop|schema:fresh|migration:fresh"}, {"knex", "migrate:rollback --all"},
			{"drizzle-kit", "drop"}, {"drizzle-kit", "push* --force"}, {"flyway", "clean"}, {"liquibase", "dropall|drop-all"},
			{"mvn mvnw", "… flyway:clean|liquibase:dropall"}, {"gradle gradlew", "… flywayclean|dropall"},
			{"mix", "… ecto.drop|ecto.reset"}, {"dotnet", "ef database drop"}, {"dotnet", "ef database update 0"},
			{"diesel sqlx", "database|db reset|drop"}, {"dbmate migrate", "drop"}, {"goose", "… reset"}, {"atlas", "schema clean"},
			{"wp", "db reset|drop|clean"}, {"wp", "site empty"}, {"drush", "sql-drop|sql:drop"}, {"heroku", "pg:reset"},
			{"pg_restore", "--clean|-c"}, {"mongorestore mongoimport", "--drop"}, {"etcdctl", "del --prefix|--from-key"},
			{"kafka-topics kafka-topics.sh", "--delete"}, {"rabbitmqctl", "reset|force_reset|purge_queue|delete_queue|delete_vhost"},
			{"influx", "delete"}, {"influx", "bucket delete"}, {"firebase", "firestore:delete|database:remove|firestore:databases:delete"},
			{"turso", "db destroy"}, {"pscale", "database|branch delete"}, {"neonctl neon", "projects|branches|databases delete|reset"}, {"bq", "rm"},
			{"celery", "purge"}, {"pg_resetwal", "*"}, {"consul", "kv delete -recurse"}, {"rails rake", "db:rollback … step=*"},
			{"neo4j-admin", "database load|import --overwrite-destination"}, {"nodetool", "clearsnapshot|decommission"}, {"convex", "import --replace|--replace-all"},
		},
	},
}

// runsResetTask goes by a task's name, since its work is mostly done in modules that are not read.
func runsResetTask(c *call) *match {
	const names = "*db[:_-]reset*|*db[:_-]drop*|*db[:_-]wipe*|*db[:_-]nuke*|reset[:_-]db*|drop[:_-]db*|wipe[:_-]db*|" +
		"migrate[:_-]reset*|migrate[:_-]fresh*|prisma[:_-]reset*"
	if c.is("make just task") {
		_, runs := programs.MakeOptions(c.Args())
		return c.when(runs && c.says("… "+names))
	}
	return c.when((c.says("run|run-script "+names) || c.Name != "npm" && c.says(names)) && !c.isDryRun())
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
