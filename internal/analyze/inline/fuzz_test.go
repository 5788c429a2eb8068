package inline

import (
	"slices"
	"testing"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// fuzz checks that any code is read to well-formed actions.
func fuzz(f *testing.F, seeds []example, languages ...Language) {
	for _, e := range seeds {
		f.Add(marks.Replace(e.code))
	}
	f.Fuzz(func(t *testing.T, code string) {
		for _, language := range languages {
			src := sourceOf(language, "")
			src.Code.Text = code
			actions := Read(src)
			for _, a := range actions {
				private := slices.ContainsFunc(a.Args, func(w word.Word) bool { return w.Origin&(anchored|lost) != 0 })
				if len(a.Args) == 0 || a.Offset < 0 || a.Offset > len(code) || private {
					t.Fatalf("%v: malformed action %+v", language, a)
				}
			}
			if language == Python && len(actions) == 0 {
				checkGate(t, src)
			}
		}
	})
}

// checkGate fails if code that gave no action gives one without the gate.
func checkGate(t *testing.T, src Source) {
	t.Helper()
	out := newReport(len(src.Code.Text))
	evaluate(&out, python(), src, literal(word.Unglob(src.Code.Text)))
	if len(out.actions) > 0 && !out.gaveUp {
		t.Fatalf("the gate hid %s", describe(out.actions))
	}
}

func FuzzPython(f *testing.F)     { fuzz(f, pythonExamples, Python) }
func FuzzJavaScript(f *testing.F) { fuzz(f, slices.Concat(javascriptExamples, mongoExamples), Mongo) }
func FuzzRuby(f *testing.F)       { fuzz(f, rubyExamples, Ruby) }
func FuzzPerl(f *testing.F)       { fuzz(f, perlExamples, Perl) }
func FuzzPHP(f *testing.F)        { fuzz(f, phpExamples, PHP) }
func FuzzAwk(f *testing.F)        { fuzz(f, awkExamples, Awk) }
func FuzzCmd(f *testing.F)        { fuzz(f, cmdExamples, Cmd) }
func FuzzPowerShell(f *testing.F) { fuzz(f, powershellExamples, PowerShell) }
func FuzzRedis(f *testing.F)      { fuzz(f, redisExamples, Redis) }

func FuzzSQL(f *testing.F) {
	fuzz(f, slices.Concat(sqlExamples, postgresExamples, mysqlExamples, sqliteExamples), SQL)
}
