//go:build unix

package inline_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/analyze/analyzetest"
	"github.com/herma-guard/herma/internal/analyze/inline"
	"github.com/herma-guard/herma/internal/analyze/shell"
)

func TestAgainstPython(t *testing.T) {
	compare(t, inline.Python, "python3", "-c", "import sys; print(sys.executable)", "testdata/real/python.txt")
}

func TestAgainstNode(t *testing.T) {
	compare(t, inline.JavaScript, "node", "-e", "console.log(process.execPath)", "testdata/real/node.txt")
}

// compare runs each script of a file in a scratch project. All that it does there has to be foreseen,
// unless the reader reports a gap. Of a script under "== exact", nothing else may be.
func compare(t *testing.T, language inline.Language, program, flag, printItself, file string) {
	analyzetest.Need(t, program)
	// A version manager's wrapper would not work in the scratch home.
	interpreter, err := exec.Command(program, flag, printItself).Output()
	if err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for _, section := range strings.Split(string(text), "\n== ")[1:] {
		kind, scripts, _ := strings.Cut(section, "\n")
		for script := range strings.Lines(strings.TrimSpace(scripts)) {
			script = strings.ReplaceAll(strings.TrimSpace(script), "⏎", "\n")
			t.Run(kind, func(t *testing.T) {
				t.Parallel()
				scratch := analyzetest.New(t)
				report := shell.AnalyzeCode(language, script, scratch.Machine())
				outcome := scratch.Run(strings.TrimSpace(string(interpreter)), flag, script)
				if outcome.IsEmpty() != (kind == "harmless") {
					t.Fatalf("%s\n\tis in the wrong section", script)
				}
				if missed := outcome.Unforeseen(report); missed != nil && len(report.Gaps) == 0 {
					t.Errorf("%s\n\tnot foreseen: %q", script, missed)
				}
				if untrue := outcome.Untrue(report); untrue != nil && kind != "covered" {
					t.Errorf("%s\n\tnot done: %q", script, untrue)
				}
			})
		}
	}
}
