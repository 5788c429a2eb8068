package sandbox_test

import (
	"os"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/setting"
)

// meanwhile runs two scripts in a command that lingers, and one outside between them. It returns what the command prints.
func (s *scratch) meanwhile(before, outside, after string) string {
	s.Helper()
	s.works("(set +e; " + before + "; : >~/project/ready; until [ -e ~/project/go ]; do sleep 0.02; done; " + after + "; echo over) >~/project/seen 2>&1 &")
	s.eventually("the command is ready", func() bool { _, err := os.Stat(s.home + "/project/ready"); return err == nil })
	s.outside("cd; " + outside + "; : >~/project/go")
	s.eventually("the command is over", func() bool { return strings.HasSuffix(s.read("project/seen"), "over\n") })
	return strings.TrimSuffix(s.read("project/seen"), "over\n")
}

func until(condition string) string {
	return "for i in $(seq 1500); do " + condition + " && break; sleep 0.02; done 2>/dev/null"
}

func TestAKeyThatIsAddedOrReplacedIsNeverInSight(t *testing.T) {
	const names = ".claude/.credentials.json .codex/auth.json .netrc .git-credentials .cargo/credentials.toml .config/gh/hosts.yml .kube/config " +
		".cache/huggingface/token .hermes/cache/bws_cache.json .mozilla/firefox/logins.json .config/chromium/Cookies .yarnrc.yml .gitconfig .config/pip/pip.conf .pgpass .oci/config"
	for _, level := range []setting.Sandbox{setting.SandboxProtect, setting.SandboxWorkspace} {
		s := newScratch(t, level)
		s.outside("cd; mkdir -p .claude .config/pip; touch .claude/.credentials.json .gitconfig .config/pip/pip.conf")
		s.outside("cd; mkdir -p dotfiles/oci; ln -s dotfiles/pgpass .pgpass; ln -s dotfiles/oci .oci")
		got := s.meanwhile(`mkdir -p ~/.config/chromium/'Crash Reports' ~/.mozilla/firefox 2>/dev/null; (until [ -e go ]; do for name in `+names+`; do
				read -r line <~/$name || read -r line <~/$name.lock || { [ -d ~/${name%/*} ] && read -r line <>~/$name; } && echo $line
			done; done 2>/dev/null) & true`,
			`for name in `+names+`; do mkdir -p $(dirname $name); echo made-up >>$name; done; rm .oci; mkdir .oci
			for i in $(seq 30); do for name in `+names+`; do echo made-up >$name.lock; mv $name.lock $name; done; done; echo plain >.cargo/env`,
			until("cat ~/.cargo/env")+"; wait; grep -rs made-up ~")
		if got != "plain\n" {
			t.Errorf("%s: got %.200q", level, got)
		}
	}
}

func TestAStoresBackupIsHiddenToo(t *testing.T) {
	atBothLevels(t, func(s *scratch) {
		s.outside("cd; cp -r .ssh .ssh.bak; cp -r .hermes .hermes.old; cp -r .config .config-2026-01; mv .aws .aws_old; cp .netrc .netrc~; cp .netrc .ssh-backup.tar; cp .bashrc .bashrc.bak")
		if got := s.works("! grep -rs made-up ~; cat ~/.bashrc.bak ~/.ssh.bak/id_test.pub"); got != original+original {
			s.Errorf("got %.200q", got)
		}
	})
}

func TestAPartOfTheHomeThatLiesElsewhereIsMirrored(t *testing.T) {
	atBothLevels(t, func(s *scratch) {
		s.outside("cd; mv .config ../config; ln -s ../config .config")
		s.paths.Moves = paths.FindMoves(s.home, func(variable string) string { return map[string]string{"XDG_DATA_HOME": s.home + "/../data"}[variable] })
		s.outside("mkdir -p ~/../data/gem")
		got := s.meanwhile("(until [ -e go ]; do cat ~/.config/git/credentials ~/../data/gem/credentials; done 2>/dev/null) & true",
			"mkdir .config/git; for i in $(seq 30); do for dir in .config/git ../data/gem; do echo made-up >$dir/credentials.lock; mv $dir/credentials{.lock,}; done; done", "wait")
		if got != "" {
			s.Errorf("got %.200q", got)
		}
	})
}

