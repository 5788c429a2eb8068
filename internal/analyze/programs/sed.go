package programs

import (
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/word"
)

func (p *invocation) sed() {
	args := p.parse(getopt.Spec{Values: "-e -f -l --expression --file --line-length", Attached: "-i -I --in-place", Flags: "--follow-symlinks"})
	files := args.Operands
	if len(files) > 1 && files[0].Text == "" { // the empty suffix of BSD's -i
		files = files[1:]
	}
	scripts := args.Values("-e --expression")
	if len(scripts) == 0 && !args.Has("-f --file") && len(files) > 0 {
		scripts, files = files[:1], files[1:]
	}
	for _, script := range scripts {
		p.sedScript(script)
	}
	if suffix, inPlace := args.Value("-i -I --in-place"); inPlace {
		for _, file := range files {
			p.sedBackup(file, word.Unglob(suffix.Text))
		}
		p.affectAll(Effect{Kind: Edit}, files)
		return
	}
	p.printWhole(edited(scripts, args.Has("-n --quiet"), p.input(files, false)))
}

// sedBackup notes the copy that a suffix asks for. A * in the suffix stands for the file's name.
func (p *invocation) sedBackup(file word.Word, suffix string) {
	name := file.Text + suffix
	if strings.Count(suffix, "*")*len(file.Text) > maxPrinted {
		name = word.Some
	} else if strings.Contains(suffix, "*") {
		name = strings.ReplaceAll(suffix, "*", file.Text)
	}
	if name != file.Text {
		p.Affect(Effect{Kind: Overwrite, Target: file.With(name), Replaces: true, Content: p.Content(file)})
	}
}

// sedScript finds the commands with which a script reads, writes or runs something.
func (p *invocation) sedScript(script word.Word) {
	for rest := script.Text; rest != ""; {
		command := rest[0]
		rest = rest[1:]
		var line string
		switch command {
		case '/':
			rest = skipDelimited(rest, '/')
		case '\\':
			if rest != "" {
				rest = skipDelimited(rest[1:], rest[0])
			}
		case 's', 'y':
			if rest == "" {
				return
			}
			rest = skipDelimited(skipDelimited(rest[1:], rest[0]), rest[0])
			rest = strings.TrimLeft(rest, "gpiImM0123456789") // what is left reads as a w or an e command
		case 'a', 'i', 'c', '#':
			rest = skipDelimited(rest, '\n')
		case 'b', 't', 'T', ':':
			rest = rest[min(len(rest), strings.IndexAny(rest+";", ";\n")):]
		case 'w', 'W', 'r', 'R', 'e':
			line, rest, _ = strings.Cut(rest, "\n")
			p.sedReaches(command, script.With(strings.TrimSpace(line)))
		}
	}
}

func (p *invocation) sedReaches(command byte, operand word.Word) {
	switch {
	case command == 'e' && strings.Trim(operand.Text, ";}gp") == "":
		p.Affect(Effect{Kind: UnknownCode, Target: word.Unknown(p.Stdin.Origin)})
	case command == 'e':
		p.Launch(Launch{Script: operand, NoStdin: true})
	case operand.Text == "":
	case command == 'w' || command == 'W':
		p.Affect(Effect{Kind: Overwrite, Target: operand})
	default:
		p.printUnknown(p.input([]word.Word{operand}, false))
	}
}

// skipDelimited returns what follows the first delimiter that is not escaped.
func skipDelimited(text string, delimiter byte) string {
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '\\':
			i++
		case text[i] == delimiter:
			return text[i+1:]
		case strings.HasPrefix(text[i:], "[^/]") || strings.HasPrefix(text[i:], "[/]"):
			i += 2
		}
	}
	return ""
}
