//go:build unix

package checkpoint

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

func TestSmallWorkOutlivesBulk(t *testing.T) {
	s := newScratch(t, "echo only copy > notes; echo ideas > ideas")
	s.limits.MaxTotalBytes = 8 << 20
	first := s.step("rm notes").Step
	var both *Step
	for i := range 6 {
		s.run("mkdir build; for n in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15; do head -c " + fmt.Sprint(200000-i) + " /dev/urandom > build/$n; done")
		if step := s.step("rm -rf build ideas").Step; i == 0 {
			both = step
		}
		s.must(s.Prune(t.Context()))
		if used := s.Usage(); used > s.limits.MaxTotalBytes {
			t.Fatalf("the store takes %d bytes", used)
		}
	}
	s.equal(s.undo().Files, "15")
	s.run("rm -r build")
	s.whole(s.try(Selection{ID: first.ID}, Options{}))
	result := s.try(Selection{ID: both.ID}, Options{})
	s.equal(fmt.Sprint(len(result.Failures), result.Step.Complete), "15 false")
	s.holds("notes", "only copy\n")
	s.holds("ideas", "ideas\n")
}

func TestPruneByAge(t *testing.T) {
	s := newScratch(t, notes)
	s.step("rm f")
	s.equal(s.PruneDue(), "false")
	s.must(os.Chtimes(s.pruneMark(), time.Time{}, time.Now().Add(-2*time.Hour)))
	s.equal(fmt.Sprint(s.PruneDue(), s.PruneDue()), "true false")
	s.must(s.Prune(t.Context()))
	s.equal(len(s.list()), "1")
	s.limits.MaxAge = time.Nanosecond
	s.must(s.Prune(t.Context()))
	s.equal(len(s.allProjects()), "0")
}

func TestSpaceFollowsTheEdits(t *testing.T) {
	s := newScratch(t, "head -c 4000000 /dev/urandom > db")
	for i := range 1000 {
		s.write(fmt.Sprint("flat/", i), strings.Repeat(fmt.Sprint(i), 100))
	}
	s.step("true")
	start := s.Usage()
	for range 5 {
		s.step("true")
	}
	s.equal(s.Usage()-start, "0")
	const steps = 20
	for i := range steps {
		s.step(fmt.Sprintf("echo edit >> flat/%d", i))
	}
	s.step("echo row >> db")
	if grown := s.Usage() - start; grown > steps*10<<10+300<<10 {
		t.Errorf("the store grew by %d bytes", grown)
	}
	s.must(s.Clear(t.Context(), s.root))
	if left := s.Usage(); left > 16<<10 || len(s.list()) > 0 {
		t.Errorf("%d bytes are left", left)
	}
}

func TestPruneMergesPacks(t *testing.T) {
	s := newScratch(t, "true")
	before := s.picture()
	var first string
	for round := range 12 {
		if step := s.step(fmt.Sprintf("for n in $(seq 40); do echo %d $n > $n; done", round)).Step; round == 0 {
			first = step.ID
		}
	}
	after := s.picture()
	s.must(s.Prune(t.Context()))
	packs, err := os.ReadDir(s.project(s.root).dir + objectsFolder + "/packs")
	s.must(err)
	s.equal(len(packs), "5")
	s.whole(s.try(Selection{ID: first}, Options{To: true}))
	s.looksLike(before)
	s.redo()
	s.looksLike(after)
}
