//go:build unix

package checkpoint

import (
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// fuse kills the process a moment after it has been asked for the n-th time whether to go on.
type fuse struct {
	context.Context
	n     atomic.Int64
	delay time.Duration
}

func (f *fuse) Err() error {
	if f.n.Add(-1) == -1 {
		kill := func() { _ = syscall.Kill(os.Getpid(), syscall.SIGKILL) }
		if time.AfterFunc(f.delay, kill); f.delay == 0 {
			select {}
		}
	}
	return nil
}

// TestDoomed is the process that the next test has killed.
func TestDoomed(t *testing.T) {
	var task, home, root string
	var n int64
	ctx := &fuse{Context: context.Background()}
	if _, err := fmt.Sscanf(os.Getenv("CHECKPOINT_TEST_DOOMED"), "%s %d %d %q %q", &task, &n, &ctx.delay, &home, &root); err != nil {
		return // it only acts as another test's child
	}
	ctx.n.Store(n)
	s := &scratch{TB: t, Store: Open(home, roomy)}
	var err error
	switch task {
	case "begin":
		_, err = s.Begin(ctx, Call{Key: "k", Project: root})
	case "end":
		_, err = s.End(ctx, root, "k", time.Time{})
	case "undo":
		_, err = s.Undo(ctx, Selection{Project: root}, Options{})
	case "prune":
		err = s.Prune(ctx)
	}
	s.must(err)
}

// untilDone runs a task again and again, killing it ever later, and returns how often it was killed.
func (g *generator) untilDone(task string, done func() bool) (kills int) {
	for n := 0; !done(); n += 1 + g.IntN(1+2*n) {
		cmd := exec.Command(os.Args[0], "-test.run=^TestDoomed$")
		cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0", fmt.Sprintf("CHECKPOINT_TEST_DOOMED=%s %d %d %q %q", task, n, g.IntN(2)*g.IntN(300_000), g.home, g.root))
		out, err := cmd.CombinedOutput()
		if err == nil {
			break
		} else if cmd.ProcessState.Exited() {
			g.Fatalf("%s: %v\n%s", task, err, out)
		}
		kills++
	}
	return kills
}

func TestKilledAtRandomMoments(t *testing.T) {
	never := func() bool { return false }
	kills := map[string]int{}
	for seed := range uint64(max(2, *rounds/2)) {
		g := &generator{newScratch(t, "mkdir junk; for n in $(seq 150); do echo junk $n $$ > junk/$n; done"), rand.New(rand.NewPCG(seed, 9)), seed%2 == 1}
		g.build()
		kills["begin"] += g.untilDone("begin", never)
		g.run("rm junk/*[1-7]") // the person's doing, which leaves something to prune
		before := g.picture()
		kills["begin"] += g.untilDone("begin", never)
		g.looksLike(before)

		g.churn(20)
		g.run("for f in junk/*; do echo more >> $f; done")
		if g.forGit {
			g.run("git stash clear; git reset -q --hard HEAD~1; " + purge)
		}
		after := g.picture()
		kills["end"] += g.untilDone("end", never)
		kills["prune"] += g.untilDone("prune", never)
		kills["undo"] += g.untilDone("undo", func() bool { return g.list()[0].Restored })
		g.looksLike(before)
		kills["prune"] += g.untilDone("prune", never)
		g.redo()
		g.looksLike(after)
	}
	for _, task := range []string{"begin", "end", "undo", "prune"} {
		if kills[task] < 3 {
			t.Errorf("%s was killed only %d times", task, kills[task])
		}
	}
}

// Whichever file of the store is damaged, an undo is either exact or says that it is not.
func TestDamageIsReported(t *testing.T) {
	s := newScratch(t, notes+"; for n in $(seq 40); do echo $n > d/$n; done; head -c 600000 /dev/urandom > d/big")
	before := s.picture()
	s.step("rm -r d")
	s.run("cp -Rp " + s.home + " ~/sound")
	reports := 0
	s.must(filepath.Walk(s.user+"/sound", func(sound string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() || info.Size() == 0 || info.Size() < 8 && reports > 20 {
			return err
		}
		data, err := os.ReadFile(sound)
		s.must(err)
		flipped := append([]byte{}, data...)
		flipped[len(data)/2] ^= 1
		for _, damaged := range [][]byte{data[:len(data)/2], flipped} {
			s.run("rm -rf d " + s.home + "; cp -Rp ~/sound " + s.home)
			s.must(os.WriteFile(strings.Replace(sound, s.user+"/sound", s.home, 1), damaged, 0o600))
			result, err := s.Undo(t.Context(), Selection{Project: s.root}, Options{})
			if err == nil && result.Whole() {
				s.looksLike(before)
			} else if reports++; !strings.Contains(fmt.Sprint(err, result), "damaged") {
				t.Errorf("%s: %v, %+v", sound, err, result)
			}
		}
		return nil
	}))
	if reports < 6 {
		t.Errorf("only %d reports", reports)
	}
}

func TestContentThatIsGoneIsKeptAgain(t *testing.T) {
	s := newScratch(t, notes)
	time.Sleep(30 * time.Millisecond) // or the files are read again anyway
	s.step("true")
	s.run("rm " + s.project(s.root).dir + objectsFolder + "/*")
	s.must(s.Prune(t.Context()))
	s.step("rm f")
	s.undo()
	s.holds("f", "f\n")
}

func TestADamagedOpenCallHidesNoStep(t *testing.T) {
	s := newScratch(t, notes)
	s.step("rm f")
	s.must(os.Truncate(s.project(s.root).dir+openFolder+s.begin("agent", "rm -r d").ID, 9))
	if _, err := s.Undo(t.Context(), Selection{Project: s.root}, Options{}); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Error(err)
	}
}
