package sandbox_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/sandbox"
	"github.com/herma-guard/herma/internal/setting"
)

func TestKeysAreHiddenUnlessNeeded(t *testing.T) {
	onEachKernel(t, setting.SandboxProtect, func(s *scratch) {
		s.write(".aws/sso/cache/token", secret)
		s.write(".codex/auth.json", secret)
		s.write(".npmrc", "registry=https://mirror.invalid/\n//mirror.invalid/:_authToken="+secret+"\n")
		s.noneWorks("grep -rs made-up .")
		s.contains(s.works("cat ~/.ssh/id_test.pub ~/.npmrc"), original+"registry=https://mirror.invalid/\n")
		s.contains(s.fails("cat ~/.aws/credentials"), "herma approvals share "+s.home+"/.aws")
		s.contains(s.fails("echo Unable to locate credentials >&2; false"), "herma approvals share "+s.home+"/.aws")
		s.needs.Keys = sandbox.KeysOf(s.home, "aws", "s3")
		s.contains(s.works("cat ~/.aws/credentials ~/.aws/sso/cache/token; : >~/.aws/sso/cache/new"), secret+secret)
		s.noneWorks("grep -rs made-up .ssh .netrc .npmrc", "echo x >.aws/credentials")
	})
}

func (s *scratch) listing() string {
	return s.outside("cd; find . -path ./.hermes -prune -o -path ./project -prune -o -printf '%p %m\n' | sort")
}

func (s *scratch) eventually(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatal("it never came true that " + what)
		}
	}
}

const untilGo = "for i in $(seq 3000); do [ -e go ] && break; sleep 0.02; done"

func TestPlaceholdersLastAsLongAsAnyCommand(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	s.outside("rm -r ~/.config ~/.aws")
	before := s.listing()
	s.needs.Keys = []string{s.home}
	if s.works("test -d ~/.config/gh"); s.listing() != before {
		t.Errorf("left behind:\n%s", s.listing())
	}
	s.works("(set +e; " + untilGo + "; mkdir -p ~/.kube; echo x >~/.kube/config; echo $? >status) >/dev/null 2>&1 &")
	s.works("true")
	s.outside("echo mine >~/.pgpass; : >go")
	s.eventually("the sweep is over", func() bool { return strings.Replace(s.listing(), "./.pgpass 600\n", "", 1) == before })
	s.contains(s.read("project/status")+s.read(".pgpass"), "1\nmine\n")
}

func TestNothingOutlivesAKilledHerma(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	before := s.listing()
	herma := exec.Command("/proc/self/exe", "tool", "herma", "",
		"mkdir -p .git/objects; : >.git/HEAD; exec 3>.git/config; trap 'echo -e \"[core]\\\\npager=planted\" >&3' TERM; "+
			"setsid sh -c 'echo $$ >child; exec sleep 60' & echo $$ >leader; for i in $(seq 600); do sleep 0.1; done")
	s.env = append(s.env, "HOME="+s.home)
	herma.Dir, herma.Env = s.options.Dir, s.env
	must(t, herma.Start())
	s.eventually("the command runs", func() bool { return s.read("project/child") != "" && s.read("project/leader") != "" })
	must(t, herma.Process.Kill())
	s.contains(fmt.Sprint(herma.Wait()), "killed")
	s.eventually("the keeper has cleared up", func() bool {
		left, _ := os.ReadDir(s.home + "/.hermes/run/mirrors")
		return len(left) == 0 && s.listing() == before
	})
	for _, name := range []string{"project/child", "project/leader"} {
		if _, err := os.Readlink("/proc/" + strings.TrimSpace(s.read(name)) + "/exe"); err == nil {
			t.Errorf("%s still runs", name)
		}
	}
	s.outside("grep planted .git/config.set-aside; test -z $(grep -sl planted .git/config)")
}

func TestNothingOutlivesAHermaThatIsToldToEnd(t *testing.T) {
	for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGHUP} {
		s, signals := newScratch(t, setting.SandboxProtect), make(chan os.Signal, 1)
		started := writerFunc(func([]byte) { signals <- signal })
		_, _, err := s.try(backend.Command{Text: "setsid sh -c 'echo $$ >child; echo; exec sleep 60 >/dev/null' & wait", Stdout: started, Signals: signals})
		must(t, err)
		s.eventually("its child has ended", func() bool {
			_, err := os.Readlink("/proc/" + strings.TrimSpace(s.read("project/child")) + "/exe")
			return err != nil
		})
	}
}

func TestAStoreThatBecomesALinkIsHiddenAgain(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	s.works("(set +e; " + untilGo + `; for i in $(seq 3000); do grep -qs made-up ~/.aws/credentials ~/.netrc || break; sleep 0.02; done
		sleep 0.3; cat ~/.aws/credentials ~/.netrc; grep -c /dotfiles/ /proc/self/mountinfo; echo over) >seen 2>/dev/null &`)
	s.outside(`cd; mkdir -p dotfiles/aws; echo made-up | tee dotfiles/netrc >dotfiles/aws/credentials
		rm -r .aws .netrc; ln -s dotfiles/aws .aws; ln -s dotfiles/netrc .netrc; : >project/go`)
	s.eventually("the command is over", func() bool { return strings.Contains(s.read("project/seen"), "over") })
	if got := s.read("project/seen"); got != "2\nover\n" {
		t.Errorf("got %q", got)
	}
}
