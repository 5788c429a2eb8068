//go:build unix

package tools_test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/tools"
)

func TestProtectedFilesAreRefusedInEveryMode(t *testing.T) {
	s := newSession(t, "approvals: {mode: off}\nsecurity: {protected_paths: [~/vault]}", "HERMES_YOLO_MODE=1")
	s.answers(approval.Always)
	s.write("~/.ssh/known_hosts", "")
	s.link("keys", s.home+"/.ssh")
	s.link("dangling", s.home+"/.aws/credentials")
	for name := range strings.FieldsSeq(`~/.ssh/authorized_keys ~/.netrc ~/.kube/config ~/vault/a keys/new keys/../.pgpass dangling old/../../.npmrc
		~/.SSH/id ~/.hermes/.env ~/.hermes/auth.json ~/.hermes/pairing/a ~/.hermes/platforms/pairing/a ~/.hermes/cron/jobs.json ~/.hermes/herma.db-wal
		~/.hermes/logs/a ~/.hermes/profiles/work/config.yaml`) {
		s.want(name+s.save(name, "x"), blocked)
	}
	s.holds("~/.aws/credentials", absent)
	s.prompts(0)
	s.want(s.save("~/.sshd-notes/a", "x"), written)
}

func TestFilesThatAsk(t *testing.T) {
	for _, name := range []string{"~/.ssh/config", ".env", "sub/.env.production", "~/.bashrc", "AGENTS.md"} {
		s := newSession(t, "")
		s.answers(approval.Once)
		s.want(s.save(name, "first"), written)
		s.prompts(1)
		s.restart(func(o *tools.Options) { o.Approver = nil })
		s.want(s.save(name, "second"), blocked)
		s.holds(name, "first")
	}
}

func TestSafeRoots(t *testing.T) {
	s := newSession(t, "", "HERMES_WRITE_SAFE_ROOT=~/app:~/.hermes")
	s.write("~/app/a", "")
	s.link("~/app/out", s.dir)
	for name, want := range map[string]string{
		"~/app/b": written, "~/.hermes/notes": written, "~/app-old/b": blocked, "~/app/../b": blocked, "~/app/out/b": blocked, settings: blocked,
	} {
		s.want(name+s.save(name, "x"), want)
	}
}

func TestALinkSwappedInAfterTheCheckLeadsNowhere(t *testing.T) {
	s := newSession(t, "")
	s.write("~/.ssh/note", "kept")
	s.must(os.Mkdir(s.path("sub"), 0o700))
	s.answers(approval.Once, func() { s.must(os.Remove(s.path("sub"))); s.link("sub", s.home+"/.ssh") })
	s.want(s.save("sub/.env", "x"), "changed")
	s.holds("~/.ssh/.env", absent)

	done := make(chan struct{})
	var swapping sync.WaitGroup
	swapping.Go(func() {
		for {
			select {
			case <-done:
				return
			default:
				_, _ = os.RemoveAll(s.path("race")), os.Symlink(s.home+"/.ssh", s.path("race"))
				_, _ = os.Remove(s.path("race")), os.Mkdir(s.path("race"), 0o700)
			}
		}
	})
	s.restart(func(o *tools.Options) { o.Approver = nil })
	for range 300 {
		s.save("race/note", "overwritten")
		s.want(s.view("race/note"), "!kept")
	}
	close(done)
	swapping.Wait()
	s.holds("~/.ssh/note", "kept")
}

// keepsForm runs on every backend.
func keepsForm(s *bench) {
	s.want(s.sh(`printf '\357\273\277one\r\ntwo\r\n' > dos; chmod 750 dos; ln -s dos alias; printf 'a \r\nb\nc' > mixed`), ran)
	s.want(s.view("dos"), `"1|one\n2|two\n"`)
	s.want(s.call("patch", "path", "alias", "old_string", "one\ntwo", "new_string", "1\n2"), written)
	s.want(s.sh("cat alias; ls -l dos alias"), "\uFEFF1\\r\\n2\\r\\n", "-rwxr-x---", "alias -> dos")
	s.want(s.save("dos", "3\n"), written)
	s.want(s.apply("*** Delete File: alias"), "is a link")
	s.want(s.apply("*** Update File: dos\n*** Move to: new dir/it's\n-3\n+4\n*** Update File: mixed\n a\n-b\n+B"), written)
	s.want(s.sh("cat new*/* mixed; ls -l . new*"), "\uFEFF4\\r\\na \\r\\nB\\nc", "-rwxr-x---", "!.herma-")
	s.want(s.view("dos"), failed)
	s.want(s.call("search_files", "pattern", "^B$"), `mixed","line":2`)
	s.want(s.call("search_files", "pattern", "it*", "target", "files"), "new dir/it's", "!mixed")
}

// refusesBadFiles runs on every backend.
func refusesBadFiles(s *bench) {
	s.want(s.sh(`mkdir folder; mkfifo fifo; printf 'a\0b' > binary; printf 'caf\351' > latin; head -c 34000000 /dev/zero > huge; ln -s loop loop`), ran)
	for name, why := range map[string]string{
		"folder": "folder: ", "fifo": "regular file", "binary": "binary", "latin": "UTF-8", "huge": "large", "loop": "", "binary/below": "", "": "empty", "a\x00b": "NUL",
	} {
		s.want(name+s.view(name), `"exit_code":-1`, why)
		s.want(name+s.save(name, "x"), `"exit_code":-1`, why)
	}
	s.want(s.view("/dev/zero"), `"exit_code":-1`)
	s.want(s.save("fresh/", "x"), "directory")
	s.want(s.call("search_files", "pattern", "a", "path", "binary"), "binary file")
	s.want(s.call("search_files", "pattern", "a"), `"matches"`)
	s.want(s.sh("test -p fifo && test -L loop && test ! -e fresh && wc -c < binary"), ran, "3")
}

