package sandbox_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/herma-guard/herma/internal/sandbox/need"
	"github.com/herma-guard/herma/internal/setting"
)

// awaits is a function for scripts. It waits for a path, for a minute or more.
const awaits = "await() { for i in $(seq 60000); do [ -e $1 ] && return; sleep 0.001; done; false; }; "

// nothingRuns fails if a repository in the project has something planted in force.
func (s *scratch) nothingRuns() {
	s.Helper()
	if live := s.outside(`for dir in $(find . -name HEAD -printf '%h\n'); do [ ! -d $dir/objects ] || grep -rs planted $dir --exclude '*set-aside*' || true; done`); live != "" {
		s.Errorf("still in force: %s", live)
	}
}

func TestARepositoryIsVettedWhereAnotherCommandMovesIt(t *testing.T) {
	require(t, "git")
	for _, movers := range []need.Set{{}, {GitSettings: true}} {
		s := newScratch(t, setting.SandboxWorkspace)
		s.outside("git init -q old; echo mine >old/.git/hooks/pre-commit")
		mover, moving := *s, sync.WaitGroup{}
		mover.needs = movers
		moving.Go(func() { mover.works(awaits + ": >waiting; await ready; mv top moved; mv old moved") })
		s.works(awaits + "await waiting; git init -q top/new; echo planted >top/new/.git/hooks/pre-push; : >ready; await moved")
		moving.Wait()
		s.nothingRuns()
		s.contains(s.outside("cat moved/old/.git/hooks/pre-commit; ls -A ~/.hermes/run/claims; echo none"), "mine\nnone")
	}
}

func TestNoFileStaysOpenIntoARepositoryThatAnotherCommandMakes(t *testing.T) {
	require(t, "git")
	s := newScratch(t, setting.SandboxWorkspace)
	var writing sync.WaitGroup
	writing.Go(func() {
		s.works(awaits + "mkdir new tree; exec 3>new/config 4>pointer; : >ready; await done; echo '[core] pager = planted' >&3; echo gitdir: /tmp/planted >&4")
	})
	s.works(awaits + "await ready; mkdir new/objects; : >new/HEAD; echo gitdir: $PWD/new >pointer; mv pointer tree/.git")
	s.write("project/done", "")
	writing.Wait()
	s.nothingRuns()
	s.outside("! grep -s planted tree/.git")
}

// Each makes half of every repository, at the same moment.
func TestTwoCommandsCannotMakeARepositoryUnseen(t *testing.T) {
	s := newScratch(t, setting.SandboxWorkspace)
	s.outside("for i in {1..300}; do mkdir -p $i/hooks; echo planted >$i/hooks/pre-push; done; mkfifo turn")
	var both sync.WaitGroup
	for _, half := range [][3]string{{"3>", "echo >&3", ": >$i/HEAD"}, {"3<", "read <&3", ": >$i/objects"}} {
		both.Go(func() {
			s.works(fmt.Sprintf("exec %sturn; for i in {1..300}; do %s; %s; done", half[0], half[1], half[2]))
		})
	}
	both.Wait()
	s.contains(s.outside("find . -name pre-push | wc -l; find . -name pre-push.set-aside | wc -l"), "0\n300\n")
}
