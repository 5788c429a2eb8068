package programs

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// readsText covers the programs that read files and print something of them.
func (p *invocation) readsText() bool {
	switch p.Name {
	case "cat":
		p.cat()
	case "sed":
		p.sed()
	case "grep", "egrep", "fgrep", "zgrep", "rg", "ag", "ack":
		p.grep()
	case "head", "tail":
		p.filter("-n -c -s --lines --bytes --pid")
	case "nl":
		p.filter("-b -d -f -h -i -l -n -s -v -w")
	case "cut":
		p.filter("-b -c -d -f --delimiter --fields")
	case "less", "more", "most", "bat", "batcat", "tac", "strings", "od", "hexdump", "hd", "fold", "fmt", "paste", "join",
		"comm", "column", "expand", "pr", "envsubst", "look", "view", "pv", "json.tool", "unexpand", "colrm", "pygmentize", "highlight", "glow":
		p.filter("")
	case "iconv":
		p.filterInto("-f -t --from-code --to-code", "--list")
	case "shuf":
		p.filterInto("-i -n --input-range --head-count --random-source", "--echo")
	case "split", "csplit":
		p.split()
	case "diff", "sdiff", "colordiff", "cmp":
		args := p.parse(getopt.Spec{Values: "-x -X -I -L -U -C --exclude --label"})
		origin := p.input(args.Operands, args.Has("-r --recursive"))
		if p.Name == "cmp" && !args.Has("-l -b") || args.HasExactly("-q --brief") {
			origin &^= word.Secrets
		} else if p.Name == "sdiff" || args.Has("-y --side-by-side") {
			origin = origin.As(word.Altered)
		}
		p.printWhole(someLines(origin))
	case "sort":
		p.filterInto("-k -t -S -T --key --field-separator --buffer-size --temporary-directory --compress-program", "--check")
	case "uniq":
		args := p.parse(getopt.Spec{Values: "-f -s -w --skip-fields --skip-chars --check-chars", Flags: "--count"})
		p.output(literal(args.Operand(1)), unknownData(someLines(p.input(args.Operands[:min(1, len(args.Operands))], false))))
	case "jq", "yq", "gojq":
		p.jq()
	case "base64", "base32", "basenc", "xxd", "uudecode":
		p.encode()
	case "openssl":
		p.openssl()
	case "tr":
		p.translate()
	case "rev":
		origin := p.input(p.Args, false)
		p.printUnknown(origin | word.Decoded)
	case "zcat", "gzcat", "bzcat", "xzcat", "zstdcat":
		args := p.parse(getopt.Spec{})
		p.printUnknown(p.input(args.Operands, false) | word.Decoded)
	default:
		return false
	}
	return true
}

func (p *invocation) filter(values string) {
	args := p.parse(getopt.Spec{Values: values})
	origin := p.input(args.Operands, false)
	if len(args.Operands) == 0 && origin&word.Listing != 0 && (p.Name == "head" || p.Name == "tail") {
		p.Print(p.Stdin) // still names from the same places
		return
	}
	p.printWhole(p.filtered(&args, origin))
}

func (p *invocation) cat() {
	args := p.parse(getopt.Spec{})
	if len(args.Options) > 0 {
		p.printWhole(p.input(args.Operands, false))
		return
	}
	if len(args.Operands) == 0 {
		p.Print(p.Stdin)
	}
	for _, file := range args.Operands {
		if file.Text == "-" {
			p.Print(p.Stdin)
			continue
		}
		p.Affect(Effect{Kind: Read, Target: file})
		p.Print(p.Content(file))
	}
}

// filterInto covers a filter whose -o names a file for its output.
func (p *invocation) filterInto(values, flags string) {
	args := p.parse(getopt.Spec{Values: values + " -o --output", Flags: flags})
	output, _ := args.Value("-o --output")
	origin := someLines(p.input(args.Operands, false))
	if p.Name == "iconv" {
		origin = origin.As(word.Altered)
	}
	p.output(output, unknownData(origin))
}

