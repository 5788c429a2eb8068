package shell

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/inline"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// windowsLanguage knows the commands that only cmd or PowerShell has.
func windowsLanguage(name string, args []word.Word) inline.Language {
	switch name {
	case "del", "erase", "rd", "rmdir", "format", "format.com", "sc", "ri", "rm":
		if slices.ContainsFunc(args, func(arg word.Word) bool { return getopt.Listed("-recurse -force -literalpath", word.Lower(arg.Text)) }) {
			return inline.PowerShell
		}
		hasSwitch := slices.ContainsFunc(args, func(arg word.Word) bool { return strings.HasPrefix(word.Lower(arg.Text)+"/", "/s/") })
		if name != "rm" && name != "ri" && (name != "rmdir" || hasSwitch) {
			return inline.Cmd
		}
	case "taskkill", "diskpart", "cipher", "icacls", "takeown", "vssadmin", "wbadmin", "bcdedit", "reg", "regedit", "wmic", "setx",
		"robocopy", "xcopy":
		return inline.Cmd
	case "iex", "iwr", "irm", "gci":
		return inline.PowerShell
	default:
		if verb, _, ok := strings.Cut(name, "-"); ok && getopt.Listed("remove stop format clear invoke set get new restart", verb) {
			return inline.PowerShell
		}
	}
	return 0
}

// runsWindowsCommand reads a Windows command again from its source, since bash has eaten its backslashes.
func (c *command) runsWindowsCommand(name string, argv []word.Word) bool {
	if c.f.windows {
		return windowsLanguage(name, argv[1:]) != 0
	}
	language := windowsLanguage(name, argv[1:])
	if language == 0 {
		return false
	}
	onlyWindows := name != "rm" && !strings.Contains(name, "-") // those may be POSIX programs too
	text := word.Unglob(word.Join(argv, " ").Text)
	if src := c.f.src; src != nil && !c.f.lenient {
		span := c.f.statement
		if c.f.pipeline != nil && language == inline.PowerShell {
			if c.w.powershell == c.f.pipeline && c.w.powershellStart < span.Start && !c.f.hasBashQuoting() {
				return onlyWindows // an earlier stage was read to the pipeline's end
			}
			span.End = max(span.End, min(len(src.text), int(c.f.pipeline.End().Offset())))
		}
		// With bash's own quoting in it, the text was written for bash, and its words are right as they are.
		if before, rest, ok := strings.Cut(src.text[span.Start:span.End], argv[0].Text); ok && !strings.ContainsAny(before, `'"`) && !strings.Contains(rest, "$'") {
			if language == inline.PowerShell && c.f.pipeline != nil {
				c.w.powershell, c.w.powershellStart = c.f.pipeline, span.Start
			}
			text = src.decode(argv[0].Text + rest)
		}
	}
	c.child().runInline(&programs.Code{Language: language, Text: programs.Stream{Word: word.Word{Text: text}}}, nil)
	return onlyWindows
}

// hasBashQuoting reports whether the statement may say more to bash than to PowerShell.
func (f *frame) hasBashQuoting() bool {
	return strings.ContainsAny(f.src.text[f.statement.Start:f.statement.End], `'"$`)
}

// readAsWindows judges text that bash cannot parse as a Windows command, if it starts like one.
func (w *walker) readAsWindows(f *frame, st state) {
	var words []word.Word
	for field := range strings.FieldsSeq(f.src.text) {
		if words = append(words, word.Literal(field)); len(words) > MaxDepth {
			break
		}
	}
	if len(words) == 0 {
		return
	}
	name, _, _ := strings.Cut(programs.Name(words[0].Text), "(")
	language := windowsLanguage(name, words[1:])
	switch name {
	case "cmd":
		language = inline.Cmd
	case "powershell", "pwsh":
		language = inline.PowerShell
	}
	if language != 0 {
		w.evaluate(f, st, func(c *command) {
			c.runInline(&programs.Code{Language: language, Text: programs.Stream{Word: word.Literal(f.src.text)}}, nil)
		})
	}
}
