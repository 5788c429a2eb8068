//go:build unix

package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

const notes = "mkdir -p d/sub empty && echo a > d/a && echo b > d/sub/b && echo f > f && ln -s f link"

func TestAStepSaysWhatItChanged(t *testing.T) {
	s := newScratch(t, notes)
	s.must(s.NotePrompt(t.Context(), s.root, "agent", "tidy up"))
	before := s.picture()
	s.equal(s.step("cat f; touch f; mkdir gone; rmdir gone").Step, "<nil>")
	step := s.step("rm -r d empty; echo more >> f; echo new > g").Step
	s.equal(fmt.Sprint(step.Added, step.Changed, step.Removed, step.Sample, step.Prompt), "1 1 3 [{- d/a} {- d/sub/b} {- empty/} {~ f}]tidy up")
	s.equal(len(s.list()), "1")
	s.equal(s.undo().Removed, "[g]")
	before["f"] = s.picture()["f"] // it was touched
	s.looksLike(before)
	s.holds("f", "f\n")
	if _, err := s.Undo(t.Context(), Selection{Project: s.root}, Options{}); !errors.Is(err, ErrNothing) {
		t.Error(err)
	}
}

func TestTheStoreIsPrivateAndSharesNothing(t *testing.T) {
	s := newScratch(t, notes+" && git init -q && git add -A")
	before := s.run("find . -printf '%p %n %C@\n' 2>/dev/null || true")
	s.step("true")
	s.equal(s.run("find . -printf '%p %n %C@\n' 2>/dev/null || true") == before, "true")
	s.must(filepath.Walk(s.dir(), func(name string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
		return err
	}))
}

func TestHermasHomeInTheProjectIsLeftOut(t *testing.T) {
	s := newScratch(t, notes)
	s.Store = Open(s.root+"/state", roomy)
	s.equal(s.step("echo line >> state/log; rm f").Step.Sample, "[{- f}]")
}

func TestFoldersThatAToolMakesAgain(t *testing.T) {
	const tag = "echo 'Signature: 8a477f597d28d172789f06886806bc55' > "
	s := newScratch(t, "mkdir -p node_modules/x .venv/bin target src/node_modules build work; echo {} > package.json; echo build > .gitignore; "+
		"touch .venv/pyvenv.cfg work/pyvenv.cfg; for d in node_modules/x .venv/bin target src/node_modules build work; do echo $d > $d/f; done; "+tag+"target/CACHEDIR.TAG")
	for dir, want := range map[string]bool{"node_modules": true, ".venv": true, "target": true, "src/node_modules": false, "build": false, "work": false, "absent": false} {
		if _, ok := Regenerable(s.path(dir)); ok != want {
			t.Errorf("%s: %v", dir, ok)
		}
	}
	s.step(tag + "build/CACHEDIR.TAG") // a mark does not make what is kept less so
	s.step("echo patched > node_modules/x/f", "node_modules/x/f")
	s.undo()
	s.holds("node_modules/x/f", "node_modules/x\n")
	s.step("rm -r node_modules build work src")
	s.equal(s.undo().Rebuild, "[{node_modules npm install}]")
	s.holds("node_modules/x/f", "<missing>")
	for _, dir := range []string{"build", "work", "src/node_modules"} {
		s.holds(dir+"/f", dir+"\n")
	}
	s.equal(s.step("rm target/CACHEDIR.TAG").Step, "<nil>") // its files were not added by this
}

func TestWhatCannotBeKeptIsNamed(t *testing.T) {
	s := newScratch(t, notes+" && head -c 300000 /dev/urandom > d/big")
	s.limits.MaxFileBytes = 1000
	kept := s.begin("agent", "rm")
	if kept.Unkept == nil {
		s.run("rm d/big")
		s.end("rm")
		s.equal(s.undo().Bytes, "300000") // this file system clones
		return
	}
	for name, want := range map[string]bool{"d/big": false, "d": false, "d/a": true, "absent": true, "~/other": false} {
		if ok, why := kept.Covers(s.path(name)); ok != want || ok != (why == "") {
			t.Errorf("%s: %v, %q", name, ok, why)
		}
	}
	s.run("mv d/big big")
	s.equal(s.end("rm").Lost, "[]")
	outcome := s.step("rm big f")
	s.equal(fmt.Sprint(outcome.Lost, outcome.Step.Complete), "[{big it is over the size limit, undo.max_snapshot_mb}] false")
	s.equal(len(s.try(Selection{}, Options{}).Failures), "1")
	s.holds("f", "f\n")
}

