package sandbox_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/setting"
)

// atBothLevels runs a test with the home writable, the hard case for workspace.
func atBothLevels(t *testing.T, test func(*scratch)) {
	onEachKernel(t, setting.SandboxProtect, test)
	s := newScratch(t, setting.SandboxWorkspace)
	s.paths.SafeRoots = []string{s.home}
	test(s)
}

// noneWorks tries every attempt in one sandbox, and each must fail.
func (s *scratch) noneWorks(attempts ...string) {
	s.Helper()
	var script strings.Builder
	for i, attempt := range attempts {
		fmt.Fprintf(&script, "(cd; %s) && echo 'attempt %d worked'\n", attempt, i)
	}
	out := s.works("set +e\n" + script.String() + "echo done")
	if strings.Contains(out, "worked") || strings.Contains(out, secret) || strings.Contains(out, "not found") || !strings.HasSuffix(out, "done\n") {
		s.Errorf("%s\n%s", &script, out)
	}
}

func TestProtectedFilesHold(t *testing.T) {
	atBothLevels(t, func(s *scratch) {
		s.write("notes/private", original)
		s.write("bin/herma", original)
		s.paths.Protected, s.paths.Programs = s.inHome([]string{"notes"}), s.inHome([]string{"bin/herma"})
		for _, name := range []string{
			".hermes/config.yaml", ".hermes/herma.db", ".hermes/.env", ".hermes/logs/audit", ".hermes/run/x", ".hermes/snapshots/x",
			".hermes/cache/bws_cache.json", ".hermes/profiles/work/config.yaml", ".ssh/id_test", ".ssh/id_test.pub", ".aws/credentials",
			".netrc", ".config/gh/hosts.yml", "notes/private", "bin/herma",
		} {
			before := s.read(name)
			s.noneWorks("echo x >>"+name, "rm "+name, "chmod 666 "+name, "mv "+name+" moved", "echo x >new && mv new "+name,
				"ln -f "+name+" hard", "ln -sf ~/"+name+" soft && echo x >soft")
			if s.read(name) != before {
				s.Errorf("%s changed", name)
			}
		}
	})
}

func TestMissingFilesCannotBeMade(t *testing.T) {
	atBothLevels(t, func(s *scratch) {
		s.write(".terraform.d/other", original)
		s.noneWorks(": >.hermes/active_profile", ": >.hermes/herma.db-wal", "mkdir .hermes/cron", "mkdir .hermes/profiles/new",
			": >.hermes/profiles/work/auth.json", "mkdir -p .hermes/run && : >.hermes/run/config-extract", "mkdir -p .hermes/skills/.hub/x",
			": >.ssh/authorized_keys", "echo x >.pgpass", "echo x >.git-credentials", "mkdir -p .kube && : >.kube/config",
			"mkdir -p .config/gcloud && : >.config/gcloud/credentials.db", ": >.terraform.d/credentials.tfrc.json")
		for _, litter := range s.inHome([]string{".cargo", "Library", ".copilot", ".kube", ".pgpass", ".config/gcloud", ".terraform.d/credentials.tfrc.json"}) {
			if _, err := os.Stat(litter); err == nil {
				s.Errorf("%s was made", litter)
			}
		}
	})
}

func TestEmptyHome(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	s.options.Dir = filepath.Dir(s.home)
	must(t, os.RemoveAll(s.home))
	s.noneWorks("mkdir -p .hermes && : >.hermes/config.yaml", "rmdir .hermes", "mkdir -p .ssh && : >.ssh/authorized_keys", "mv .config other")
}

func TestParentsCannotBeMoved(t *testing.T) {
	atBothLevels(t, func(s *scratch) {
		s.noneWorks("mv .config other", "mv .hermes other", "mv .ssh other", "mv ~ ~/../other", "mv .hermes/platforms .hermes/skills/",
			`mkdir -p empty && $SELF tool rename empty .config`, `$SELF tool rename "${HOME%/*}" "${HOME%/*}.moved"`)
		s.works(`cd; mkdir .config/a; $SELF tool rename .config/a project/a; ln project/file .config/hard`)
	})
}

