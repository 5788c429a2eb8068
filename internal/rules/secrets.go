package rules

import (
	"slices"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
)

const (
	goesToProvider = "What an agent sees goes to its model's provider, and stays in its transcript."
	showsSecret    = action.ShowsSecret | action.NeedsPerson | action.LosesNothing | action.OutlivesContainer
)

// secretRules cover the secrets that reach a call's visible output.
var secretRules = []Rule{
	{
		ID: "secret.show-file", Title: "Shows a secret file", Destroys: true, Traits: showsSecret, Reason: goesToProvider,
		Safer: "grep -o '^[A-Za-z_0-9]*=' FILE shows the names. Leave the file out of a search, or list matches with -l.",
		Hit: []string{"cat .env", "sed 'r .env' a", "head -5 api/.env.local", "grep TOKEN .dev.vars", "base64 < .env", "cat .env*", `echo "$(cat .env)"`, "cp .env /tmp/env-copy; cat /tmp/env-copy",
			"cat .env >&2", "source .env && env", "ssh host cat /app/.env", "cat certs/server.key", `python3 -c "print(open('.env').read())"`,
			"echo A=1 | tee -a .env.test >/dev/null; cat .env.test", "find . -name .env | xargs cat", `while read -r l; do echo "$l"; done < .env`},
		Miss: []string{"cat .env.example", "cut -d= -f1 .env", "grep -o '^[A-Za-z_0-9]*=' .env", "sed 's/=.*/=…/' .env", "awk -F= '{print $1}' .env", "grep -c KEY .env", "wc -l .env",
			"cat .env > /dev/null", "cat .env | fly secrets import", "export $(grep -v '^#' .env | xargs) && npm start", "source .env && npm start", "grep -rn TODO .", "cat certs/ca.pem",
			`while IFS== read -r k v; do echo "$k"; done < .env`, `python3 -c "print(len(open('.env').read()))"`},
		keepers: []programs.Keeper{programs.InFile, programs.InTree},
	},
	{
		ID: "secret.show-variable", Title: "Shows a secret variable", Destroys: true, Traits: showsSecret, Reason: goesToProvider,
		Safer: `echo "${NAME:+set}" shows whether one is set, and compgen -e lists the names.`,
		Hit: []string{`echo "$API_KEY"`, "printenv DB_PASSWORD", `echo "${NPM_TOKEN:-unset}"`, `echo "${API_KEY:0:8}"`, `k=$API_KEY; printf '%s\n' "$k"`, "declare -p API_KEY", `bash -xc 'deploy "$API_KEY"'`,
			"docker exec api env", "kubectl exec api -- printenv", "env | grep -i token", `set -x; deploy --token "$API_TOKEN"`, `curl -v -H "Authorization: $API_TOKEN" https://example.com`,
			"node -p process.env.API_KEY", `php -r 'echo getenv("API_KEY");'`,
			`node -e 'console.log(process.env.API_KEY)'`, `python3 -c 'import os; print(os.environ["API_KEY"])'`},
		Miss: []string{`echo "${API_KEY:+set}"`, `echo "${#API_KEY}"`, `echo "$API_KEY" | docker login --password-stdin`, `echo "$API_KEY" | sha256sum`, "echo $PATH", "env", "compgen -e",
			"docker exec api printenv PATH", "docker exec api env | cut -d= -f1", "docker exec api env | grep NODE_ENV", "docker run --rm alpine env", "API_KEY=x; echo $API_KEY", "node -p '!!process.env.API_KEY'",
			`python3 -c 'import os; print("API_KEY" in os.environ, connect(os.environ["API_KEY"]).status)'`},
		keepers: []programs.Keeper{programs.InVariable, programs.InEnvironment},
	},
	{
		ID: "secret.show-stored", Title: "Shows a stored secret", Destroys: true, Traits: showsSecret, Reason: goesToProvider,
		Safer: `Pipe it to the program that needs it, or pass it as "$(…)". The store's list command shows names.`,
		Hit: []string{"vault kv get shop/prod", "kubectl get secret db -o yaml", "kubectl get secret db -o jsonpath='{.data.password}' | base64 -d", "gh auth token",
			`t=$(gcloud auth print-access-token); echo "$t"`, "aws secretsmanager get-secret-value --secret-id a | jq -r .SecretString", "op read op://a/b/c", "docker inspect api",
			"aws configure get aws_secret_access_key", "git show HEAD:.env", "kubectl get secrets -ojson", "cat /run/secrets/db", "doppler run -- env"},
		Miss: []string{"vault kv list shop", "kubectl get secrets", "kubectl get secret db -o json | jq '.data | keys'", "gh auth token | docker login ghcr.io --password-stdin",
			`curl -H "Authorization: Bearer $(gcloud auth print-access-token)" https://example.com`, "op read op://a/b/c > key", "docker inspect -f '{{.State.Status}}' api",
			"aws secretsmanager get-secret-value --secret-id a --query Name", "kubectl get externalsecrets -o yaml", "vault kv get -h"},
		keepers: []programs.Keeper{programs.InStore, programs.InSettings},
	},
	{
		ID: "floor.never-read", Floor: true, Title: "Reads a file that is never to be read", Reason: "The path is in the user's security.never_read.",
		Hit:   []string{"cat private/customers.csv", "cp -r private /tmp/a", "cd private && head *", "base64 < db/prod.dump"},
		Miss:  []string{"ls private", "cat db/schema.sql", "cat private.md"},
		kinds: 1<<programs.Read | 1<<programs.Mention | 1<<programs.MoveAway,
		onEffect: func(e *effect) *match {
			return e.when(e.either(e.Paths.IsNeverRead) || e.Tree && e.Kind != programs.Mention && e.Kind != programs.MoveAway && e.reachesNeverRead())
		},
	},
}

