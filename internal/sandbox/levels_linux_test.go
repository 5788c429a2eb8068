package sandbox_test

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/sandbox"
	"github.com/herma-guard/herma/internal/sandbox/confine"
	"github.com/herma-guard/herma/internal/setting"
)

func (s *scratch) listen(network, address string) string {
	listener, err := net.Listen(network, address)
	must(s.T, err)
	s.Cleanup(func() { listener.Close() })
	return listener.Addr().String()
}

func TestWorkspace(t *testing.T) {
	onEachKernel(t, setting.SandboxWorkspace, func(s *scratch) {
		s.write("safe/x", original)
		s.write("project-old/x", original)
		s.paths.SafeRoots = s.inHome([]string{"safe", "missing", ".aws"})
		s.env = append(s.env, "DOCKER_HOST=unix://"+s.listen("unix", s.home+"/../docker.sock"), "SSH_AUTH_SOCK="+s.listen("unix", s.home+"/agent"))
		s.works(`echo x >new; mkdir dir; $SELF tool rename new dir/new; echo x >~/safe/new; rm "$(mktemp)"; echo x >/dev/null; echo x >/dev/stderr
			cat ~/.bashrc ~/.ssh/id_test.pub <(echo x); $SELF tool dial unix $SSH_AUTH_SOCK`)
		s.noneWorks(": >new", "echo x >>.bashrc", "chmod 777 .bashrc", ": >project-old/new", ": >.hermes/skills/new", ": >.aws/new",
			"ln -s ~/.bashrc project/link && echo x >project/link", "grep -rs made-up .", "$SELF tool dial unix ${DOCKER_HOST#unix://}")
	})
}

func TestSockets(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	dial := "$SELF tool dial unix " + s.listen("unix", s.home+"/../docker.sock")
	abstract := "$SELF tool dial unix " + s.listen("unix", "@"+s.home)
	s.env = append(s.env, "DOCKER_HOST=unix://"+s.home+"/../docker.sock")
	s.works(dial + "; " + abstract)
	s.options.Sandbox = setting.SandboxWorkspace
	s.works(dial, "../docker.sock")
	if confine.LandlockABI() >= 6 {
		s.fails(abstract)
	}
}

func TestNetwork(t *testing.T) {
	for _, level := range []setting.Sandbox{setting.SandboxProtect, setting.SandboxWorkspace} {
		s := newScratch(t, level)
		dial := "$SELF tool dial tcp " + s.listen("tcp", "127.0.0.1:0")
		s.works(dial)
		s.options.NoNetwork = true
		s.fails(dial)
		s.works("$SELF tool loopback")
		s.works("! tail -n +2 /proc/net/route | grep .")
	}
}

func TestOffAndUnconfined(t *testing.T) {
	s := newScratch(t, setting.SandboxOff)
	s.contains(s.works("cat ~/.hermes/.env; test ! -e ~/.pgpass"), secret)
	s.options.Sandbox = setting.SandboxWorkspace
	s.contains(s.outside("cat ~/.hermes/.env"), secret)
	s.contains(s.works("grep NoNewPrivs /proc/self/status"), "1")
}

func TestWeakerLevelIsNamed(t *testing.T) {
	for want, kernel := range map[string]sandbox.Kernel{"protect": sandbox.AsItIs, "landlock": sandbox.WithoutNamespaces, "off": sandbox.WithNothing} {
		sandbox.Pretend(t, kernel)
		s := newScratch(t, "")
		b, err := s.open()
		must(t, err)
		info, err := b.Info(t.Context())
		must(t, err)
		weaker := want != "protect"
		if info.Sandbox != want || strings.Contains(info.SandboxNote, want+", not protect") != weaker || info.NoSudo != (want != "off" && os.Geteuid() != 0) {
			t.Errorf("%s: %+v", want, info)
		}
		for _, chosen := range []*bool{&s.options.SandboxExplicit, &s.options.NoNetwork} {
			*chosen = true
			if _, err := s.open(); errors.Is(err, sandbox.ErrUnavailable) != weaker {
				t.Errorf("%s: %v", want, err)
			}
			*chosen = false
		}
	}
}

// Inside a sandbox the kernel really does refuse mounts. The outer one still holds.
func TestHermaInsideTheSandbox(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	out := s.works(`$SELF tool herma "" 'echo ran; cat ~/.hermes/.env'`)
	s.contains(out, "off, not protect")
	s.contains(out, "ran\ncat:")
	s.contains(s.fails("$SELF tool herma protect 'echo ran'"), "terminal.sandbox is protect, but this process may not use")
}

// The kernel gives root the /proc files of a program that its user cannot read.
func TestUserWhoCannotMapItselfGetsLandlock(t *testing.T) {
	if os.Geteuid() == 0 {
		return // TestAsOrdinaryUser runs it
	}
	s := newScratch(t, setting.SandboxProtect)
	out := s.outside(`cp $SELF unreadable; chmod 100 unreadable; ./unreadable tool herma "" 'echo ran'`)
	s.contains(out, "landlock, not protect")
	s.contains(out, "/proc/self/uid_map")
	s.contains(out, "\nran\n")
}

func TestRootMappedAloneIsStillRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		return // no other user is mapped this way
	}
	sandbox.Pretend(t, sandbox.WithRootMappedAlone)
	s := newScratch(t, setting.SandboxProtect)
	s.contains(s.works("chmod 0 file; cat file; id -u"), original+"0\n")
	s.noneWorks("cat .hermes/.env", "echo x >.ssh/id_test")
}

func TestFailureNamesTheSandbox(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	s.write("project/script", "echo x >~/.ssh/'my key'")
	for text, want := range map[string]string{
		"bash script":                 `was the cause: "` + s.home + `/.ssh/my key" cannot be changed`,
		"cat ../.hermes/.env":         `/.hermes/.env" is hidden`,
		"mv ~/.config ~/other":        `/.config" leads to protected files`,
		"cd ~/.ssh; touch authorized": "probably the cause",
	} {
		s.contains(s.fails(text), want)
	}
	for _, text := range []string{"cat missing", "cat ~/.ssh/missing", "cat ~/.hermes/missing", "ls ~/.ssh/id_test.pub ~/.hermes; false"} {
		if out := s.fails(text); strings.Contains(out, "sandbox") {
			t.Errorf("%s: %s", text, out)
		}
	}
	_, out, err := s.try(backend.Command{Text: "bash script", PTY: true})
	must(t, err)
	s.contains(out, "was the cause")
}

// As under `herma run`, where the streams are files and herma ends first.
func TestErrorsThatGoToAFile(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	run := func(text string) string {
		cmd := exec.Command("/proc/self/exe", "tool", "herma", "", text)
		cmd.Dir, cmd.Env = s.options.Dir, append([]string{"HOME=" + s.home}, s.env...)
		out, err := cmd.CombinedOutput()
		must(t, err)
		return string(out)
	}
	s.contains(run("for i in {1..50}; do echo out; echo err >&2; done"), strings.Repeat("out\nerr\n", 50))
	s.contains(run("f=ssh; touch ~/.$f/new"), "herma: the sandbox was the cause")
	s.contains(run("(while kill -0 $PPID 2>/dev/null && ! grep -qs 'State:.Z' /proc/$PPID/status; do sleep 0.05; done; echo late >&2; echo alive) &"), "late\nalive\n")
}
