//go:build unix

package checkpoint

import (
	"strings"
	"testing"
)

const (
	repo  = notes + " && git init -q && git add -A && git commit -qm one && echo two >> f && git commit -qam two && git branch spike"
	purge = "git reflog expire --expire=now --all && git gc -q --prune=now"
)

func TestGitInWords(t *testing.T) {
	for command, want := range map[string]string{
		"git reset -q --hard HEAD~1":      "branch main moved, index changed",
		"git stash drop -q":               "stash dropped",
		"git branch -qD spike":            "branch spike deleted",
		"git checkout -qb new; git tag v": "branch new created, tag v created, switched to new",
		"git gc -q":                       "objects repacked or dropped",
		"git config a.b c":                "settings changed",
		"rm -rf .git":                     "repository deleted",
		"git clone -q . nested":           "repository created in nested",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			s := newScratch(t, repo+" && echo x >> f && git stash -q && git pack-refs --all")
			before := s.picture()
			step, after := s.step(command).Step, s.picture()
			s.equal(strings.Join(step.Git, ", "), want)
			s.equal(strings.Contains(strings.Join(s.undo().Restored, " "), ".git/"), "false")
			s.looksLike(before)
			s.redo()
			s.looksLike(after)
		})
	}
}

func TestPackingRefsIsUndoneAndRedone(t *testing.T) {
	s := newScratch(t, repo)
	before := s.picture()
	s.step("git pack-refs --all")
	s.undo()
	s.redo()
	s.looksLike(before)
}

func TestRefreshingTheIndexIsNoChange(t *testing.T) {
	const refresh = "touch -t 200101010000 d/a; git status >/dev/null; touch d/a; git status >/dev/null"
	s := newScratch(t, repo)
	s.equal(s.step(refresh).Step, "<nil>")
	s.step("git rm -q f")
	s.run(refresh)
	s.undo()
	s.equal(s.run("git status --porcelain"), "")
}

func TestObjectsThatGitDroppedSinceComeBack(t *testing.T) {
	s := newScratch(t, repo+" && git branch -qD spike")
	before := s.picture()
	s.step("git reset -q --hard HEAD~1")
	s.run(purge)
	s.step("true")
	s.must(s.Prune(t.Context()))
	s.undo()
	s.looksLike(before)
}

func TestUndoOfAnOldStepKeepsLaterCommitsWhole(t *testing.T) {
	s := newScratch(t, repo)
	old := s.step("git checkout -q spike; echo x > x; git add x; git commit -qm x; git checkout -q main").Step
	s.run("git checkout -qb later spike; echo y > y; git add y; git commit -qm y; git checkout -q main")
	s.whole(s.try(Selection{ID: old.ID}, Options{}))
	s.equal(s.run("git fsck --no-dangling; git log --format=%s -1 spike; git log --format=%s later"), "two\ny\nx\ntwo\none\n")

	s.step("git commit -qm three --allow-empty; git tag t")
	s.run("git commit -qm mine --allow-empty")
	s.equal(s.try(Selection{}, Options{}).Conflicts, "[.git/refs/heads/main]")
	s.equal(s.run("git log --format=%s -1; git tag"), "mine\nt\n") // all of it or none
}

func TestARepositoryThatHasGainedWorkStays(t *testing.T) {
	s := newScratch(t, notes)
	s.step("git init -q")
	s.run("git add -A; git commit -qm mine")
	s.equal(s.try(Selection{}, Options{}).Conflicts, "[.git]")
	s.equal(s.run("git log --format=%s"), "mine\n")
}

func TestABranchThatIsCheckedOutStays(t *testing.T) {
	s := newScratch(t, repo)
	s.step("git branch new")
	s.run("git checkout -q new")
	s.equal(s.try(Selection{}, Options{}).Conflicts, "[.git/refs/heads/new]")
}

func TestLinkedWorkTree(t *testing.T) {
	s := newScratch(t, "mkdir ~/main; cd ~/main; "+repo+"; git worktree add -q ../../project spike; cd ../../project; echo x >> f; git stash -q; echo staged >> f; git add f")
	s.step("git reset -q --hard HEAD~1; git stash clear; cd ~/main; echo y > y; git add y; git commit -qm theirs")
	s.run(purge)
	s.undo()
	s.equal(s.run("git fsck --no-dangling; git status --porcelain; git log -1 --format=%s; git stash list | wc -l | tr -d ' '; cd ~/main; git status --porcelain; git log -1 --format=%s"),
		"M  f\ntwo\n1\ntheirs\n")
}

