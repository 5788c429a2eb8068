package programs

import (
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/word"
)

func (p *invocation) env() {
	spec := getopt.Spec{
		Ordered:  true,
		Values:   "-u -C -S -a -P --unset --chdir --split-string --argv0",
		Attached: "--block-signal --default-signal --ignore-signal",
		Flags:    "-i -0 -v --ignore-environment --null --debug --list-signal-handling",
	}
	args := p.parse(spec)
	p.vouchFor(&args)
	launch := Launch{}
	launch.Dir, _ = args.Value("-C --chdir")
	if strs := args.Values("-S --split-string"); len(strs) > 0 {
		// The pieces take the option's place, and may be options themselves.
		launch.Argv = []word.Word{literal("env")}
		for _, str := range strs {
			launch.Argv = append(launch.Argv, p.splitEnvString(str)...)
		}
		launch.Argv = append(launch.Argv, wordsAfter(p.Args, strs[len(strs)-1])...)
		p.Launch(launch)
		return
	}
	operands := args.Operands
	if args.Operand(0) == "-" {
		operands = operands[1:]
	}
	launch.Env, launch.Argv = cutAssignments(operands)
	for _, name := range args.Values("-u --unset") {
		launch.Env = append([]word.Word{name.With(name.Text + "=")}, launch.Env...)
	}
	if len(launch.Argv) == 0 {
		origin := originOf(launch.Env)
		if !args.Has("-i --ignore-environment") {
			origin |= p.Environment()
		}
		p.printWhole(origin)
		return
	}
	p.Launch(launch)
}

// wordsAfter returns the arguments after the one that ends in an option's value.
func wordsAfter(args []word.Word, value word.Word) []word.Word {
	for i, arg := range args {
		if strings.HasSuffix(arg.Text, value.Text) {
			return args[i+1:]
		}
	}
	return nil
}

// splitEnvString splits text by the rules of GNU env -S.
func (p *invocation) splitEnvString(str word.Word) []word.Word {
	var (
		words   []word.Word
		current strings.Builder
		started bool
		quote   byte
	)
	end := func() {
		if started {
			words = append(words, str.With(current.String()))
		}
		current.Reset()
		started = false
	}
	write := func(text string) {
		current.WriteString(text)
		started = true
	}
	for text, i := str.Text, 0; i < len(text); i++ {
		c, next := text[i], text[i+1:min(len(text), i+2)]
		switch {
		case quote == 0 && (c == '#' && !started || c == '\\' && next == "c"):
			i = len(text)
		case quote == 0 && strings.IndexByte(" \t\n\r\v\f", c) >= 0:
			end()
		case quote == 0 && (c == '\'' || c == '"'):
			quote, started = c, true
		case c == quote:
			quote = 0
		case c == '\\' && next != "" && (quote != '\'' || next == `\` || next == "'"):
			i++
			switch {
			case next == "_" && quote == 0:
				end()
			case next == "_":
				write(" ")
			case strings.ContainsAny(next, "fnrtv"):
				write(Unescape(`\` + next))
			default:
				write(next)
			}
		case c == '$' && next == "{" && quote != '\'':
			name, _, _ := strings.Cut(text[i+2:], "}")
			value, known := p.Getenv(name)
			if !known {
				value = word.Hole
			}
			write(value)
			i += len(name) + 2
		default:
			write(text[i : i+1])
		}
	}
	end()
	return words
}
