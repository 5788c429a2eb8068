package programs

import (
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/inline"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// client is a database's command-line client.
type client struct {
	getopt.Spec
	language inline.Language
	text     string // options whose value is a statement
	file     string // options whose value is a file of statements
}

// talksToDatabase covers the programs that send statements to a database.
func (p *invocation) talksToDatabase() bool {
	switch p.Name {
	case "cockroach":
		p.query(client{language: inline.PostgreSQL, text: "-e --execute", file: "-f --file", Spec: getopt.Spec{Values: "-e -f --execute --file"}})
	case "pg_dump":
		if args := p.parse(getopt.Spec{Values: "-f --file"}); args.Has("-c -f --clean --file") {
			return false
		}
		p.printLine(literal("select " + word.Some)) // statements that only add
	case "psql", "pgcli":
		p.query(client{language: inline.PostgreSQL, text: "-c --command", file: "-f --file", Spec: getopt.Spec{
			Values: "-c -f -d -h -p -U -v -o -F -P -R -L -T --command --file --dbname --host --port --username --set --url"}})
	case "mysql", "mariadb", "mycli", "mysqlsh":
		p.query(client{language: inline.MySQL, text: "-e --execute --init-command", Spec: getopt.Spec{
			Values: "-e -h -u -P -D -S --execute --init-command --host --user --port --database --socket", Attached: "-p"}})
	case "clickhouse", "clickhouse-client", "clickhouse-local":
		p.query(client{language: inline.MySQL, text: "-q --query", file: "--queries-file", Spec: getopt.Spec{
			Values: "-q -h -u -d --query --queries-file --host --user --port --database --password --format"}})
	case "sqlcmd", "snowsql", "cqlsh", "trino", "usql", "spark-sql":
		p.query(client{language: inline.SQL, text: "-Q -q -e -c --query --execute --command", file: "-i -f --file", Spec: getopt.Spec{
			Values: "-Q -q -e -c -i -f -S -U -P -d -u -p --query --execute --command --file"}})
	case "sqlite3", "sqlite", "duckdb", "litecli":
		p.fileDatabase()
	case "mongosh", "mongo":
		p.query(client{language: inline.Mongo, text: "--eval", file: "-f --file", Spec: getopt.Spec{
			Values: "-u -p -f --eval --file --host --port --username --password --authenticationDatabase"}})
	case "redis-cli", "valkey-cli", "keydb-cli":
		p.redis()
	case "drop", "delete", "update":
		// Not programs: a statement that was meant for a client.
		p.runText(inline.SQL, word.Join(append([]word.Word{literal(p.Name)}, p.Args...), " "), nil)
	default:
		p.console(p.Name, p.Args)
		return false
	}
	return true
}

func (p *invocation) query(c client) {
	args := p.parse(c.Spec)
	texts, files := args.Values(c.text), args.Values(c.file)
	if c.language == inline.Mongo {
		for _, operand := range args.Operands {
			if strings.HasSuffix(operand.Text, ".js") {
				files = append(files, operand)
			}
		}
	}
	if !asksForHelp(&args) && !args.HasExactly("-V -l --list") {
		p.send(c.language, texts, files)
	}
}

func (p *invocation) send(language inline.Language, texts, files []word.Word) {
	for _, text := range texts {
		p.runText(language, text, nil)
	}
	for _, file := range files {
		p.runOperands(Code{Language: language}, []word.Word{file})
	}
	if len(texts)+len(files) == 0 {
		p.runStdin(Code{Language: language})
	}
}

// fileDatabase covers sqlite3 and duckdb, whose first operand is the database.
func (p *invocation) fileDatabase() {
	args := p.parse(getopt.Spec{Words: true, Values: "-cmd -c -s -e -init -f -separator -newline -nullvalue -vfs"})
	if args.Has("-version -help") {
		return
	}
	texts := append(args.Values("-c -s -e"), args.From(1)...)
	inMemory := args.Operand(0) == "" || args.Operand(0) == ":memory:"
	if !inMemory {
		kind := Read
		if statements := word.Join(append(texts, p.Stdin.Word), " ").Text; !args.Has("-readonly") && !onlyReads(statements) {
			kind = Edit
		}
		file, _, _ := strings.Cut(strings.TrimPrefix(word.Unglob(args.Operand(0)), "file:"), "?")
		p.Affect(Effect{Kind: kind, Target: literal(file)})
	}
	for _, text := range args.Values("-cmd") {
		p.runText(inline.SQLite, text, nil)
	}
	p.send(inline.SQLite, texts, args.Values("-init -f"))
}

// onlyReads reports whether every statement is plainly a query.
func onlyReads(statements string) bool {
	for statement := range strings.FieldsFuncSeq(word.Lower(statements), func(r rune) bool { return r == ';' || r == '\n' }) {
		first, _, _ := strings.Cut(strings.TrimSpace(statement), " ")
		if first != "" && !word.IsUnknown(first) &&
			!getopt.Listed("select from where order group limit explain .schema .tables .dump .mode .headers .indexes", first) {
			return false
		}
	}
	return !word.IsUnknown(strings.TrimSpace(statements))
}

func (p *invocation) redis() {
	args := p.parse(getopt.Spec{Ordered: true, Values: "-h -p -a -n -u -s -r -i -d --user --pass --pattern --cacert --cert --key --cluster --eval"})
	if args.HasExactly("--scan --bigkeys --stat --latency --help --version -v") {
		p.printUnknown(word.Listing)
		return
	}
	var command []word.Word
	for _, operand := range args.Operands {
		if operand.Text = word.Unglob(operand.Text); strings.ContainsAny(operand.Text, " \n\"'") {
			operand.Text = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(operand.Text) + `"`
		}
		command = append(command, operand)
	}
	if len(command) > 0 {
		command = []word.Word{word.Join(command, " ")}
	}
	p.send(inline.Redis, command, nil)
}
