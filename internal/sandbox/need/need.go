// Package need says what one command asks of the sandbox.
package need

// Set is what one command may do beyond its level. Its paths are absolute.
type Set struct {
	Approved []string // opened for reading and writing
	Keys     []string // credentials that it may read, at the level protect
	Withheld []Withheld

	HasStrangers bool // it runs code that herma cannot read

	// What would act later is read-only, unless the command is seen to change it, and so has been judged for that.
	Changes     []string
	GitSettings bool
	GitHooks    bool

	// Beside code that herma cannot read, a wide change is open only to the program that is seen to make it.
	Loans            []Loan
	PlainGitSettings bool // git may save those that name no program

	// Lasting marks a server or a background command. What appears while it runs is likelier the person's than its own.
	Lasting bool
}

// Loan opens to one program what acts later, wherever a pattern of paths reaches. git gets nothing of a repository's own by one.
type Loan struct {
	Pattern, Program string
	OnlyPlain        bool // it is of git's settings, which may gain none that names a program
}

// Withheld is a store that one program needs, and does not get since another in the same command could read it.
type Withheld struct {
	Store    string
	Stranger string // that program, or "" for code that has no name
}
