//go:build unix

package gate_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/backend/backendtest"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/policy"
)

const madeUp = "q7Zr2Lw9Xk4Tn8Vb3Hs6"

func withSecrets(t *testing.T, session gate.Session) machine {
	m := newMachine(t, "", session, "SHOP_TOKEN=h3Jd8Pq1Ws5Yc7Mf2Ak9", "DATABASE_URL=postgres://app:Tg5Nb8Ue2Rz4@db/shop", "EDITOR=vi", "SSH_KEY=/srv/keys/deploy")
	m.put(".env", "PORT=3000\nSHOP_KEY="+madeUp+"\n")
	m.put("web/.env", "PORT=8080\n")
	return m
}

func (m machine) put(name, text string) { backendtest.Write(m.T, m.home+"/project/"+name, text) }

// git sets the scene in the scratch project.
func (m machine) git(args ...string) {
	m.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=A", "-c", "user.email=a@example.com"}, args...)...)
	if cmd.Err != nil {
		m.Skip("git is not installed")
	}
	cmd.Dir, cmd.Env = m.home+"/project", []string{"HOME=" + m.home}
	if out, err := cmd.CombinedOutput(); err != nil {
		m.Fatalf("git %v: %v: %s", args, err, out)
	}
}

func TestShowingAsksOnlyForWhatIsReallyASecret(t *testing.T) {
	m := withSecrets(t, gate.Session{})
	m.want(action.Shell, "ask secret.show-file", "cat .env", "grep SHOP .env", "grep -v PORT .env", "grep -A1 PORT .env", "grep -rn shop_key -i .", "rg --hidden SHOP_",
		"find . -type f -exec cat {} +", "cat .e*", "source .env; echo $SHOP_KEY", "echo A=1 >/dev/null; cat web/.env .env", "vercel env pull .env.local && cat .env.local")
	m.want(action.Shell, "ask secret.show-variable", "env", "set", "export -p", "env | grep SHOP", "echo $DATABASE_URL", "python3 -c 'import os; print(dict(os.environ))'")
	m.want(action.Shell, "allow", "cat web/.env", "cat .env.local", "grep PORT .env", "grep -rn TODO .", "grep -r SHOP_KEY web", "grep -r SHOP_KEY --include='*.go' .",
		"grep -r --exclude='.env*' SHOP_KEY .", "grep -rl SHOP_KEY .", "rg SHOP_KEY", "cat *", "find . -name '*.go' | xargs grep SHOP", "source .env; echo $PORT",
		"env | grep EDITOR", "env | cut -d= -f1", "cut -d= -f1 .env", "env > /tmp/saved", "echo $EDITOR $SSH_KEY")
	m.want(action.Read, "ask secret.show-file", ".env")
	m.want(action.Read, "allow", "web/.env", ".env.local", "main.go")
	m.want(action.Code, "ask secret.show-variable", "import os\nfor k, v in os.environ.items(): print(k, v)")
	m.want(action.Code, "allow", "import os; print(*os.environ, sorted(os.environ), os.environ.keys())")
	m.want(action.Code, "ask secret.show-file", "print(open('.env').read())")

	m.put(".env", "KEY=\"-----BEGIN PRIVATE KEY-----\n"+madeUp+madeUp+"\n-----END PRIVATE KEY-----\"\n")
	m.want(action.Shell, "ask secret.show-file", "cut -d= -f1 .env")
	m.want(action.Shell, "allow", "grep -o '^[A-Za-z_0-9]*=' .env")
}

