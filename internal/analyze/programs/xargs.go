package programs

import (
	"cmp"
	"slices"
	"strconv"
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
	var items []word.Word
	switch delimiter, given := args.Value("-d --delimiter"); {
	case given:
		items = splitItems(input.Word, Unescape(delimiter.Text))
	case args.Has("-0 --null"):
		items = splitItems(input.Word, "\x00")
	case replaces:
		items = unquoteItems(input.Word, "\n")
	default:
		items = unquoteItems(input.Word, " \t\n")
	}
	if replaces {
		for _, item := range items {
			item.Origin |= p.nameOrigin(input)
			p.Launch(Launch{Argv: substitute(command, cmp.Or(placeholder.Text, "{}"), item), Bulk: true, NoStdin: true})
		}
		return
	}
	// Which item comes first in a run matters, as it may be the code of sh -c.
	p.Launch(Launch{Argv: slices.Concat(command, items), Bulk: true, NoStdin: true})
	for batch := range slices.Chunk(items, batchSize(&args, "-n --max-args")) {
		if len(batch) < len(items) && args.Has("-n -L -l --max-args --max-lines") {
			p.Launch(Launch{Argv: slices.Concat(command, batch), Bulk: true, NoStdin: true})
		}
	}
}

func batchSize(args *getopt.Args, options string) int {
	most, _ := args.Value(options)
	size, _ := strconv.Atoi(most.Text) // one, if it is not known
	return max(1, size)
}

// nameOrigin marks input that can be taken for a list of names, unless it is a file that holds what a shell would act on.
func (p *invocation) nameOrigin(input Stream) word.Origin {
	if input.File != "" && strings.ContainsAny(p.Peek(input.File), ";&|<>$`'\"") {
		return 0
	}
	return word.Spliced
}

// splitItems cuts input into the arguments that it gives. The analysis prints a list of files as lines, whatever ends each name.
func splitItems(input word.Word, separators string) []word.Word {
	if input.Origin&word.Listing != 0 || !word.IsLiteral(input.Text) || !word.IsLiteral(separators) {
		separators += "\n"
	}
	var items []word.Word
	for _, item := range strings.FieldsFunc(input.Text, func(r rune) bool { return r < 0x80 && strings.ContainsRune(separators, r) }) {
		items = append(items, itemOf(input, item))
	}
	return items
}

func itemOf(input word.Word, text string) word.Word {
	if text == word.Hole {
		text = word.Some // an empty input gives no argument at all
	}
	return input.With(text)
}

// unquoteItems is [splitItems] for input in which quotes and backslashes protect a separator.
func unquoteItems(input word.Word, separators string) (items []word.Word) {
	var item []byte
	var quote byte
	for text := input.Text + "\n"; text != ""; text = text[1:] {
		switch c := text[0]; {
		case c == '\n' || c == 0 || quote == 0 && strings.IndexByte(separators, c) >= 0:
			if trimmed := strings.TrimLeft(string(item), " \t"); trimmed != "" {
				items = append(items, itemOf(input, trimmed))
			}
			item, quote = item[:0], 0
		case c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		case quote == 0 && c == '\\' && len(text) > 2:
			text = text[1:]
			item = append(item, text[0])
		default:
			item = append(item, c)
		}
	}
	return items
}
