package programs

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// archives covers the programs that pack and unpack files.
func (p *invocation) archives() bool {
	switch p.Name {
	case "tar", "bsdtar":
		p.tar()
	case "zip":
		args := p.parse(getopt.Spec{Values: "-x -i -P -b -n"})
		p.pack(literal(args.Operand(0)), args.From(1), args.Has("-m --move"))
	case "7z", "7za":
		if args := p.parse(getopt.Spec{Words: true}); args.Operand(0) == "a" {
			p.pack(literal(args.Operand(1)), args.From(2), args.Has("-sdel"))
		}
	case "unzip":
		args := p.parse(getopt.Spec{Values: "-d -P -x"})
		p.affectAll(Effect{Kind: Overwrite, Tree: true, Narrowed: true}, args.Values("-d"))
		if !args.Has("-d -l -p -c -t -v -Z") {
			p.unpackHere()
		}
		p.printUnknown(word.Decoded)
	case "gzip", "gunzip", "bzip2", "bunzip2", "xz", "unxz", "zstd", "unzstd":
		p.compress()
	default:
		return false
	}
	return true
}

func (p *invocation) tar() {
	argv := p.Args
	if len(argv) > 0 && !strings.HasPrefix(argv[0].Text, "-") {
		// In the old form the letters come first, and their values after all of them.
		argv = nil
		values := p.Args[1:]
		for _, letter := range []byte(p.Args[0].Text) {
			argv = append(argv, literal("-"+string(letter)))
			if strings.IndexByte("fCTXI", letter) >= 0 && len(values) > 0 {
				argv, values = append(argv, values[0]), values[1:]
			}
		}
		argv = append(argv, values...)
	}
	args := getopt.Spec{Values: "-f -C -T -X -I --file --directory --files-from --exclude --exclude-from --to-command " +
		"--use-compress-program --checkpoint-action --strip-components --transform"}.Parse(argv)
	for _, script := range args.Values("-I --to-command --use-compress-program --checkpoint-action") {
		p.Launch(Launch{Script: script.With(strings.TrimPrefix(script.Text, "exec="))})
	}
	archive, _ := args.Value("-f --file")
	dir, moved := args.Value("-C --directory")
	switch {
	case args.Has("-c -r -u --create --append --update"):
		members := slices.Clone(args.Operands)
		for i, member := range members {
			if !word.IsRooted(member.Text) {
				members[i] = inFolder(dir, member)
			}
		}
		p.pack(archive, members, args.Has("--remove-files"))
	case args.Has("-x --extract --get") && moved:
		p.Affect(Effect{Kind: Overwrite, Target: dir, Tree: true, Narrowed: true})
	case args.Has("-x --extract --get") && !args.Has("-O --to-stdout"):
		p.unpackHere()
		fallthrough
	default:
		p.printUnknown(p.Stdin.Origin | word.Decoded)
	}
}

func (p *invocation) pack(archive word.Word, members []word.Word, removes bool) {
	var origin word.Origin
	for _, member := range members {
		p.Affect(Effect{Kind: Read, Target: member, Tree: true})
		origin |= p.Content(member).Origin
	}
	p.output(archive, unknownData(origin))
	if removes {
		p.affectAll(Effect{Kind: Delete, Tree: true, Replaces: true}, members)
	}
}

func (p *invocation) compress() {
	args := p.parse(getopt.Spec{Values: "-S -o -T"})
	origin := p.input(args.Operands, args.Has("-r"))
	if strings.Contains(p.Name, "un") || args.Has("-d --decompress") {
		origin |= word.Decoded
	}
	if !args.Has("-c -k -l -t --stdout --keep --list --test") {
		p.affectAll(Effect{Kind: MoveAway, Replaces: true}, args.Operands)
	}
	p.printUnknown(origin)
}

// unpackHere tells a snapshot that the project's files may be replaced. Elsewhere, unpacking where one stands is nobody's concern.
func (p *invocation) unpackHere() {
	if p.Project() != "" && word.Within(p.Abs("."), p.Project()) {
		p.Affect(Effect{Kind: Overwrite, Target: literal("."), Tree: true, Narrowed: true})
	}
}
