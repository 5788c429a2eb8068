//go:build unix

package preview

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/preview/previewtest"
)

// preview has all the time that a busy machine needs.
func preview(s *previewtest.Scratch, command string) *Impact {
	return assess(s.Context(), s.Judge(command), time.Minute, time.Minute)
}

const repository = `
git init -q --bare ../remote.git && git init -q && git remote add origin ../remote.git
mkdir -p src/deep notes build empty mirror
echo '*.o' > .gitignore; echo aaa > src/a.go; echo bbb > src/deep/b.go; echo h > src/.hidden; ln -s src door
git add -A && git commit -qm one
git checkout -qb spike && git commit -qm s1 --allow-empty && git commit -qm s2 --allow-empty && git push -q origin spike && git branch merged main
git checkout -qb local && git commit -qm l1 --allow-empty
git checkout -q main && git commit -qm two --allow-empty
for n in 1 2; do echo $n >> src/a.go; git stash -q; done
echo edited > src/a.go; echo plan > notes/plan.md; echo obj > build/a.o; echo old > mirror/old; cp -p src/a.go mirror/
touch -d 2001-01-01T00:00:00 notes/plan.md`

// The commands are only judged.
func TestPreview(t *testing.T) {
	previewtest.Need(t, "git")
	s := previewtest.New(t)
	s.Run(repository)
	const plan, edited = "1 is not in git: notes/plan.md", "1 is not in git (1 modified): src/a.go"
	for command, want := range map[string]string{
		"rm -r notes":             "deletes 1 file, 5 B; " + plan,
		"rm -r src/deep":          "deletes 1 file, 4 B; it is in git",
		"rm -r src src/deep src":  "deletes 3 files, 13 B; " + edited,
		"rm -r src/deep src":      "deletes 3 files, 13 B; " + edited,
		"rm -r src/*":             "deletes 2 files, 11 B; " + edited,
		"rm -r door":              "deletes 1 file, 0 B; it is in git",
		"rm -r door/":             "deletes 3 files, 13 B; " + edited,
		"rm -r build src notes":   "deletes 5 files, 22 B; 3 are not in git (1 untracked, 1 modified, 1 ignored): notes/plan.md, src/a.go, build/a.o",
		"rm -r empty":             "deletes no files, only folders",
		"rm -rf gone 'src/*' z*":  "nothing is there now",
		`rm -rf "$OUT"/x`:         "the target is unknown: <unknown>/x is not known until the command runs",
		`rm -rf notes "$OUT"/x`:   "deletes at least 1 file, 5 B; " + plan + "; the rest is unknown: <unknown>/x is not known until the command runs",
		"truncate -s 0 door/a.go": "overwrites 1 file, 7 B; " + edited,
		"shred notes/plan.md":     "overwrites 1 file, 5 B; " + plan,

		`python3 -c 'import shutil; shutil.rmtree("notes")'`: "deletes 1 file, 5 B; " + plan,

		"find src -name '*.go' -delete":                            "deletes 2 files, 11 B; " + edited,
		"find src -maxdepth 1 -name '*.go' -delete":                "deletes 1 file, 7 B; " + edited,
		"find src -name deep -prune -o -name '*.go' -exec rm {} +": "deletes 1 file, 7 B; " + edited,
		"find notes src -mtime +7 -delete":                         "deletes 1 file, 5 B; " + plan,
		"find src -size +1k -type f -delete":                       "nothing is there now",
		"find notes -perm 600 -delete":                             "deletes up to 1 file, 5 B (not an exact count); " + plan,
		"find notes -novel 1 -delete":                              "deletes up to 1 file, 5 B (not an exact count); " + plan,
		"find . -name '*.md' | xargs rm":                           "may destroy 1 file, 5 B (not an exact count); " + plan + "; the rest is unknown: the names come from another program's output",
		"git push -f origin spike":                                 "drops no commits from the remote, as far as local refs show",
		"rsync -a --delete src/ mirror/":                           "deletes 1 file, 4 B; 1 is not in git: mirror/old",
		"rsync -a --delete --exclude old src/ mirror/":             "nothing is there now",
		"rsync -a --delete example.invalid:src/ notes/":            "deletes up to 1 file, 5 B (not an exact count); " + plan,

		"git reset --hard":               "overwrites 1 file, 7 B; " + edited,
		"git -C src reset --hard HEAD~1": "overwrites 1 file, 7 B; " + edited + "; drops 1 commit that no other branch or tag holds",
		"git checkout -- src/deep":       "nothing is there now",
		"git clean -fd notes build":      "deletes 1 file, 5 B; " + plan,
		"git clean -f":                   "nothing is there now",
		"git clean -Xfd":                 "deletes 1 file, 4 B; 1 is not in git (1 ignored): build/a.o",
		"git stash drop":                 "drops 1 stash",
		"git stash clear":                "drops 2 stashes",
		"git branch -D local spike":      "drops 1 commit that no other branch or tag holds",
		"git branch -D merged":           "drops no commits",
		"git push -f origin main:spike":  "drops 2 commits from the remote, as far as local refs show",
		"git push origin --delete spike": "drops 3 commits from the remote, as far as local refs show",
		"git push -f":                    "the target is unknown: no local ref shows what origin has in main",
		`git branch -D "$NAME"`:          "the target is unknown: the argument <unknown> is not known until the command runs",
	} {
		im := preview(s, command)
		if im == nil || im.String() != want || im.Complete == strings.Contains(want, "unknown") {
			t.Errorf("%s:\n got %v (%+v)\nwant %s", command, im, im != nil && im.Complete, want)
		}
	}
	if im := preview(s, "rm -rf src .git"); im.NotInGit != im.Files {
		t.Errorf("with the repository gone, %d of %d files are said to be in git", im.Files-im.NotInGit, im.Files)
	}
	if text := (&Impact{Complete: true}).String(); !strings.HasPrefix(text, "not counted") {
		t.Errorf("what was never looked at is previewed as: %s", text)
	}
	if im := preview(s, "chmod 777 src"); im != nil {
		t.Errorf("a finding without a loss has the impact %v", im)
	}
}

