package programs

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/word"
)

func (p *invocation) tmux() {
	global := p.parse(getopt.Spec{Ordered: true, Values: "-c -f -L -S -T"})
	if script, ok := global.Value("-c"); ok {
		p.Launch(Launch{Script: script})
	}
	for rest := global.Operands; len(rest) > 0; {
		end := slices.IndexFunc(rest, func(arg word.Word) bool { return arg.Text == ";" })
		if end < 0 {
			end = len(rest)
		}
		if end > 0 {
			p.tmuxCommand(rest[0].Text, rest[1:end])
		}
		rest = rest[min(end+1, len(rest)):]
	}
}

func (p *invocation) tmuxCommand(name string, argv []word.Word) {
	switch name {
	case "new", "new-session", "neww", "new-window", "splitw", "split-window", "respawnp", "respawn-pane", "respawnw",
		"respawn-window", "run", "run-shell", "popup", "display-popup", "pipep", "pipe-pane":
		args := getopt.Spec{Ordered: true, Values: "-c -e -F -f -l -n -s -t -x -y"}.Parse(argv)
		launch := Launch{Argv: args.Operands, Detached: true, NoStdin: true}
		if len(args.Operands) == 1 {
			launch.Argv, launch.Script = nil, args.Operands[0]
		}
		launch.Dir, _ = args.Value("-c")
		p.Launch(launch)
	case "send", "send-keys":
		args := getopt.Spec{Ordered: true, Values: "-c -N -t"}.Parse(argv)
		var typed []word.Word
		for _, key := range args.Operands {
			switch {
			case getopt.Listed("Enter C-m C-j KPEnter", key.Text):
				key.Text = "\n"
			case key.Text == "Space":
				key.Text = " "
			case len(key.Text) == 3 && strings.HasPrefix(key.Text, "C-"), getopt.Listed("Escape Tab Up Down Left Right BSpace", key.Text):
				continue
			}
			typed = append(typed, key)
		}
		p.typeIntoShell(word.Concat(typed...))
	}
}

func (p *invocation) screen() {
	args := p.parse(getopt.Spec{Ordered: true, Values: "-c -e -h -p -S -s -t -T"})
	switch {
	case !args.Has("-X"):
		if !args.Has("-l -r -x") {
			p.Launch(Launch{Argv: args.Operands, Detached: true, NoStdin: true})
		}
	case args.Operand(0) == "stuff":
		typed := word.Concat(args.From(1)...)
		p.typeIntoShell(typed.With(strings.NewReplacer("^M", "\n", "\r", "\n").Replace(Unescape(typed.Text))))
	case args.Operand(0) == "exec" || args.Operand(0) == "screen":
		p.Launch(Launch{Argv: args.From(1), Detached: true, NoStdin: true})
	}
}

// typeIntoShell judges keys as a command for a shell whose folder is not known.
func (p *invocation) typeIntoShell(keys word.Word) {
	p.Launch(Launch{Script: keys, Dir: literal(word.Some), NoStdin: true})
}
