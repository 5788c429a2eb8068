package programs

import (
	"regexp"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// Keeper is a kind of place that keeps secrets.
type Keeper uint8

// The keepers, with what a [Secret]'s name is.
const (
	InFile        Keeper = iota + 1 // a path, which may hold marks
	InTree                          // a folder that is searched
	InVariable                      // a variable
	InEnvironment                   // nothing
	InStore                         // the command that prints a value
	InSettings                      // the command that prints names with their values
)

// Secret is something that a command reads and that may be a secret. Whether it is one is for the rules to find out.
type Secret struct {
	Keeper Keeper
	Name   string
	Place  Place
	Files  *FileFilter   // of a tree
	Lines  []*LineFilter // only lines that pass them all are kept
}

// FileFilter says which files a search passes over. Its lists hold patterns of names.
type FileFilter struct {
	Only, Except      []string
	NoHidden, Ignores bool // it leaves out hidden files, and what git ignores
}

// Takes reports whether a search reads the file at a path below its root, unless git ignores that.
func (f *FileFilter) Takes(below string) bool {
	matches := func(name string) func(string) bool {
		return func(pattern string) bool { return word.Match(word.Glob(pattern), name) }
	}
	isChosen := slices.ContainsFunc(f.Only, func(pattern string) bool {
		return strings.ContainsAny(pattern, "{") && chosenByBraces(word.Base(pattern), word.Base(below)) || matches(word.Base(below))(word.Base(pattern))
	})
	for name := range strings.SplitSeq(below, "/") {
		if slices.ContainsFunc(f.Except, matches(name)) || f.NoHidden && !isChosen && strings.HasPrefix(name, ".") {
			return false
		}
	}
	return isChosen || len(f.Only) == 0
}

func chosenByBraces(pattern, name string) bool {
	before, rest, _ := strings.Cut(pattern, "{")
	inside, after, _ := strings.Cut(rest, "}")
	return strings.Contains(after, "{") || slices.ContainsFunc(strings.Split(inside, ","), func(one string) bool {
		return word.Match(word.Glob(before+one+after), name)
	})
}

// LineFilter picks lines as grep does.
type LineFilter struct {
	Patterns                        []string
	Basic, Fixed, AnyCase, Inverted bool
	Context                         bool // lines around a match come with it
}

// Keep returns the lines that pass, or all of them if that cannot be told.
func (f *LineFilter) Keep(lines []string) []string {
	expression := f.Expression()
	if f.AnyCase {
		expression = "(?i)" + expression
	}
	pattern, err := regexp.Compile(expression)
	if err != nil {
		return lines
	}
	kept := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return pattern.MatchString(line) == f.Inverted })
	if f.Context && len(kept) > 0 {
		return lines
	}
	return kept
}

// Expression returns the patterns as one regular expression in Go's syntax.
func (f *LineFilter) Expression() string {
	patterns := strings.Split(strings.Join(f.Patterns, "\n"), "\n")
	for i, pattern := range patterns {
		switch {
		case f.Fixed:
			patterns[i] = regexp.QuoteMeta(pattern)
		case f.Basic:
			patterns[i] = strings.NewReplacer(`\\`, `\\`, `\<`, `\b`, `\>`, `\b`, `\|`, "|", `\(`, "(", `\)`, ")", `\{`, "{", `\}`, "}", `\+`, "+", `\?`, "?",
				"|", `\|`, "(", `\(`, ")", `\)`, "{", `\{`, "}", `\}`, "+", `\+`, "?", `\?`).Replace(pattern)
		default:
			patterns[i] = strings.NewReplacer(`\\`, `\\`, `\<`, `\b`, `\>`, `\b`).Replace(pattern)
		}
	}
	return strings.Join(patterns, "|")
}

// printWhole prints text whose secrets are as they came in.
func (p *invocation) printWhole(origin word.Origin) { p.Print(unknownData(origin)) }

// someLines is the origin of a choice among lines, which cuts what is encoded.
func someLines(origin word.Origin) word.Origin {
	if origin&word.Encoded != 0 {
		return origin.As(word.Altered)
	}
	return origin
}

func originOf(words []word.Word) (origin word.Origin) {
	for _, w := range words {
		origin |= w.Origin
	}
	return origin
}

// filtered returns what one of the plain filters leaves of its input's secrets.
func (p *invocation) filtered(args *getopt.Args, origin word.Origin) word.Origin {
	delimiter, _ := args.Value("-d --delimiter")
	fields, _ := args.Value("-f --fields")
	switch {
	case p.Name == "cut" && (delimiter.Text == "=" || delimiter.Text == ":" && p.Piped && origin&word.Secret == 0) && fields.Text == "1" && !args.Has("--complement"):
		return origin.As(word.Names)
	case p.Name == "envsubst":
		return origin | p.substituted(p.Stdin.Text)
	case getopt.Listed("head tail", p.Name) && !args.Has("-c --bytes"), getopt.Listed("nl tac less more most pv", p.Name):
		return someLines(origin)
	}
	return origin.As(word.Altered)
}

