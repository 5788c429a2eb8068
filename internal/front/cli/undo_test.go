//go:build unix

package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/checkpoint"
)

// step runs a harmless script as an agent's call, under a prompt, and returns the step's ID.
func (d *desk) step(agent, prompt, script string) string {
	d.Helper()
	store := checkpoint.Open(filepath.Join(d.home, ".hermes"), checkpoint.Limits{MaxAge: time.Hour, MaxTotalBytes: 1 << 30, MaxFileBytes: 1 << 30})
	if prompt != "" && store.NotePrompt(d.Context(), d.project, agent, prompt) != nil {
		d.Fatal("the prompt was not noted")
	}
	kept, err := store.Begin(d.Context(), checkpoint.Call{Project: d.project, Agent: agent, Session: agent, Command: script})
	if err != nil {
		d.Fatal(err)
	}
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = d.project
	if out, err := cmd.CombinedOutput(); err != nil {
		d.Fatal(err, string(out))
	}
	if _, err := store.End(d.Context(), d.project, kept.Key, time.Time{}); err != nil {
		d.Fatal(err)
	}
	return kept.ID
}

func (d *desk) shows(got, want string) {
	d.Helper()
	got = regexp.MustCompile(`\b[0-9a-f]{8}\b`).ReplaceAllString(got, "ID")
	got = regexp.MustCompile(`[\d.]+ KB|\d+-\d+-\d+ [\d:]+|just now|\d min ago`).ReplaceAllString(got, "…")
	if spaces := regexp.MustCompile(`… +`); spaces.ReplaceAllString(got, "… ") != want {
		d.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestTimeline(t *testing.T) {
	d := newDesk(t)
	first := d.step("codex", "Draft the\nplan", "touch a b c d e; echo one > plan")
	d.step("codex", "", "cat plan")
	d.step("claude-code", "Tidy up", "rm -r old; echo two >> plan")
	d.shows(d.output(0, "undo", "list"), `> Tidy up
  ID  … claude-code  rm -r old; echo two >> plan
            − old/notes.md  ~ plan

> Draft the plan
  ID  … codex        touch a b c d e; echo one > plan
            +6   + a  + b  and 4 more

2 steps. The store takes …. herma diff ID shows a step, and herma undo ID takes it back.
`)
	d.shows(d.output(0, "diff", "--stat"), `step ID  … claude-code
  > Tidy up
  $ rm -r old; echo two >> plan

  − old/notes.md  −1
  ~ plan          +1
`)
	d.holds(d.output(0, "diff", "--", "plan"), "--- a/plan\n+++ b/plan\n@@ -1 +1,2 @@\n one\n+two\n")
	d.holds(d.output(0, "diff", first, "--json"), `{"op":"+","path":"plan","insertions":1,"deletions":0,"patch":"diff --git`)

	d.shows(d.output(0, "undo", "--", "old"), "Restored 1 file, 6 B, from before: rm -r old; echo two >> plan\n")
	d.holds(d.output(1, "undo", "--agent", "codex", "--dry-run"), "have changed since", "  plan\n")
	d.holds(d.output(0, "undo", "--to", first), "(and 1 step after it)", "Removed what it added:\n")
	if left, _ := os.ReadDir(d.project); len(left) != 1 {
		t.Errorf("the project holds %v", left)
	}
	d.holds(d.output(0, "redo", "--json"), `"kind":"undo"`, `"files":6`)
	d.holds(d.output(0, "undo", "prune")+d.output(0, "undo", "clear"), "Freed ")
	d.holds(d.output(0, "undo", "list"), "There are no steps")
}

func TestDiffIsAPatchThatGitApplies(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil && os.Getenv("HERMA_TEST_ALL") == "" {
		t.Skip("git is not installed")
	}
	d := newDesk(t)
	d.step("codex", "", `rm old/notes.md; printf 'no end' > 'two words'; printf '++x\n\033[2J\n' > "$(printf 'new\nline')"; mkdir empty; ln -s old link; touch blank`)
	patch := d.output(0, "diff")
	d.output(0, "undo")
	apply := exec.Command("git", "apply")
	apply.Dir, apply.Stdin = d.project, strings.NewReader(patch)
	if out, err := apply.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s\n%s", err, out, patch)
	}
	for name, want := range map[string]string{"two words": "no end", "new\nline": "++x\n\033[2J\n", "blank": ""} {
		if got, err := os.ReadFile(filepath.Join(d.project, name)); err != nil || string(got) != want {
			t.Errorf("%q holds %q, %v", name, got, err)
		}
	}
}

func TestADamagedStepFails(t *testing.T) {
	d := newDesk(t)
	d.step("codex", "", "echo older > older")
	id := d.step("codex", "", "rm -r old")
	records, _ := filepath.Glob(filepath.Join(d.home, ".hermes/snapshots/projects/*/steps/*"+id))
	if err := os.Truncate(records[0], 20); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{{"undo"}, {"undo", "list"}, {"diff"}} {
		d.holds(d.output(1, args...), "step "+id+" is damaged")
	}
}
