package programs

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// changesFiles covers the programs that write, move and remove files.
func (p *invocation) changesFiles() bool {
	switch p.Name {
	case "rm", "srm":
		p.remove()
	case "unlink":
		p.affectAll(Effect{Kind: Delete, Replaces: true}, p.Args)
	case "rimraf", "del-cli":
		args := p.parse(getopt.Spec{})
		for _, target := range args.Operands {
			p.Affect(Effect{Kind: Delete, Tree: true, Replaces: true, Target: target.With(word.Glob(target.Text))})
		}
	case "find", "bfs":
		p.find()
	case "fd", "fdfind":
		p.fd()
	case "shred", "wipe":
		p.shred()
	case "truncate":
		p.truncate()
	case "tee", "sponge":
		p.tee()
	case "cp", "mv", "install", "ln", "ditto":
		p.copy()
	case "dd", "dcfldd":
		p.dd()
	case "touch", "mkdir", "mkfifo", "rmdir":
		args := p.parse(getopt.Spec{Values: "-m -d -r -t --mode --date --reference"})
		p.affectAll(Effect{Kind: Create}, args.Operands)
	case "chmod", "chown", "chgrp", "chattr", "setfacl", "chflags":
		p.permit()
	case "vi", "vim", "nvim", "nano", "emacs", "ed", "ex", "sudoedit", "dos2unix", "unix2dos":
		args := p.parse(getopt.Spec{Values: "-c -u -S --cmd"})
		p.affectAll(Effect{Kind: Edit}, args.Operands)
	case "ssh-keygen":
		args := p.parse(getopt.Spec{Values: "-f -t -b -C -N -P -E -F -R -m -a -s -I -n -V -Y"})
		if !args.Has("-l -y -e -i -B -F -R -H -L -Q -Y -s") {
			p.affectAll(Effect{Kind: Overwrite, Content: unknownData(0)}, args.Values("-f"))
		}
	case "cmake":
		return p.cmake()
	case "patch":
		p.patch()
	default:
		return false
	}
	return true
}

func (p *invocation) remove() {
	args := p.parse(getopt.Spec{})
	if asksForHelp(&args) {
		return
	}
	tree := args.Has("-r -R --recursive")
	for _, option := range args.Options {
		tree = tree || word.HasHole(option.Name)
	}
	p.affectAll(Effect{Kind: Delete, Tree: tree, Replaces: true}, args.Operands)
}

// cmake covers the portable commands behind -E that remove files.
func (p *invocation) cmake() bool {
	if len(p.Args) < 2 || p.Args[0].Text != "-E" || !getopt.Listed("rm remove remove_directory", p.Args[1].Text) {
		return false
	}
	args := getopt.Spec{}.Parse(p.Args[2:])
	p.affectAll(Effect{Kind: Delete, Tree: args.Has("-r -R") || p.Args[1].Text == "remove_directory", Replaces: true}, args.Operands)
	return true
}

func (p *invocation) patch() {
	args := p.parse(getopt.Spec{Values: "-p -i -d -o -r -B -D -F -V -Y -z --strip --input --directory --output --reject-file --prefix --suffix --fuzz"})
	dir, moved := args.Value("-d --directory")
	files := args.Values("-o --output")
	if len(files) == 0 {
		files = args.Operands[:min(1, len(args.Operands))]
	}
	switch {
	case args.HasExactly("--dry-run") || asksForHelp(&args):
	case len(files) > 0:
		p.Affect(Effect{Kind: Edit, Target: from(dir, files[0])})
	case moved: // the patch names the files
		p.unpackInto(dir)
	default:
		p.unpackInto(literal("."))
	}
}

func (p *invocation) shred() {
	args := p.parse(getopt.Spec{Values: "-n -s --iterations --size --random-source"})
	if !asksForHelp(&args) {
		p.affectAll(Effect{Kind: Erase, Tree: args.Has("-r")}, args.Operands)
	}
}

func (p *invocation) truncate() {
	args := p.parse(getopt.Spec{Values: "-s -r --size --reference", Flags: "--no-create --io-blocks"})
	size, sized := args.Value("-s --size")
	if !sized && !args.Has("-r --reference") {
		return
	}
	grows := strings.HasPrefix(size.Text, "+") || strings.HasPrefix(size.Text, ">")
	empties := strings.Trim(size.Text, "0") == "" || strings.HasPrefix(size.Text, "-")
	for _, file := range args.Operands {
		kind := Append
		if !grows && (empties || !word.IsLiteral(file.Text) || p.Exists(file.Text)) {
			kind = Erase
		}
		p.Affect(Effect{Kind: kind, Target: file, Content: unknownData(0)})
	}
}

func (p *invocation) tee() {
	args := p.parse(getopt.Spec{})
	kind := Overwrite
	if args.Has("-a --append") {
		kind = Append
	}
	p.affectAll(Effect{Kind: kind, Content: p.Stdin}, args.Operands)
	p.Print(p.Stdin)
}

func (p *invocation) dd() {
	data, output := p.Stdin, word.Word{}
	for _, arg := range p.Args {
		if file, ok := strings.CutPrefix(arg.Text, "if="); ok {
			p.Affect(Effect{Kind: Read, Target: arg.With(file)})
			data = p.Content(arg.With(file))
			if getopt.Listed("/dev/zero /dev/urandom /dev/random /dev/null", file) {
				data = Stream{}
			}
		}
		if file, ok := strings.CutPrefix(arg.Text, "of="); ok {
			output = arg.With(file)
		}
	}
	if data == (Stream{}) && output.Text != "" && p.Exists(output.Text) {
		p.Affect(Effect{Kind: Erase, Target: output})
		return
	}
	p.output(output, data)
}

// Permission is the command line of chmod, chown or their like.
type Permission struct {
	Setting string // the mode or the owner
	Files   []word.Word
	Tree    bool
}

// ParsePermission reads the arguments of the program name, one of chmod and its like.
func ParsePermission(name string, argv []word.Word) Permission {
	spec := getopt.Spec{Values: "--reference --from"}
	if name == "setfacl" {
		spec.Values = "-m -x -M -X --modify --remove --set"
	}
	// A mode such as -w looks like an option.
	takesAway := func(arg word.Word) bool {
		return len(arg.Text) > 1 && arg.Text[0] == '-' && strings.IndexByte("rwxXstia", arg.Text[1]) >= 0
	}
	if i := slices.IndexFunc(argv, takesAway); i >= 0 && (name == "chmod" || name == "chattr") {
		args := spec.Parse(slices.Delete(slices.Clone(argv), i, i+1))
		return Permission{Setting: argv[i].Text, Files: args.Operands, Tree: args.Has("-R --recursive")}
	}
	args := spec.Parse(argv)
	permission := Permission{Files: args.Operands, Tree: args.Has("-R --recursive")}
	if name != "setfacl" && !args.Has("--reference") {
		permission.Setting, permission.Files = args.Operand(0), args.From(1)
	}
	return permission
}

func (p *invocation) permit() {
	permission := ParsePermission(p.Name, p.Args)
	p.affectAll(Effect{Kind: Permit, Tree: permission.Tree}, permission.Files)
}
