//go:build unix

package undo

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/preview/previewtest"
)

const (
	tree        = "mkdir -p d/sub && echo one > d/a && echo two > d/sub/b && echo data > f"
	committed   = tree + " && git init -q && git add -A && git commit -qm one"
	twoBranches = committed + " && git checkout -qb side && echo side > f && git commit -qam side && git checkout -q main"
	inConflict  = committed + ` && git checkout -qb other && echo theirs > f && git commit -qam theirs && git checkout -q main &&
		echo ours > f && git commit -qam ours && ! git merge other && echo soon > new && git add -N new`
)

func TestRoundTrips(t *testing.T) {
	for _, tc := range []struct{ name, setup, command string }{
		{"hard links", tree + " && ln d/a d/sub/twin", "rm -r d"},
		{"a write to another name", tree + " && ln d/a ../twin", "rm -r d; echo more >> ../twin"},
		{"a write before the delete", tree, "echo new > d/a; rm -r d"},
		{"a change of mode before the delete", tree, "chmod -R go= d && rm -r d"},
		{"the same path made again", tree, "rm -r d && mkdir d && echo new > d/a"},
		{"a folder in place of a file", tree, "rm -r f && mkdir -p f/g && echo new > f/g/h"},
		{"a file in place of a folder", tree, "rm -r d && echo new > d"},
		{"a stamp that moves first", tree + " && touch -t 200101010000 ../stamp", "touch ../stamp; find d -type f ! -newer ../stamp -delete"},
		{"a search in a loop", tree, "for n in a b; do find d -name $n -delete; done"},
		{"closed folders", tree + " && mkdir d/closed && chmod 500 d/closed", "rm -rf d"},
		{"a merge in progress", inConflict, "git reset --hard"},
		{"a file that git does not watch", committed + " && git update-index --assume-unchanged f && echo mine > f", "git checkout -- f"},
		{"a new staged file", tree + " && git init -q && git commit -q --allow-empty -m none && git add f", "git reset --hard"},
		{"two drops", committed + " && for n in 1 2 3; do echo $n > f; git stash -q; done", "for n in 1 2; do git stash drop; done"},
		{"a nested repository", committed + " && git init -q inner && echo x > inner/x", "git clean -ffd"},
		{"a work tree", committed + " && git worktree add -q spike && echo x > spike/x", "git worktree remove --force spike"},
		{"a named file besides", tree, "rm -r d && rm f"},
		{"an overwrite besides", tree, "rm -r d; echo new > f"},
		{"a branch made anew", twoBranches, "git checkout -q -B side"},
		{"a branch made anew elsewhere", twoBranches + " && git checkout -q side && echo mine > d/a", "git switch -q -C side main"},
		{"a branch that is moved", twoBranches, "git branch -f side"},
		{"a branch renamed over another", twoBranches, "git branch -M side"},
		{"a branch copied over another", twoBranches, "git branch -C main side"},
		{"an alias", committed + " && git config alias.nah 'reset --hard' && echo mine > f", "git nah"},
		{"a shell alias from a subfolder", committed + " && git config alias.tidy '!git clean -fdq' && echo x > top && echo y > d/low", "cd d && git tidy"},
		{"a copy over a file besides", tree + " && echo other > ../f", "rm -r d && cp -a ../f ."},
		{"the repository itself", committed + " && echo more >> f", "git reset --hard && rm -rf .git"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			p := newProject(t, tc.setup)
			before := p.picture()
			p.guarded(tc.command)
			p.undo()
			p.looksLike(before)
			if _, err := p.store.Restore(t.Context(), "", Options{}); !errors.Is(err, ErrNothing) {
				t.Errorf("a second undo: %v", err)
			}
		})
	}
}

func TestFolderTimesAndNamesThatAreNotText(t *testing.T) {
	p := newProject(t, tree+" && touch -d 2001-01-01T00:00:00 d d/sub")
	odd := os.WriteFile(p.Path("d/\xff\xfc%41"), []byte("odd"), 0o600) == nil // not every file system takes it
	before, _ := os.Stat(p.Path("d/sub"))
	p.guarded("rm -r d")
	p.undo()
	if after, err := os.Stat(p.Path("d/sub")); err != nil || !after.ModTime().Equal(before.ModTime()) {
		t.Errorf("the folder's time is not back: %v", err)
	}
	if odd {
		p.holds("d/\xff\xfc%41", "odd")
	}
	if p.Run("find d -type f -links +1") != "" {
		t.Error("restored files still share their content with the snapshot")
	}
}

func TestLaterWorkNeedsForce(t *testing.T) {
	for _, run := range []func(*project, string) *Snapshot{(*project).guarded, (*project).hooked} {
		p := newProject(t, tree)
		run(p, "rm -r d")
		p.Run("mkdir d && echo later > d/a && echo extra > d/extra")
		result := p.restore("", Options{})
		if !slices.Equal(result.Conflicts, []string{p.Path("d/a")}) {
			t.Errorf("conflicts: %q", result.Conflicts)
		}
		p.holds("d/a", "later\n")
		p.holds("d/sub/b", "two\n")

		forced := p.restore("", Options{Force: true})
		p.holds("d/a", "one\n")
		p.holds("d/extra", "extra\n")
		p.restore(forced.Replaced, Options{Force: true})
		p.holds("d/a", "later\n")
	}
}

