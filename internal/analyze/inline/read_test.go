package inline

import (
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// example is code and its actions as [describe] writes them. In both, the
// signs of [marks] stand for marks.
type example struct{ code, want string }

var (
	marks  = strings.NewReplacer("§", word.Hole, "¶", word.Some, "¤", word.Fresh, "★", word.Star)
	signs  = strings.NewReplacer(word.Hole, "§", word.Some, "¶", word.Fresh, "¤", word.Star, "★", word.One, "¿", word.Class, "⟦")
	kinds  = strings.Fields("- DeleteTree DeleteFile Write Append Read Chdir Connect Shell Exec Eval Drop DeleteRows Truncate UpdateRows Unreadable")
	source = strings.Fields("net decoded secret processes listing 5 6 7")
)

// describe writes actions as Kind(arg, arg<origin>), with ? before a conditional one.
func describe(actions []Action) string {
	var all []string
	for _, a := range actions {
		var args []string
		for _, arg := range a.Args {
			text := signs.Replace(arg.Text)
			for bit, name := range source {
				if arg.Origin&(1<<bit) != 0 {
					text += "<" + name + ">"
				}
			}
			args = append(args, text)
		}
		text := kinds[a.Kind] + "(" + strings.Join(args, ", ") + ")"
		if a.Conditional {
			text = "?" + text
		}
		all = append(all, text)
	}
	return strings.Join(all, " ")
}

func sourceOf(language Language, code string) Source {
	return Source{
		Language: language,
		Code:     word.Word{Text: marks.Replace(code)},
		Args:     []word.Word{{Text: "first"}, {Text: "second"}},
		Stdin:    word.Unknown(word.Network),
		Home:     "/home/me",
		File:     "tools/script",
	}
}

func check(t *testing.T, language Language, examples []example) {
	t.Helper()
	for _, e := range examples {
		if got := describe(Read(sourceOf(language, e.code))); got != e.want {
			t.Errorf("%v: %s\n got %s\nwant %s", language, e.code, got, e.want)
		}
	}
}
