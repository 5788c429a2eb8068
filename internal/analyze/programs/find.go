package programs

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// SplitFind separates find's arguments into the folders it searches and its
// expression, and reports whether it follows the links that it meets.
func SplitFind(args []word.Word) (roots, expression []word.Word, followsLinks bool) {
	for len(args) > 0 && (getopt.Listed("-H -L -P -E -X -D -d -s -x -f --", args[0].Text) || strings.HasPrefix(args[0].Text, "-O")) {
		if args[0].Text == "-D" && len(args) > 1 {
			args = args[2:]
			continue
		}
		followsLinks = followsLinks || args[0].Text == "-L"
		args = args[1:]
	}
	end := slices.IndexFunc(args, func(arg word.Word) bool {
		return strings.HasPrefix(arg.Text, "-") || arg.Text == "(" || arg.Text == "!"
	})
	if end < 0 {
		end = len(args)
	}
	if end == 0 {
		return []word.Word{literal(".")}, args, followsLinks
	}
	return args[:end], args[end:], followsLinks
}

func (p *invocation) find() {
	roots, expression, _ := SplitFind(p.Args)
	s := search{roots: roots}
	negated, acted := false, false
	groups := []group{{}}
	for i := 0; i < len(expression); i++ {
		operand := word.Word{}
		if i+1 < len(expression) {
			operand = expression[i+1]
		}
		switch primary := expression[i].Text; primary {
		case "!", "-not":
			negated = true
			continue
		case "-o", "-or", ",":
			s.selection = groups[len(groups)-1].alternative(s.selection)
		case "(":
			groups = append(groups, group{before: s.selection, negated: negated})
		case ")":
			if last := len(groups) - 1; last > 0 {
				s.selection, groups = groups[last].close(s.selection), groups[:last]
			}
		case "-name", "-iname", "-path", "-ipath", "-wholename", "-regex", "-iregex", "-lname":
			if pattern := word.Unglob(operand.Text); !negated && strings.Trim(pattern, "*./") != "" {
				s.narrowed = true
				switch name := word.Glob(pattern); primary {
				case "-name":
					s.names = []string{name}
				case "-iname": // the names that rules know are in lower case
					s.names = slices.Compact([]string{name, word.Lower(name)})
				}
			}
			i++
		case "-mtime", "-mmin", "-atime", "-amin", "-ctime", "-cmin", "-newer", "-newermt", "-size", "-perm", "-inum", "-xtype",
			"-samefile", "-links":
			s.narrowed = true
			i++
		case "-empty", "-nouser", "-nogroup":
			s.narrowed = s.narrowed || !negated
		case "-mindepth":
			s.deep = word.IsLiteral(operand.Text) && !getopt.Listed("0 1", operand.Text)
			i++
		case "-type", "-user", "-group", "-uid", "-gid", "-maxdepth", "-printf", "-regextype", "-fstype":
			i++
		case "-fprint", "-fprint0", "-fprintf", "-fls":
			p.Affect(Effect{Kind: Overwrite, Target: operand})
			if i++; primary == "-fprintf" {
				i++
			}
		case "-delete":
			acted = true
			p.affectAll(Effect{Kind: Delete, Tree: true, Narrowed: s.narrowed, Replaces: true}, roots)
		case "-exec", "-execdir", "-ok", "-okdir":
			acted = true
			i += p.findExec(&s, strings.HasSuffix(primary, "dir"), expression[i+1:])
		default:
			if word.HasHole(primary) {
				p.Unclear("part of find's expression is not known, and may be an action such as -delete")
			}
		}
		negated = false
	}
	if !acted && p.Captured() {
		for _, match := range s.matches() {
			p.printLine(match)
		}
	}
}

// findExec returns how many words the action takes.
func (p *invocation) findExec(s *search, inItsFolder bool, rest []word.Word) int {
	end := 0
	for end < len(rest) && rest[end].Text != ";" && (rest[end].Text != "+" || end == 0 || rest[end-1].Text != "{}") {
		end++
	}
	if end == 0 {
		return 1
	}
	for _, root := range s.roots {
		for _, match := range s.matchesIn(root) {
			launch := Launch{Bulk: true, NoStdin: true}
			if inItsFolder {
				match.Text = p.Abs(match.Text)
				launch.Dir = literal(root.Text + "/" + word.Hole)
			}
			match.Origin |= word.Spliced
			launch.Argv = substitute(rest[:end], "{}", match)
			p.Launch(launch)
		}
	}
	return end + 1
}

func (p *invocation) fd() {
	end := slices.IndexFunc(p.Args, func(arg word.Word) bool { return getopt.Listed("-x -X --exec --exec-batch", arg.Text) })
	if end < 0 || end+1 == len(p.Args) {
		p.printUnknown(word.Listing)
		return
	}
	args := getopt.Spec{Values: "-e -t -d -E -S --extension --type --max-depth --exclude --size"}.Parse(p.Args[:end])
	s := search{roots: args.From(1)}
	s.narrowed = strings.Trim(args.Operand(0), ".*") != "" || args.Has("-e --extension")
	if len(s.roots) == 0 {
		s.roots = []word.Word{literal(".")}
	}
	for _, match := range s.matches() {
		match.Origin |= word.Spliced
		p.Launch(Launch{Argv: substituteOrAppend(p.Args[end+1:], "{}", match), Bulk: true, NoStdin: true})
	}
}

// substitute puts item wherever placeholder stands. Inside a longer word, which
// may be code, the item is a name that can hold anything, not a pattern.
func substitute(argv []word.Word, placeholder string, item word.Word) []word.Word {
	replaced := slices.Clone(argv)
	for i, arg := range argv {
		if !strings.Contains(arg.Text, placeholder) {
			continue
		}
		text := item.Text
		if strings.Contains(arg.Text, " ") {
			text = strings.ReplaceAll(text, word.Star, word.Some)
		}
		if strings.Count(arg.Text, placeholder)*len(text) > maxPrinted {
			text = word.Some
		}
		replaced[i] = word.Word{Text: strings.ReplaceAll(arg.Text, placeholder, text), Origin: arg.Origin | item.Origin}
		if word.HasHole(arg.Text) && arg.Origin&word.Spliced == 0 || !strings.Contains(arg.Text, " ") {
			replaced[i].Origin &^= word.Spliced // more than the name is unknown
		}
	}
	return replaced
}

func substituteOrAppend(argv []word.Word, placeholder string, item word.Word) []word.Word {
	if slices.ContainsFunc(argv, func(arg word.Word) bool { return strings.Contains(arg.Text, placeholder) }) {
		return substitute(argv, placeholder, item)
	}
	item.Origin &^= word.Spliced
	return append(slices.Clone(argv), item)
}
