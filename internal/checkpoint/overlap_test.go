//go:build unix

package checkpoint

import (
	"fmt"
	"testing"
)

func TestANamedPathGoesToItsCallWhicheverEndsFirst(t *testing.T) {
	for _, second := range []string{"one", "two"} {
		for _, order := range [][]string{{"x", "y"}, {"y", "x"}} {
			s := newScratch(t, notes)
			s.begin("one", "x", "x")
			s.begin(second, "y", "y")
			s.run("touch x y")
			s.end(order[0])
			s.end(order[1])
			s.equal(s.undo().Removed, "["+order[1]+"]")
			s.equal(s.undo().Removed, "["+order[0]+"]")
		}
	}
}

func TestWhatAnotherCallMayHaveMadeNeedsForce(t *testing.T) {
	s := newScratch(t, notes)
	s.begin("one", "x", "x")
	s.begin("two", "y")
	s.run("touch x y")
	s.end("x")
	s.end("y")
	result := s.try(Selection{}, Options{})
	s.equal(fmt.Sprint(result.Removed, result.Held), "[x] [{y "+whyShared+"}]")
	s.equal(s.whole(s.try(Selection{}, Options{Force: true})).Removed, "[y]")
}

func TestADeclinedCallSharesNoChangeOutside(t *testing.T) {
	s := newScratch(t, "echo t > ~/t")
	s.begin("agent", "rm ~/t", "~/t")
	s.step("mv ~/t .", "~/t")
	s.equal(len(s.list()), "1")
	s.equal(s.undo().Step.Command, "mv ~/t .")
	s.holds("~/t", "t\n")
	s.equal(len(s.list()), "1")
}