func TestNamedPathsOutside(t *testing.T) {
	s := newScratch(t, "mkdir -p ~/docs/old; echo thesis > ~/docs/thesis; echo old > ~/docs/old/a; echo other > ~/docs/other; ln -s ~/docs/thesis link; ln ~/docs/thesis ~/twin")
	s.step("echo junk > link; rm -r ~/docs/old; echo new > ~/docs/new; echo mine > ~/docs/other", "link", "~/docs/old", "~/docs/old/a", "~/docs/new")
	s.undo()
	for name, want := range map[string]string{"docs/thesis": "thesis\n", "twin": "thesis\n", "docs/old/a": "old\n", "docs/new": "<missing>", "docs/other": "mine\n"} {
		s.holds("~/"+name, want)
	}

	kept, err := s.Begin(t.Context(), Call{Command: "in no project", Paths: []string{s.path("~/twin")}})
	s.must(err)
	s.run("rm ~/twin ~/docs/other")
	outcome, err := s.End(t.Context(), "", kept.Key, time.Time{})
	s.must(err)
	s.equal(outcome.Step.Removed, "1")
	_, err = s.Undo(t.Context(), Selection{}, Options{})
	s.must(err)
	s.holds("~/twin", "thesis\n")
}

func TestUnforeseenLossesAreThoseGitDoesNotHold(t *testing.T) {
	for _, format := range []string{"git init -q", "git init -q --object-format=sha256", "git init -q && git config index.version 4"} {
		s := newScratch(t, notes+" && "+format+" && git add -A && git commit -qm one && echo edit >> d/a && echo u > untracked && echo n > named && echo m > moved")
		s.equal(s.step("rm -r d untracked named; mv moved there", "named").Unforeseen, "[d/a untracked]")
		s.equal(s.step("rm -rf .git f").Unforeseen, "[f]")
	}
}

func TestTwoAgentsAreUndoneApart(t *testing.T) {
	s := newScratch(t, notes)
	s.begin("one", "first", "f")
	s.begin("two", "second", "new/g")
	s.run("echo one > f; mkdir new; echo two > new/g")
	s.equal(s.end("first").Step.Sample, "[{~ f}]")
	s.equal(s.end("second").Step.Sample, "[{+ new/g}]")
	s.whole(s.try(Selection{Agent: "one"}, Options{}))
	s.holds("f", "f\n")
	s.holds("new/g", "two\n")

	s.begin("one", "long")
	s.run("rm d/a")
	s.begin("two", "short")
	s.run("rm d/sub/b")
	short := s.end("short").Step
	s.run("rm link")
	s.equal(fmt.Sprint(short.Sample, short.Overlapped, s.end("long").Step.Sample), "[{- d/sub/b}] true [{- d/a} {- link}]")
}

func TestCallsAtOnce(t *testing.T) {
	s := newScratch(t, notes)
	before := s.picture()
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			name := s.path(fmt.Sprint("new", i))
			_, err := s.Begin(t.Context(), Call{Key: name, Project: s.root, Paths: []string{name}, Only: true})
			err = errors.Join(err, os.WriteFile(name, []byte(name), 0o600), s.Prune(t.Context()))
			if outcome, ending := s.End(t.Context(), s.root, name, time.Time{}); errors.Join(err, ending) != nil || outcome.Step.Added != 1 {
				t.Error(outcome, err, ending)
			}
		})
	}
	group.Wait()
	for range 8 {
		s.undo()
	}
	s.looksLike(before)
}

