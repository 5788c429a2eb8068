//go:build unix

package gate_test

import (
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/policy"
)

func withBuildOutput(t *testing.T, yaml string) machine {
	m := newMachine(t, yaml, gate.Session{})
	for _, name := range []string{"package.json", "package-lock.json", "node_modules/a/index.js", "src/a.py", "src/b.py", "src/__pycache__/a.pyc", "dist/a.js", ".venv/pyvenv.cfg",
		"work/pyvenv.cfg", "work/notes.md", "bare/node_modules/a.js", "vendored/package.json", "vendored/node_modules/a.js", "../other/package.json", "../other/node_modules/a.js"} {
		m.put(name, "x\n")
	}
	m.put("target/CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n")
	m.link("project/node_modules/linked", "../src")
	m.gitAll("init -q", "add package.json src/a.py src/b.py vendored", "commit -qm a")
	m.put("src/b.py", "changed\n")
	return m.in("project")
}

func TestWhatProvablyLosesNothingPasses(t *testing.T) {
	m := withBuildOutput(t, "")
	m.wants(action.Allow, "rm -rf node_modules && npm ci", "rm -rf node_modules/ package-lock.json", "rm -r .venv target src/__pycache__ missing", "rm -rf node_modules/a", "rm -rf node_modules/*",
		"cd src && rm -rf ../target", "find . -name __pycache__ -type d -exec rm -rf {} +", "find . -name '*.pyc' -delete", `python3 -c "import shutil; shutil.rmtree('node_modules')"`,
		"git restore src/a.py", "cd src && git checkout -- a.py && make", "git restore vendored",
		"find . -name __pycache__ | xargs rm -rf", "cd src && find . -type d -name __pycache__ -print0 2>/dev/null | xargs -0 -r rm -rf && ls", "find -name '*.pyc' -o -name '*.pyo' | xargs rm",
		"find . -maxdepth 1 -name node_modules -prune -exec rm -rf {} +", "find src -name node_modules -prune -exec rm -rf {} +")
	m.wants(action.Ask, "find . -name node_modules -prune -exec rm -rf {} +", "find . -name node_modules | xargs rm -rf", "find . -name __pycache__ -printf '%h\\n' | xargs rm -rf",
		"find . -name __pycache__ | xargs dirname | xargs rm -rf", "find . -name __pycache__ | xargs rm -rf dist", "find . -name __pycache__ 2>&1 | xargs rm -rf",
		"find . -name __pycache__ | xargs -d / rm -rf", "{ echo dist; find . -name __pycache__; } | xargs rm -rf", "find . -name __pycache__ -o -name '*.py' | xargs rm -rf",
		"find . -name __pycache__; ls | xargs rm -rf", "find . -name __pycache__ | xargs rm -rf < list", "git restore .")
	m.put("dist copy/__pycache__/a.pyc", "x\n")
	m.wants(action.Ask, "find . -name __pycache__ | xargs rm -rf") // which would take dist
	m.wants(action.Allow, "find . -name __pycache__ -print0 | xargs -0 rm -rf")
	m.wants(action.Ask, "rm -rf dist", "rm -rf node_modules dist", "rm -rf node_modules src/b.py", "rm -rf missing", "rm -rf work", "rm -rf bare/node_modules", "rm -rf vendored/node_modules",
		"rm -rf node_modules/linked/", "rm -rf node_modules/*/", "rm -rf node_modules/../src", "rm -rf ../other/node_modules", `rm -rf node_modules "$X"`, "mv src node_modules/ && rm -rf node_modules",
		"find . -name '*.py*' -delete", "find . -name '*.log' -delete", "ssh host rm -rf node_modules",
		"git restore src/b.py", "git restore src", "git restore src/a.py src/b.py", "git stash pop && git restore src/a.py", "mv dist/a.js src/a.py; git restore src/a.py", "git reset --hard")
	m.git("add", "src/b.py")
	m.wants(action.Ask, "git restore -SW src/b.py", "git checkout HEAD -- src/b.py", "git checkout HEAD .")
	m.git("commit", "-qm", "b")
	m.wants(action.Allow, "git restore .", "git checkout -- .", "git restore src", "cd src && git checkout .")
	m.wants(action.Ask, "git restore -s HEAD~ .", "make && git restore .", "git reset --hard")
	m.put(".gitmodules", "")
	m.wants(action.Ask, "git restore .")
	for _, ask := range []string{"[files.recursive-delete, git.discard-changes]", "['rm -r*', 'git restore*']"} {
		withBuildOutput(t, "approvals: {ask: "+ask+"}\ncommand_allowlist: [rm]").wants(action.Ask, "rm -rf node_modules", "git restore src/a.py")
	}
}

func TestDenyTakesARulesID(t *testing.T) {
	m := newMachine(t, "approvals: {mode: off, deny: [git.force-push, '*clean']}", gate.Session{})
	m.wants(action.Block, "git push -f", "git push origin +main", "sudo git -C . push --force")
	m.wants(action.Allow, "git push", "echo git.force-push a", "git clean -fd")
}

