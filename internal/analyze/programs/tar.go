package programs

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/word"
)

var tarOptions = getopt.Spec{
	Values: "-b -f -g -C -F -H -I -K -L -N -T -V -X --file --directory --files-from --exclude --exclude-from --to-command " +
		"--use-compress-program --checkpoint-action --strip-components --transform --xform --listed-incremental --index-file " +
		"--blocking-factor --format --label --newer --newer-mtime --owner --group --mode --mtime --sort --suffix --warning",
	Flags: "--list --checkpoint",
}

func (p *invocation) tar() {
	argv := withDashes(p.Args)
	args := tarOptions.Parse(argv)
	for _, script := range args.Values("-I --to-command --use-compress-program --checkpoint-action") {
		p.Launch(Launch{Script: script.With(strings.TrimPrefix(script.Text, "exec="))})
	}
	p.affectAll(Effect{Kind: Overwrite}, args.Values("--index-file"))
	archive, _ := args.Value("-f --file")
	members, dirs := tarMembers(argv)
	switch {
	case args.Has("-c -r -u --create --append --update"):
		removes := args.Has("--remove-files")
		if removes && args.Has("-T --files-from") {
			members = append(members, literal(word.Some))
		}
		p.affectAll(Effect{Kind: Overwrite}, args.Values("-g --listed-incremental"))
		p.pack(archive, members, removes)
	case args.Has("-A --catenate --concatenate --delete"):
		p.Affect(Effect{Kind: Edit, Target: archive})
	case args.Has("-x --extract --get") && !args.Has("-O --to-stdout --to-command"):
		if args.Has("--strip-components --transform --xform --recursive-unlink --no-anchored -T --files-from") || slices.ContainsFunc(args.Operands, func(name word.Word) bool { return word.IsRooted(name.Text) }) ||
			!p.unpackNamed(members) {
			for _, dir := range dirs {
				p.untar(dir, args.Has("--recursive-unlink"))
			}
		}
		fallthrough
	default:
		p.printUnknown(p.Stdin.Origin | word.Decoded)
	}
}

func (p *invocation) untar(dir word.Word, empties bool) {
	if dir.Text == "" {
		dir = literal(".")
	}
	p.unpackInto(dir)
	if empties {
		p.Affect(Effect{Kind: Delete, Target: dir, Tree: true, Narrowed: true})
	}
}

// withDashes rewrites tar's old form, in which the letters come first and their values after all of them.
func withDashes(args []word.Word) []word.Word {
	if len(args) == 0 || strings.HasPrefix(args[0].Text, "-") {
		return args
	}
	var argv []word.Word
	values := args[1:]
	for _, letter := range []byte(args[0].Text) {
		option := "-" + string(letter)
		if argv = append(argv, literal(option)); getopt.Listed(tarOptions.Values, option) && len(values) > 0 {
			argv, values = append(argv, values[0]), values[1:]
		}
	}
	return append(argv, values...)
}

// tarMembers returns the paths that tar is given, and the folders in which it works.
// Each -C holds for the names after it, and starts from the one before.
func tarMembers(argv []word.Word) (members, dirs []word.Word) {
	var dir word.Word
	for start, end := 0, 1; start < len(argv); end++ {
		if end < len(argv) && !strings.HasPrefix(argv[end].Text, "-C") && !strings.HasPrefix(argv[end].Text, "--dir") {
			continue
		}
		part := tarOptions.Parse(argv[start:end])
		for _, next := range part.Values("-C --directory") {
			dir = from(dir, next)
		}
		for _, name := range part.Operands {
			members = append(members, from(dir, name))
		}
		if start = end; len(part.Operands) > 0 || end == len(argv) {
			dirs = append(dirs, dir)
		}
	}
	return members, dirs
}

// longestPath is more than any system can open.
const longestPath = 8192

// from returns what a name means to a program that has moved to dir.
func from(dir, name word.Word) word.Word {
	switch {
	case word.IsRooted(name.Text):
		return name
	case len(dir.Text) > longestPath:
		dir.Text = word.Some
	}
	return inFolder(dir, name)
}