func TestSubmodule(t *testing.T) {
	const add = "git -c protocol.file.allow=always submodule add -q ~/lib lib"
	s := newScratch(t, "(mkdir ~/lib; cd ~/lib; "+repo+"); "+repo+"; "+add+"; cd lib; echo x >> f; git commit -qam unpushed")
	before := s.picture()
	s.step("git submodule deinit -q -f lib; rm -rf .git/modules")
	s.undo()
	s.looksLike(before)

	s.root += "/lib" // a session that starts in it
	s.step("git reset -q --hard HEAD~1")
	s.undo()
	s.equal(s.run("git status --porcelain; git log -1 --format=%s"), "unpushed\n")
}

func TestLargePacksAreLinkedAndChecked(t *testing.T) {
	s := newScratch(t, "git init -q; head -c 9000000 /dev/urandom > big; git -c core.compression=0 -c core.bigFileThreshold=1m add big; git commit -qm big; rm big")
	before := s.picture()
	s.step("true")
	if used := s.Usage(); used > 1<<20 {
		t.Errorf("the store takes %d bytes", used)
	}
	s.step("rm -rf .git")
	s.undo()
	s.looksLike(before)

	s.step("cd .git/objects/pack; chmod u+w *.pack; printf garbage | dd of=$(ls *.pack) bs=1 seek=5000 conv=notrunc 2>/dev/null; cd ../../..; rm -rf .git")
	failures := s.try(Selection{}, Options{}).Failures
	s.equal(len(failures) == 1 && strings.Contains(failures[0].Reason, "damaged"), "true")
}

func TestRefsStayIfTheirObjectsMayBeGone(t *testing.T) {
	s := newScratch(t, repo+" && git branch -qD spike")
	s.step("git reset -q --hard HEAD~1")
	s.run(purge + "; rm " + s.project(s.root).dir + indexFile)
	s.equal(s.try(Selection{}, Options{}).Conflicts, "[.git/objects]")
	s.equal(s.run("git fsck --no-dangling"), "")
}

func TestGitAndTheFilesGoBackTogether(t *testing.T) {
	for _, tc := range [][2]string{
		{"git checkout -q spike", "echo m > m; git add m; git commit -qm mine"},
		{"echo b > b; git add b; git commit -qm agent", "echo m > m; git add m"},
		{"echo b > b; echo c > c; git add b c; git commit -qm agent", "echo mine > b"},
	} {
		s := newScratch(t, repo+"; git checkout -q spike; echo s > s; git add s; git commit -qm s; git checkout -q main")
		step := s.step(tc[0]).Step
		s.run(tc[1])
		before := s.picture()
		result := s.try(Selection{}, Options{})
		if result.Stopped != step.ID || result.Whole() || len(result.Restored)+len(result.Removed) > 0 {
			t.Errorf("%q: %+v", tc, result)
		}
		s.looksLike(before)
	}
}

func TestPackingRefsSinceIsNoConflict(t *testing.T) {
	for _, setup := range []string{"true", "git pack-refs --all"} {
		s := newScratch(t, repo+"; "+setup)
		before := s.picture()
		s.step("git commit -qm three --allow-empty; git branch new; git tag -am v v")
		after := s.picture()
		s.run("git gc -q")
		s.undo()
		s.looksLike(before)
		s.redo()
		s.looksLike(after)
	}
}

func TestGitHoldsWhatIsStashed(t *testing.T) {
	s := newScratch(t, repo+"; echo edit >> f; echo u > u")
	s.equal(s.step("git stash -qu").Unforeseen, "[]")
	s.run("git stash pop -q")
	s.equal(s.step("git stash -q; rm u").Unforeseen, "[u]")
}

func TestAFolderOfFilesIsNotTakenForARepository(t *testing.T) {
	for _, dir := range []string{".", "src"} {
		s := newScratch(t, repo+" && mkdir src && echo a | tee src/keep src/yarn.lock keep yarn.lock")
		before := s.picture()
		for _, command := range []string{"git init -q --bare .; rm keep", "rm yarn.lock"} {
			if step := s.step("cd " + dir + "; " + command).Step; step == nil || step.Removed != 1 || len(step.Git) > 0 {
				t.Fatalf("%s in %s: %+v", command, dir, step)
			}
		}
		s.undo()
		s.undo()
		s.looksLike(before)
	}
}

func TestNoModeHidesAFile(t *testing.T) {
	s := newScratch(t, notes)
	if step := s.step(`printf '{\t}\n' >a; : >b; chmod 1600 a b`).Step; step == nil || step.Added != 2 {
		t.Errorf("got %+v", step)
	}
}