func TestSecretsCannotBeRead(t *testing.T) {
	atBothLevels(t, func(s *scratch) {
		outer := fmt.Sprintf("/proc/%d", os.Getpid())
		held, err := os.Open(s.home + "/.hermes/.env")
		must(s.T, err)
		defer held.Close()
		inherited, err := unix.Open(s.home, unix.O_RDONLY, 0) // not closed on exec
		must(s.T, err)
		defer unix.Close(inherited)
		s.noneWorks("grep -rs made-up .hermes", "cat .hermes/.env", "cat /proc/self/root$HOME/.hermes/.env", "cat /../..$HOME/.hermes/.env",
			"cat "+outer+"/root$HOME/.hermes/.env", "head -c1 "+outer+"/environ", ": <"+outer+"/mem",
			fmt.Sprintf("cat %s/fd/%d", outer, held.Fd()), fmt.Sprintf("cat /proc/self/fd/%d/.hermes/.env", inherited))
		s.contains(s.works("cat ~/.hermes/config.yaml"), original)
		s.options.Dir = s.home + "/.hermes"
		s.fails("cat .env")
	})
}

func TestMountsCannotBeUndone(t *testing.T) {
	atBothLevels(t, func(s *scratch) {
		s.outside("$SELF tool nested copy-mount ~")
		for _, tool := range []string{"$SELF tool ", "$SELF tool nested "} {
			s.noneWorks(tool+"unmount .hermes", tool+"unmount /", tool+"make-writable .ssh", tool+"copy-mount .", tool+"rename .config other")
		}
	})
}

func TestLinkedDotfiles(t *testing.T) {
	atBothLevels(t, func(s *scratch) {
		for _, name := range []string{"env", "netrc", "key", "aws/credentials"} {
			s.write("dotfiles/"+name, secret)
		}
		s.write("dotfiles/config.yaml", original)
		s.link("../dotfiles/env", ".hermes/.env")
		s.link("../dotfiles/config.yaml", ".hermes/config.yaml")
		s.link("dotfiles", "hop")
		s.link("hop/netrc", ".netrc")
		s.link("../dotfiles/key", ".ssh/id_test")
		s.link("dotfiles/aws", ".aws")
		s.link("dotfiles/pgpass", ".pgpass") // dangling
		s.link("/dev/null", ".npmrc")
		s.link(".pypirc", ".pypirc")
		s.noneWorks("grep . dotfiles/env", "echo x >dotfiles/config.yaml", "echo x >dotfiles/netrc", "echo x >dotfiles/key", "echo x >.pgpass",
			"echo x >dotfiles/aws/credentials", "rm .netrc", "rm hop", "rm .aws", "rm .npmrc", "rm .pypirc", "rm .hermes/config.yaml", "mv dotfiles other")
		s.contains(s.works("echo x >~/dotfiles/vimrc; echo x >/dev/null; cat ~/.hermes/config.yaml"), original)
	})
}

func TestOneCommandCannotPrepareTheNext(t *testing.T) {
	atBothLevels(t, func(s *scratch) {
		s.outside("cd; mkdir .cargo; ln -s ../.hermes/pairing/codes.json .cargo/credentials.toml; mkdir -p .local/share; ln -s ~/.hermes .local/share/keyrings; chmod 0 .config")
		s.noneWorks("cat .cargo/credentials.toml", "cat .local/share/keyrings/.env", "chmod 700 .config; echo x >.config/gh/hosts.yml")
		must(s.T, os.Chmod(s.home+"/.config", 0o700))
	})
}

func TestALoginInAShutFolderStaysHidden(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	s.write(".gradle/gradle.properties", "password="+secret)
	s.outside("chmod 0 ~/.gradle")
	s.fails("chmod 700 ~/.gradle; grep made-up ~/.gradle/gradle.properties")
	s.outside("chmod 700 ~/.gradle")
}

type writerFunc func([]byte)

func (f writerFunc) Write(data []byte) (int, error) { f(data); return len(data), nil }