func TestLaterWorkInGitNeedsForce(t *testing.T) {
	for _, run := range []func(*project, string) *Snapshot{(*project).guarded, (*project).hooked} {
		p := newProject(t, committed+" && echo two > f && git commit -qam two && echo staged > d/a && git add d/a")
		run(p, "git reset --hard HEAD~1")
		later := p.Run("echo later > f && git commit -qam later && git rev-parse HEAD")
		if result := p.restore("", Options{}); len(result.Conflicts) != 3 || p.Run("git rev-parse HEAD") != later {
			t.Errorf("conflicts: %q", result.Conflicts)
		}
		p.holds("f", "later\n")
		if got := p.Run("git show :d/a"); got != "staged" {
			t.Errorf("the staged d/a holds %q", got)
		}
	}
}

func TestALaterCommitKeepsItsBranchCheckedOut(t *testing.T) {
	for _, command := range []string{"git checkout -q -B side", "git branch -M side"} {
		p := newProject(t, twoBranches)
		p.guarded(command)
		p.Run("echo later > f && git commit -qam later")
		if result := p.restore("", Options{}); result.Whole() {
			t.Errorf("%s: no conflict: %+v", command, result)
		}
		if got := p.Run("git status --porcelain -b"); strings.TrimSpace(got) != "## side" {
			t.Errorf("%s: the status is %q", command, got)
		}
	}
}

func TestObjectsOutliveGarbageCollection(t *testing.T) {
	p := newProject(t, committed+` && git checkout -qb spike && echo spike > f && git commit -qam spike && echo stashed > f && git stash -q &&
		git checkout -q main && echo staged > f && git add f && echo edited > f`)
	before := p.picture()
	p.guarded("git branch -D spike; git stash drop; git reset --hard")
	p.Run("git reflog expire --expire=now --all && git gc -q --prune=now")
	p.undo()
	p.looksLike(before)
}

func TestUndoGoesBackCommandByCommand(t *testing.T) {
	p := newProject(t, tree)
	before := p.picture()
	p.guarded("truncate -s 0 d/a")
	p.guarded("rm -r d")
	p.undo()
	p.holds("d/a", "")
	p.undo()
	p.looksLike(before)
}

func TestCommandThatNeverRanIsPassedOver(t *testing.T) {
	p := newProject(t, tree)
	ran := p.hooked("truncate -s 0 f")
	p.take("rm -r d")
	p.Run("echo appended >> d/a && echo saved > new && mv new d/sub/b")
	if result := p.undo(); result.Snapshot.ID != ran.ID {
		t.Errorf("restored %s", result.Snapshot.Command)
	}
	p.holds("f", "data\n")
	p.holds("d/a", "one\nappended\n")
	p.holds("d/sub/b", "saved\n")
}

func TestConflictsDoNotHideOlderSnapshots(t *testing.T) {
	p := newProject(t, committed+" && echo mine > f && echo data > g")
	oldest := p.guarded("rm -r d")
	finished := p.guarded("truncate -s 0 g")
	neverRan := p.take("git checkout f")
	p.Run("echo later > new && mv new f && echo later > g")
	if result := p.restore("", Options{}); result.Snapshot.ID != finished.ID || len(result.Conflicts) != 1 {
		t.Errorf("the first undo: %+v", result)
	}
	if result := p.undo(); result.Snapshot.ID != oldest.ID || len(result.PassedOver) != 2 {
		t.Errorf("the second undo: %+v", result)
	}
	p.holds("f", "later\n")
	if result := p.restore("", Options{Force: true}); result.Snapshot.ID != neverRan.ID {
		t.Errorf("the forced undo: %+v", result)
	}
	p.holds("f", "mine\n")
}

func TestWriteAfterTheSnapshotIsReported(t *testing.T) {
	p := newProject(t, tree)
	p.take("rm -r d")
	p.Run("echo appended >> d/a && rm -r d")
	if result := p.undo(); !slices.Equal(result.Altered, []string{p.Path("d/a")}) {
		t.Errorf("altered: %q", result.Altered)
	}
}

func TestDeleteThatOutlivesItsCommand(t *testing.T) {
	p := newProject(t, tree)
	p.Must(p.take("rm -r d &").Finish())
	p.Run("rm -r d")
	p.undo()
	p.holds("d/a", "one\n")
}

func TestSparedFilesAreNotBroughtBack(t *testing.T) {
	p := newProject(t, tree)
	p.guarded("find d -regex '.*/a' -delete")
	p.Run("rm d/sub/b")
	p.undo()
	p.holds("d/a", "one\n")
	p.holds("d/sub/b", "<missing>")
}

