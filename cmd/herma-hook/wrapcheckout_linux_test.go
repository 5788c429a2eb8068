package main

import (
	"io"
	"slices"
	"strings"
	"testing"
)

// clean is a function for scripts. It ends one if git sees a change.
const clean = `clean() { ! git status -s 2>&1 | grep . || exit 1; }; `

// withBranches has three branches whose agents' settings and skills differ, and is on main.
func withBranches(t *testing.T) *user {
	u := wrapUser(t, "git")
	if u == nil {
		return nil
	}
	u.sh(`git init -qb main; git config user.name a; git config user.email a@example.com; git add .; git commit -qm none; git branch none
		mkdir -p .claude/skills/a .claude/skills/b; echo mine | tee .mcp.json .claude/settings.json .claude/skills/a/SKILL.md .claude/skills/b/SKILL.md
		git add .; git commit -qm mine; git checkout -qb theirs; mkdir -p .agents/skills/c .codex; ln -s ../.agents/skills .codex/skills
		echo theirs | tee .mcp.json opencode.json .claude/skills/a/SKILL.md .agents/skills/c/SKILL.md notes; git rm -q .claude/settings.json
		git add .; git commit -qm theirs; git checkout -q main`)
	return u
}

func (u *user) wrapScript(script string) string {
	u.Helper()
	out, status := u.wrap("--", "sh", "-ec", clean+fails+script)
	if status != 0 {
		u.Fatalf("%s: status %d\n%s", script, status, out)
	}
	return out
}

// asWrapper runs herma as the user who wraps, whose id the checkpoints hold.
func (u *user) asWrapper(command string) {
	u.Helper()
	if out, status := u.run("", "unshare", append(slices.Clone(unprivileged), bin+"/herma", command)...); status != 0 {
		u.Fatalf("%s: status %d\n%s", command, status, out)
	}
}

const listSettings = "find .mcp.json opencode.json .claude .agents .codex -type l -print -o -type f -exec grep -H '' {} + 2>/dev/null | sort"

func TestWrapLetsGitChangeSettingsOnlyInside(t *testing.T) {
	u := withBranches(t)
	if u == nil {
		return
	}
	mine := u.sh(listSettings)
	for _, script := range []string{
		"git checkout -q theirs", "git pull -q . theirs", "git reset -q --hard theirs", "git cherry-pick theirs >/dev/null",
		"git checkout -q none; clean; git checkout -q main; clean; git checkout -q theirs",
		"echo a >a; git add a; git commit -qm a; git rebase -q theirs", "echo a >a; git add a; git commit -qm a; git merge -q --no-edit theirs",
	} {
		out := u.wrapScript(script + `; clean; cat .mcp.json opencode.json .claude/skills/a/SKILL.md .codex/skills/c/SKILL.md .claude/skills/b/SKILL.md
			for name in .mcp.json opencode.json .claude/skills/a/SKILL.md .agents/skills/new; do fails sh -c "echo planted >$name"; done; fails rm .mcp.json
			echo more >>notes; git add -A; git commit -qm more; git show --name-only --format=tformat:only:`)
		u.wants(out, "theirs\ntheirs\ntheirs\ntheirs\nmine\nonly:\n\nnotes\nherma:", "changed by git only inside", ".mcp.json")
		if now := u.sh(listSettings); now != mine {
			t.Errorf("%s: outside there is %s", script, now)
		}
		u.asWrapper("undo")
		if out := u.wrapScript("clean; git branch --show-current; cat .mcp.json") + u.sh("git status -s"); out != "main\nmine\n" {
			t.Fatalf("%s: after the undo: %s", script, out)
		}
	}
}

func TestWrapShowsGitsVersionsUntilThePersonActs(t *testing.T) {
	u := withBranches(t)
	if u == nil {
		return
	}
	cmd, out := u.startWrapped(await + clean + "echo ready; await '[ -e notes -a ! -e .git/index.lock ]'; clean; cat opencode.json")
	u.wrapScript("git checkout -q theirs")
	if rest, _ := io.ReadAll(out); cmd.Wait() != nil || !strings.HasPrefix(string(rest), "theirs\n") {
		t.Errorf("a run at the same time: %s", rest)
	}
	u.wants(u.wrapScript("cat .mcp.json; clean; cat .mcp.json"), "mine\ntheirs\n", "only inside")
	u.sh("echo edited >.mcp.json")
	u.wants(u.wrapScript("git status -s; cat .mcp.json"), " M .mcp.json\nedited\n")
	u.sh("git restore .; git clean -qf")
	if out := u.wrapScript("clean; cat .mcp.json; git checkout -q main; git checkout -q theirs"); strings.Contains(out, "only inside") {
		t.Errorf("there and back: %s", out)
	}
	u.wants(u.sh("git status -s; cat .mcp.json"), "theirs\n")
}

