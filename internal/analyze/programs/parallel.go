package programs

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// parallel runs its command through a shell, once for each input.
func (p *invocation) parallel() {
	args := p.parse(getopt.Spec{Ordered: true, Values: "-j -P -n -N -L -S -a -I -d -C --jobs --max-args --sshlogin --arg-file --replace " +
		"--delimiter --colsep --joblog --results --timeout --delay --halt --retries --workdir --tmpdir --tagstring"})
	if args.HasExactly("--dry-run --dryrun") || asksForHelp(&args) {
		return
	}
	command, jobs := p.parallelJobs(&args)
	placeholder, _ := args.Value("-I --replace")
	for _, job := range jobs {
		argv := fillIn(command, cmp.Or(placeholder.Text, "{}"), job, func(item word.Word) word.Word { return item })
		hasShellSyntax := strings.ContainsAny(word.Join(command[:min(1, len(command))], "").Text, " ;|&<>$`{")
		if len(command) > 0 && (!hasShellSyntax || args.Has("-q --quote")) { // as with --quote, and as a reader would take it
			p.Launch(Launch{Argv: argv, Bulk: true, NoStdin: true})
		}
		isPlain := len(command) > 0 && !strings.ContainsAny(word.Join(command, "").Text, " ;|&<>$`'\"\\{\n")
		if isPlain || len(command) > 0 && args.Has("-q --quote") {
			continue
		}
		if len(command) > 0 && !strings.HasPrefix(command[0].Text, "{") { // what stands where the program does is not quoted
			argv = fillIn(command, cmp.Or(placeholder.Text, "{}"), job, quotedItem)
		}
		script := word.Join(argv, " ")
		script.Origin &^= word.Spliced
		p.Launch(Launch{Script: script, Bulk: true, NoStdin: true})
	}
}

// parallelJobs separates the command from its inputs, and returns each combination of those.
func (p *invocation) parallelJobs(args *getopt.Args) (command []word.Word, jobs [][]word.Word) {
	const mostJobs = 1024
	unknown := []word.Word{literal(word.Some)}
	var sources [][]word.Word
	if args.Has("-a --arg-file") {
		sources = append(sources, unknown)
	}
	isSeparator := func(arg word.Word) bool { return strings.HasPrefix(arg.Text, ":::") }
	command = args.Operands
	if start := slices.IndexFunc(command, isSeparator); start >= 0 {
		command = command[:start]
	}
	for rest := args.From(len(command)); len(rest) > 0; {
		end := slices.IndexFunc(rest[1:], isSeparator) + 1
		if end == 0 {
			end = len(rest)
		}
		if strings.HasPrefix(rest[0].Text, "::::") || end == 1 {
			sources = append(sources, unknown)
		} else {
			sources = append(sources, rest[1:end])
		}
		rest = rest[end:]
	}
	if len(sources) == 0 {
		sources = append(sources, splitItems(p.Stdin.Word, "\n\x00"))
	}
	if args.Has("-X -m --xargs -n -N --max-args") {
		jobs = append(jobs, sources[0])
	}
	combined := [][]word.Word{nil}
	for i, source := range sources {
		if i > 0 && len(combined)*len(source) > mostJobs || i == 16 {
			p.Unclear("parallel is given more combinations than can be followed")
			break
		}
		var longer [][]word.Word
		for _, job := range combined {
			for _, item := range source {
				longer = append(longer, append(slices.Clip(job), item))
			}
		}
		combined = longer
	}
	return command, append(jobs, combined...)
}

// fillIn puts a job's inputs where the command asks for them, or else at its end.
func fillIn(command []word.Word, placeholder string, job []word.Word, write func(word.Word) word.Word) []word.Word {
	var items []word.Word
	for _, item := range job {
		item.Origin |= word.Spliced
		items = append(items, write(item))
	}
	shortened := strings.NewReplacer("{.}", "{}", "{/}", "{}", "{//}", "{}", "{/.}", "{}")
	plain := slices.Clone(command)
	for i := range plain {
		plain[i].Text = shortened.Replace(plain[i].Text)
	}
	argv := plain
	for i, item := range items[:min(len(items), 9)] {
		argv = substitute(argv, "{"+strconv.Itoa(i+1)+"}", item)
	}
	if argv = substitute(argv, placeholder, word.Join(items, " ")); slices.Equal(argv, plain) {
		for _, item := range items {
			item.Origin &^= word.Spliced
			argv = append(argv, item)
		}
	}
	return argv
}

// quotedItem is as parallel writes an input, so an unknown one is an unknown value and not unknown code.
func quotedItem(item word.Word) word.Word {
	if word.HasHole(item.Text) {
		return item.With(`"${PARALLEL_ITEM:?}"`)
	}
	return item.With(Quote(item.Text))
}