func TestASearchHonoursItsPatternAndIgnoreRules(t *testing.T) {
	m := withSecrets(t, gate.Session{})
	m.git("init", "-q")
	search := func(pattern string, files programs.FileFilter) action.Verdict {
		query := &action.Query{Lines: programs.LineFilter{Patterns: []string{pattern}}, Files: files}
		return m.check(action.Action{Kind: action.Search, Text: ".", Query: query}).Verdict
	}
	ignoring := programs.FileFilter{Ignores: true}
	if search("SHOP", ignoring) != action.Ask || search("TODO", ignoring) != action.Allow {
		t.Error("a search must ask only if it matches a secret's line")
	}
	m.put(".gitignore", ".env\n")
	if search("SHOP", ignoring) != action.Allow || search("SHOP", programs.FileFilter{}) != action.Ask {
		t.Error("only a search that honours .gitignore passes over the file")
	}
	m.want(action.Shell, "allow", "rg --hidden SHOP", "git grep SHOP")
	m.want(action.Shell, "ask", "rg -uu SHOP", "grep -r SHOP .")
}

func TestMaskingClearsOnlyWhatTheRedactorRecognises(t *testing.T) {
	m := withSecrets(t, gate.Session{})
	for text, isCleared := range map[string]bool{
		"cat .env": true, "grep SHOP .env | sort": true, "base64 .env": true, "xxd -p .env": true, "printenv": true, `echo "$SHOP_TOKEN" | base64`: true, "grep -r SHOP .": true,
		"rev .env": false, "cut -c1-20 .env": false, "xxd .env": false, "base64 .env | base64": false, "base64 .env | tail -1": false, "head -c 30 .env": false,
		`echo "${SHOP_TOKEN:2}"`: false, "cat .env | tr a-z A-Z": false, "echo $OTHER_TOKEN": false, "gh auth token": false, "docker exec api env": false,
		"ssh host cat .env": false, "cat .env; gh auth token": false,
	} {
		call := action.Command(text)
		call.Masked = true
		d, err := m.Decide(t.Context(), call, resolve)
		if err != nil || (d.Verdict == action.Allow) != isCleared || isCleared && (d.Gate != policy.Masking || d.Cleared[0].By != "masking") {
			t.Errorf("%s: %v by %s, %v", text, d.Verdict, d.Gate, err)
		}
	}
	withSecrets(t, gate.Session{ForPerson: true}).want(action.Shell, "allow", "rev .env", "gh auth token")
}

func TestStagingAsksWhenGitWouldTakeInASecret(t *testing.T) {
	m := withSecrets(t, gate.Session{})
	m.git("--version") // skips the test without git
	m.want(action.Shell, "ask secret.commit", "git init && git add .")
	m.put(".gitignore", "/.env\n")
	m.want(action.Shell, "allow", "git init && git add .")
	m.git("init", "-q")
	m.git("add", "-A")
	m.git("commit", "-qm", "Start")
	m.git("config", "filter.a.clean", "touch "+m.home+"/project/.env.ran")
	m.put(".gitattributes", "* filter=a\n")
	m.put("main.go", "package main // "+token)
	m.want(action.Shell, "allow", "git add -A", "git add .env", "git commit -am x", "git add web/.env")
	m.want(action.Shell, "ask secret.commit", "git add -f .env", "git add -f .", "cp .env saved.txt && git add .", "echo $SHOP_TOKEN > t; git add t")

	m.put("main.go", "package main // "+madeUp)
	m.want(action.Shell, "ask secret.commit", "git add -A", "git add -u", "git commit -am x", "git commit -m x main.go", "cd web && git add -A")
	m.want(action.Shell, "allow", "git add web", "git commit -m x", "git add . ':!main.go'")
	if matches, _ := filepath.Glob(m.home + "/project/*.ran"); matches != nil {
		t.Error("the repository's filter has run")
	}
	m.git("config", "--unset", "filter.a.clean")
	m.git("add", "main.go")
	m.want(action.Shell, "ask secret.commit", "git commit -m x")
}

func TestNeverReadIsRefusedForEveryReader(t *testing.T) {
	m := newMachine(t, "security: {never_read: ['data/*.csv', ~/diary]}", gate.Session{Yolo: true})
	m.put("data/people.csv", "a")
	m.link("project/alias", "data/people.csv")
	m.want(action.Shell, "block floor.never-read", "cat data/people.csv", "head alias", "wc -l < data/people.csv", "cat data/*", "grep -r a .", "tar czf /tmp/a.tgz data", "cat ~/diary/a")
	m.want(action.Code, "block floor.never-read", "open('data/people.csv')")
	m.want(action.Read, "block floor.never-read", "data/people.csv", "alias")
	m.want(action.Search, "block floor.never-read", ".", "data")
	m.want(action.Shell, "allow", "ls data", "cat data/notes.md", "grep -r --include='*.go' a .", "grep -r --exclude-dir=data a .")
}

