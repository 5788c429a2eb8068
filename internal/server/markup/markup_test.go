package markup

import (
	"html"
	"reflect"
	"regexp"
	"testing"

	"pgregory.net/rapid"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/word"
)

func TestCommand(t *testing.T) {
	got := Command(`echo "<$x>"; rm é`+"\u202e", true, []action.Finding{{Span: word.Span{Start: 13, End: 17}}})
	want := `<span class="sh-program">echo</span> <span class="sh-string">&#34;&lt;</span><span class="sh-variable">$x</span><span class="sh-string">&gt;&#34;</span>; ` +
		`<mark><span class="sh-program">rm</span> é</mark><span class="hidden-character" title="A hidden character">\u{202e}</span>`
	if string(got) != want {
		t.Error(got)
	}
}

func TestAllOfACommandShowsAsText(t *testing.T) {
	tags := regexp.MustCompile(`</?(mark|span)( class="[a-z-]+"( title="[A-Za-z ]+")?)?>`)
	pieces := []string{"rm ", "'", `"`, "$(", ")", "$x", "#", "\n", "\r", "<", ">", "&amp;", "</mark><mark>", "é", "\xff", "\x00", "\u200b", "\ufe0f", "<<E\n", "\nE\n", "`"}
	rapid.Check(t, func(t *rapid.T) {
		var text string
		for _, piece := range rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "pieces") {
			text += piece
		}
		span := word.Span{Start: rapid.IntRange(-2, 30).Draw(t, "start"), End: rapid.IntRange(-2, 99).Draw(t, "end")}
		bare := tags.ReplaceAllString(string(Command(text, true, []action.Finding{{Span: span}})), "")
		if bare != html.EscapeString(Reveal(text)) {
			t.Fatalf("%q shows as %q", text, bare)
		}
	})
}

func TestCell(t *testing.T) {
	for text, want := range map[string]string{"ls": "ls", "": "", "=1": "'=1", "  @x": "'  @x", "-rf": "'-rf", "\t=1": `\t=1`, "a\n=1": `a\n=1`, "＝1": "'＝1"} {
		if got := Cell(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestDiff(t *testing.T) {
	lines, omitted := Diff("--- a\n+++ b\n@@ -7,2 +9 @@\n same\r\n--- <gone>\n+new\n+more\n", 4)
	want := []Line{{"hunk", 0, 0, "@@ -7,2 +9 @@"}, {"context", 7, 9, "same"}, {"removed", 8, 0, "-- &lt;gone&gt;"}, {"added", 0, 10, "new"}}
	if !reflect.DeepEqual(lines, want) || omitted != 1 {
		t.Errorf("%+v and %d more", lines, omitted)
	}
}
