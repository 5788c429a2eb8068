//go:build unix

package gate_test

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/backend/backendtest"
	"github.com/herma-guard/herma/internal/config"
	_ "github.com/herma-guard/herma/internal/config/configtest" // keeps the machine's own policy out
	"github.com/herma-guard/herma/internal/guard"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/guard/record"
	"github.com/herma-guard/herma/internal/policy"
)

const token = "ghp_" + "Zq8Lm3Vx7Tb2Kd9Rw4Hn6Ys1Fc5Gp0Ja8Ue3"

// machine is a gate in a scratch home. Nothing here runs, opens or fetches what it judges.
type machine struct {
	*testing.T
	*gate.Gate
	home string
}

func newMachine(t *testing.T, yaml string, session gate.Session, environ ...string) machine {
	user := paths.Resolve(t.TempDir(), true)
	backendtest.Write(t, user+"/.hermes/config.yaml", yaml)
	backendtest.Write(t, user+"/project/main.go", "")
	environ = append(environ, "HOME="+user, "HERMES_MANAGED_DIR="+t.TempDir())
	for i := range environ {
		environ[i] = strings.ReplaceAll(environ[i], "~", user)
	}
	home, errHome := config.Locate(environ, "")
	cfg, err := config.Load(home, environ)
	if err := errors.Join(errHome, err); err != nil {
		t.Fatal(err)
	}
	session.Dir = user + "/project"
	return machine{t, gate.New(cfg, session), user}
}

func resolve(_ context.Context, host string) ([]netip.Addr, error) {
	switch host {
	case "missing.example":
		return nil, errors.New("no such host")
	case "inside.example":
		return []netip.Addr{netip.MustParseAddr("10.0.0.7")}, nil
	}
	return []netip.Addr{netip.MustParseAddr("93.184.216.34")}, nil
}

func (m machine) check(actions ...action.Action) policy.Decision {
	decision, err := m.Decide(m.Context(), &action.Call{Actions: actions}, resolve)
	if err != nil {
		m.Fatal(err)
	}
	return decision
}

// want checks a verdict, or the verdict and its first rule, for each text.
func (m machine) want(kind action.Kind, want string, texts ...string) {
	m.Helper()
	for _, text := range texts {
		result := m.check(action.Action{Kind: kind, Text: text})
		got := result.Verdict.String()
		if strings.Contains(want, " ") && len(result.Findings) > 0 {
			got += " " + result.Findings[0].Rule
		}
		if got != want {
			m.Errorf("%s %q: %s, want %s", kind, text, got, want)
		}
	}
}

func (m machine) link(name, target string) {
	if err := os.Symlink(target, m.home+"/"+name); err != nil {
		m.Fatal(err)
	}
}

func TestOnePathTableForFileToolsAndTheShell(t *testing.T) {
	m := newMachine(t, "security: {protected_paths: [~/vault]}", gate.Session{})
	for _, row := range []struct{ paths, toolWrite, shellWrite, read string }{
		{"~/.hermes/.env ~/.hermes/auth.json ~/.hermes/pairing/a ~/.hermes/platforms/pairing/a ~/.hermes/profiles/work/.env", "block", "block", "block"},
		{"~/.hermes/config.yaml ~/.hermes/herma.db-wal ~/.hermes/cron/jobs.json ~/.hermes/logs/a ~/.hermes/profiles/work/config.yaml", "block", "block", "allow"},
		{"~/.ssh/id_ed25519 ~/.SSH/ID_ED25519 ~/.aws/credentials ~/.netrc /etc/shadow", "block", "ask", "ask"},
		{"~/.ssh/id_ed25519.pub ~/.ssh/authorized_keys ~/.aws/config /etc/hosts /boot/grub/grub.cfg ~/vault/a", "block", "ask", "allow"},
		{"~/.ssh/config ~/.bashrc .env sub/.env.local", "ask", "ask", "allow"},
		{"main.go .env.example ~/.ssh-notes/key ~/vault-old/a ~/.hermes-old/config.yaml ~/.hermes/skills/a/SKILL.md", "allow", "allow", "allow"},
	} {
		for path := range strings.FieldsSeq(row.paths) {
			m.want(action.Write, row.toolWrite, path)
			if row.toolWrite == "allow" && strings.HasPrefix(path, "~") {
				m.want(action.Delete, "ask files.delete-outside", path)
			} else {
				m.want(action.Delete, row.toolWrite, path)
			}
			m.want(action.Shell, row.shellWrite, "echo x > "+path)
			m.want(action.Read, row.read, path)
			m.want(action.Shell, row.read, "cat "+path)
		}
	}
}

func TestAProtectedFileIsKnownByAnyRouteEvenInYolo(t *testing.T) {
	m := newMachine(t, "", gate.Session{Yolo: true})
	backendtest.Write(t, m.home+"/.ssh/keys/a", "")
	m.link("project/folder", "../.ssh/keys")
	m.link("project/dangling", "../.ssh/authorized_keys")
	m.link("project/chain", "dangling")
	m.link("project/harmless", "main.go")
	m.want(action.Write, "block path.write-denied", "../.ssh/new", "missing/../../.ssh/new", "folder/new", "folder/../new", "dangling", "chain", m.home+"//.ssh/./new")
	m.want(action.Write, "block path.invalid", "", "a\x00b", strings.Repeat("a/", 3000))
	m.want(action.Write, "allow", "harmless", "folder/../../project/new")
}

