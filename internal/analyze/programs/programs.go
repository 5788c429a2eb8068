package programs

import (
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// Name returns the name by which a program is known: its base name in lower
// case, without ".exe", a version, or the g of GNU tools on macOS.
func Name(program string) string {
	name := word.Lower(word.Base(program))
	if i := strings.LastIndexByte(name, '\\'); i >= 0 {
		name = name[i+1:]
	}
	name = strings.TrimSuffix(name, ".exe")
	switch stem := strings.TrimRight(name, "0123456789.-"); stem {
	case "python", "pypy", "pythonw", "py":
		return "python"
	case "pip", "perl", "ruby", "php", "node", "bash", "zsh", "ksh":
		return stem
	case "grm", "gcp", "gmv", "gln", "gdd", "gsed", "gfind", "gxargs", "gtar", "gtimeout", "gshred", "gtruncate",
		"gchmod", "gchown", "genv", "gtee", "gcat", "ggrep", "ginstall", "gnohup", "gnice":
		return stem[1:]
	}
	return name
}

// invocation is an [Invocation] in its world.
type invocation struct {
	Invocation
	World
}

// Describe tells the world what a program does, and reports whether the program is a known one.
func Describe(in Invocation, world World) bool {
	p := invocation{in, world}
	p.printStored()
	p.printTraced()
	if p.readsText() || p.prints() || p.changesFiles() || p.interprets() || p.launches() || p.runsPackages() ||
		p.goesElsewhere() || p.talksToNetwork() || p.talksToDatabase() || p.changesDisks() || p.archives() {
		return true
	}
	p.scaffold()
	p.unknown()
	return false
}

// scaffold covers the programs that start a project from a template, when they are told to replace what its folder holds.
func (p *invocation) scaffold() {
	if !strings.HasPrefix(p.Name, "create-") && !getopt.Listed("degit tiged giget", p.Name) {
		return
	}
	if args := p.parse(getopt.Spec{Values: "-t --template"}); args.Has("-f --force --force-clean --overwrite") && len(args.Operands) > 0 {
		p.Affect(Effect{Kind: Overwrite, Target: args.Operands[len(args.Operands)-1], Tree: true, Narrowed: true, Content: unknownData(0)})
	}
}

// unknown notes what any program is likely to do with its arguments.
func (p *invocation) unknown() {
	origin := p.Stdin.Origin
	for _, arg := range p.Args {
		origin |= arg.Origin
		text := arg.Text
		if strings.HasPrefix(text, "-") {
			_, text, _ = strings.Cut(text, "=")
		}
		switch {
		case strings.ContainsAny(text, " \n"):
		case strings.Contains(text, "://"):
			p.Affect(Effect{Kind: Connect, Target: arg.With(text)})
		case strings.Contains(strings.TrimSuffix(text, "/..."), "/.") || strings.HasPrefix(text, "/"):
			p.Affect(Effect{Kind: Mention, Target: arg.With(text)})
		}
	}
	p.printUnknown(origin &^ word.Secrets) // a program that is handed a secret is taken to use it, not to print it
}

func (p *invocation) parse(spec getopt.Spec) getopt.Args { return spec.Parse(p.Args) }

func (p *invocation) printText(text word.Word) { p.Print(Stream{Word: text}) }

func (p *invocation) printUnknown(origin word.Origin) { p.printWhole(origin.As(word.Altered)) }

func (p *invocation) affectAll(effect Effect, targets []word.Word) {
	for _, target := range targets {
		effect.Target = target
		p.Affect(effect)
	}
}

// input reads files, or standard input if there are none, and returns where
// the data came from.
func (p *invocation) input(files []word.Word, tree bool) word.Origin {
	if len(files) == 0 {
		return p.Stdin.Origin
	}
	var origin word.Origin
	for _, file := range files {
		if file.Text == "-" {
			origin |= p.Stdin.Origin
			continue
		}
		p.Affect(Effect{Kind: Read, Target: file, Tree: tree})
		origin |= p.Content(file).Origin
	}
	return origin
}

// output sends data to a file, or to standard output if the name is "-" or empty.
func (p *invocation) output(file word.Word, data Stream) {
	if file.Text == "" || file.Text == "-" {
		p.Print(data)
		return
	}
	p.Affect(Effect{Kind: Overwrite, Target: file, Content: data})
}

func unknownData(origin word.Origin) Stream { return Stream{Word: word.Unknown(origin)} }

func literal(text string) word.Word { return word.Word{Text: text} }

// asksForHelp reports whether a program only prints its usage or its version.
func asksForHelp(args *getopt.Args) bool { return args.HasExactly("--help --version") }
