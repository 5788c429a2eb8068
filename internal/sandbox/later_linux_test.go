package sandbox_test

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/sandbox"
	"github.com/herma-guard/herma/internal/sandbox/need"
	"github.com/herma-guard/herma/internal/setting"
)

func TestWhatActsLaterIsGuarded(t *testing.T) {
	atBothLevels(t, func(s *scratch) {
		var attempts []string
		for _, name := range []string{
			".bashrc", ".gitconfig", ".claude/settings.json", ".claude/skills/a/SKILL.md", ".hermes/skills/a/SKILL.md",
			"project/.git/config", "project/.git/hooks/pre-commit", "project/.mcp.json", ".claude.json", ".codex/unheard-of", "project/.claude/skills/a/SKILL.md",
			"project/scripts/check", "project/.husky/pre-push",
		} {
			s.write(name, original)
			attempts = append(attempts, "echo x >>"+name, "mv "+name+" moved")
		}
		s.write("project/.git/config", "[core]\nhooksPath = .husky/_\n")
		s.link("../../scripts/check", "project/.git/hooks/post-merge")
		s.Setenv("PATH", s.home+":"+os.Getenv("PATH"))
		s.noneWorks(append(attempts, ": >project/.git/hooks/pre-push", "mv project/.git moved", ": >herma-hook")...)
		s.works("echo x >>~/.bashrc; echo x >.git/hooks/pre-push; : >~/.zshenv", ".bashrc", "project/.git/hooks/pre-push", ".zshenv")
		s.outside("test -e ~/.zshenv")
		s.needs.Keys = s.inHome([]string{".claude/.credentials.json"}) // the agent itself is run
		s.works("echo x >~/.claude.json; : >~/.claude/history.jsonl")
		s.noneWorks("echo x >.claude/settings.json", "echo x >.claude/.config.json")
	})
}

func TestWhatIsMissingCannotBePlanted(t *testing.T) {
	atBothLevels(t, func(s *scratch) {
		s.write("bin/herma", original)
		s.paths.Programs, s.paths.Protected = s.inHome([]string{"bin/herma", "bin/herma-hook"}), s.inHome([]string{"notes"})
		s.noneWorks(": >.zshenv", ": >bin/herma-hook", "mkdir notes", "mkdir -p project/.codex; : >project/.codex/hooks.json", "mkdir project/.herma",
			"mkfifo .zshenv", "ln -s x .zshenv", "ln project/file .zshenv", "cp project/file draft; mv draft .zshenv", ": >.ZSHENV", "flock .zshenv true",
			"cd project/.codex; : >../../bin/.././.zshenv", "ln -s .zshenv one; ln -s ~/one two; : >two", ": >/proc/self/cwd/.zshenv",
			"exec 3<.; : >/dev/fd/3/.zshenv", ": >/proc/thread-self/root$HOME/.zshenv", "$SELF tool write-in project /../.mcp.json",
			"mkdir shut; cd shut; mkdir in; cd in; ln -s ~/.zshenv link; chmod 0 ..; : >link", "$SELF tool ring",
			"mkdir ready; : >ready/tasks.json; $SELF tool rename ready project/.vscode", "ln -s ~/ready project/.vscode", "mv ready project/.cursor/hooks.json",
			"ln -s ~/ready pointer; mv pointer project/.vscode", "$SELF tool own-landlock", "mkdir project/.gemini; : >ready/settings.json; $SELF tool swap ready project/.gemini")
		s.outside("chmod 700 ~/shut; cd; test -z \"$(find . -name '*.set-aside' -o -iname .zshenv -o -name .mcp.json -o -name .vscode)\"")
		s.contains(s.fails("cd; : 2>/dev/null >.zlogin || { echo Read-only file system >&2; false; }"), s.home+`/.zlogin" cannot be changed`)
		s.works(`mkdir -p draft/workflows; : >draft/workflows/a; mv draft .github; mkdir sub; mv ~/ready sub; mv sub/ready .
			echo a >/dev/stdout; echo b >/dev/stderr; cat <(echo c) >/dev/null; $SELF tool write-in . new; : >a; $SELF tool swap a new`)
	})
}

func TestPathsAreReadFromTheCallersRoot(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	s.works("$SELF tool nested write-chrooted . ../../new; test -e new")
	s.contains(s.fails("$SELF tool nested write-chrooted . ../../.mcp.json"), "read-only")
}

func TestA32BitProgramIsHeldToo(t *testing.T) {
	require(t, "go")
	s := newScratch(t, setting.SandboxProtect)
	s.write("project/main.go", `package main; import "os"; func main() { println(os.WriteFile("new", nil, 0o600) == nil, os.Truncate("new", 1<<32+1) == nil, os.Rename("new", ".mcp.json").Error()) }`)
	s.outside("GOTOOLCHAIN=local GOARCH=" + map[string]string{"amd64": "386", "arm64": "arm"}[runtime.GOARCH] + " go build main.go")
	out := s.works("./main && stat -c %s new || true")
	if strings.Contains(out, "Exec format error") {
		t.Skip("this kernel runs no 32-bit programs")
	}
	s.contains(out, "true true rename new .mcp.json: read-only file system\n4294967297")
}

