// Package programs knows what well-known programs do with their arguments:
// which files they touch, what they print, and what they start in turn. It
// passes no judgement; that is for the rules.
package programs

import (
	"github.com/herma-guard/herma/internal/analyze/inline"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// World is the shell around a program. Paths given to it may be relative.
type World interface {
	Affect(Effect)
	Launch(Launch)
	Run(Code)
	// Unclear says that the program does something that cannot be followed.
	Unclear(reason string)

	// Captured reports whether anything reads the program's output.
	Captured() bool
	Print(Stream)
	// Content is what reading a file gives. It records no effect.
	Content(path word.Word) Stream

	// Peek returns the text of a file on disk, or "".
	Peek(path string) string

	// Note returns the origin of text that holds a secret.
	Note(Secret) word.Origin
	// Narrow returns the origin of the lines that pass a filter.
	Narrow(word.Origin, *LineFilter) word.Origin
	// Environment returns the origin of a list of all variables.
	Environment() word.Origin
	Variable(name string) word.Word

	Abs(path string) string
	Project() string
	Exists(path string) bool
	IsDir(path string) bool
	Getenv(name string) (value string, known bool)
	// GitAlias returns what a subcommand stands for when git runs in dir, or "".
	GitAlias(dir, name string) string
}

// Stream is the data in a pipe or a file, as far as it is known.
type Stream struct {
	word.Word
	File string // the file on disk that it is a plain copy of, if any
}

// Invocation is one start of a program.
type Invocation struct {
	Name  string      // see [Name]
	Args  []word.Word // without the program itself
	Stdin Stream
	Piped bool // Stdin comes from the command, not from whoever runs it
}

// Kind is what an [Effect] does to its target.
type Kind uint8

// Effects on files.
const (
	Read      Kind = iota + 1
	Mention        // an unknown program is given the path
	Overwrite      // replaces the content
	Append
	Edit   // changes the content in place
	Create // makes a folder, an empty file or a link
	Erase  // destroys the content and puts nothing in its place
	Format // makes a file system or a partition table
	Delete
	MoveAway
	Permit // changes mode, owner or attributes
)

// Other effects.
const (
	Connect     Kind = iota + Permit + 1 // Target is a URL or a host, Content what is sent
	UnknownCode                          // runs code of which only Target's origin is known
	InlineCode                           // runs code that the command itself spells out
	OpenShell                            // waits for code to be typed
	Drop                                 // Target names a table, a database or their like
	DeleteRows
	TruncateTable
	UpdateRows
)

// OnFile reports whether the target of such an effect is a path.
func (k Kind) OnFile() bool { return k <= Permit }

// Changes reports whether such an effect alters the file that it names.
func (k Kind) Changes() bool { return k >= Overwrite && k <= Permit }

// Effect is one thing that a program does.
type Effect struct {
	Kind     Kind
	Tree     bool // reaches everything below Target
	Narrowed bool // but only what a filter lets through
	Replaces bool // acts on a link itself, not on what it points to
	Empties  bool // for Overwrite: writing nothing is the whole point
	Language inline.Language
	Target   word.Word
	Content  Stream
	LinkTo   word.Word // for Create: what a new link points to
}

// Place says whose machine a command runs on.
type Place uint8

// The places, nearest first.
const (
	Here       Place = iota
	Remote           // another host, or a container that holds data
	Disposable       // a new container with nothing mounted
)

// Launch is a command that a program starts. It has either Argv or Script.
type Launch struct {
	Argv   []word.Word
	Script word.Word // text for a shell
	Dir    word.Word
	Env    []word.Word // NAME=value
	Loads  word.Origin // of further variables, whose names are not known
	Place  Place
	Host   string // names the place, unless it is Here

	OtherUser bool // as another user, whose home is not this one
	Bulk      bool // once for each of many names that the command does not list
	Detached  bool // keeps running after the command
	NoStdin   bool
}

// Dialect is a shell's grammar.
type Dialect uint8

// The dialects. For sh, which may be either, the text is read as both.
const (
	Bash Dialect = iota
	BashOrPOSIX
	Zsh
	Foreign // fish and others that agree with bash only on simple commands
)

// Code is text or a script that a program runs.
type Code struct {
	Language     inline.Language // zero for a shell
	Dialect      Dialect
	Text         Stream
	Script       word.Word   // a file to run instead of Text
	Task         string      // or a script of package.json
	Make         bool        // or the recipes of a makefile
	Name         word.Word   // $0
	Args         []word.Word // $1 and on
	PrintsResult bool        // the value of its last expression is printed
	Traces       bool        // the shell prints each command, as under set -x
	OnStdin      bool        // the code took the place of the program's input
}

func (k Kind) String() string {
	return [...]string{
		Read: "read", Mention: "mention", Overwrite: "overwrite", Append: "append to", Edit: "edit", Create: "create", Erase: "erase",
		Format: "format", Delete: "delete", MoveAway: "move", Permit: "change permissions of", Connect: "connect to",
		UnknownCode: "run unknown code", InlineCode: "run inline code", OpenShell: "wait for typed code", Drop: "drop",
		DeleteRows: "delete every row of", TruncateTable: "truncate", UpdateRows: "update every row of",
	}[k]
}
