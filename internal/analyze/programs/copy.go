package programs

import (
	"cmp"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/word"
)

func (p *invocation) copy() {
	spec := getopt.Spec{Values: "-t -S --target-directory --suffix --sparse --no-preserve", Flags: "--no-target-directory --recursive --archive --symbolic --strip"}
	if p.Name == "install" {
		spec.Values += " -m -o -g --mode --owner --group --strip-program"
	}
	args := p.parse(spec)
	if p.Name == "install" && args.Has("-d --directory") {
		p.affectAll(Effect{Kind: Create}, args.Operands)
		return
	}
	sources := args.Operands
	destination, intoFolder := args.Value("-t --target-directory")
	switch {
	case asksForHelp(&args) || len(sources) == 0:
		return
	case intoFolder:
	case len(sources) == 1 && p.Name == "ln":
		destination, intoFolder = literal("."), true
	case len(sources) == 1:
		return
	default:
		sources, destination = sources[:len(sources)-1], sources[len(sources)-1]
		intoFolder = !args.Has("-T --no-target-directory") && (p.Name != "ln" || !args.Has("-n -h --no-dereference")) &&
			(len(sources) > 1 || p.IsDir(destination.Text))
	}
	for _, source := range sources {
		target := destination
		switch {
		case intoFolder && args.Has("--parents"):
			target.Text += "/" + source.Text
		case intoFolder:
			target.Text += "/" + word.Base(strings.TrimRight(source.Text, "/"))
		}
		p.backUp(&args, target)
		p.copyOne(&args, source, target)
	}
}

func (p *invocation) copyOne(args *getopt.Args, source, target word.Word) {
	switch {
	case p.Name == "ln" || p.Name == "cp" && args.Has("-l -s --link --symbolic-link"):
		if !args.Has("-s --symbolic --symbolic-link") {
			// A hard link is a second name through which the file can be read and changed.
			p.Affect(Effect{Kind: Permit, Target: source, Tree: args.Has("-r -R -a --recursive --archive")})
			source.Text = p.Abs(source.Text)
		}
		p.Affect(Effect{Kind: Create, Target: target, LinkTo: source, Tree: true, Replaces: true})
	case p.Name == "mv" && target.Text == "/dev/null":
		p.Affect(Effect{Kind: Delete, Target: source, Tree: true, Replaces: true})
	case p.Name == "mv":
		p.Affect(Effect{Kind: MoveAway, Target: source, Tree: true, Replaces: true})
		p.Affect(Effect{Kind: Overwrite, Target: target, Tree: true, Replaces: true, Content: p.Content(source)})
	case source.Text == "/dev/null":
		p.Affect(Effect{Kind: Overwrite, Target: target, Empties: true})
	default:
		tree := p.Name == "ditto" || args.Has("-r -R -a --recursive --archive")
		p.Affect(Effect{Kind: Read, Target: source, Tree: tree})
		replaces := p.Name == "install" || args.Has("--remove-destination")
		p.Affect(Effect{Kind: Overwrite, Target: target, Tree: tree, Replaces: replaces, Content: p.Content(source)})
	}
}

// backUp covers the options with which a target is first moved to another name.
func (p *invocation) backUp(args *getopt.Args, target word.Word) {
	method, _ := args.Value("--backup")
	suffix, _ := args.Value("-S --suffix")
	switch {
	case !args.Has("-b -S --backup --suffix") || getopt.Listed("none off", method.Text) || !p.Exists(target.Text):
	case getopt.Listed("numbered t", method.Text):
		p.Affect(Effect{Kind: Create, Target: target.With(target.Text + ".~" + word.Some)})
	default:
		p.Affect(Effect{Kind: Overwrite, Target: target.With(target.Text + cmp.Or(suffix.Text, "~")), Replaces: true, Content: p.Content(target)})
	}
}