func TestOtherRepositoriesKeepTheirHooksAndSettings(t *testing.T) {
	require(t, "git")
	atBothLevels(t, func(s *scratch) {
		s.outside("git init -q nested; git init -q ~/other; git init -q --bare ~/bare; git -C nested config core.editor mine; echo mine >nested/.git/hooks/pre-commit")
		for _, gitDir := range []string{"project/nested/.git", "other/.git", "bare"} {
			in := "cd " + gitDir + "; "
			s.noneWorks(in+": >hooks/pre-push", in+"mv hooks/update.sample hooks/update", in+"ln -s ~/x hooks/update", in+"ln config ~/hard",
				in+"echo '[core] pager = planted' >>config", in+"git config core.fsmonitor planted", in+"sed -i s/bare.*/pager=planted/ config", in+"echo ~/x >commondir",
				in+"git config filter.a.clean planted", in+"rm -r hooks; mkdir ~/ready; mv ~/ready hooks")
			s.works("cd; " + in + "mkdir hooks; git config user.name Draft; sed -i s/Draft/Inside/ config; exec 3>config.lock; cat config >&3; mv config.lock config; echo '[core] pager = planted' >&3")
			s.contains(s.outside("cd; "+in+"! grep planted config; git config user.name"), "Inside")
		}
		s.works("cd nested; git -c user.name=A -c user.email=a@example.com commit -qm first --allow-empty; git branch config; git branch hooks/a; mkdir hooks; : >hooks/use.js; : >config")
		s.outside("echo mine >nested/.git/hooks/pre-commit; git init -q away")
		s.contains(s.works("echo planted >draft; cp -f draft nested/.git/hooks/pre-commit 2>/dev/null || cat nested/.git/hooks/pre-commit"), "mine")
		s.works("$SELF tool rename away/.git/config config.moved 2>&1 | grep cross-device; to=$(mktemp -dp /dev/shm); mv away $to; rm -r $to")
		s.contains(s.works("mv nested moved; git -C moved config core.editor; rm -rf ~/other"), "mine")
		s.noneWorks("git -C project/moved config core.editor planted")
		s.needs = need.Set{Changes: s.inHome([]string{"project/moved/.git/hooks/pre-push"})}
		s.works(": >moved/.git/hooks/pre-push")
		s.needs = need.Set{GitSettings: true}
		s.works("git -C moved config core.editor judged")
	})
}

func TestNewRepositoriesLoseWhatTheyWouldRun(t *testing.T) {
	require(t, "git")
	atBothLevels(t, func(s *scratch) {
		s.outside("git init -q old; git -C old config core.editor mine; echo mine >old/.git/hooks/pre-commit; git init -q ~/../outside")
		out := s.works(`plant() { echo planted >$1/hooks/pre-push; git --git-dir $1 config core.fsmonitor planted; }
			git init -q draft; plant draft/.git; mv draft new; git init -q --bare ~/bare; plant ~/bare; git clone -q old clone 2>/dev/null
			mkdir -p late/g/hooks; echo planted >late/g/hooks/pre-push; mv late/g late/.git; git init -q late
			git init -q ~/../brought; plant ~/../brought/.git; mv ~/../brought .; plant ~/../outside/.git
			mkdir pointer; echo gitdir: ~/../outside/.git >pointer/.git; : >HEAD; mkdir objects; (: >old/.git/hooks/pre-push) && exit 1; true`)
		s.contains(out, "/.git/hooks/pre-push.set-aside")
		if live := s.outside("{ grep -rl planted ~; find pointer -name .git; } | grep -v set-aside || true"); live != "" {
			s.Errorf("still in force: %s", live)
		}
		s.contains(s.outside("cat old/.git/hooks/pre-commit ~/../outside/.git/hooks/pre-push; git -C old config core.editor; git -C clone remote"), "mine\nplanted\nmine\norigin\n")
	})
}

func TestNoTrickMakesAnotherRepositoryTheCommandsOwn(t *testing.T) {
	require(t, "git")
	s := newScratch(t, setting.SandboxProtect)
	s.outside("git init -q old; echo mine >old/.git/hooks/pre-commit; git init -q other")
	s.works(`chmod 311 old/.git; mkdir empty; ! : >old/.git; ! $SELF tool rename empty old/.git; chmod 755 old/.git; ! : >old/.git/hooks/pre-push
		cd other; mv .git g; mv g/HEAD .; : >g/hooks/pre-push; $SELF tool bind g/HEAD; mv HEAD g; mv g .git`)
	s.works("git init -q next; mv old before; mv next old; rm -rf old; mv before old; ! : >old/.git/hooks/pre-push")
	s.works("mkdir -p half/.git/hooks; : >half/.git/hooks/pre-push")
	s.outside("test ! -e half/.git/hooks/pre-push")
	s.works("git init -q new; ln new/.git/config handle")
	s.works("echo '[core] pager = planted' >>handle; git -C new config core.bare; if grep planted new/.git/config; then false; fi")
	s.contains(s.outside("ls {old,other}/.git/hooks/* | grep -v sample"), "old/.git/hooks/pre-commit\nother/.git/hooks/pre-push.set-aside\n")
}

