//go:build unix

package gate

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/policy"
)

const stripe, nested, outside = "mk_4eC39HqLyjWDarjtT1zd", "n3st3d-Zq8Lm3Vx7T", "0uts1de-Kd9Rw4Hn6"

// shop is a project with secrets.
type shop struct {
	*testing.T
	*Gate
	dir string
}

func newShop(t *testing.T, settings string) *shop {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	s := &shop{T: t, dir: root + "/shop"}
	for name, text := range map[string]string{
		".git/HEAD": "ref: refs/heads/main\n", ".env": "PORT=3000\nSTRIPE_KEY=" + stripe + "\n", "services/api/.env": "API_TOKEN=" + nested + "\n",
		"../other/.env": "FAR_KEY=" + outside + "\n", "../.hermes/config.yaml": settings, "pay.py": "key = '" + stripe + "'\nn = 1\n",
		"doc.md": "Set token = ghp_Zq8Lm3Vx7Tb2Kd9Rw4Hn6Ys1\n", "draft": "STRIPE_KEY=[REDACTED:STRIPE_KEY]\n",
	} {
		s.write(name, text)
	}
	cfg, err := config.Load(config.Home{Dir: root + "/.hermes", Root: root + "/.hermes", User: root}, []string{"DEPLOY_TOKEN=d3pl0y-me-now", "PIN=4711", "PORT=80"})
	if err != nil {
		t.Fatal(err)
	}
	s.Gate = New(cfg, Session{Dir: s.dir})
	return s
}

func (s *shop) write(name, text string) {
	path := filepath.Join(s.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
		s.Fatal(name, err)
	}
}

func (s *shop) judge(call *action.Call) policy.Decision {
	decision, err := s.Decide(s.Context(), call, nil)
	if err != nil {
		s.Fatal(err)
	}
	return decision
}

func TestTheRedactorFollowsTheProjectsFiles(t *testing.T) {
	s := newShop(t, "")
	all := strings.Join([]string{stripe, nested, outside, "d3pl0y-me-now", "r0tated-Ys1Fc5Gp"}, " ")
	if got := s.Redactor().Redact(all); got != "[REDACTED:STRIPE_KEY] [REDACTED:API_TOKEN] "+outside+" [REDACTED:DEPLOY_TOKEN] r0tated-Ys1Fc5Gp" {
		t.Errorf("got %q", got)
	}
	s.write(".env", "NEW_KEY=r0tated-Ys1Fc5Gp")
	got := s.RedactorFor(action.Command("cd ../other && cut -d= -f2 .e*")).Redact(all)
	if got != "[REDACTED:STRIPE_KEY] [REDACTED:API_TOKEN] [REDACTED:FAR_KEY] [REDACTED:DEPLOY_TOKEN] [REDACTED:NEW_KEY]" {
		t.Errorf("got %q", got)
	}
	if got := s.RedactorFor(action.Command("cat gone/.env; rm gone/.env")).Redact("PORT=80\nGONE=a1b2c3d4e5\n"); got != "PORT=80\nGONE=[REDACTED:GONE]\n" {
		t.Errorf("got %q", got)
	}
}

func TestMaskingIsPromisedOnlyWhereItIsSure(t *testing.T) {
	s := newShop(t, "")
	s.write("a/b/c/d/.env", "DEEP_KEY=d33p-d0wn-h3r3")
	for _, c := range []struct {
		command, file string
		want          bool
	}{
		{"cat .env", ".env", true}, {"grep -r KEY .", "services/api/.env", true}, {"cat ../other/.env", "../other/.env", true},
		{"echo A=1 >> .env; cat .env", ".env", true}, {"cat a/b/c/d/.env", "a/b/c/d/.env", true},
		{"grep -r KEY .", "a/b/c/d/.env", false}, {"cat .env; rm .env", ".env", false}, {"cat services/api/.env; mv services old", "services/api/.env", false},
	} {
		call := action.Command(c.command)
		if path := filepath.Join(s.dir, c.file); s.MasksFile(call, path) {
			t.Errorf("%s: promised for a way in that does not mask", c.command)
		} else if call.Masked = true; s.MasksFile(call, path) != c.want {
			t.Errorf("%s: want %v", c.command, c.want)
		}
	}
	call := &action.Call{Masked: true}
	if names := s.SecretVariables(); !slices.Equal(names, []string{"DEPLOY_TOKEN", "PIN"}) || !s.MasksVariable(call, "DEPLOY_TOKEN") || s.MasksVariable(call, "PIN") {
		t.Errorf("got %v", names)
	}
	if newShop(t, "security: {redact_secrets: false}").judge(call); call.Masked {
		t.Error("masking is promised while it is switched off")
	}
}

