package programs

import (
	"regexp"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/word"
)

func (p *invocation) grep() {
	spec := getopt.Spec{Values: "-e -f -m -A -B -C -d -D --regexp --file --max-count --include --exclude --exclude-dir " +
		"--after-context --before-context --context"}
	searcher := p.Name == "rg" || p.Name == "ag" || p.Name == "ack"
	if searcher {
		spec.Values = "-e -f -m -A -B -C -g -G -t -T -r -j -M -E --regexp --file --glob --iglob --type --type-not --replace " +
			"--max-count --max-depth --context --pre --pre-glob --hostname-bin --pager --ignore --sort"
	}
	args := p.parse(spec)
	files, patterns := args.Operands, args.Values("-e --regexp")
	if !args.Has("-e -f --regexp --file") {
		files, patterns = args.From(1), args.Operands[:min(1, len(args.Operands))]
	}
	action, _ := args.Value("-d")
	tree := searcher || args.Has("-r -R --recursive --dereference-recursive") || action.Text == "recurse"
	if tree && len(files) == 0 && (!searcher || !p.Piped) {
		files = []word.Word{literal(".")}
	}
	if args.HasExactly("-l -c -q --files --files-with-matches --files-without-match --count --count-matches --quiet --silent") || args.HasExactly("-L") && p.Name != "rg" {
		// Names and counts, no content.
		if !tree && len(files) > 0 && args.HasExactly("-l -L --files-with-matches --files-without-match") {
			for _, file := range files {
				p.printLine(file)
			}
			return
		}
		p.printSearched(files, tree && !args.HasExactly("-c --count --count-matches --files -R --dereference-recursive --follow") && (!searcher || !args.Has("-L")))
		return
	}
	// rg passes over hidden files, and a filter by name over most others.
	narrowed := searcher && !args.Has("--hidden -u -.") || args.Has("--include")
	origin := p.Stdin.Origin
	for _, file := range files {
		p.Affect(Effect{Kind: Read, Target: file, Tree: tree, Narrowed: narrowed})
		if origin |= p.Content(file).Origin; tree {
			origin |= p.Note(Secret{Keeper: InTree, Name: p.Abs(file.Text), Files: p.searchedFiles(&args)})
		}
	}
	p.printWhole(p.matched(&args, patterns, origin))
}

// printSearched prints the names that a search of some folders lists.
func (p *invocation) printSearched(roots []word.Word, staysBelow bool) {
	if !staysBelow || len(roots) == 0 {
		p.printUnknown(word.Listing)
		return
	}
	for _, root := range roots {
		p.printLine(word.Word{Text: strings.TrimSuffix(root.Text, "/") + "/" + word.Some, Origin: root.Origin | word.Listing})
	}
}

func (p *invocation) searchedFiles(args *getopt.Args) *FileFilter {
	texts := func(options string) (all []string) {
		for _, value := range args.Values(options) {
			all = append(all, word.Unglob(value.Text))
		}
		return all
	}
	if p.Name != "rg" && p.Name != "ag" {
		return &FileFilter{Only: texts("--include"), Except: texts("--exclude --exclude-dir")}
	}
	freed := len(args.Values("-u --unrestricted"))
	filter := &FileFilter{NoHidden: !args.Has("--hidden -.") && freed < 2 && (p.Name == "rg" || freed == 0)}
	for _, glob := range texts("-g --glob --iglob") {
		if except, ok := strings.CutPrefix(glob, "!"); ok {
			filter.Except = append(filter.Except, strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(except, "**/"), "/**"), "/"))
		} else {
			filter.Only = append(filter.Only, glob)
		}
	}
	// A glob takes in even what is ignored.
	filter.Ignores = freed == 0 && filter.Only == nil && !args.HasExactly("--no-ignore --no-ignore-vcs --skip-vcs-ignores")
	if types := texts("-t --type"); filter.Only == nil && !slices.ContainsFunc(types, func(t string) bool { return getopt.Listed("sh all env", t) }) {
		for _, name := range types {
			filter.Only = append(filter.Only, "*."+name)
		}
	}
	return filter
}

