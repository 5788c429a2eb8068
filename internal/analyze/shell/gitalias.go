package shell

import (
	"os"

	"github.com/herma-guard/herma/internal/analyze/gitrepo"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// gitAliases are those that the command sets, and those that git has been asked about.
type gitAliases struct {
	set   map[string]string    // by key
	read  int                  // how many calls have been searched for those
	asked map[[2]string]string // by folder and name
}

// GitAlias looks at what the command has set itself, and then asks git.
func (c *command) GitAlias(dir, name string) string {
	known := &c.w.aliases
	if known.set == nil {
		known.set, known.asked = map[string]string{}, map[[2]string]string{}
	}
	for calls := c.w.report.Calls; known.read < len(calls); known.read++ {
		if argv := calls[known.read].Argv; calls[known.read].Name == "git" && len(argv) > 3 {
			known.set[word.Lower(argv[len(argv)-2].Text)] = argv[len(argv)-1].Text
		}
	}
	if alias, ok := known.set["alias."+word.Lower(name)]; ok {
		return alias
	}
	if c.f.site.Place != programs.Here || c.f.site.Paths.Remote {
		return ""
	}
	if dir = word.Abs(c.dir(), dir); !word.IsLiteral(dir) || !isFolder(dir) {
		dir = "/" // the user's own aliases hold anywhere
	}
	const mostLookups = 32 // each starts a process
	key := [2]string{dir, name}
	if _, ok := known.asked[key]; !ok && len(known.asked) == mostLookups {
		c.Unclear("it uses too many unknown git subcommands to look them up")
	} else if !ok {
		alias, err := gitrepo.Alias(dir, name)
		if known.asked[key] = alias; err != nil {
			c.Unclear("git did not say whether its subcommand is an alias")
		}
	}
	return known.asked[key]
}

func isFolder(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}
