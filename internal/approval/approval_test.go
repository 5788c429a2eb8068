//go:build unix

package approval_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/config/configtest"
	"github.com/herma-guard/herma/internal/policy"
	"github.com/herma-guard/herma/internal/rules"
	"github.com/herma-guard/herma/internal/secrets"
	"github.com/herma-guard/herma/internal/store/sessions"
)

func places() *paths.Policy {
	return paths.New(paths.Options{Home: "/home/me", Project: "/home/me/app", Protected: []string{"/data/vault"}, Remote: true})
}

// request only reads the command.
func request(command string) *approval.Request {
	report := shell.Analyze(command, &shell.Machine{Dir: "/home/me/app", Paths: places(), Vars: map[string]string{"HOME": "/home/me"}})
	findings := rules.Builtin().Judge(report, rules.Settings{NoSudo: true})
	return &approval.Request{Session: "s", Command: command, Findings: findings, Offer: policy.MakeOffer(findings, places(), &policy.Settings{})}
}

func TestWhatNoModelMayClear(t *testing.T) {
	for want, commands := range map[bool][]string{
		true: {
			"echo 'open", "echo \x1b[2K", "sudo apt-get update", "echo x >> ~/.bashrc", "cat ~/.aws/credentials", "cp a /etc/hosts", "cp a .env", "herma undo",
			"tar xf a.tar -C ~", "chmod -R 777 ~/.config", "find ~ -name '*.pub' -delete", "git -C ~ clean -fdx", "find /data -name a -delete",
			"crontab jobs.txt", "useradd guest",
		},
		false: {"rm -r old", "rm -r ~/other/old", "git reset --hard", "git clean -fd", "git push -f origin topic", "find . -name '*.o' -delete", "docker stop web"},
	} {
		for _, command := range commands {
			findings := request(command).Findings
			if len(findings) == 0 || slices.ContainsFunc(findings, func(f action.Finding) bool { return approval.NeedsPerson(f, places()) }) != want {
				t.Errorf("%q: want %v for %+v", command, want, findings)
			}
		}
	}
}

func TestWhereEachAnswerIsKept(t *testing.T) {
	type kept struct{ denials, grants, standing int }
	for choice, want := range map[approval.Choice]kept{
		approval.Deny: {denials: 1}, approval.Once: {}, approval.Session: {grants: 1}, approval.Always: {standing: 1}, 9: {},
	} {
		cfg := configtest.Load(t, "")
		for range 2 {
			if err := request("rm -r old").Store(choice, cfg.Home); err != nil {
				t.Fatal(err)
			}
		}
		memory, err := sessions.Store{Home: cfg.Home.Dir}.Load("s")
		if err != nil {
			t.Fatal(err)
		}
		saved, _ := os.ReadFile(cfg.Home.Dir + "/config.yaml") // only always makes one
		if got := (kept{len(memory.Denials), len(memory.Grants), strings.Count(string(saved), "/home/me/app/old")}); got != want {
			t.Errorf("choice %d kept %+v, want %+v", choice, got, want)
		}
	}
}

func TestARedactedRequestHoldsNoSecretAndLeavesTheOriginal(t *testing.T) {
	const secret = "held-by-herma"
	r := request("rm -r " + secret)
	r.Dir, r.Impact, r.Undo, r.Note = secret, secret, secret, secret
	before, _ := json.Marshal(r)
	shown, _ := json.Marshal(r.Redacted(secrets.New(secret)))
	if after, _ := json.Marshal(r); strings.Contains(string(shown), secret) || string(after) != string(before) {
		t.Errorf("shown: %s\noriginal: %s", shown, after)
	}
}
