package rules

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/rules/pack"
)

var update = flag.Bool("update", false, "write the index of the packs again")

func TestTheIndexIsCurrent(t *testing.T) {
	index, err := builtin.packs.Compile(func(id string) bool {
		return slices.ContainsFunc(builtin.rules, func(r *Rule) bool { return r.ID == id })
	})
	if err == nil && *update {
		err = os.WriteFile("packs/index.tsv", []byte(index), 0o644)
	} else if err == nil && index != packIndex {
		t.Error("a pack has changed; run go generate ./internal/rules")
	}
	if err != nil {
		t.Fatal(err)
	}
}

func builtinPacks(t *testing.T) []*pack.Pack {
	packs, err := builtin.packs.Packs()
	if err != nil {
		t.Fatal(err)
	}
	return packs
}

// TestEveryFormCanMatch finds a form that looks active and never runs, as when its program is known by another name.
func TestEveryFormCanMatch(t *testing.T) {
	for _, p := range builtinPacks(t) {
		for _, r := range p.Rules {
			if len(r.Match) == 0 || len(r.Pass) == 0 {
				t.Errorf("%s:%d: %s lacks examples", r.File, r.Line, r.ID)
			}
			for _, form := range r.Forms {
				if command := spelled(form); !slices.Contains(ids(check(command)), r.ID) {
					t.Errorf("%s:%d: %q does not match", r.File, r.Line, command)
				}
			}
		}
	}
}

// spelled writes a command of a form, with the last of each choice.
func spelled(form pack.Form) string {
	fill := strings.NewReplacer("*", "x", "[:_-]", ":", getopt.AnyWords, "x")
	command := fill.Replace(form.Program)
	for want := range strings.FieldsSeq(form.Says) {
		command += " " + programs.Quote(fill.Replace(want[strings.LastIndexByte(want, '|')+1:]))
	}
	return command
}

func TestLookingParsesNoPack(t *testing.T) {
	set := Builtin()
	set.packs = pack.New(fstest.MapFS{}, "packs", pack.Builtin, packIndex) // a rule that is looked up is missing, which refuses the call
	commands := append(sampleCommands(t), "kubectl delete -h", "restic forget -n", "gcloud logging read delete", "aws s3 rb help")
	for _, p := range builtinPacks(t) {
		for _, r := range p.Rules {
			for _, form := range r.Forms {
				name := strings.ReplaceAll(form.Program, "*", "x")
				isOfWindows := slices.ContainsFunc(shell.Analyze(name, testMachine).Calls, func(c *shell.Call) bool { return c.Windows })
				if !isOfWindows && !set.isFloor(r.ID) {
					commands = append(commands, name+" --help", name+" --version", name+" -V")
				}
			}
		}
	}
	for _, command := range commands {
		if findings := set.Judge(shell.Analyze(command, testMachine), Settings{}); len(findings) > 0 {
			t.Errorf("%q: got %v", command, ids(findings))
		}
	}
	if action.Strictest(set.Judge(shell.Analyze("restic forget 1", testMachine), Settings{})) != action.Block {
		t.Error("a match needed no pack")
	}
}