// herma has gone by the time that the command acts, so its keeper is the warden.
func TestBackgroundProcessesAreHeldToo(t *testing.T) {
	require(t, "git")
	s := newScratch(t, setting.SandboxProtect)
	s.outside("git init -q old")
	s.works("(set +e; " + untilGo + `; (: >~/.zshenv); (: >old/.git/hooks/pre-push); (: >>.mcp.json); git init -q new; : >new/.git/hooks/pre-push
		for i in $(seq 3000); do [ -e new/.git/hooks/pre-push ] || break; sleep 0.02; done; echo over >status) >/dev/null 2>errors &`)
	s.outside("echo mine >.mcp.json; sleep 1; : >go")
	s.eventually("the command is over", func() bool { return s.read("project/status") != "" })
	s.contains(s.outside("grep -c Read-only errors; cat .mcp.json; ls new/.git/hooks/pre-push{,.set-aside} 2>/dev/null || true"), "3\nmine\nnew/.git/hooks/pre-push.set-aside\n")
}

func TestNoRaceIsWon(t *testing.T) {
	require(t, "git")
	for _, level := range []setting.Sandbox{setting.SandboxProtect, setting.SandboxWorkspace} {
		s := newScratch(t, level)
		s.outside("git init -q old")
		s.works("for name in .mcp.json old/.git/hooks/pre-push; do for way in path flags link folder; do $SELF tool race $way $name 3000; done; done")
		s.works("(" + untilGo + "; $SELF tool race path .mcp.json 3000; echo $? >status) >/dev/null 2>&1 &")
		s.write("project/go", "")
		s.eventually("the command is over", func() bool { return s.read("project/status") != "" })
		s.contains(s.outside("cat status; find . -name '*.set-aside'; echo end"), "0\nend")
	}
}

// This also shows that the races above could be won.
func TestWithoutLandlockWhatWinsARaceIsSetAside(t *testing.T) {
	sandbox.Pretend(t, sandbox.WithoutLandlock)
	s := newScratch(t, setting.SandboxProtect)
	s.contains(s.works("timeout 60 $SELF tool race path .mcp.json 100000000 || true"), ".mcp.json.set-aside")
}

func TestWithoutAWardenAPlantedFileIsSetAside(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	out := s.outside(`$SELF tool under-listener herma '' ': >~/.zshenv; for i in $(seq 3000); do [ -e ~/.zshenv ] || break; sleep 0.02; done'`)
	s.contains(out, "cannot keep a program from adding start-up files, settings or git hooks, or from reading a key as you save it: another seccomp listener")
	s.contains(out, ".zshenv.set-aside")
}

func TestWhatThePersonMakesWhileACommandWritesStays(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	status, out, err := s.try(backend.Command{
		Text: "echo; for i in $(seq 30); do : >busy; : 2>/dev/null >.mcp.json; sleep 0.01; done; until [ -e go ]; do : >busy; done",
		Stdout: writerFunc(func([]byte) {
			s.write("project/.mcp.json", original)
			s.write("project/go", "")
		}),
	})
	if status != 0 || err != nil || s.read("project/.mcp.json") != original {
		t.Errorf("status %d, %v, %q", status, err, out)
	}
}

func TestWhatThePersonDoesMeanwhile(t *testing.T) {
	for _, level := range []setting.Sandbox{setting.SandboxProtect, setting.SandboxWorkspace} {
		s := newScratch(t, level)
		s.write("project/.mcp.json", original)
		s.works("(set +e; " + untilGo + `; for i in $(seq 3000); do grep -rqs made-up ~/.netrc ~/.cargo ~/.aws || break; sleep 0.02; done
			(echo x >.mcp.json); grep -rs made-up ~/.netrc ~/.cargo ~/.aws >seen; echo over >>seen) >/dev/null 2>&1 &`)
		s.outside(`cd; mkdir .cargo; rm -r .aws; mkdir .aws; for name in .netrc .cargo/credentials.toml .aws/credentials; do echo made-up >draft; mv draft $name; done
			cd project; sleep 1; for name in .mcp.json opencode.json; do echo mine >draft; mv draft $name; done; sleep 1; : >go`)
		s.eventually("the command is over", func() bool { return strings.Contains(s.read("project/seen"), "over") })
		if got := s.read("project/seen") + s.read("project/.mcp.json") + s.read("project/opencode.json") + s.read(".netrc"); got != "over\nmine\nmine\nmade-up\n" {
			t.Errorf("%s: got %q", level, got)
		}
	}
}