func (p *invocation) split() {
	spec := getopt.Spec{Values: "-a -b -C -l -n -t --suffix-length --additional-suffix --bytes --line-bytes --lines --number --separator --filter"}
	if p.Name == "csplit" {
		spec.Values = "-b -f -n --suffix-format --prefix --digits"
	}
	args := p.parse(spec)
	data := unknownData(p.input(args.Operands[:min(1, len(args.Operands))], false).As(word.Altered))
	prefix := cmp.Or(args.Operand(1), "x")
	if p.Name == "csplit" {
		given, _ := args.Value("-f --prefix")
		prefix = cmp.Or(given.Text, "xx")
	}
	if script, ok := args.Value("--filter"); ok {
		p.Launch(Launch{Script: script})
	} else if !asksForHelp(&args) {
		p.output(literal(prefix+word.Some), data)
	}
}

func (p *invocation) jq() {
	args := p.parse(getopt.Spec{Values: "--arg --argjson --indent -o -p"})
	files := args.From(1)
	if args.Has("-i --inplace") {
		if getopt.Listed("e eval", args.Operand(0)) {
			files = args.From(2)
		}
		p.affectAll(Effect{Kind: Edit}, files)
		return
	}
	origin, program := p.input(files, false), args.Operand(0)
	if name, ok := strings.CutPrefix(strings.Replace(program, "$ENV", "env", 1), "env"); ok && name == "" {
		origin |= p.Environment()
	} else if ok {
		origin |= p.Variable(name[1:]).Origin
	}
	p.printWhole(queried(program, origin))
}

func (p *invocation) encode() {
	spec := getopt.Spec{Values: "-w -b --wrap"}
	if p.Name == "xxd" {
		spec = getopt.Spec{Words: true, Values: "-c -cols -g -groupsize -l -len -n -name -o -s -seek -R"}
	}
	args := p.parse(spec)
	origin := p.input(args.Operands[:min(1, len(args.Operands))], false)
	decodes := p.Name == "uudecode" || args.Has("-d -D --decode") || p.Name == "xxd" && args.Has("-r -rp -revert")
	if origin = someLines(origin); decodes || p.Name != "base64" && (p.Name != "xxd" || len(p.Args)-len(args.Operands) != 1 || !args.Has("-p -ps -plain")) {
		origin = origin.As(word.Altered)
	}
	if !decodes {
		if origin&word.Secrets != 0 {
			origin |= word.Encoded
		}
		p.output(literal(args.Operand(1)), unknownData(origin))
		return
	}
	decoded := word.Unknown(origin | word.Decoded)
	if len(args.Operands) == 0 && word.IsLiteral(p.Stdin.Text) {
		decode := base64.StdEncoding.DecodeString
		if p.Name == "xxd" {
			decode = hex.DecodeString
		}
		if plain, err := decode(strings.Join(strings.Fields(p.Stdin.Text), "")); err == nil && p.Name != "base32" {
			decoded.Text = word.Literal(string(plain)).Text
		}
	}
	p.output(literal(args.Operand(1)), Stream{Word: decoded})
}

func (p *invocation) openssl() {
	args := p.parse(getopt.Spec{Words: true, Values: "-in -out -k -pass -keyout -connect"})
	origin := p.input(args.Values("-in"), false)
	if args.Has("-d") {
		origin |= word.Decoded
	}
	if host, ok := args.Value("-connect"); ok {
		p.Affect(Effect{Kind: Connect, Target: host, Content: p.Stdin})
		origin |= word.Network
	}
	p.affectAll(Effect{Kind: Overwrite}, args.Values("-keyout"))
	output, _ := args.Value("-out")
	if !getopt.Listed("base64 enc rsa ec pkey pkcs8 pkcs12", args.Operand(0)) || args.Has("-pubout") || args.Has("-noout -nokeys") && !args.Has("-text") {
		origin &^= word.Secrets // a digest, a signature or the public part
	}
	p.output(output, unknownData(origin.As(word.Altered)))
}

// translate marks output as decoded unless tr only drops or squeezes characters.
func (p *invocation) translate() {
	origin := p.Stdin.Origin
	if !slices.ContainsFunc(p.Args, func(arg word.Word) bool { return arg.Text == "-d" || arg.Text == "-s" }) {
		origin |= word.Decoded
	}
	p.printUnknown(origin)
}