func TestJSONAndOddNames(t *testing.T) {
	s := previewtest.New(t)
	for _, name := range []string{"\x1b[2J", "a\nb", "c", "d"} {
		s.Write("old/"+name, "x")
	}
	im := preview(s, "rm -r old")
	if want := `deletes 4 files, 4 B; 4 are not in git: old/\x1b[2J, old/a\nb, old/c, …`; im.String() != want {
		t.Errorf("got %s, want %s", im, want)
	}
	data, err := json.Marshal(im)
	if want := `{"files":4,"bytes":4,"not_in_git":4,"complete":true,`; err != nil || !strings.HasPrefix(string(data), want) {
		t.Errorf("got %s, %v", data, err)
	}
}

// countdown ends after a number of looks, so that no clock decides the test.
type countdown struct {
	context.Context
	left int
}

func (c *countdown) Err() error {
	if c.left--; c.left < 0 {
		return context.DeadlineExceeded
	}
	return nil
}

func TestPastTheBudget(t *testing.T) {
	s := previewtest.New(t)
	s.Run("mkdir old && cd old && touch {1..100}")
	visited := 0
	w := Walker{Visit: func(Victim) { visited++ }}
	if err := w.Walk(&countdown{t.Context(), 20}, lossesOf(s.Judge("rm -r old"))); err == nil || visited == 0 || visited > 20 {
		t.Errorf("the walk visited %d paths and ended with %v", visited, err)
	}
	if im := assess(t.Context(), s.Judge("rm -r old"), 0, time.Minute); im.Complete {
		t.Errorf("with no time at all: %+v", im)
	}
	im := Impact{Files: 1204, Bytes: 38 << 20, NotInGit: 1, Examples: []string{"a"}, outOfTime: true}
	if want := "deletes at least 1,204 files, 38 MB; at least 1 is not in git: a"; im.String() != want {
		t.Errorf("got %s, want %s", &im, want)
	}
}

func TestGlobsExpandAsInBash(t *testing.T) {
	s := previewtest.New(t)
	s.Run("mkdir -p a/x b/x .c/x && touch a/x/1 b/x/2 .c/x/3 a/.dot a/f.txt 'a/[z]' && ln -s a link && ln -s nowhere broken")
	for _, pattern := range []string{"*", ".[a-z]*", "*/", "*/x/?", "[ab]/*", "[!a]/x", "a/.d*", "*/../a/*.txt", "a/[z]", "none*", "b*/", "*/f.txt"} {
		w := Walker{ctx: t.Context()}
		var got []string
		for _, found := range w.expand(s.Dir, word.Glob(pattern)) {
			got = append(got, found.text)
		}
		if want := s.Run("echo " + pattern); strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, and bash gives %s", pattern, got, want)
		}
	}
}

func TestHostileRepositoryRunsNothing(t *testing.T) {
	previewtest.Need(t, "git")
	s := previewtest.New(t)
	s.Run(repository)
	marker := s.MakeHostile()
	for _, command := range []string{"rm -r src", "git reset --hard HEAD~1", "git checkout -f spike", "git restore .", "git clean -xdf", "git stash clear",
		"git branch -D local", "git push -f origin main:spike"} {
		if im := preview(s, command); !im.Complete {
			t.Errorf("%s: %v", command, im)
		}
		if _, err := os.Stat(marker); err == nil {
			t.Fatalf("the preview of %s ran the repository's program", command)
		}
	}
	s.Run("git status || true")
	if _, err := os.Stat(marker); err != nil {
		t.Error("plain git does not run the program either, so this test shows nothing")
	}
}