func TestACallThatNeverRanIsNoStep(t *testing.T) {
	s := newScratch(t, notes)
	ran := s.step("rm d/a").Step
	s.begin("agent", "abandoned")
	s.must(s.Abandon(t.Context(), s.root, "abandoned"))
	s.begin("agent", "denied in the client")
	s.write("f", "mine")
	s.must(s.NotePrompt(t.Context(), s.root, "agent", "next"))
	s.begin("other", "rm -r d", "d")
	s.run("rm link")
	s.equal(len(s.list()), "1")
	result := s.undo()
	s.equal(fmt.Sprint(result.Step.ID == ran.ID, len(result.PassedOver)), "true 2")
	s.holds("f", "mine")
}

func TestAStepThatIsNeverClosed(t *testing.T) {
	s := newScratch(t, notes)
	s.begin("agent", "waits")
	s.equal(s.list(), "[]") // a look closes nothing
	s.run("rm d/a; : > d/sub/b; echo mine > f")
	s.equal(s.list()[0].Inexact, "true")
	s.equal(s.try(Selection{}, Options{}).Conflicts, "[f]")
	s.holds("d/a", "a\n")
	s.holds("d/sub/b", "b\n")
	s.holds("f", "mine\n")
	s.whole(s.try(Selection{}, Options{Force: true}))
	s.holds("f", "f\n")

	s.run("rm f") // it was still running
	s.undo()
	s.holds("f", "f\n")
}

func TestEditsWhileTheClientWaitsAreThePersons(t *testing.T) {
	s := newScratch(t, notes)
	s.begin("agent", "rm d/a")
	time.Sleep(30 * time.Millisecond)
	s.write("f", "mine")
	time.Sleep(30 * time.Millisecond)
	s.run("rm d/a; mv d/sub moved")
	outcome, err := s.End(t.Context(), s.root, "rm d/a", time.Now().Add(3*time.Second))
	s.must(err)
	s.equal(outcome.Step.Sample, "[{- d/a} {- d/sub/b} {+ moved/b}]")
}

// countdown is a context that ends after it has been asked so often.
type countdown struct {
	context.Context
	cancel context.CancelFunc
	mu     sync.Mutex
	left   int
}

func (c *countdown) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.left--; c.left < 0 {
		c.cancel()
	}
	return c.Context.Err()
}

func TestACheckpointOutOfTimeKeepsItsProgress(t *testing.T) {
	s := newScratch(t, "true")
	for i := range 300 {
		s.write(fmt.Sprintf("%d/%d", i%7, i), strings.Repeat(fmt.Sprint(i), 10))
	}
	before, kept := s.picture(), 0
	for patience := 20; ; patience += 20 {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := s.Begin(&countdown{Context: ctx, cancel: cancel, left: patience}, Call{Key: "k", Project: s.root})
		if cancel(); err == nil {
			break
		}
		now := len(s.project(s.root).present())
		if !errors.Is(err, context.Canceled) || now < kept {
			t.Fatalf("%v; %d files are kept, after %d", err, now, kept)
		}
		kept = now
	}
	if kept < 200 {
		t.Errorf("the tries that failed kept %d files", kept)
	}
	s.run("rm -r ./*")
	s.end("k")
	s.undo()
	s.looksLike(before)
}

func TestARefusedCallTakesNothingFromTheNext(t *testing.T) {
	s := newScratch(t, notes)
	s.begin("agent", "rm -r d, which the client refuses", "d")
	s.equal(s.step("rm -r d").Step.Removed, "2")
}

func TestAProjectLargerThanTheStore(t *testing.T) {
	s := newScratch(t, "for n in $(seq 20); do head -c 100000 /dev/urandom > $n; done")
	s.limits.MaxTotalBytes = 1 << 20
	kept := s.begin("agent", "k")
	if used := s.Usage(); kept.Unkept != nil && (len(kept.Unkept) != 10 || used > 1200<<10) {
		t.Errorf("%d files are not kept, and the store takes %d bytes", len(kept.Unkept), used)
	}
	s.equal(s.PruneDue() || kept.Unkept == nil, "true")
}

func TestABuildsOutputIsNoLoss(t *testing.T) {
	s := newScratch(t, notes)
	for _, build := range []string{"echo 1 > out", "echo 2 > out", "echo 3 > out; mv f moved"} {
		s.equal(s.step(build).Unforeseen, "[]")
	}
	s.write("out", "mine")
	s.equal(s.step("rm out moved").Unforeseen, "[moved out]")
}
