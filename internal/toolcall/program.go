package toolcall

import (
	"slices"

	"github.com/herma-guard/herma/internal/analyze/inline"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// program reads the code that is given to an unknown tool. Unless an argument or the tool's name tells its language, it is read in each likely one.
func (r *reader) program(text string) {
	var hints []string
	for _, key := range []string{"language", "lang", "runtime", "interpreter", "shell"} {
		name, _ := r.beside[key].(string)
		hints = append(hints, word.Parts(name)...)
	}
	name := word.Parts(r.Server + " " + r.Tool)
	slices.Reverse(name) // the tool's own words before its server's
	for _, hint := range append(hints, name...) {
		switch language := languageNamed(hint); {
		case oneOf(hint, "sh bash zsh"):
			r.shell(text)
			return
		case language == inline.SQL:
			r.code(r.sqlDialect(), text)
			return
		case language != 0:
			r.code(language, text)
			return
		}
	}
	r.code(inline.Python, text)
	r.code(inline.JavaScript, text)
	if !shell.IsRejected(text) && !shell.IsIncomplete(text) {
		r.shell(text)
	}
}

func languageNamed(word string) inline.Language {
	switch word {
	case "python", "py", "ipython":
		return inline.Python
	case "javascript", "js", "typescript", "ts", "nodejs", "deno", "playwright", "puppeteer":
		return inline.JavaScript
	case "ruby":
		return inline.Ruby
	case "perl":
		return inline.Perl
	case "php":
		return inline.PHP
	case "powershell", "pwsh":
		return inline.PowerShell
	case "sql":
		return inline.SQL
	}
	return 0
}