func TestRestoreFollowsNoLink(t *testing.T) {
	for _, tc := range []struct{ command, swap string }{
		{"rm -r d/sub", "rm -r d && ln -s elsewhere d"},
		{"rm -r d", "ln -s elsewhere d"},
		{"truncate -s 0 f", "rm f && ln -s elsewhere/precious f"},
		{"git branch -D spike", "mv .git elsewhere/git && ln -s elsewhere/git .git"},
	} {
		p := newProject(t, committed+" && git branch spike && mkdir elsewhere && echo precious > elsewhere/precious")
		p.guarded(tc.command)
		p.Run(tc.swap)
		const survey = "find elsewhere | sort; cat elsewhere/precious"
		before := p.Run(survey)
		if p.restore("", Options{}).Whole() {
			t.Errorf("%s, then %s: the restore saw nothing amiss", tc.command, tc.swap)
		}
		p.restore("", Options{Force: true})
		if after := p.Run(survey); after != before {
			t.Errorf("%s, then %s: the restore wrote through the link:\n%s", tc.command, tc.swap, after)
		}
	}
}

func TestHostileRepositoryRunsNothing(t *testing.T) {
	p := newProject(t, inConflict+" && git branch spike")
	p.Run("git update-ref --create-reflog -m kept refs/stash HEAD")
	marker := p.MakeHostile()
	const command = "git reset --hard HEAD~1; git branch -D spike; git stash clear"
	snapshot := p.take(command)
	p.Run("mkdir ../aside && mv .git/{included,hooks,info} ../aside && " + command + " && mv ../aside/* .git")
	p.Must(snapshot.Finish())
	result := p.undo()
	if _, err := os.Stat(marker); err == nil || !snapshot.Complete || !strings.Contains(strings.Join(result.Restored, "\n"), "refs/heads/spike") {
		t.Errorf("the marker: %v; the snapshot: %+v; restored: %q", err, snapshot, result.Restored)
	}
}

// The fixture was written in version 1 of the format, and must never be brought up to date.
func TestFormatVersion1(t *testing.T) {
	p := newProject(t, "true")
	dir := p.store.dir + "/0a1b2c3d"
	p.Must(os.CopyFS(dir, os.DirFS("testdata/v1")))
	entries, err := os.ReadFile(dir + "/" + entriesFile)
	p.Must(err)
	p.Must(os.WriteFile(dir+"/"+entriesFile, []byte(strings.ReplaceAll(string(entries), "/project", p.Dir)), 0o600))
	p.undo()
	p.holds("old/link", "kept\n")
	if info, err := os.Stat(p.Path("old/é 100%")); err != nil || info.Mode() != 0o640 || !info.ModTime().Equal(time.Unix(1700000000, 5)) {
		t.Errorf("got %v, %v", info, err)
	}

	p.Must(os.WriteFile(dir+"/"+recordFile, []byte(`{"version":2,"time":7}`), 0o600))
	p.Must(p.store.Prune(t.Context()))
	if _, err := p.store.Restore(t.Context(), "0a1b2c3d", Options{}); !errors.Is(err, errNewer) {
		t.Errorf("a snapshot of a later version: %v", err)
	}
}

func TestRoundTripsThroughAHook(t *testing.T) {
	const swapped = committed + " && git rm -qr d f && echo file > d && mkdir f && echo inner > f/inner && git add -A && git commit -qm swap"
	for _, tc := range []struct{ name, program, setup, command string }{
		{"files and folders change places", "git", swapped, "git reset --hard HEAD~1"},
		{"git writes into a folder that it has as a file", "git", swapped + " && rm d && mkdir d", "git restore -s HEAD~1 d"},
		{"only a file's time and mode differ", "git", committed + " && chmod 600 f && touch -t 200101010000 f", "git checkout -- f"},
		{"a mirror changes a folder's mode", "rsync", tree + " && cp -a d e && chmod 700 e/sub && echo x > e/x", "rsync -a --delete d/ e/"},
		{"a mirror writes in place", "rsync", tree + " && cp -a d e && echo longer > e/a", "rsync -a --inplace --delete d/ e/"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			previewtest.Need(t, tc.program)
			p := newProject(t, tc.setup)
			before := p.picture()
			p.hooked(tc.command)
			p.undo()
			p.looksLike(before)
		})
	}
}

func TestWhatFindListsIsKeptByItsName(t *testing.T) {
	for _, command := range []string{"find . -name b -print0 | xargs -0 rm", "rm -r $(find d -name 's*')"} {
		p := newProject(t, tree)
		if snapshot := p.take(command); snapshot.Complete {
			t.Errorf("%s: a guess passes for a complete snapshot", command)
		}
		p.Run(command)
		p.undo()
		p.holds("d/sub/b", "two\n")
	}
}

func TestABranchIsNoFile(t *testing.T) {
	p := newProject(t, committed+" && git branch spike")
	p.guarded("git branch -D spike")
	if result := p.undo(); result.Files != 0 || p.Run("git branch --list spike") != "spike" {
		t.Errorf("the result is %+v", result)
	}
}