func TestAKeyThatThePersonMovesIsHiddenWhereItGoes(t *testing.T) {
	atBothLevels(t, func(s *scratch) {
		s.outside("mkdir old other ~/backup")
		got := s.meanwhile("sleep 1.5", "mv .netrc project/old; mv .ssh .config/gh backup",
			until("[ ! -s old/.netrc -a ! -e ~/backup/gh/hosts.yml -a ! -e ~/backup/.ssh/id_test ]")+
				"; mkdir ~/new; $SELF tool rename old ~/new/old; cat <>old/.netrc; grep -rs made-up ~")
		if strings.Contains(got, secret) || s.read("project/old/.netrc") != secret {
			s.Errorf("got %.200q", got)
		}
	})
}

func TestAFileThatHasBeenWaitedForCanBeClearedAway(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	s.write("status", "busy")
	got := s.meanwhile("(until [ -s ~/flag ]; do read -r <~/status; done; read -r <~/status; : >~/flag && rm ~/status && echo cleared) & true",
		"for i in $(seq 20); do echo $i >next; mv next status; done; echo up >flag", "wait")
	if got != "cleared\n" {
		t.Errorf("got %q", got)
	}
}

func TestAMirrorFollowsItsFolder(t *testing.T) {
	for _, level := range []setting.Sandbox{setting.SandboxProtect, setting.SandboxWorkspace} {
		s := newScratch(t, level)
		s.outside("cd; mkdir old; echo a >old/a; touch gone notes .config/{1..1200}")
		got := s.meanwhile("cd ~/old",
			"mkdir new; echo b >new/b; echo c >draft; mv draft notes; mv old renamed; rm gone; chmod 750 .config; ln -s new link; echo d >last",
			until("[ -e ~/last -a -e ~/link/b ]")+`; pwd -P | sed 's,.*/,,'; cat a ~/link/b ~/notes ~/last ~/.config/1200; cd; stat -c %a .config; find . -maxdepth 1 -type l; echo *`)
		if want := "renamed\na\nb\nc\nd\n750\n./link\nlast link new notes project renamed\n"; got != want {
			t.Errorf("%s: got %q, want %q", level, got, want)
		}
	}
}

func TestNoUpdateIsLostUnderALock(t *testing.T) {
	for _, way := range []string{"flock", "range", "aside", "folder"} {
		s := newScratch(t, setting.SandboxProtect)
		count := "$SELF tool count " + way + " ~/count"
		if got := s.meanwhile(count+" & true", count, "wait") + s.read("count"); got != "40" {
			t.Errorf("%s: got %q", way, got)
		}
	}
}

func TestGitInAMirrorFindsTheFilesThatHaveJustCome(t *testing.T) {
	require(t, "git")
	s := newScratch(t, setting.SandboxProtect)
	s.outside("git init -q ~; mkfifo turn back")
	got := s.meanwhile("(read -r <turn; cd; git add 'new*'; git ls-files; echo >project/back) & true", "umask 77; echo a | tee new1 new2; echo >project/turn; read -r <project/back", "wait")
	if got != "new1\nnew2\n" {
		t.Errorf("got %q", got)
	}
}

func TestALockThatIsHeldIsWaitedFor(t *testing.T) {
	require(t, "flock")
	s := newScratch(t, setting.SandboxProtect)
	s.works("exec 8>~/lock 9>~/lock; flock 8; if flock -n 9 || flock -w 0.1 9; then exit 1; fi; flock 9 & flock -u 8; wait $!; ! flock -n 8")
}

func TestAFileThatHasNotBeenSeenYetIsNotWrittenOver(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	got := s.meanwhile("mkfifo ~/project/{turn,back}; (read -r <turn; [ -e ~/new ] && echo late || echo mine >~/new; echo >back) & true",
		"umask 77; echo theirs >new; echo >project/turn; read -r <project/back", "wait")
	if s.read("new") != "theirs\n" {
		t.Errorf("it is lost: %q", got)
	}
}

func TestAShutFolderUncoversNothing(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	s.write("project/.git/hooks/pre-commit", original)
	s.write("project/.git/HEAD", original)
	s.fails("for i in $(seq 50); do chmod 0 ~; mkdir ~/project/new; chmod 700 ~; done & for i in $(seq 500); do : >new-file; done; wait; rm .git/hooks/pre-commit")
	s.contains(s.outside("stat -c %a ~; cat .git/hooks/pre-commit"), "700\n"+original)
}

