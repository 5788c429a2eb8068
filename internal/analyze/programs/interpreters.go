package programs

import (
	"encoding/base64"
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/inline"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// interprets covers the programs that run code.
func (p *invocation) interprets() bool {
	switch p.Name {
	case "bash", "rbash":
		p.shell(Bash)
	case "sh", "dash", "ash", "ksh", "mksh", "hush":
		p.shell(BashOrPOSIX)
	case "zsh":
		p.shell(Zsh)
	case "fish", "csh", "tcsh":
		p.shell(Foreign)
	case "python", "ipython":
		p.python()
	case "node", "nodejs", "tsx", "ts-node", "zx":
		p.node(p.Args)
	case "deno":
		p.deno()
	case "ruby", "irb":
		p.perlLike(inline.Ruby, getopt.Spec{Ordered: true, Values: "-e -r -I -C -E", Attached: "-i -F -0 -W -x -K -T"})
	case "perl":
		p.perlLike(inline.Perl, getopt.Spec{Ordered: true, Values: "-e -E -I", Attached: "-i -F -M -m -x -C -D -V"})
	case "php":
		p.php()
	case "awk", "gawk", "mawk", "nawk":
		p.awk()
	case "cmd":
		p.cmd()
	case "powershell", "pwsh":
		p.powershell()
	case "lua", "luajit", "tclsh", "rscript", "julia", "osascript", "expect":
		if p.Piped && p.Stdin.Origin&(word.Network|word.Decoded) != 0 && (len(p.Args) == 0 || p.Args[0].Text == "-") {
			p.Affect(Effect{Kind: UnknownCode, Target: p.Stdin.Word})
		}
		return false
	default:
		return false
	}
	return true
}

// runOperands runs the script that operands start with, or else standard input.
func (p *invocation) runOperands(code Code, operands []word.Word) {
	if len(operands) > 0 {
		code.Args = operands[1:]
		if !getopt.Listed("- /dev/stdin /dev/fd/0 /proc/self/fd/0", operands[0].Text) {
			code.Script, code.Name = operands[0], operands[0]
			p.Run(code)
			p.console(word.Base(code.Script.Text), code.Args)
			return
		}
	}
	p.runStdin(code)
}

func (p *invocation) runStdin(code Code) {
	if !p.Piped {
		p.Affect(Effect{Kind: OpenShell, Language: code.Language})
		return
	}
	code.Text, code.OnStdin = p.Stdin, true
	p.Run(code)
}

func (p *invocation) runText(language inline.Language, text word.Word, args []word.Word) {
	p.Run(Code{Language: language, Text: Stream{Word: text}, Args: args})
}

func (p *invocation) shell(dialect Dialect) {
	code, rest, options := Code{Dialect: dialect}, p.Args, ""
	for len(rest) > 0 && len(rest[0].Text) > 1 && (rest[0].Text[0] == '-' || rest[0].Text[0] == '+') {
		option := rest[0].Text
		rest = rest[1:]
		code.Traces = code.Traces || option[0] == '-' && option[1] != '-' && strings.Contains(option, "x")
		if option == "--" {
			break
		}
		switch {
		case option == "--version" || option == "--help":
			return
		case option == "--command":
			options += "c"
		case option == "--rcfile" || option == "--init-file":
			p.runOperands(code, rest[:min(1, len(rest))])
			rest = rest[min(1, len(rest)):]
		case option[1] != '-':
			// A later +n takes -n back, and +c works as -c does.
			options += strings.ReplaceAll(option, "n", option[:1]+"n")
			rest = rest[min(strings.Count(word.Lower(option), "o"), len(rest)):]
		}
	}
	switch {
	case strings.Contains(options, "-n") && !strings.ContainsAny(options, "+i"): // a syntax check
	case strings.Contains(options, "c") && len(rest) > 0:
		code.Text = Stream{Word: rest[0]}
		if len(rest) > 1 {
			code.Name, code.Args = rest[1], rest[2:]
		}
		p.Run(code)
	case strings.Contains(options, "s"):
		code.Args = rest
		p.runStdin(code)
	default:
		p.runOperands(code, rest)
	}
}

func (p *invocation) python() {
	// What follows -c or -m belongs to the code, so the options end there.
	end := slices.IndexFunc(p.Args, func(arg word.Word) bool {
		flags := strings.TrimLeft(strings.TrimPrefix(arg.Text, "-"), "bBdEiIOPqsSuvx")
		return strings.HasPrefix(arg.Text, "-") && flags != "" && (flags[0] == 'c' || flags[0] == 'm')
	}) + 1
	if end > 0 && end < len(p.Args) && len(strings.TrimLeft(p.Args[end-1].Text, "-bBdEiIOPqsSuvx")) == 1 {
		end++
	}
	if end == 0 {
		end = len(p.Args)
	}
	args := getopt.Spec{Ordered: true, Values: "-c -m -W -X --check-hash-based-pycs"}.Parse(p.Args[:end])
	rest := p.Args[end-len(args.Operands):]
	if text, ok := args.Value("-c"); ok {
		p.runText(inline.Python, text, rest)
	} else if module, ok := args.Value("-m"); ok {
		p.Launch(Launch{Argv: append([]word.Word{module}, rest...)})
	} else if !args.Has("-V -h --version --help") {
		p.runOperands(Code{Language: inline.Python}, rest)
	}
}

func (p *invocation) node(argv []word.Word) {
	prints := getopt.Says(argv, "-p|--print")
	if i := slices.IndexFunc(argv, func(arg word.Word) bool { return arg.Text == "-pe" || arg.Text == "-p" }); i >= 0 &&
		i+1 < len(argv) && !strings.HasPrefix(argv[i+1].Text, "-") {
		argv = slices.Clone(argv)
		argv[i].Text = "-e"
	}
	args := getopt.Spec{Ordered: true, Values: "-e -r -C --eval --print --require --import --loader --input-type --conditions --env-file --run"}.Parse(argv)
	if text, ok := args.Value("-e --eval --print"); ok {
		p.Run(Code{Language: inline.JavaScript, Text: Stream{Word: text}, Args: args.Operands, PrintsResult: prints})
	} else if task, ok := args.Value("--run"); ok {
		p.Run(Code{Task: task.Text, Args: args.Operands})
	} else if !args.HasExactly("-v -h -c --version --help --check --test") {
		p.runOperands(Code{Language: inline.JavaScript}, args.Operands)
	}
}

func (p *invocation) deno() {
	args := p.parse(getopt.Spec{Values: "-c --config --import-map --ext"})
	switch subcommand := args.Operand(0); {
	case asksForHelp(&args) || args.Has("-V"):
	case subcommand == "eval" && len(args.Operands) > 1:
		p.runText(inline.JavaScript, args.Operands[1], args.From(2))
	case subcommand == "run" && strings.Contains(args.Operand(1), "://"):
		p.Affect(Effect{Kind: UnknownCode, Target: word.Unknown(word.Network)})
	case subcommand == "run" || subcommand == "repl":
		p.runOperands(Code{Language: inline.JavaScript}, args.From(1))
	case subcommand == "" || subcommand == "-" || strings.Contains(subcommand, "."):
		p.runOperands(Code{Language: inline.JavaScript}, args.Operands)
	}
}

// perlLike covers perl and ruby, which can also loop over files and edit them in place.
func (p *invocation) perlLike(language inline.Language, spec getopt.Spec) {
	args := p.parse(spec)
	texts := args.Values("-e")
	if language == inline.Perl {
		texts = append(texts, args.Values("-E")...)
	}
	files := args.Operands
	switch {
	case len(texts) > 0:
		p.runText(language, word.Join(texts, "\n"), files)
	case args.Has("-v -V -h -c --version --help"):
		return
	default:
		p.runOperands(Code{Language: language}, files)
		files = args.From(1)
	}
	if args.Has("-i") {
		p.affectAll(Effect{Kind: Edit}, files)
	} else if args.Has("-n -p") {
		p.printUnknown(p.input(files, false))
	}
}

func (p *invocation) php() {
	args := p.parse(getopt.Spec{Ordered: true, Values: "-r -f -d -c -B -R -E -S -t"})
	texts := args.Values("-r -B -R -E")
	for _, text := range texts {
		p.runText(inline.PHP, text, args.Operands)
	}
	if len(texts) == 0 && !args.Has("-v -h -l -m -i -S --version --help --ini") {
		p.runOperands(Code{Language: inline.PHP}, append(args.Values("-f"), args.Operands...))
	}
}

func (p *invocation) awk() {
	args := p.parse(getopt.Spec{Ordered: true, Values: "-F -v -f -e -i -W --field-separator --assign --file --source --include"})
	files := args.Operands
	texts, scripts := args.Values("-e --source"), args.Values("-f --file")
	if len(texts)+len(scripts) == 0 && len(files) > 0 {
		texts, files = files[:1], files[1:]
	}
	for _, text := range texts {
		p.runText(inline.Awk, text, files)
	}
	for _, script := range scripts {
		p.Run(Code{Language: inline.Awk, Script: script, Args: files})
	}
	if include, _ := args.Value("-i --include"); include.Text == "inplace" {
		p.affectAll(Effect{Kind: Edit}, files)
		return
	}
	separator, _ := args.Value("-F --field-separator")
	p.printWhole(awkResult(separator.Text, word.Join(texts, "\n").Text, p.input(files, false)))
}

func (p *invocation) cmd() {
	for i, arg := range p.Args {
		if option := strings.TrimLeft(word.Lower(arg.Text), "/"); strings.HasPrefix(arg.Text, "/") && getopt.Listed("c k r", option) {
			p.runText(inline.Cmd, windowsLine(p.Args[i+1:]), nil)
			return
		}
	}
	p.runStdin(Code{Language: inline.Cmd})
}

func (p *invocation) powershell() {
	for i := 0; i < len(p.Args); i++ {
		arg, rest := word.Lower(p.Args[i].Text), p.Args[i+1:]
		name := strings.TrimLeft(arg, "-/")
		abbreviates := func(full string) bool { return name != "" && name != arg && strings.HasPrefix(full, name) }
		switch {
		case arg == "-" || abbreviates("command") && len(rest) == 1 && rest[0].Text == "-":
			i = len(p.Args)
		case abbreviates("command"):
			p.runText(inline.PowerShell, word.Join(rest, " "), nil)
			return
		case (abbreviates("encodedcommand") || name == "ec") && len(rest) > 0:
			p.runText(inline.PowerShell, decodePowerShell(rest[0]), nil)
			return
		case abbreviates("file"):
			p.runOperands(Code{Language: inline.PowerShell}, rest)
			return
		case abbreviates("version") || abbreviates("help"):
			return
		case abbreviates("executionpolicy") || abbreviates("windowstyle") || abbreviates("workingdirectory") || name == "ep":
			i++
		case strings.HasSuffix(arg, ".ps1"):
			p.runOperands(Code{Language: inline.PowerShell}, p.Args[i:])
			return
		case name == arg:
			p.runText(inline.PowerShell, word.Join(p.Args[i:], " "), nil)
			return
		}
	}
	p.runStdin(Code{Language: inline.PowerShell})
}

// windowsLine joins arguments into the one line that a Windows program is given.
func windowsLine(args []word.Word) word.Word {
	args = slices.Clone(args)
	for i := range args {
		if len(args) > 1 && strings.Contains(args[i].Text, " ") {
			args[i].Text = `"` + args[i].Text + `"`
		}
	}
	line := word.Join(args, " ")
	return line.With(word.Unglob(line.Text))
}

func decodePowerShell(encoded word.Word) word.Word {
	raw, err := base64.StdEncoding.DecodeString(encoded.Text)
	if err != nil {
		return word.Unknown(word.Decoded)
	}
	units := make([]uint16, len(raw)/2)
	for i := range units {
		units[i] = binary.LittleEndian.Uint16(raw[2*i:])
	}
	return word.Word{Text: string(utf16.Decode(units)), Origin: word.Decoded}
}

// Interpreter returns the kind of code that the program name runs, if it is a known one.
func Interpreter(name string) (Code, bool) {
	switch name {
	case "bash":
		return Code{}, true
	case "sh", "dash", "ash", "ksh":
		return Code{Dialect: BashOrPOSIX}, true
	case "zsh":
		return Code{Dialect: Zsh}, true
	case "python", "uv", "ipython":
		return Code{Language: inline.Python}, true
	case "node", "nodejs", "bun", "deno", "tsx", "ts-node", "zx":
		return Code{Language: inline.JavaScript}, true
	case "ruby":
		return Code{Language: inline.Ruby}, true
	case "perl":
		return Code{Language: inline.Perl}, true
	case "php":
		return Code{Language: inline.PHP}, true
	case "awk", "gawk":
		return Code{Language: inline.Awk}, true
	case "pwsh", "powershell":
		return Code{Language: inline.PowerShell}, true
	}
	return Code{}, false
}