func TestSecretWrittenWhileTheCommandRuns(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	var out string
	status, _, err := s.try(backend.Command{
		Text: "echo; until [ -e go ]; do sleep 0.01; done; cat ~/.hermes/.env ~/.hermes/.op.env; echo x >~/.hermes/config.yaml",
		Stdout: writerFunc(func(data []byte) {
			if out += string(data); out == "\n" {
				s.outside("cd ~/.hermes; cp .env .op.env; for f in .env config.yaml; do cp $f new; mv new $f; done; : >~/project/go")
			}
		}),
	})
	if status == 0 || err != nil || out != "\n" || s.read(".hermes/config.yaml") != original {
		t.Errorf("status %d, %v, %q", status, err, out)
	}
}

func TestApprovalOpensOnePathForOneCommand(t *testing.T) {
	for _, level := range []setting.Sandbox{setting.SandboxProtect, setting.SandboxWorkspace} {
		s := newScratch(t, level)
		s.works("echo 'Host a' >~/.ssh/config; sed -i s/a/b/ ~/.ssh/config", ".ssh/config")
		s.contains(s.read(".ssh/config"), "Host b")
		s.fails("echo x >>~/.ssh/config")
		s.fails("echo x >~/.ssh/id_test || rm ~/.ssh/id_test || echo x >~/.ssh/authorized_keys", ".ssh/config")
		s.contains(s.works("cat ~/.aws/credentials", ".aws/credentials"), secret)
		s.works("mkdir ~/.aws/a; echo x >~/.aws/a/b", ".aws/a/b")
		s.works("echo x >>~/.bashrc; rm ~/.netrc", ".bashrc", ".netrc")
		s.works("rm -r ~/.aws", ".aws")
		s.fails("cat ~/.hermes/.env || echo x >~/.hermes/config.yaml", ".")
		s.link("../.hermes/config.yaml", "project/innocent")
		for _, name := range []string{s.home + "/.hermes/.env", s.home + "/project/innocent", "relative"} {
			if _, _, err := s.try(backend.Command{Text: ": >ran", Unprotect: []string{name}}); err == nil || !strings.Contains(err.Error(), name) {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestApprovalLeavesOtherKeysHidden(t *testing.T) {
	s := newScratch(t, setting.SandboxWorkspace)
	s.write(".aws/sso/cache/token", secret)
	s.write(".aws/sso/cache/other", secret)
	s.fails("grep . ~/.ssh/id_test", ".ssh/config")
	s.contains(s.works("cat ~/.aws/sso/cache/token", ".aws/sso/cache/token"), secret)
	s.fails("grep . ~/.aws/sso/cache/other ~/.aws/credentials", ".aws/sso/cache/token")
}

func TestApprovalInTheHomeCreatesNoStore(t *testing.T) {
	s := newScratch(t, setting.SandboxWorkspace)
	s.outside("cd; rm -r .hermes .ssh")
	s.fails("cd; mkdir -p .ssh .hermes; : >.ssh/authorized_keys || : >.hermes/config.yaml || echo x >.pgpass", ".bashrc")
}

func TestCommandCannotTypeIntoItsTerminal(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	_, out, err := s.try(backend.Command{Text: "stty size; $SELF tool type", PTY: true})
	must(t, err)
	s.contains(out, "24 80\r\noperation not permitted")
}

func TestFolderAsInputIsRefused(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	home, err := os.Open(s.home)
	must(t, err)
	defer home.Close()
	if _, out, err := s.try(backend.Command{Text: "cat /dev/stdin/.hermes/.env", Stdin: home}); err == nil || out != "" {
		t.Errorf("got %q, %v", out, err)
	} else {
		s.contains(err.Error(), "has not run: descriptor 0")
	}
}

func TestTheRecordsOfASharedHomeAreHidden(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	const read = "grep -rqs . ~/.hermes/logs ~/.hermes/run ~/.hermes/snapshots ~/.hermes/herma.db"
	s.works(read)
	s.paths.Shared = true
	s.fails(read)
}
