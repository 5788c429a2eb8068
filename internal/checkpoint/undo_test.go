//go:build unix

package checkpoint

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

func TestLaterWorkIsSafe(t *testing.T) {
	s := newScratch(t, notes)
	s.step("rm link")
	s.step("rm -r d; echo agent > f; mkdir made; echo agent > made/x")
	s.run("echo mine > f; echo mine > made/y; echo mine > own")
	for range 2 { // it never falls through to the older step
		s.equal(s.try(Selection{}, Options{}).Conflicts, "[f]")
	}
	for name, want := range map[string]string{"f": "mine\n", "d/a": "a\n", "made/x": "<missing>", "made/y": "mine\n", "own": "mine\n", "link": "<missing>"} {
		s.holds(name, want)
	}
	forced := s.whole(s.try(Selection{}, Options{Force: true}))
	s.holds("f", "f\n")
	s.holds("made/y", "mine\n")
	s.whole(s.try(Selection{ID: forced.Replaced}, Options{}))
	s.holds("f", "mine\n")
}

func TestUndoToStopsAtAConflict(t *testing.T) {
	s := newScratch(t, notes)
	first := s.step("rm d/a").Step
	s.step("echo two > f")
	s.write("f", "mine")
	s.step("echo three > f")
	s.equal(s.try(Selection{ID: first.ID}, Options{To: true}).Conflicts, "[f]")
	s.holds("f", "mine")
	s.holds("d/a", "<missing>")
}

func TestSomePathsOfAStep(t *testing.T) {
	s := newScratch(t, notes+" && chmod 750 d/sub")
	before := s.picture()
	s.step("rm -r d f")
	s.step("echo later > later")
	s.equal(s.whole(s.try(Selection{Paths: []string{s.path("d/sub/b")}}, Options{})).Restored, "[d d/sub d/sub/b]")
	s.holds("f", "<missing>")
	s.undo()
	s.undo()
	s.looksLike(before)
}

func TestOnlyThisProjectsStepsAreUndone(t *testing.T) {
	s := newScratch(t, notes)
	other := newScratch(t, notes)
	other.Store = s.Store
	s.step("rm f")
	theirs := other.step("rm f").Step
	s.equal(s.ProjectOf(s.path("d/sub"), "") == s.root, "true")
	s.undo()
	other.holds("f", "<missing>")
	s.whole(s.try(Selection{ID: theirs.ID}, Options{}))
	other.holds("f", "f\n")
}

func TestRestoresFollowNoLink(t *testing.T) {
	for _, force := range []bool{false, true} {
		s := newScratch(t, notes+" && mkdir ~/elsewhere && echo theirs > ~/target")
		s.step("rm d/a d/sub/b; echo x > f")
		s.run("rm -r d f; ln -s ~/elsewhere d; ln -s ~/target f")
		s.equal(s.try(Selection{}, Options{Force: force}).Whole(), "false")
		s.equal(s.run("ls ~/elsewhere; cat ~/target"), "theirs\n")
	}
}

func TestRoundTrips(t *testing.T) {
	for name, tc := range map[string]struct{ setup, command string }{
		"hard links":            {"ln f twin; ln f d/third", "rm -r f twin d"},
		"a write through links": {"ln f twin", "echo longer > twin"},
		"read-only folders":     {"chmod 555 d/sub d", "chmod -R u+w d; rm -r d; mkdir -p ro/in; touch ro/in/x; chmod -R a-w ro"},
		"the project itself":    {"true", `cd ..; rm -r project`},
		"a running name":        {"printf x > \"$(printf 'a\\377b')\" || true", "rm a*b f || true"},
		"a folder for a file":   {"true", "rm -r f d; mkdir -p f/in; echo x > f/in/x; echo y > d"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScratch(t, notes+"; "+tc.setup)
			before := s.picture()
			s.step(tc.command)
			s.undo()
			s.looksLike(before)
			s.redo()
			s.undo()
			s.looksLike(before)
		})
	}
}

func TestDiff(t *testing.T) {
	s := newScratch(t, notes)
	s.step("echo more >> f; rm link; head -c 5000000 /dev/zero > big")
	var seen []string
	_, err := s.Diff(t.Context(), Selection{Project: s.root}, func(f FileDiff) error {
		seen = append(seen, fmt.Sprintf("%s%s %q %q %s", f.Op, f.Path, f.Before.Content, f.After.Content, f.After.Omitted))
		return nil
	})
	s.must(err)
	s.equal(seen, `[+big "" "" too large to show ~f "f\n" "f\nmore\n"  -link "f" "" ]`)
}

// installV1 puts a snapshot of the first release into the store.
func (s *scratch) installV1(name string, edit func(string) string) {
	dir := s.dir() + "/0a1b2c3d"
	s.must(os.CopyFS(dir, os.DirFS("testdata/"+name)))
	for _, file := range []string{"/entries.jsonl", "/snapshot.json"} {
		if text, err := os.ReadFile(dir + file); err == nil {
			s.must(os.WriteFile(dir+file, []byte(edit(strings.ReplaceAll(string(text), "/project", s.root))), 0o600))
		}
	}
}

func TestVersion1Restores(t *testing.T) {
	s := newScratch(t, "true")
	s.installV1("v1", strings.Clone)
	s.equal(s.list()[0].Command, "rm -r old")
	s.equal(s.undo().Files, "2")
	s.holds("old/link", "kept\n")
	if info, err := os.Stat(s.path("old/é 100%")); err != nil || info.Mode() != 0o640 || !info.ModTime().Equal(time.Unix(1700000000, 5)) {
		t.Errorf("got %v, %v", info, err)
	}
	s.equal(s.list()[0].Restored, "true")
	s.redo()
	s.holds("old/link", "<missing>")
	s.must(s.Prune(t.Context()))
	s.equal(s.list(), "[]")
}

func TestVersion1WithACutList(t *testing.T) {
	s := newScratch(t, "true")
	s.installV1("v1", func(text string) string {
		before, _, _ := strings.Cut(text, `{"path":"`+s.root+`/old/link`)
		return before
	})
	if _, err := s.Undo(t.Context(), Selection{Project: s.root}, Options{}); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Error(err)
	}
}

// The snapshot was taken by the first release, of this very history.
func TestVersion1RestoresGit(t *testing.T) {
	s := newScratch(t, "export GIT_AUTHOR_DATE='1700000000 +0000' GIT_COMMITTER_DATE='1700000000 +0000'; git init -q; echo one > f; git add f; git commit -qm one")
	s.installV1("v1-git", strings.Clone)
	s.undo()
	s.equal(s.run("git fsck --no-dangling; git log --format=%s; git log --format=%s -1 spike; git stash list --format=%gs; git status --porcelain; cat f"),
		"two\none\nspike\nOn main: idea\nM  f\nstaged\n")
}
