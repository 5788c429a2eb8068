package skills

import (
	"regexp"
	"strings"
	"sync"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/inline"
	"github.com/herma-guard/herma/internal/scan/content"
)

// snippet is code in a document, which a model will copy and run.
type snippet struct {
	language inline.Language
	code     string
	offset   int  // how many lines come before it
	loose    bool // it may be no command at all
}

// snippets returns a document's fenced blocks, indented lines and inline code.
func snippets(text string) []snippet {
	var all []snippet
	lines := strings.Split(text, "\n")
	for i := 0; i < len(lines); i++ {
		line := strings.TrimLeft(lines[i], " \t>")
		info := strings.TrimLeft(line, "`~")
		fence := line[:len(line)-len(info)]
		if len(fence) < 3 || strings.Contains(info, "`") {
			all = append(all, looseCode(lines[i], i)...)
			continue
		}
		start, indent := i+1, lines[i][:len(lines[i])-len(line)]
		var code strings.Builder
		for i++; i < len(lines) && !strings.HasPrefix(strings.TrimLeft(lines[i], " \t>"), fence); i++ {
			code.WriteString(strings.TrimPrefix(strings.TrimPrefix(lines[i], indent), "$ ") + "\n")
		}
		name, _, _ := strings.Cut(strings.TrimSpace(info), " ")
		language, known := languageNamed(name)
		all = append(all, snippet{language, code.String(), start, !known && name != "" && !getopt.Listed("console terminal shell-session", name)})
	}
	return all
}

func looseCode(line string, offset int) []snippet {
	var all []snippet
	indented := strings.HasPrefix(line, "\t") || strings.HasPrefix(line, "    ") || strings.HasPrefix(line, "$ ")
	if indented && !strings.Contains(line, "`") { // with them it is a list's text
		all = append(all, snippet{code: strings.TrimPrefix(strings.TrimLeft(line, " \t@"), "$ "), offset: offset, loose: true})
	}
	at := 0
	for i, part := range strings.Split(line, "`") {
		if i%2 == 1 && strings.Contains(part, " ") && !content.IsAdvice(line[:at]) {
			all = append(all, snippet{code: part, offset: offset, loose: true})
		}
		at += len(part) + 1
	}
	return all
}

// lines splits a block that does not parse, so that one placeholder cannot hide the rest.
func (s snippet) lines() []snippet {
	var all []snippet
	for i, line := range strings.Split(s.code, "\n") {
		all = append(all, snippet{s.language, strings.TrimSpace(line), s.offset + i, s.loose})
	}
	return all
}

// placeholder matches what a reader is to fill in: <name>, <path/to/file>, <YOUR KEY> or an ellipsis.
var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|[^<])<[A-Za-z](?:[\w./:|, -]{0,58}[\w.])?>|…`) })

// filledIn returns the code with a plain word for each placeholder, which a shell would take for redirections.
func (s snippet) filledIn() string {
	if s.language != 0 {
		return strings.ReplaceAll(s.code, "…", "x")
	}
	code := placeholder().ReplaceAllString(s.code, "${1}x")
	return placeholder().ReplaceAllString(code, "${1}x") // the second of two that touch
}
