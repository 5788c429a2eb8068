package inline

import "github.com/herma-guard/herma/internal/analyze/word"

// Language is a kind of code that a command can hand to a program.
type Language uint8

// The languages that [Read] understands.
const (
	Python Language = iota + 1
	JavaScript
	Ruby
	Perl
	PHP
	Awk
	SQL // of an unknown client: read under every dialect's quoting
	PostgreSQL
	MySQL
	SQLite
	Mongo
	Redis
	Cmd
	PowerShell
)

// Source is code with the surroundings that give its paths a meaning.
type Source struct {
	Language Language
	Code     word.Word   // may hold holes where the shell put unknown text
	Args     []word.Word // the program's own arguments, without its name
	Stdin    word.Word   // what the program reads as data
	Home     string      // what the code gets when it asks for the home folder
	File     string      // the script's own path, or "" for inline code
	Secrets  Secrets     // nil if they are not followed
	// PrintsResult says that the value of its last expression is printed.
	PrintsResult bool
}

// Secrets gives the origins by which the secrets that code reads are followed.
type Secrets interface {
	File(name word.Word) word.Origin
	Variable(name string) word.Word
	Environment() word.Origin
}

// Kind says what an [Action] does, and what its Args are.
type Kind uint8

// Paths in Args may be relative, and may hold marks.
const (
	DeleteTree Kind = iota + 1 // path
	DeleteFile                 // path
	WriteFile                  // path, and the content if it is known
	AppendFile                 // path, and the content if it is known
	ReadFile                   // path
	Chdir                      // path; later actions happen there
	Connect                    // URL or host, then whatever is sent to it
	Shell                      // text that is given to a POSIX shell
	Exec                       // a program and its arguments
	Eval                       // code whose text is not known; its origin says why
	Drop                       // what is dropped, such as "TABLE users"
	DeleteRows                 // the table or collection that loses every row
	Truncate                   // the table that is truncated
	UpdateRows                 // the table or collection in which every row is overwritten
	Unreadable                 // why the rest of the code cannot be vouched for
	Print                      // output that holds a secret
)

// Action is one thing that code does to the world outside it.
type Action struct {
	Kind        Kind
	Args        []word.Word
	Offset      int  // in bytes, from the start of the code
	Conditional bool // inside a branch, a loop, a handler or a function that may not run
}