// matched returns what a search leaves of the secrets in what it reads.
func (p *invocation) matched(args *getopt.Args, patterns []word.Word, origin word.Origin) word.Origin {
	if origin&word.Secrets == 0 {
		return origin
	}
	filter := &LineFilter{
		Fixed: args.Has("-F --fixed-strings") || p.Name == "fgrep", AnyCase: args.Has("-i -S --ignore-case --smart-case") || p.Name == "ag",
		Basic:    getopt.Listed("grep zgrep git", p.Name) && !args.Has("-E -P --extended-regexp --perl-regexp"),
		Inverted: args.Has("-v --invert-match"), Context: args.Has("-A -B -C -1 -2 -3 -4 -5 -6 -7 -8 -9 -z -U --after-context --before-context --context --passthru"),
	}
	for _, pattern := range patterns {
		filter.Patterns = append(filter.Patterns, word.Unglob(pattern.Text))
	}
	text := strings.Join(filter.Patterns, "\n")
	if word.IsLiteral(text) && !args.Has("-f --file") && (!filter.Inverted || !args.Has("-w -x --word-regexp --line-regexp")) {
		origin = p.Narrow(origin, filter)
	}
	switch cuts := args.Has("-o --only-matching"); {
	case cuts && regexp.MustCompile(`^\^?(\(export \)\?)?(\[\^#?=#?\]|\[[A-Za-z0-9_-]+\]|\[\[:\w+:\]_?\]|\\w|\w|[*+]|\\\+)+(=|\(\?==\))$`).MatchString(text):
		return origin &^ word.Secrets
	case cuts && regexp.MustCompile(`^\^(\[\^#?=#?\]|\[[A-Za-z0-9_-]+\]|\[\[:\w+:\]_?\]|\\w|\w|[*+]|\\\+)+$`).MatchString(text):
		return origin.As(word.Names)
	case cuts, p.Name == "rg" && args.Has("-r -M --replace --max-columns"), args.HasExactly("--color --colour") && strings.Contains(word.Join(p.Args, " ").Text, "always"):
		return origin.As(word.Altered)
	}
	return someLines(origin)
}

// gitGrep searches what git tracks.
func (p *invocation) gitGrep(dir string, rest []word.Word) {
	args := getopt.Spec{Values: "-e -f -m -A -B -C --max-count --max-depth"}.Parse(rest)
	if args.HasExactly("-l -L -c -q --name-only --files-with-matches --count --quiet") {
		return
	}
	patterns, filter := args.Values("-e"), &FileFilter{Ignores: !args.Has("--no-index --no-exclude-standard")}
	if len(patterns) == 0 {
		patterns = args.Operands[:min(1, len(args.Operands))]
	}
	origin := p.Note(Secret{Keeper: InTree, Name: p.Abs(dir), Files: filter})
	for _, operand := range args.From(1) {
		origin |= p.Content(operand).Origin & word.Secrets
	}
	p.Print(Stream{Word: word.Word{Origin: p.matched(&args, patterns, origin)}})
}

// gitHistory covers the versions of a file that git prints. Their values need not be those on the disk.
func (p *invocation) gitHistory(subcommand string, rest []word.Word) {
	args := getopt.Spec{Values: "-n -S -G -L"}.Parse(rest)
	if args.HasExactly("--stat --name-only --name-status --numstat --shortstat --quiet -s -e -t") || subcommand == "log" && !args.Has("-p -u --patch") {
		return
	}
	var origin word.Origin
	for _, operand := range args.Operands {
		if _, file, _ := strings.Cut(operand.Text, ":"); file != "" && file[0] != '!' && !strings.HasPrefix(file, "(exclude)") {
			operand.Text = file
		}
		if p.Content(operand).Origin&word.Secret != 0 {
			origin |= p.Note(Secret{Keeper: InSettings, Name: "git's copy of " + operand.Text})
		}
	}
	if origin != 0 {
		p.Print(Stream{Word: word.Word{Origin: origin}})
	}
}