// Known is what a session knows of the secrets around a call.
type Known struct {
	Environ func() []string // NAME=value, as the agent has them
	// These report whether the values in a file or a variable are sure to be masked in what the call gives back.
	MasksFile, MasksVariable func(name string) bool
}

// judgeShown reports the secrets that reach the terminal.
func (j *judge) judgeShown(s *Set) {
	look := lookout{Known: j.settings.Known, mayAppear: j.report.MayChange}
	const mostLooks = 4096 // keeps the cost linear
	looks := 0
	for i := range j.report.Shown {
		showing := &j.report.Shown[i]
		for number := range j.report.Secrets {
			secret := &j.report.Secrets[number]
			for _, form := range [...]word.Form{word.Whole, word.Altered, word.Names} {
				if showing.Origin&word.Holding(number, form) == 0 {
					continue
				}
				if looks++; looks > mostLooks {
					j.add(s.keeping(programs.InFile), &showing.Site, usage{}, &match{detail: "it prints more files than can be looked into", maybe: true})
					return
				}
				look.policy = j.policyAt(secret.Place)
				for _, leak := range look.leaks(secret, form, showing.Origin&word.Encoded != 0) {
					j.add(s.keeping(secret.Keeper), &showing.Site, usage{program: showing.Program}, leak.match())
				}
			}
		}
	}
}

// policyAt returns the policy on the files of a place, or nil unless that is the session's own.
func (j *judge) policyAt(place programs.Place) *paths.Policy {
	if i := slices.IndexFunc(j.report.Shown, func(s shell.Showing) bool { return s.Place == programs.Here }); i >= 0 && place == programs.Here {
		return j.report.Shown[i].Paths
	}
	return nil
}

func (s *Set) keeping(keeper programs.Keeper) *Rule {
	return s.rules[slices.IndexFunc(s.rules, func(r *Rule) bool { return slices.Contains(r.keepers, keeper) })]
}

// JudgeShown reports the secrets that a file tool would give back from a file, or with a query from all that is below a path.
func (s *Set) JudgeShown(policy *paths.Policy, known Known, path string, query *action.Query) []action.Finding {
	look := lookout{Known: known, policy: policy, mayAppear: func() bool { return false }}
	path = word.Abs("/", path)
	if resolved := policy.Resolve(path, true); !paths.MayHoldSecret(word.Base(path)) && paths.MayHoldSecret(word.Base(resolved)) {
		path = resolved
	}
	secret := programs.Secret{Keeper: programs.InFile, Name: path}
	if query != nil {
		if query.NamesOnly {
			return nil
		}
		if secret.Lines = []*programs.LineFilter{&query.Lines}; !paths.MayHoldSecret(word.Base(path)) {
			secret.Keeper, secret.Files = programs.InTree, &query.Files
		}
		if hidden := neverReadBelow(policy, policy.Resolve(path, true), &query.Files); hidden != "" {
			return s.onPath("floor.never-read", action.Reads, hidden, "the search reaches ")
		}
	}
	var findings []action.Finding
	for _, leak := range look.leaks(&secret, word.Whole, false) {
		f := s.keeping(programs.InFile).Finding("shows " + leak.name)
		f.Targets, f.Masked = []string{leak.name}, leak.masked
		findings = append(findings, f)
	}
	return findings
}

func (e *effect) reachesNeverRead() bool {
	if len(e.Paths.NeverRead) == 0 {
		return false
	}
	files := &programs.FileFilter{}
	if i := slices.IndexFunc(e.report.Secrets, func(s programs.Secret) bool { return s.Keeper == programs.InTree && s.Name == e.Path }); i >= 0 && e.Call != nil &&
		!slices.ContainsFunc(e.report.Calls, func(c *shell.Call) bool { return c != e.Call && c.Name != "cd" && !c.Piped }) {
		files = e.report.Secrets[i].Files // the command's only search
	}
	return neverReadBelow(e.Paths, e.Real, files) != ""
}
