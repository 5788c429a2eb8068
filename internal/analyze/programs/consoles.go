package programs

import (
	"slices"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/inline"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// console is a subcommand through which a framework or a platform runs code against its database.
type console struct {
	subcommand string // any of these words, separated by spaces
	language   inline.Language
	option     string // whose value is the code; without one, the last operand is
}

func consolesOf(name string) []console {
	switch name {
	case "manage.py", "django-admin", "django":
		return []console{{"shell shell_plus", inline.Python, "-c --command"}, {"dbshell", inline.SQL, "-c -e"}}
	case "flask":
		return []console{{"shell", inline.Python, "-c"}}
	case "rails":
		return []console{{"runner r console c", inline.Ruby, ""}, {"dbconsole db", inline.SQL, ""}}
	case "artisan":
		return []console{{"tinker", inline.PHP, "--execute"}}
	case "wrangler", "prisma":
		return []console{{"execute", inline.SQL, "--command"}}
	case "heroku", "fly", "flyctl":
		return []console{{"pg:psql psql connect", inline.PostgreSQL, "-c --command"}}
	case "turso":
		return []console{{"shell", inline.SQLite, ""}}
	case "bq", "wp", "supabase", "drush":
		return []console{{"query sql:query sql-query sqlq", inline.SQL, ""}}
	}
	return nil
}

// console runs the code that is given to a tool's console, as an argument or on its input.
func (p *invocation) console(name string, argv []word.Word) {
	for _, c := range consolesOf(name) {
		args := getopt.Spec{Values: c.option}.Parse(argv)
		at := slices.IndexFunc(args.Operands, func(operand word.Word) bool { return getopt.Listed(c.subcommand, operand.Text) })
		if at < 0 {
			continue
		}
		texts := args.Values(c.option)
		if last := len(args.Operands) - 1; c.option == "" && last > at {
			texts = args.Operands[last:]
		}
		for _, text := range texts {
			p.runText(c.language, text, nil)
		}
		if p.Piped {
			p.runStdin(Code{Language: c.language})
		}
	}
}
