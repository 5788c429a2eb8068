package programs

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/word"
)

func (p *invocation) xargs() {
	args := p.parse(getopt.Spec{
		Ordered: true,
		Values: "-a -d -E -I -J -L -n -P -R -s -S --arg-file --delimiter --max-args --max-procs --max-chars " +
			"--process-slot-var",
		Attached: "-e -i -l --eof --replace --max-lines",
		Flags:    "-0 -o -p -r -t -x --null --open-tty --interactive --no-run-if-empty --verbose --exit --show-limits",
	})
	p.vouchFor(&args)
	input := p.Stdin
	if file, ok := args.Value("-a --arg-file"); ok {
		p.Affect(Effect{Kind: Read, Target: file})
		input = p.Content(file)
	}
	command := args.Operands
	if len(command) == 0 {
		command = []word.Word{literal("echo")}
	}
	placeholder, replaces := args.Value("-I -J -i --replace")
	separators := " \t\n"
	if replaces {
		separators = "\n"
	}
	if delimiter, ok := args.Value("-d --delimiter"); ok {
		separators = Unescape(delimiter.Text) + "\n"
	}
	items := splitItems(input.Word, separators+"\x00")
	if !replaces {
		p.Launch(Launch{Argv: append(slices.Clone(command), items...), Bulk: true, NoStdin: true})
		return
	}
	if placeholder.Text == "" {
		placeholder.Text = "{}"
	}
	for _, item := range items {
		p.Launch(Launch{Argv: substitute(command, placeholder.Text, item), Bulk: true, NoStdin: true})
	}
}

// splitItems cuts input into the arguments that it gives.
func splitItems(input word.Word, separators string) []word.Word {
	var items []word.Word
	for _, item := range strings.FieldsFunc(input.Text, func(r rune) bool { return r < 0x80 && strings.ContainsRune(separators, r) }) {
		if item == word.Hole {
			item = word.Some // an empty input gives no argument at all
		}
		items = append(items, input.With(strings.Trim(item, `'"`)))
	}
	return items
}

// parallel runs its command through a shell, once for each input.
func (p *invocation) parallel() {
	args := p.parse(getopt.Spec{Ordered: true, Values: "-j -P -n -N -L -S -a -I -d -C --jobs --max-args --sshlogin --arg-file " +
		"--delimiter --colsep --joblog --results --timeout --delay --halt --retries --workdir --tmpdir --tagstring"})
	command, items := args.Operands, splitItems(p.Stdin.Word, "\n\x00")
	if i := slices.IndexFunc(command, func(arg word.Word) bool { return strings.HasPrefix(arg.Text, ":::") }); i >= 0 {
		command, items = command[:i], command[i+1:]
		if strings.HasPrefix(args.Operands[i].Text, "::::") {
			items = []word.Word{literal(word.Some)}
		}
	}
	if args.Has("-a --arg-file") {
		items = []word.Word{literal(word.Some)}
	}
	if args.HasExactly("--dry-run --dryrun") || asksForHelp(&args) {
		return
	}
	for _, item := range items {
		script := item
		if len(command) > 0 {
			script = parallelScript(word.Join(command, " "), item)
		}
		launch := Launch{Script: script, Bulk: true, NoStdin: true}
		if len(command) > 0 && !word.IsLiteral(item.Text) && !strings.ContainsAny(word.Join(command, "").Text, " ;|&<>$`") {
			launch = Launch{Argv: substituteOrAppend(command, "{}", item), Bulk: true, NoStdin: true}
		}
		p.Launch(launch)
	}
}

// parallelScript quotes the item, as parallel does, so an unknown one is an
// unknown value and not unknown code.
func parallelScript(command, item word.Word) word.Word {
	quoted := Quote(item.Text)
	if word.HasHole(item.Text) {
		quoted = `"${PARALLEL_ITEM:?}"`
	}
	text := strings.NewReplacer("{.}", "{}", "{/}", "{}", "{//}", "{}", "{/.}", "{}", "{1}", "{}", "{2}", "{}").Replace(command.Text)
	if !strings.Contains(text, "{}") {
		text += " {}"
	}
	return command.With(strings.Replace(text, "{}", quoted, maxPrinted/len(quoted)))
}