// substituted returns the origin of the variables that a template names.
func (p *invocation) substituted(template string) (origin word.Origin) {
	for _, rest := range strings.Split(template, "$")[1:] {
		rest = strings.TrimPrefix(rest, "{")
		origin |= p.Variable(rest[:len(rest)-len(strings.TrimLeft(rest, nameBytes))]).Origin & word.Secrets
	}
	return origin
}

const nameBytes = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

// edited returns what sed's scripts leave of their input's secrets.
func edited(scripts []word.Word, quiet bool, origin word.Origin) word.Origin {
	if origin&word.Secrets == 0 {
		return origin
	}
	script := word.Join(scripts, ";").Text
	dropsValues := regexp.MustCompile(`(^|;) *s[/|#,](` +
		`=\.(\*|\\?\+)\$?[/|#,][^&\\/|#]*` + // s/=.*/=hidden/
		`|\\?\(=\\?\)\.\*[/|#,]\\1[^&\\/|#]*` + // s/\(=\).*/\1hidden/
		`|\^?\\?\((\[\^=\]|\[[A-Za-z0-9_-]+\]|\.)(\*|\\?\+)(\\?\)=|=\\?\))\.(\*|\\?\+)\$?[/|#,]\\1[^&\\/|#]*` + // s/^\([^=]*\)=.*/\1/
		`)[/|#,][gp]*( *;[^pPwW]*)?$`)
	switch at := dropsValues.FindStringIndex(script); {
	case at != nil && !strings.ContainsAny(script[:at[0]], "pPhH") && !strings.Contains(script, "(."):
		return origin.As(word.Names)
	case quiet && strings.Trim(script, "0123456789,$;p ") == "":
		return someLines(origin)
	}
	return origin.As(word.Altered)
}

// awkResult returns what an awk program leaves of its input's secrets.
func awkResult(separator, program string, origin word.Origin) word.Origin {
	if origin&word.Secrets == 0 {
		return origin
	}
	splitsAtSign := separator == "=" || strings.Contains(strings.ReplaceAll(program, " ", ""), `FS="="`)
	printed := strings.Join(regexp.MustCompile(`print[^;}]*|[^=!<>]=[^=;}]*\$[^;}]*`).FindAllString(program, -1), ";") + ";"
	printed = regexp.MustCompile(`length\([^)]*\)|\$\d *[=!]= *""`).ReplaceAllString(printed, "0")
	switch {
	case !strings.Contains(printed, "print") || !strings.HasSuffix(strings.TrimSpace(program), "}") || regexp.MustCompile(`print *[;>|]`).MatchString(printed):
	case !strings.Contains(printed, "$") && strings.Contains(printed, "NR"):
		return origin &^ word.Secrets
	case splitsAtSign && !regexp.MustCompile(`\$([^1]|1\d)`).MatchString(printed):
		return origin.As(word.Names)
	}
	return origin.As(word.Altered)
}

// queried returns what a jq program leaves of its input's secrets.
func queried(program string, origin word.Origin) word.Origin {
	if origin&word.Secrets != 0 && picksNoValue(program) {
		return origin &^ word.Secrets
	}
	return origin.As(word.Altered)
}

// picksNoValue reports whether a query (jq, JMESPath, JSONPath or a Go template) gives only names, counts or what describes a secret.
func picksNoValue(query string) bool {
	query = word.Lower(query)
	if strings.Contains(query, "range") && strings.Contains(query, "$k") && strings.Count(query, "$v") <= 1 && !strings.Contains(query, "{{.}}") {
		return true
	}
	for part := range strings.SplitSeq(query, ",") {
		names := strings.FieldsFunc(part, func(r rune) bool { return r < 'a' || r > 'z' })
		names = slices.DeleteFunc(names, func(name string) bool { return getopt.Listed("n t end range json jsonpath go template table", name) })
		describes := slices.ContainsFunc(names, func(name string) bool {
			return getopt.Listed("state status networksettings mounts hostconfig attributes", name)
		})
		if len(names) == 0 || !describes && !getopt.Listed("keys unsorted length has name names id arn type kind version versionid created createddate "+
			"creationtimestamp namespace labels metadata expiration expireson lastmodifieddate image ports services", names[len(names)-1]) {
			return false
		}
	}
	return true
}
