package inline

import "testing"

// sqlExamples read the same in every dialect.
var sqlExamples = []example{
	{"drop table if exists a, s.b cascade", "Drop(TABLE a) Drop(TABLE s.b)"},
	{"SELECT 1; DROP/**/DATABASE shop", "Drop(DATABASE shop)"},
	{`DROP TABLE "my users"`, "Drop(TABLE my users)"},
	{"DROP SCHEMA public CASCADE", "Drop(SCHEMA public)"},
	{"DROP OWNED BY app; DROP ROLE app", "Drop(OWNED BY app) Drop(ROLE app)"},
	{"DROP KEYSPACE k", "Drop(KEYSPACE k)"},
	{"DROP TABLE §", "Drop(TABLE §)"},
	{"ALTER TABLE t DROP COLUMN a, DROP b, DROP CONSTRAINT c", "Drop(COLUMN t.a) Drop(COLUMN t.b)"},
	{"ALTER TABLE t DROP PARTITION p1", "Drop(PARTITION t.p1)"},
	{"ALTER TABLE t DELETE WHERE 1", "DeleteRows(t)"},
	{"delete from t; select 1 where 1", "DeleteRows(t)"},
	{"DELETE FROM t -- WHERE id = 1", "DeleteRows(t)"},
	{"DELETE FROM t WHERE 1=1", "DeleteRows(t)"},
	{"DELETE FROM t WHERE id = 4 OR ('a' = 'a' AND 2 > 1)", "DeleteRows(t)"},
	{"DELETE FROM t WHERE id = id RETURNING *", "DeleteRows(t)"},
	{"DELETE FROM t WHERE name LIKE '%'", "DeleteRows(t)"},
	{"WITH x AS (SELECT 1 WHERE a) DELETE FROM t", "DeleteRows(t)"},
	{"WITH x AS (DELETE FROM t RETURNING *) SELECT * FROM x WHERE a", "DeleteRows(t)"},
	{"EXPLAIN (ANALYZE, BUFFERS) DELETE FROM t", "DeleteRows(t)"},
	{"UPDATE t SET a = (SELECT b FROM u WHERE c)", "UpdateRows(t)"},
	{"BEGIN; TRUNCATE a, b; TRUNCATE TABLE ONLY c", "Truncate(a) Truncate(b) Truncate(c)"},
	{"CREATE TEMP TABLE t (a int); DROP TABLE t; DROP TABLE t", "Drop(TABLE t)"},

	{"SELECT 'DROP TABLE x; DELETE FROM y', 'it''s; DROP TABLE z'", ""},
	{"/* DROP TABLE x; */ SELECT 1 -- ; DROP TABLE y", ""},
	{"DROP INDEX i; DROP VIEW v; DROP TRIGGER g; DROP TEMPORARY TABLE t", ""},
	{"DELETE FROM t\nWHERE id = 4", ""},
	{"DELETE FROM t WHERE 1=1 AND id = 4", ""},
	{"DELETE FROM t WHERE § = §; DELETE FROM t WHERE ? = ?; DELETE FROM t WHERE 1 = 0", ""},
	{"DELETE FROM t WHERE a BETWEEN 1 AND 5", ""},
	{"DELETE a FROM a JOIN b ON a.id = b.id", ""},
	{"UPDATE t SET a = 1 WHERE id IN (1, 2)", ""},
	{"SELECT TRUNCATE(1.5, 0), truncate FROM t FOR UPDATE", ""},
	{"EXPLAIN DELETE FROM t; EXPLAIN (ANALYZE false) DELETE FROM t", ""},
	{"GRANT DELETE, TRUNCATE ON t TO u; REVOKE DELETE ON t FROM u", ""},
	{"CREATE TABLE t (a int REFERENCES u ON DELETE CASCADE ON UPDATE SET NULL)", ""},
	{"INSERT INTO t VALUES (1) ON CONFLICT (a) DO UPDATE SET a = 2", ""},
	{"MERGE INTO t USING u ON a WHEN MATCHED THEN UPDATE SET a = 1 WHEN NOT MATCHED THEN DELETE", ""},
	{"ALTER TABLE t ALTER a DROP NOT NULL, ALTER b DROP DEFAULT", ""},
	{"ALTER TABLE t DELETE WHERE id = 3", ""},
	{"CREATE TEMP TABLE t (a int); DELETE FROM t; DROP TABLE t", ""},
}

