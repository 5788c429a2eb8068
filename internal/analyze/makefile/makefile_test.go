package makefile

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/analyze/word"
)

func shown(text string, operands ...string) string {
	commands, _ := Commands(text, "/project", operands)
	var out strings.Builder
	for _, command := range commands {
		fmt.Fprintln(&out, word.Show(command.Text))
	}
	return out.String()
}

const sample = `# a comment: with a colon
SRCS = a.c b.c
OBJS := $(SRCS:.c=.o)
OUT ?= build
export MORE = $(patsubst %.c,$(OUT)/%.d,${SRCS})
MORE += $(addprefix $(OUT)/,x y) # and these
define twice
@echo one
-echo two
endef
.PHONY: all tidy
first:
	@echo $@ $$HOME

all tidy: first
	echo $(OBJS) \
  $(MORE)
	$(twice)
other: ; echo other
`

func TestCommandsAreThoseThatMakePrints(t *testing.T) {
	if _, err := exec.LookPath("make"); err != nil && os.Getenv("HERMA_TEST_ALL") == "" {
		t.Skip("make is not installed")
	}
	for _, operands := range [][]string{nil, {"tidy"}, {"all", "OUT=elsewhere"}, {"first", "other"}} {
		dry := exec.Command("make", append([]string{"--dry-run", "--file=-"}, operands...)...)
		dry.Dir, dry.Env, dry.Stdin = t.TempDir(), []string{}, strings.NewReader(sample)
		want, err := dry.Output()
		got := shown(sample, operands...)
		if err != nil || strings.Join(strings.Fields(got), " ") != strings.Join(strings.Fields(string(want)), " ") {
			t.Errorf("%v: got\n%swant\n%s%v", operands, got, want, err)
		}
	}
}

func TestWhatIsNotKnownIsAHole(t *testing.T) {
	for text, want := range map[string]string{
		"a:\n\techo $(UNSET) $(if a,b)":                            "echo <unknown> <unknown>\n",
		"X = 1\nifdef Y\nX = 2\nendif\na:\n\techo $X":              "echo <unknown>\n",
		"X = 1\na: X = 2\na:\n\techo $X":                           "echo <unknown>\n",
		"X = $(X)\na:\n\techo $X":                                  "echo <unknown>\n",
		"X := $(shell date)\r\na: b\r\n\techo $X\r\nb: a\r\n":      "date\necho <unknown>\n",
		".DEFAULT_GOAL := b\na:\n\techo a\nb:\n\techo $(CURDIR) $": "echo /project \n",
	} {
		if got := shown(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestExpansionIsBounded(t *testing.T) {
	text := "X0 = x\n"
	for i := range 30 {
		text += fmt.Sprintf("X%d = $(X%d)$(X%[2]d)\n", i+1, i)
	}
	if _, complete := Commands(text+"a:\n\techo $(X30)", "/project", nil); complete {
		t.Error("a billion bytes were followed")
	}
}

func FuzzCommands(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		commands, _ := Commands(text, "/project", nil)
		for _, command := range commands {
			if command.Line < 1 || command.Line > strings.Count(text, "\n")+1 {
				t.Errorf("line %d", command.Line)
			}
		}
	})
}