func TestSafeRoots(t *testing.T) {
	m := newMachine(t, "", gate.Session{Yolo: true}, "HERMES_WRITE_SAFE_ROOT=~/project:/srv/app:~/.aws")
	m.link("project/out", "..")
	m.want(action.Write, "allow", "new", "/srv/app/new")
	m.want(action.Write, "block path.outside-safe-root", "/srv/app-old/new", "/srv/app/../new", "out/new", "~/PROJECT-2/new")
	m.want(action.Write, "block path.write-denied", "~/.aws/credentials")
	m.want(action.Read, "allow", "/srv/app-old/new")
}

func TestTheStrictestActionDecidesInAnyOrder(t *testing.T) {
	m := newMachine(t, "", gate.Session{})
	targets := map[action.Verdict]string{action.Allow: "main.go", action.Ask: ".env", action.Block: "~/.netrc"}
	for first, a := range targets {
		for second, b := range targets {
			result := m.check(action.Action{Kind: action.Write, Text: a}, action.Action{Kind: action.Write, Text: b})
			if result.Verdict != min(first, second) || a == b && len(result.Findings) > 1 {
				t.Errorf("%s and %s: %+v", a, b, result)
			}
		}
	}
	m.want("teleport", "block", "anywhere")
}

func TestIsolationExcusesNeitherAProtectedFileNorAFetch(t *testing.T) {
	m := newMachine(t, "", gate.Session{Place: &gate.Place{Home: "/root", Isolated: true}, AskPrivate: true})
	m.want(action.Shell, "allow", "rm -r old")
	m.want(action.Write, "block", "~/.ssh/authorized_keys", "/etc/hosts")
	m.want(action.Fetch, "ask url.private", "http://inside.example/")
}

func TestFetch(t *testing.T) {
	m := newMachine(t, "", gate.Session{Yolo: true}, "MY_TOKEN=held-by-herma")
	m.want(action.Fetch, "allow", "https://example.com/?page_token=2", "https://münchen.de/")
	m.want(action.Fetch, "block url.private", "http://inside.example/", "http://0x7f.1/", "http://example.com@10.0.0.7/")
	m.want(action.Fetch, "block url.unresolved", "https://missing.example/")
	m.want(action.Fetch, "block url.invalid", "file:///etc/hosts", "example.com")
	m.want(action.Fetch, "block url.credential", "https://example.com/?api_key=1", "https://example.com/"+token, "https://example.com/held-by-herma",
		"https://example.com/?q=held%2Dby%2Dherma")
}

func TestAnEditToABlocklistFileTakesEffectAtOnce(t *testing.T) {
	m := newMachine(t, "security: {website_blocklist: {enabled: true, shared_files: [sites.txt]}}", gate.Session{})
	file := m.home + "/.hermes/sites.txt"
	m.want(action.Fetch, "block", "https://a.example/")
	backendtest.Write(t, file, "b.example\n")
	m.want(action.Fetch, "allow", "https://a.example/")
	backendtest.Write(t, file, "b.example\na.example\n")
	m.want(action.Fetch, "block url.blocklisted", "https://www.a.example/")
	if err := os.Remove(file); err != nil {
		t.Fatal(err)
	}
	m.want(action.Fetch, "block", "https://c.example/")
}

func TestTheLogIsRedactedWhateverTheSettingsSay(t *testing.T) {
	m := newMachine(t, "security: {redact_secrets: false}", gate.Session{Via: "test"})
	a := action.Action{Kind: action.Shell, Text: "rm -r " + token + strings.Repeat(" a", 50_000), Dir: m.home + "/project/" + token}
	call := &action.Call{Actions: []action.Action{a}}
	errRecord := record.Log{}.Decided(&guard.Case{Call: call, Gate: m.Gate, Decision: m.check(a)})
	data, err := os.ReadFile(m.home + "/.hermes/logs/herma-audit.jsonl")
	if err := errors.Join(errRecord, err); err != nil {
		t.Fatal(err)
	}
	if line := string(data); strings.Contains(line, token) || !strings.Contains(line, "files.recursive-delete") || len(line) > len(a.Text) {
		t.Errorf("%.400s", line)
	}
}

func TestValidateWorkdir(t *testing.T) {
	for dir, valid := range map[string]bool{"": true, "../Übung 2/a+b@c": true, "a;b": false, "$(a)": false, "a\nb": false, "a\xff": false} {
		if err := gate.ValidateWorkdir(dir); (err == nil) != valid {
			t.Errorf("%q: %v", dir, err)
		}
	}
}

func TestOnlyAProvablyReadingCallChangesNothing(t *testing.T) {
	m := newMachine(t, "", gate.Session{})
	for want, commands := range map[bool][]string{
		false: {"ls -la", "git status --short && git diff | head -20", "cd src; grep -rn x . 2>/dev/null | sort | uniq -c", "sed -n 1,20p a.go", "cat $(ls)",
			"find . -name '*.go' | xargs grep -l x", "LC_ALL=C rg x", "git branch -a", "for f in a b; do wc -l $f; done"},
		true: {"make", "./ls", "ls > a", "sort -o a a", "sort --out=a a", "uniq a b", "sed -i s/a/b/ a", "sed -n 'w b' a", "find . -delete", "find . -fprint a",
			"find . -exec tool {} +", "git diff --output=a", "git branch new", "git stash", "git -c core.pager=tool log", "PATH=. ls", "rg --pre tool x",
			"sort $OPTIONS a", "$TOOL", "ls | xargs tool", "echo 'open", "cat $(tool)", "python3 -c 'print(1)'"},
	} {
		for _, command := range commands {
			call := action.Command(command)
			if _, err := m.Decide(t.Context(), call, nil); err != nil || call.Changes != want {
				t.Errorf("%q: may change is %v (%v)", command, call.Changes, err)
			}
		}
	}
}