func TestAPlaceholderNeverReplacesASecret(t *testing.T) {
	s := newShop(t, "approvals: {mode: off}")
	write := func(name, text string) *action.Call {
		return &action.Call{Actions: []action.Action{{Kind: action.Write, Text: name, Content: text, Result: func(string) (string, bool) { return text, true }}}}
	}
	loose := write(".env", "STRIPE_KEY=[REDACTED:STRIPE_KEY]\nA=1")
	loose.Actions[0].Result = func(before string) (string, bool) { return before, false }
	for want, calls := range map[action.Verdict][]*action.Call{
		action.Block: {
			write(".env", "PORT=1\nSTRIPE_KEY=[REDACTED:STRIPE_KEY]\n"), write(".env.local", "STRIPE_KEY=[REDACTED]"), loose,
			write("pay.py", "api = \"[REDACTED:STRIPE_KEY]\"\n"), write("doc.md", "Set token = [REDACTED]\nMore."),
			action.Command("cat > .env <<'EOF'\nSTRIPE_KEY=[REDACTED:STRIPE_KEY]\nEOF"), action.Command("echo 'STRIPE_KEY=[REDACTED]' | tee -a .env"),
			action.Command("echo STRIPE_KEY=[REDACTED:STRIPE_KEY] > .env"), action.Command("cp draft .env"),
			action.Command("sed -i 's/^STRIPE_KEY=.*/STRIPE_KEY=[REDACTED:STRIPE_KEY]/' .env"), action.Command(`sed -i "s/key = .*/key = '[REDACTED]'/" pay.py`),
			action.Command("sed 's/=.*/=[REDACTED]/' .env > new && mv new .env"), action.Command(`python3 -c "open('.env','w').write('STRIPE_KEY=[REDACTED]')"`),
		},
		action.Allow: {
			write("notes.md", "Keys show as [REDACTED:STRIPE_KEY]."), write("doc.md", "Set token = ghp_Zq8Lm3Vx7Tb2Kd9Rw4Hn6Ys1\nIt shows as [REDACTED]."),
			write(".env.example", "STRIPE_KEY=[REDACTED]"), write("pay.py", "key = os.environ['K'] # logged as [REDACTED]\n"),
			action.Command("echo A=1 >> .env"), action.Command("sed -i 's/^STRIPE_KEY=.*/STRIPE_KEY=new/' .env"), action.Command("echo '# [REDACTED] is a mask' >> .env"),
			action.Command(`sed -i 's/\[REDACTED\]/x/' .env`), action.Command("sed 's/=.*/=[REDACTED]/' .env > .env.example"),
			action.Command("echo 'key = [REDACTED]' >> pay.py"),
		},
	} {
		for _, call := range calls {
			if got := s.judge(call); got.Verdict != want || want == action.Block && !slices.ContainsFunc(got.Findings, func(f action.Finding) bool { return f.Rule == "secret.placeholder-write" }) {
				t.Errorf("%s %s: got %v", call.Text(), call.Actions[0].Content, got)
			}
		}
	}
}

func TestACallIsShownWithoutItsPasswords(t *testing.T) {
	s := newShop(t, "")
	forms, err := os.ReadFile("testdata/passwords.txt")
	if err != nil {
		t.Fatal(err)
	}
	for form := range strings.Lines(string(forms)) {
		form = strings.ReplaceAll(strings.TrimSpace(form), "⏎", "\n")
		for _, password := range []string{"hunter", "Tr0ub4dor_3", "zq"} {
			text := strings.ReplaceAll(form, "PW!", password)
			if got, want := s.Shown(action.Command(text)), strings.ReplaceAll(form, "PW!", "[REDACTED]"); got != want {
				t.Errorf("%s\n got %s", text, got)
			}
		}
	}
	for text, want := range map[string]string{
		`mysql -p'a b"c' shop`: `mysql -p'[REDACTED]' shop`, `sshpass -p a\ b\$c ssh h`: `sshpass -p [REDACTED] ssh h`, `mysql -p"ab"'cd' x`: `mysql -p"[REDACTED]' x`,
		"mysql -uroot -proot -e 'drop database root'": "mysql -uroot -p[REDACTED] -e 'drop database root'",
		"deploy " + nested:                            "deploy [REDACTED:API_TOKEN]", "mysql -pab*d x": "mysql -p[REDACTED] x",
		`echo 'password="'; rm -r x; echo '"'`: "", "sshpass -p '; rm -r x' true -p ; rm -r x": "",
		"mkdir -p x": "", "ssh -p 22 h": "", "docker run -p 80:80 -u 1000:1000 app": "", "mysql -p shop": "", "psql --password shop": "", "cp -p a b": "",
		`curl -u "bob:$PW" https://h`: "", "docker login --password-stdin h < f": "", "kubectl delete secret shop": "", "git log --author=bob": "",
		"grep -rn password src": "", "ansible-playbook --ask-pass site.yml": "", "gcloud secrets versions destroy 1 --secret shop": "", "sort --key 2 f": "",
	} {
		if got := s.Shown(action.Command(text)); got != want && (want != "" || got != text) {
			t.Errorf("%s\n got %s", text, got)
		}
	}
	call := &action.Call{Tool: "db", Arguments: []byte(`{"user":"bob","password":"a\u003cb","run":["sshpass","-p","zq"],"sql":"ALTER USER u PASSWORD 'x\u0026y'"}`)}
	if got := s.Shown(call); got != `db {"user":"bob","password":"[REDACTED]","run":["sshpass","-p","[REDACTED]"],"sql":"ALTER USER u PASSWORD '[REDACTED]'"}` {
		t.Errorf("got %s", got)
	}
}

func TestAGrantThatWasSavedWithAPasswordStillMatches(t *testing.T) {
	const settings = "approvals:\n  ask: ['mysql *']\n  grants: [{rule: user.ask, targets: ['mysql -phunter shop']}]"
	s := newShop(t, settings)
	if got := s.judge(action.Command("mysql -phunter shop")); got.Verdict != action.Allow {
		t.Errorf("got %v", got)
	}
	if got := s.judge(action.Command("mysql -phunter bank")); got.Verdict != action.Ask || got.Findings[0].Targets[0] != "mysql -p[REDACTED] bank" {
		t.Errorf("got %v", got)
	}
}
