package gate

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// pipedSearch rewrites "find … | xargs rm" as a search that deletes, if nothing else can reach rm.
// splits says that xargs cuts the names at blanks and quotes.
func (a *analysis) pipedSearch(f *action.Finding) (search action.Loss, splits, ok bool) {
	calls := a.report.CallsAt(f.Span)
	if a.Kind != action.Shell || f.Script != "" || len(calls) != 2 || calls[0].Name != "xargs" {
		return search, false, false
	}
	xargs, find := getopt.Spec{Ordered: true}.Parse(calls[0].Args()), a.feederOf(calls[0])
	before := calls[0].Args()[:len(calls[0].Args())-len(xargs.Operands)]
	if find == nil || xargs.Operand(0) != "rm" || !allListed(before, "-0 -r --null --no-run-if-empty") || !allListed(xargs.From(1), "-f -r -R -v -rf -fr -Rf -rfv --") {
		return search, false, false
	}
	roots, tests, _ := programs.SplitFind(find.Args())
	if len(tests) == 0 || len(roots)+len(tests) < len(find.Args()) { // as with -L
		return search, false, false
	}
	last := tests[len(tests)-1].Text
	if last == "-print" || last == "-print0" {
		tests = tests[:len(tests)-1]
	}
	acts := func(arg word.Word) bool {
		return getopt.Listed("-print -print0 -printf -ls -exec -execdir -ok -okdir -delete -follow", arg.Text)
	}
	argv := slices.Concat(roots, []word.Word{{Text: "("}}, tests)
	for text := range strings.FieldsSeq(") -exec rm -rf {} +") {
		argv = append(argv, word.Word{Text: text})
	}
	splits = !xargs.Has("-0 --null")
	return action.Loss{Kind: action.Find, Dir: find.Dir, Argv: argv, Tree: true}, splits, splits == (last != "-print0") && !slices.ContainsFunc(tests, acts)
}

// feederOf returns the find whose output, and nothing else, is a call's input, or nil.
func (a *analysis) feederOf(call *shell.Call) *shell.Call {
	i := slices.Index(a.report.Calls, call)
	if i < 1 {
		return nil
	}
	find := a.report.Calls[i-1]
	if find.Name != "find" || len(a.report.CallsAt(find.Span)) != 1 || find.Span.End > call.Span.Start || call.Span.End > len(a.Text) {
		return nil
	}
	pipeline := strings.ReplaceAll(a.Text[find.Span.Start:call.Span.End], "2>/dev/null", "")
	if strings.TrimSpace(a.Text[find.Span.End:call.Span.Start]) != "|" || strings.ContainsAny(pipeline, "<>") {
		return nil
	}
	return find
}

func allListed(args []word.Word, list string) bool {
	return !slices.ContainsFunc(args, func(arg word.Word) bool { return !getopt.Listed(list, arg.Text) })
}