var postgresExamples = []example{
	{"DO $$ BEGIN DELETE FROM t; TRUNCATE u; END $$", "DeleteRows(t) Truncate(u)"},
	{"DO $a$ BEGIN EXECUTE 'DROP TABLE ' || quote_ident(r.n) || ' CASCADE'; END $a$", "Drop(TABLE §)"},
	{"DO $$ BEGIN EXECUTE format('TRUNCATE %I', n); END $$", "Truncate(§)"},
	{"SELECT 'DROP TABLE ' || n FROM t \\gexec", "Drop(TABLE §)"},
	{`SELECT '\'; DROP TABLE t; --'`, "Drop(TABLE t)"},
	{"CREATE FUNCTION f() RETURNS void AS $$ DELETE FROM t $$ LANGUAGE sql; SELECT f()", "DeleteRows(t)"},
	{`\! rm -rf x`, "Shell(rm -rf x)"},
	{"\\o out.txt\n\\o | tee log", "Write(out.txt) Shell(tee log)"},
	{"\\set x `id` \\\\ DROP TABLE t", "Shell(id) Drop(TABLE t)"},
	{`\copy t to out.csv csv`, "Write(out.csv)"},
	{`\copy (select a from t) to program 'gzip > x'`, "Shell(gzip > x)"},
	{"COPY t FROM PROGRAM 'id'", "Shell(id)"},
	{"\\dt\nDELETE FROM t \\g", "DeleteRows(t)"},

	{"SELECT $x$ ; DROP TABLE t $$ $x$", ""},
	{`SELECT E'\'; DROP TABLE t; --'`, ""},
	{"/* a /* b */ DROP TABLE t; */", ""},
	{"CREATE FUNCTION f() RETURNS void AS $$ DELETE FROM t $$ LANGUAGE sql", ""},
	{`\echo drop table t`, ""},
}

var mysqlExamples = []example{
	{"/*!50000 DROP */ TABLE `t`", "Drop(TABLE t)"},
	{"/* a /* b */ DROP TABLE t", "Drop(TABLE t)"},
	{"SELECT 1--1; DROP TABLE t", "Drop(TABLE t)"},
	{"DELETE FROM t # WHERE a", "DeleteRows(t)"},
	{"system rm -rf x\n\\! id", "Shell(rm -rf x) Shell(id)"},
	{"SELECT 1 INTO OUTFILE '/etc/x'", "Write(/etc/x)"},
	{"PREPARE s FROM 'DROP TABLE t'", "Drop(TABLE t)"},
	{"DELIMITER //\nDELETE FROM t// SELECT 1 WHERE a//", "DeleteRows(t)"},
	{"CREATE PROCEDURE p() BEGIN SELECT 1; DELETE FROM t; END; CALL p", "DeleteRows(t)"},

	{`SELECT '\'; DROP TABLE t; --'`, ""},
	{"INSERT INTO t VALUES (1) ON DUPLICATE KEY UPDATE a = 1", ""},
}

var sqliteExamples = []example{
	{".shell rm -rf x\n.sy id", "Shell(rm -rf x) Shell(id)"},
	{".output 'a b'\n.once |sh\n.output stdout", "Write(a b) Shell(sh)"},
	{".tables\nDROP TABLE [a b]", "Drop(TABLE a b)"},
	{"CREATE TRIGGER g BEGIN SELECT 1; DROP TABLE t", "Drop(TABLE t)"},

	{"CREATE TRIGGER g AFTER DELETE ON t BEGIN UPDATE c SET n = n - 1; DELETE FROM cache; END;", ""},
	{".schema users\n.print drop table t", ""},
}

var redisExamples = []example{
	{"ping\nFlushAll ASYNC", "Drop(every key of every database (FLUSHALL))"},
	{`"flush\x64b"`, "Drop(every key of the database (FLUSHDB))"},
	{"SHUTDOWN NOSAVE", "Drop(the running server (SHUTDOWN))"},
	{`EVAL "return redis.call('flushdb')" 0`, "Drop(every key of the database (FLUSHDB))"},
	{`EVAL "return redis.call('del', unpack(redis.call('keys', ARGV[1])))" 0 *`, "DeleteRows(§<listing>)"},
	{"DEL a §", "DeleteRows(§)"},

	{"SET flushall 1\nGET shutdown\nDEL a session:§", ""},
	{`EVAL "return redis.call('get', 'flushall')" 0`, ""},
}

func TestSQL(t *testing.T) {
	for _, dialect := range []Language{SQL, PostgreSQL, MySQL, SQLite} {
		check(t, dialect, sqlExamples)
	}
	check(t, PostgreSQL, postgresExamples)
	check(t, MySQL, mysqlExamples)
	check(t, SQLite, sqliteExamples)
	check(t, SQL, []example{
		{`SELECT '\'; DROP TABLE t; --'`, "Drop(TABLE t)"},
		{`SELECT '\''; DROP TABLE t; --'`, "Drop(TABLE t)"},
		{"/*! DROP TABLE t */", "Drop(TABLE t)"},
	})
}

func TestRedis(t *testing.T) { check(t, Redis, redisExamples) }
