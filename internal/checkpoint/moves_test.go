//go:build unix

package checkpoint

import (
	"fmt"
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/checkpoint/tree"
)

func withLargeFiles(t *testing.T) *scratch {
	s := newScratch(t, notes+"; head -c 3000 /dev/urandom > big; head -c 4000 /dev/urandom > d/big")
	if s.limits.MaxFileBytes = 1000; s.command("cp --reflink=always big ~/probe").Run() == nil {
		t.Skip("this file system keeps large files by cloning them")
	}
	return s
}

func TestAFileThatIsNotKeptIsMovedBack(t *testing.T) {
	for _, command := range []string{"mv big big2", "mv d e", "mv big f", "mv big big2; echo new > big", "mv big big2; mv d/big big", "mkdir -p x/y; mv big x/y"} {
		for _, force := range []bool{false, true} {
			s := withLargeFiles(t)
			before := s.picture()
			s.equal(s.step(command).Lost, "[]")
			after := s.picture()
			s.whole(s.try(Selection{}, Options{Force: force}))
			s.looksLike(before)
			s.redo()
			s.looksLike(after)
		}
	}
}

func TestForceDestroysNothingThatCannotBeKept(t *testing.T) {
	for _, tc := range [][2]string{
		{"cat big big > new", ""}, {"cat big big > f", ""}, {"mv big big2", "echo more >> big2"}, {"echo x > f", "cat big big > f"},
		{"rm f", "mkdir f; mv big f"}, {"mv big x; mv d/big big; mv x d/big", ""}, {"mv big big2", "cat big2 big2 > big"},
	} {
		s := withLargeFiles(t)
		s.step(tc[0])
		s.run(tc[1])
		before := s.picture()
		if result, err := s.Undo(t.Context(), Selection{Project: s.root}, Options{Force: true}); err == nil && result.Whole() {
			t.Errorf("%q: %+v", tc, result)
		}
		s.looksLike(before)
	}
}

func TestAFileThatWasMovedInStays(t *testing.T) {
	s := newScratch(t, notes+"; echo only > ~/only; echo copy > ~/copy; touch -t 200101010000 ~/copy")
	if tree.Born(s.path("f")) == 0 {
		t.Skip("this file system does not say when a file was made")
	}
	time.Sleep(50 * time.Millisecond)
	s.step("mv ~/only .; cp -p ~/copy .; mv f g")
	result := s.try(Selection{}, Options{})
	s.equal(fmt.Sprint(result.Held, result.Removed, result.Older), "[{only "+whyMovedIn+"}] [g copy] [copy]")
	s.holds("only", "only\n")
	s.equal(s.whole(s.try(Selection{}, Options{Force: true})).Removed, "[only]")
}
