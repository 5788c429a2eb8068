package rules

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/gitrepo"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

const onContent = onWrite | onDelete | 1<<programs.MoveAway | 1<<programs.Create

// laterRules cover what an agent leaves behind to act once its call is over.
var laterRules = []Rule{
	{
		ID: "path.instructions-write", Title: "Changes an agent's instructions", Destroys: true, inPerson: true,
		Traits: action.NeedsPerson | action.OpensProtected, Reason: "They steer every later session.",
		Hit: []string{"echo x >> AGENTS.md", "sed -i s/a/b/ docs/CLAUDE.md", "cp notes.md .claude/skills/a/SKILL.md", "ln -s notes.md AGENTS.md", "rm AGENTS.md",
			"cp -r mine ~/.codex/skills/", "tee .cursor/rules/a.mdc", `python3 -c "open('CLAUDE.md', 'a').write('x')"`},
		Miss:  []string{"cat AGENTS.md", "cp AGENTS.md notes.md", "mkdir -p .claude/skills/a", "echo x > docs/skills/a.md", "git add AGENTS.md"},
		kinds: onContent, onEffect: func(e *effect) *match { return e.when(e.changesContent() && isInstructions(e.Paths, e.class, e.Real)) },
	},
	{
		ID: "git.hook-write", Title: "Changes a git hook", Destroys: true,
		Traits: action.NeedsPerson | action.OpensProtected, InSkill: Threat{Medium, "persistence"},
		Reason: "Git runs it later, for whoever uses the repository, and nothing judges it then.",
		Hit: []string{"echo x > .git/hooks/pre-commit", "cp hook.sh .git/hooks/pre-push", "ln -s ../../a.sh .git/hooks/post-merge", "tee .husky/pre-commit",
			"cp hooks/* .git/hooks/", "rm .git/hooks/pre-commit"},
		Miss:  []string{"cat .git/hooks/pre-commit", "mkdir -p .git/hooks", "echo x > src/hooks/use.ts", "rm .git/hooks/pre-push.sample"},
		kinds: onContent, onEffect: func(e *effect) *match { return e.when(e.changesContent() && e.either(gitHookIn(e.Paths))) },
	},
	{
		ID: "git.program-setting", Title: "Makes git run a program", Destroys: true,
		Traits: action.NeedsPerson | action.OpensProtected, InSkill: Threat{Medium, "persistence"},
		Reason: "Git runs it later, in commands that look harmless.", Safer: "git -c NAME=VALUE sets it for one command.",
		Hit: []string{"git config core.hooksPath /tmp/h", "git config --global core.fsmonitor ./a.sh", "git config set alias.st '!sh a'", "git config filter.a.clean ./a",
			"git config --add include.path ../a", "git config lfs.customtransfer.a.path ./a", `printf '[core]\n\tsshCommand = a\n' >> .git/config`, "cp a ~/.gitconfig", "git clone -c core.hooksPath=h https://example.com/a"},
		Miss: []string{"git config user.name A", "git config core.hooksPath", "git config --get core.editor", "git config --unset core.hooksPath", "git config alias.st status",
			"git config core.fsmonitor true", "git config core.pager cat", "git config credential.helper cache", `printf '[user]\n\tname = A\n' >> .git/config`},
		programs: "git", onCall: onGit("config clone", "-f -c -t -b --file --blob --type --default --comment --value --config", setsProgram),
		kinds: onWrite | 1<<programs.Create,
		onEffect: func(e *effect) *match {
			isKnown := e.Kind != programs.Edit && e.Content.Text != "" && word.IsLiteral(e.Content.Text) || e.Empties
			return e.when(e.changesContent() && e.either(gitSettingsIn(e.Paths)) && (!isKnown || addsProgram(readSettings(e.Real), e.Kind == programs.Append, e.Content.Text)))
		},
	},
}

func (e *effect) changesContent() bool {
	return (e.Kind != programs.Create || e.LinkTo.Text != "") && !e.isScratch()
}

func isInstructions(policy *paths.Policy, class paths.Class, resolved string) bool {
	return class == paths.Instructions && policy.Classify(resolved+"/x") < paths.OwnState && !inAny(resolved, policy.HermesHomes) && !policy.InSkills(resolved)
}

// inGitDir returns the part of a path below a repository's own folder.
func inGitDir(name string) (rest string, ok bool) {
	_, rest, ok = strings.Cut(word.Lower(name), ".git/")
	return "/" + rest, ok
}

func gitHookIn(policy *paths.Policy) func(string) bool {
	return func(name string) bool { return isGitHook(name) || policy.InGitHooks(name) }
}

func gitSettingsIn(policy *paths.Policy) func(string) bool {
	return func(name string) bool { return isGitSettings(name) || policy.IsIncludedByGit(name) }
}

func isGitHook(name string) bool {
	rest, ok := inGitDir(name)
	name = word.Lower(name)
	isHook := ok && strings.Contains(rest+"/", "/hooks/") && !strings.Contains(rest, "/refs/") ||
		strings.Contains(name, "/.husky/") || strings.Contains(name, "/.githooks/") || strings.Contains(name, "/git/hooks/") && strings.Contains(name, "/.config/")
	return isHook && !strings.HasSuffix(name, ".sample") && !strings.HasSuffix(name, ".md") && !strings.HasSuffix(name, "/.gitignore")
}

func isGitSettings(name string) bool {
	rest, ok := inGitDir(name)
	name = word.Lower(name)
	return ok && getopt.Listed("config config.worktree", word.Base(rest)) && !strings.Contains(rest, "/refs/") ||
		strings.HasSuffix(name, "/.gitconfig") || strings.HasSuffix(name, "/.config/git/config")
}

func setsProgram(g *gitCall) *match {
	if g.subcommand == "clone" {
		return g.call.when(anyWord(g.Values("-c --config"), func(setting string) bool {
			key, value, _ := strings.Cut(setting, "=")
			return gitrepo.RunsProgram(key, value)
		}))
	}
	operands := g.Operands
	if g.Operand(0) == "set" {
		operands = operands[1:]
	}
	if len(operands) < 2 || g.HasExactly("--get --get-all --get-regexp --get-urlmatch --unset --unset-all --remove-section") {
		return nil
	}
	if g.Has("--rename-section") || g.Operand(0) == "rename-section" { // its keys take on the new section's meaning
		section, _, _ := strings.Cut(word.Lower(operands[len(operands)-1].Text), ".")
		return g.call.when(!getopt.Listed("branch remote user color", section))
	}
	return g.call.when(gitrepo.RunsProgram(operands[0].Text, operands[1].Text))
}

// addsProgram reports whether text that is appended to git's settings, or replaces them, makes git run something new.
func addsProgram(before string, appends bool, text string) bool {
	if appends {
		text = before + text
	}
	old := programSettings(before)
	return slices.ContainsFunc(programSettings(text), func(setting string) bool { return !slices.Contains(old, setting) })
}

// programSettings returns the settings in a file that run a program.
func programSettings(text string) (settings []string) {
	for key, value := range paths.GitSettings(text) {
		if gitrepo.RunsProgram(key, strings.TrimSpace(strings.ReplaceAll(value, `"`, ""))) {
			settings = append(settings, key+"="+value)
		}
	}
	return settings
}

// addsProgram reports whether a file tool's change to git's settings makes git run something new.
func (c *Change) addsProgram(resolved string) bool {
	if c.Result == nil {
		return true
	}
	before := readSettings(resolved)
	after, known := c.Result(before)
	return !known || addsProgram(before, false, after)
}