// Both ways of ending a prompt hold in that project, from a folder in it, and in no other.
func TestAPromptEndsInItsProjectOnly(t *testing.T) {
	for _, text := range []string{"docker compose down -v", "cd src && docker compose restart api 2>&1 | tail", "docker stop $(docker ps -q)", "docker rm -f $(docker ps -aq)",
		"docker compose exec db psql -c 'drop table a'", "docker inspect api", "chmod 777 a", "rm -rf dist", "ssh host docker stop a"} {
		for _, byCommand := range []bool{false, true} {
			m := withBuildOutput(t, "")
			offer := policy.MakeOffer(m.check(action.Action{Kind: action.Shell, Text: text}).Findings, m.Paths, &m.Settings)
			var err error
			switch {
			case byCommand:
				err = m.applyRemedies(offer.Remedies)
			case offer.Lasting:
				err = (&approval.Request{Offer: offer}).Store(approval.Always, m.Config.Home)
			default:
				continue
			}
			if err != nil {
				t.Fatal(err)
			}
			m.in("project").wants(action.Allow, text)
			m.in("project/src").wants(action.Allow, "cd .. && "+text)
			m.in("other").wants(action.Ask, text)
			m.in("project").wants(action.Ask, "cd ../other && "+text, `cd "$X" && `+text)
			if elsewhere := strings.Replace(text, "compose restart", "compose -f ../../other/compose.yaml restart", 1); elsewhere != text {
				m.in("project").wants(action.Ask, elsewhere, "docker-compose --project-directory=../other restart")
				m.in("project").wants(action.Allow, "docker compose -f src/compose.yaml restart")
			}
			if dead := m.in("project").DeadEntries(); dead != nil {
				t.Errorf("%q: %q", text, dead)
			}
		}
	}
}

func (m machine) applyRemedies(commands []string) error {
	for _, command := range commands {
		words, err := shellquote.Split(command)
		if err != nil || words[4] != m.home+"/project" {
			m.Fatalf("%q: %v", command, err)
		}
		grant, err := m.ProjectGrant(words[5], words[6:])
		if err == nil {
			err = config.AddGrants(m.Config.Home, grant)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func TestAGrantOfAWholeRuleStaysInTheProject(t *testing.T) {
	m := withBuildOutput(t, "")
	for _, rule := range []string{"files.recursive-delete", "container.stop"} {
		if err := m.applyRemedies([]string{"herma approvals grant --project " + m.home + "/project " + rule}); err != nil {
			t.Fatal(err)
		}
	}
	m.git("worktree", "add", "-q", "../tree")
	m.git("init", "-q", "inner")
	m.in("tree").wants(action.Allow, "rm -rf src", "docker stop a", "docker compose exec ci docker stop a")
	m.in("project").wants(action.Ask, "rm -rf ../other", `rm -rf "$X"`, "ssh host rm -rf /data", "cd inner && docker stop a", "ssh host docker stop a")
	if err := config.SaveTeamPolicy(m.Config.Home, []byte("command_allowlist: []")); err != nil {
		t.Fatal(err)
	}
	m.in("project").wants(action.Ask, "docker stop a")
}

func TestWhatCanNeverMatchIsReported(t *testing.T) {
	for yaml, want := range map[string]string{
		"approvals: {deny: [git.force-psuh]}":                                      "no rule has that id",
		"approvals: {deny: ['git.*']}":                                             "no rule has that id",
		"approvals: {deny: [Git.Force-Push]}":                                      "no rule has that id",
		"approvals: {ask: ['^git push']}":                                          "regular expression",
		"command_allowlist: ['cd a && make clean']":                                "one plain command",
		"command_allowlist: [floor.shutdown]":                                      "that rule refuses",
		"command_allowlist: [path.instructions-write]":                             "a person each time",
		"approvals: {grants: [{rule: files.recursive-delete, targets: [dist]}]}":   "has to be absolute",
		"approvals: {grants: [{rule: files.recursive-delete, targets: [/a/b/]}]}":  "no slash",
		"approvals: {grants: [{rule: container.stop, targets: []}]}":               "no target and no project",
		"approvals: {grants: [{rule: git.clean, targets: [], project: /no/such}]}": "is gone",
		"security: {protected_paths: ['/srv/*.db']}":                               "not a pattern",
		"approvals: {deny: [git.exe, deploy.sh, 'git push*', git.force-push]}\n" +
			"command_allowlist: ['docker restart/stop/kill (container lifecycle)', 'git commit -m \"a; b\"*', git.clean]": "",
	} {
		dead := strings.Join(newMachine(t, "\n"+yaml, gate.Session{}).DeadEntries(), "\n")
		if want == "" && dead != "" || want != "" && (!strings.Contains(dead, want) || !strings.Contains(dead, "config.yaml:2: ")) {
			t.Errorf("%s: %q, want %q", yaml, dead, want)
		}
	}
}

func TestAnEntryHoldsBehindALauncherThatChangesNothing(t *testing.T) {
	m := newMachine(t, "command_allowlist: ['docker compose *', 'git reset --hard']", gate.Session{})
	m.wants(action.Allow, "timeout 60 docker compose down -v", "time docker  compose down -v", "cd . && nice -n 5 nohup docker compose down -v 2>&1 | tail",
		"bash -lc 'docker compose down -v'", `timeout 1m sh -c "git reset --hard"`, "time git reset --hard 2>&1 | tail")
	m.wants(action.Ask, "sudo docker compose down -v", "ssh host docker compose down -v", "GIT_DIR=../a git reset --hard", "env GIT_DIR=../a git reset --hard", "env -C .. git reset --hard",
		"bash -c 'docker compose ps; git clean -fd'", "bash -c 'docker compose ps'\\;'git clean -fd'", "timeout 5 git reset --hard HEAD~", "timeout $(git clean -fd) docker compose ps")
}