func TestWrapKeepsThePersonsEditsFromGit(t *testing.T) {
	u := withBranches(t)
	if u == nil {
		return
	}
	u.sh("echo edited | tee .mcp.json .claude/skills/a/new; mkdir .vscode; echo edited >.vscode/tasks.json; echo .vscode >>.git/info/exclude")
	edited := u.sh(listSettings)
	u.wants(u.wrapScript("git stash -qu; clean"), "only inside")
	if out := u.wrapScript("git stash pop -q; git clean -qfdX; " + listSettings); !strings.HasPrefix(out, edited) || strings.Contains(out, "only inside") {
		t.Errorf("the next run finds %s", out)
	}
	if u.wrapScript("git reset -q --hard; git clean -qfdx; clean"); u.sh(listSettings) != edited || !u.has("project/.vscode/tasks.json") {
		t.Error("they have changed outside")
	}
}

func TestWrapKeepsGitsVersionsInStepWithAnUndo(t *testing.T) {
	u := withBranches(t)
	if u == nil {
		return
	}
	u.wrapScript("git checkout -q theirs")
	u.asWrapper("undo")
	u.wants(u.wrapScript("clean; cat .mcp.json"), "mine")
	u.asWrapper("redo")
	u.wants(u.wrapScript("clean; cat .mcp.json"), "theirs")
	if u.wrapScript("git checkout -q main"); u.has("project/.agents") || u.has("project/.codex") {
		t.Errorf("it has left %s", u.sh("ls -A"))
	}
	u.asWrapper("undo")
	u.wants(u.wrapScript("clean; cat .codex/skills/c/SKILL.md; git checkout -q none; git reset -q theirs; git restore .; clean"), "theirs")
	u.wrapScript("clean")
}

func TestWrapLetsARebaseRunBesideOtherRuns(t *testing.T) {
	u := withBranches(t)
	if u == nil {
		return
	}
	u.sh("for i in $(seq 10); do for text in other mine; do echo $text >.mcp.json; git commit -qam $text; done; done")
	cmd, out := u.startWrapped(clean + "echo ready; git rebase -qf none && clean; status=$?; : >over; exit $status")
	for !u.has("project/over") {
		u.wrap("true")
	}
	if rest, _ := io.ReadAll(out); cmd.Wait() != nil {
		t.Error(string(rest))
	}
}

func TestWrapLeavesNoStandInForGitsVersionAfterAKill(t *testing.T) {
	u := withBranches(t)
	if u == nil {
		return
	}
	cmd, _ := u.startWrapped("git checkout -q theirs; echo ready; sleep 60")
	_, _ = cmd.Process.Kill(), cmd.Wait()
	u.sh(await + "await '[ ! -e opencode.json -a ! -e .agents/skills -a ! -e .codex/skills ]'")
	u.wrapScript("clean")
	u.sh("git checkout -qf main")
	u.wrapScript("clean")
}

func TestWrapKeepsWhatHermaRunsFromBeingPlanted(t *testing.T) {
	u := wrapUser(t, "git")
	if u == nil {
		return
	}
	u.env[1] = "PATH=" + u.project + "/.venv/bin:" + u.env[1][len("PATH="):]
	u.wrapScript(`mkdir -p .venv/bin ready/bin; : >.venv/bin/python; for name in git tirith bash herma; do fails touch .venv/bin/$name; done
		rm -r .venv; : >ready/bin/git; fails mv ready .venv; fails ln -s ready .venv/bin/git`)
}

func TestWrapStartsNoAgentWhoseHookIsSwitchedOff(t *testing.T) {
	u := withBranches(t)
	if u == nil {
		return
	}
	const off = `{"hooksConfig": {"enabled": false}, "disableAllHooks": true, "plugins": ["-herma"]}`
	u.sh("mkdir ~/bin; for name in gemini copilot opencode; do cp /bin/sh ~/bin/$name; done")
	for agent, settings := range map[string]string{"gemini": ".gemini/settings.json", "copilot": ".github/copilot/settings.json", "opencode": "opencode.json"} {
		u.write("project/"+settings, off)
		if out, status := u.wrap(u.home+"/bin/"+agent, "-c", "echo ran"); status != 125 || !strings.Contains(out, settings) {
			t.Errorf("%s: status %d, %s", agent, status, out)
		}
	}
	u.sh("git checkout -qb off; git add .; git commit -qm off; git checkout -q main")
	u.wrapScript("git checkout -q off; test -s .gemini/settings.json")
	u.wrapScript("git status >/dev/null; test ! -e .gemini/settings.json")
	u.project += "/scratch"
	u.wrapScript("mkdir .gemini; fails touch .gemini/settings.json; fails touch .mcp.json")
}
