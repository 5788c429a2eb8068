package programs

import (
	"cmp"
	"path"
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
		archive := args.Operand(0)
		if archive != "" && archive != "-" && word.IsLiteral(archive) && path.Ext(archive) == "" {
			archive += ".zip"
		}
		p.pack(literal(archive), args.From(1), args.Has("-m --move"))
	case "7z", "7za":
		if args := p.parse(getopt.Spec{Words: true}); args.Operand(0) == "a" {
			p.pack(literal(args.Operand(1)), args.From(2), args.Has("-sdel"))
		}
	case "unzip":
		args := p.parse(getopt.Spec{Values: "-d -P -x"})
		dir, moved := args.Value("-d")
		if !moved {
			dir = literal(".")
		}
		var members []word.Word
		for _, member := range args.From(1) {
			members = append(members, from(dir, member))
		}
		if (moved || !args.Has("-l -p -c -t -v -Z")) && (args.Has("-j -x -C") || !p.unpackNamed(members)) {
			p.unpackInto(dir)
		}
		p.printUnknown(word.Decoded)
	case "gzip", "gunzip", "bzip2", "bunzip2", "xz", "unxz", "zstd", "unzstd":
		p.compress()
	default:
		return false
	}
	return true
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

// packedSuffix is what each compressor adds to a name.
var packedSuffix = map[string]string{"gzip": ".gz", "gunzip": ".gz", "bzip2": ".bz2", "bunzip2": ".bz2", "xz": ".xz", "unxz": ".xz", "zstd": ".zst", "unzstd": ".zst"}

func (p *invocation) compress() {
	args := p.parse(getopt.Spec{Values: "-S -o -T --suffix --threads"})
	tree, unpacks := args.Has("-r --recursive"), strings.Contains(p.Name, "un") || args.Has("-d --decompress --uncompress")
	origin := p.input(args.Operands, tree)
	if unpacks {
		origin |= word.Decoded
	}
	p.printUnknown(origin)
	if args.Has("-c -l -t --stdout --to-stdout --list --test") {
		return
	}
	if keeps := args.Has("-k --keep") || strings.HasSuffix(p.Name, "zstd") && !args.Has("--rm"); !keeps {
		p.affectAll(Effect{Kind: MoveAway, Tree: tree, Narrowed: tree, Replaces: true}, args.Operands)
	}
	// Unpacking a file that was on the disk is routine, and hides no code.
	result := Effect{Kind: Overwrite, Tree: tree, Narrowed: tree, Replaces: true, Content: unknownData(origin &^ word.Decoded)}
	if args.Has("-o") {
		p.affectAll(result, args.Values("-o"))
		return
	}
	given, _ := args.Value("-S --suffix")
	suffix := cmp.Or(given.Text, packedSuffix[p.Name])
	for _, file := range args.Operands {
		switch result.Target = file; {
		case file.Text == "-":
			continue
		case tree && p.IsDir(file.Text):
		case unpacks:
			result.Target.Text = unpackedName(file.Text, suffix)
		default:
			result.Target.Text += suffix
		}
		p.Affect(result)
	}
}

func unpackedName(name, suffix string) string {
	if extension := path.Ext(name); getopt.Listed(".tgz .tbz .tbz2 .txz .tzst", extension) {
		return strings.TrimSuffix(name, extension) + ".tar"
	}
	return strings.TrimSuffix(name, suffix)
}

func (p *invocation) unpackInto(dir word.Word) {
	p.Affect(Effect{Kind: Overwrite, Target: dir, Tree: true, Narrowed: true})
}

// unpackNamed covers taking only some members out of an archive, and reports whether their names settle what is written.
func (p *invocation) unpackNamed(members []word.Word) bool {
	isVague := func(member word.Word) bool {
		return !word.IsLiteral(member.Text) || strings.ContainsAny(member.Text, "*?[") || strings.Contains(member.Text, "..")
	}
	if len(members) == 0 || slices.ContainsFunc(members, isVague) {
		return false
	}
	for _, member := range members {
		p.Affect(Effect{Kind: Overwrite, Target: member, Tree: true, Narrowed: p.IsDir(member.Text), Content: unknownData(p.Stdin.Origin)})
	}
	return true
}