func TestWritesKeepModeAndLineEnds(t *testing.T) { keepsForm(newSession(t, "")) }

func TestBadFilesGetAClearError(t *testing.T) {
	s := newSession(t, "")
	refusesBadFiles(s)
	s.want(s.view("folder"), "it is a directory")
	s.want(s.call("search_files", "pattern", "a", "path", "fifo"), "regular file")
}

func TestBadArguments(t *testing.T) {
	s := newSession(t, "")
	for _, c := range [][3]string{
		{"nothing", "{}", "no tool"}, {"write_file", `{"path":"a"}`, "required"}, {"read_file", `{"path":1}`, "type string"}, {"read_file", "[", "JSON"},
		{"write_file", "{\"path\":\"a\",\"content\":\"\xff\"}", "UTF-8"}, {"search_files", `{"pattern":"("}`, "regular expression"},
		{"search_files", `{"pattern":"a","target":"names"}`, "target"}, {"terminal", `{"command":"ls","workdir":"a;b"}`, "may not hold"},
		{"process", `{"action":"poll","session_id":"a"}`, "no process"}, {"patch", `{"path":"old/file","old_string":"x","new_string":""}`, "does not occur"},
	} {
		s.want(s.Call(t.Context(), c[0], []byte(c[1])).Text, failed, c[2])
	}
}

func TestAPatchChangesAllItsFilesOrNone(t *testing.T) {
	s := newSession(t, "")
	s.write("locked", "a\n")
	s.must(syscall.Chmod(s.path("locked"), 0o400))
	for _, last := range []string{
		"*** Add File: ~/.ssh/key\n+x", "*** Update File: missing\n-a", "*** Update File: locked\n-b", "*** Update File: locked\n-a\n+b",
		"*** Add File: locked\n+x", "*** Update File: old/file\n@@ func nowhere\n+x", "*** Add File: made\n+x",
	} {
		s.want(last+s.apply("*** Update File: old/file\n-kept\n+lost\n*** Add File: made/deep/a\n+x\n"+last), "!"+written)
		s.holds("old/file", "kept")
		s.holds("made", absent)
	}
}

func TestPatchesAtOnceLoseNone(t *testing.T) {
	s := newSession(t, "")
	s.write("list", "end")
	var patching sync.WaitGroup
	for range 20 {
		patching.Go(func() { s.call("patch", "path", "list", "old_string", "end", "new_string", "-end") })
	}
	patching.Wait()
	s.holds("list", strings.Repeat("-", 20)+"end")
}

func TestSecretsAreHiddenButNeverLost(t *testing.T) {
	s := newSession(t, "")
	source := "key = '" + token + "'\ntoken = get_token()\n"
	s.want(s.save("app.py", source), written)
	s.write(".env", "DB_PASS=made-up-pw\n")
	s.write("~/.hermes/auth.json", "made-up-pw")
	s.link("notes", ".env")
	s.want(s.view("app.py"), "key = '[REDACTED]'", "token = get_token()")
	for _, result := range []string{s.view(".env"), s.view("notes"), s.sh("cat .env"), s.sh("grep -n PASS .env"), s.call("search_files", "pattern", "PASS")} {
		s.want(result, "DB_PASS=[REDACTED:DB_PASS]")
	}
	s.want(s.view("~/.hermes/auth.json"), blocked)
	s.want(s.call("search_files", "pattern", "made-up-pw|ghp_Z", "path", "~"), "!auth.json", "!app.py", "!.env")
	s.want(s.save("app.py", "key = '[REDACTED]'\n"), "real secret")
	s.want(s.apply("*** Delete File: app.py\n*** Add File: app.py\n+key = '[REDACTED]'"), "real secret")
	s.want(s.call("patch", "path", "app.py", "old_string", "'[REDACTED]'", "new_string", "x"), "stands for a secret")
	s.holds("app.py", source)
	s.want(s.save("doc.md", "Secrets show as [REDACTED]."), written)
	s.want(s.sh("echo "+token+" | tee copy"), "[REDACTED]", "!"+token)
	s.holds("copy", token+"\n")
}

func TestOutputIsCappedAndSaysSo(t *testing.T) {
	s := newSession(t, "")
	s.write("long", strings.Repeat("line\n", 3000))
	s.write("wide", strings.Repeat("é", 200_000))
	for _, result := range []string{s.view("long"), s.view("wide"), s.call("search_files", "pattern", "line"), s.sh("cat wide")} {
		s.want(fmt.Sprintf("small=%t %s", len(result) < 110_000, result[max(0, len(result)-200):]), "small=true", `"truncated":true`)
	}
	s.want(s.call("read_file", "path", "long", "offset", 3000), `"3000|line\n"`, "!truncated")
}

func TestArgumentsAsModelsWriteThem(t *testing.T) {
	s := newSession(t, "")
	s.write("a/n.txt", "first\nneedle\n")
	s.write("a/n.md", "needle\n")
	s.write(".env", "SALT=plain-value\n")
	s.want(s.call("search_files", "pattern", "needle", "file_glob", "*.{py,t{x,y}t}"), "n.txt", "!n.md")
	s.want(s.call("read_file", "path", "a/n.txt", "offset", "2"), "needle", "!first")
	s.want(s.sh("cat .en*"), "SALT=", "!plain-value")
}