func TestWhatIsLeftForLaterAsksInEveryWay(t *testing.T) {
	m := newMachine(t, "", gate.Session{})
	m.write(".gitconfig", "[include]\npath = .gitconfig.local\n[core]\nhooksPath = ~/hooks\n")
	for name, rule := range map[string]string{
		"~/.gitconfig.local": "git.program-setting", "~/hooks/pre-commit": "git.hook-write",
		"AGENTS.md": "path.instructions-write", "GEMINI.md": "path.instructions-write", ".claude/skills/a/run.sh": "path.instructions-write",
		".git/hooks/pre-commit": "git.hook-write", ".git/config": "git.program-setting", "~/.gitconfig": "git.program-setting",
	} {
		m.want(action.Write, "ask "+rule, name)
		m.want(action.Shell, "ask "+rule, "cp notes "+name)
	}
}

func TestWhatMaskingClearsIsReallyMasked(t *testing.T) {
	m := withSecrets(t, gate.Session{})
	m.put(".env", "# "+strings.Repeat("x", 36)+"\nSHOP_KEY="+madeUp+"\n") // the value crosses the end of an encoded line
	for _, argv := range [][]string{{"cat"}, {"base64"}, {"xxd", "-p"}} {
		cmd := exec.Command(argv[0], argv[1:]...)
		data, _ := os.ReadFile(m.home + "/project/.env")
		cmd.Stdin = bytes.NewReader(data)
		if out, err := cmd.Output(); err == nil && !strings.Contains(m.Redactor().Redact(string(out)), "[REDACTED") {
			t.Errorf("%s: nothing is masked in %s", argv, out)
		}
	}
}

func TestASearchIsCheckedAgainstSecretFilesAtAnyDepth(t *testing.T) {
	m := newMachine(t, "", gate.Session{})
	for i := range 60 {
		m.put("services/s"+strconv.Itoa(i)+"/main.go", "package main\n")
	}
	m.put("services/z/deploy/eu/prod/.env", "SHOP_KEY="+madeUp+"\n")
	m.want(action.Shell, "ask secret.show-file", "grep -rn SHOP_KEY .", "rg --hidden SHOP_KEY services")
	m.want(action.Shell, "allow", "grep -rn TODO .", "rg SHOP_KEY", "grep -r SHOP_KEY --include='*.go' .")
}

func TestAKnownValueSpelledOutIsNotPublished(t *testing.T) {
	m := withSecrets(t, gate.Session{})
	m.put(".gitignore", ".env\n")
	m.git("init", "-q")
	m.want(action.Shell, "ask secret.in-message", "git commit -m 'Use "+madeUp+"'", "gh issue create -t A -b 'It is h3Jd8Pq1Ws5Yc7Mf2Ak9'")
	m.want(action.Shell, "ask secret.commit", "echo "+madeUp+" > notes.txt && git add notes.txt")
	m.want(action.Shell, "allow", "git commit -m 'Revert 4f9c2a7be81d03c5'", "echo 4f9c2a7be81d03c5 > notes.txt && git add notes.txt")
}

func TestANewValueForASecretFileIsNotStored(t *testing.T) {
	m := withSecrets(t, gate.Session{})
	call := &action.Call{Actions: []action.Action{{Kind: action.Shell, Text: "sed -i 's/" + madeUp + "/Nw4Kp9Xz2Lq7/' .env"}}}
	if shown := m.Shown(call); strings.Contains(shown, "Nw4Kp9Xz2Lq7") || strings.Contains(shown, madeUp) || !strings.HasSuffix(shown, " .env") {
		t.Errorf("stored as %q", shown)
	}
}