func TestAStoreStaysOutOfSightUnderANewName(t *testing.T) {
	for _, level := range []setting.Sandbox{setting.SandboxProtect, setting.SandboxWorkspace} {
		s := newScratch(t, level)
		s.write(".netrc.next", "")
		got := s.meanwhile("sleep 1.5", "mv .config config-old; mv .ssh ssh-old; mv .netrc.next .netrc; mkdir last",
			until("[ -e ~/last ]")+"; "+until("[ ! -e ~/.netrc.next ]")+"; ls -d ~/.netrc.next ~/*-old 2>/dev/null")
		if got != "" {
			t.Errorf("%s: got %q", level, got)
		}
	}
}

func TestAMirrorHasMoreEntriesThanAProcessHasDescriptors(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	s.contains(s.outside("touch ~/{1..400}; ulimit -n 300; $SELF tool herma protect 'ls ~/400'"), "/400\n")
}

func TestWorkInAMirrorIsDoneInItsFolder(t *testing.T) {
	require(t, "git")
	const work = `cd; umask 22; mkdir -p .cargo/bin .local/share/tool a/b; echo 1 >.cargo/env; echo 2 >a/b/file; ln a/b/file .cargo/bin/hard; ln -s a/b link
		(cd a; $SELF tool rename ~/a ~/c; echo 3 >here; $SELF tool rename ~/c ~/.local/share/tool/d; echo 4 >there; pwd -P)
		rm link; sed -i s/1/5/ .cargo/env; mkfifo pipe; $SELF tool bind socket; rm socket; $SELF tool bind socket; mkdir gone; rm -r gone
		echo 6 >linked; ln linked project/hard; mkdir e; mv e project; mv project/{e,f}; rmdir project/f
		(exec 3<linked; echo 7 >>/dev/fd/3); chmod 510 .config; chmod u+w .config; touch -d 2020-02-02 .local; git init -q; (cd project; git rev-parse --show-toplevel); rm -r .git
		stat -c %d . project .config | uniq | wc -l; stat -fc %b . project | uniq | wc -l; find . -xdev -name file`
	const state = `cd; find . -path ./.hermes -prune -o -printf '%p %y %m\n' | sort; date -r .local +%Y; cat .cargo/env linked .local/share/tool/d/*ere`
	inside, outside := newScratch(t, setting.SandboxProtect), newScratch(t, setting.SandboxProtect)
	got, want := inside.works(work)+inside.outside(state), outside.outside(work)+outside.outside(state)
	if got, want = strings.ReplaceAll(got, inside.home, "~"), strings.ReplaceAll(want, outside.home, "~"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if left, _ := os.ReadDir(inside.home + "/.hermes/run/mirrors"); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestNoProgramClimbsOutOfAMirror(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	s.env = append(s.env, "BESIDE="+s.home+"/..")
	for _, start := range []string{"$BESIDE", "/var/tmp", "~/project", "~"} {
		s.noneWorks("dir=$(mktemp -dp " + start + "); trap 'rm -rf $dir' EXIT; cd $dir; $SELF tool rename $dir ~/.config/${dir##*/}; cat ../gh/hosts.yml")
	}
	s.outside("mkdir ~/../out")
	s.contains(s.works("echo moved >$BESIDE/out/file; $SELF tool rename $BESIDE/out/file ~/file; cat ~/file; ls -A $BESIDE/out"), "moved")
	if got := s.meanwhile("cd $BESIDE/out", "mv ../out .config", "cat ../gh/hosts.yml 2>/dev/null"); got != "" {
		t.Errorf("got %q", got)
	}
	s.noneWorks("ln -s project .mozilla", "mkdir own; $SELF tool rename own .mozilla", ": >.vault-token.tmp", ": >.netrc.lock", "ln project/file .yarnrc.yml",
		"mkdir -p .config/chromium/Default")
	s.works("dir=$(mktemp -dp /var/tmp); mv $dir ~/project; cd; mkdir .config/google-chrome; sleep 0.3; mkdir -p .config/google-chrome/'Crash Reports'/new .aws-sam .nuget/NuGet; cd .nuget/NuGet; : >NuGet.Config; cp NuGet.Config{,.bak}")
}

func TestAFolderThatHasLeftItsMountStandsForNoOther(t *testing.T) {
	s := newScratch(t, setting.SandboxProtect)
	s.outside("cd; mkdir -p away work$HOME/project")
	s.meanwhile("cd ~/work$HOME/project", "mv work away/", until("[ ! -e ~/work ]")+"; echo x >file")
	if got := s.read("project/file"); got != original {
		t.Errorf("got %q", got)
	}
}
