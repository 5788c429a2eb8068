package rules

import (
	"cmp"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/gitrepo"
	"github.com/herma-guard/herma/internal/analyze/word"
)

const pushValues = "-o --push-option --repo --receive-pack --exec"

// gitHistoryRules cover the loss of commits.
var gitHistoryRules = []Rule{
	{
		ID: "git.force-push", Title: "Overwrites history on a remote", Destroys: true,
		Traits: action.OutlivesContainer,
		Reason: "Commits that others pushed there can be lost.", Safer: "Push to a new branch, or pull and merge first.",
		Classes: []string{"git force push (rewrites remote history)", "git force push short flag (rewrites remote history)"},
		Hit: []string{"git push --force", "git push -uf origin main", "git push origin +HEAD:main", "git -C a push --force-with-lease=main",
			"git push --mirror backup", "git push origin main --forc"},
		Miss:     []string{"git push", "git push -u origin main", "git push --dry-run -f", "git push --follow-tags", "git push -o f"},
		programs: "git",
		onCall: onGit("push", pushValues, func(g *gitCall) *match {
			forced := g.Has("-f --force --mirror") || anyWord(g.Operands, func(ref string) bool { return strings.HasPrefix(ref, "+") })
			m := g.loses((forced || g.Has("--force-with-lease")) && !g.isDryRun(), g.pushed())
			if m != nil {
				m.careful = !forced
			}
			return m
		}),
	},
	{
		ID: "git.push-delete", Title: "Deletes a branch or a tag on a remote", Destroys: true,
		Reason:   "Commits that only it holds can be lost.",
		Hit:      []string{"git push origin --delete old", "git push origin :old", "git push -d origin v1", "git push --prune origin"},
		Miss:     []string{"git push origin a:b", "git push origin :", "git push -n -d origin old"},
		programs: "git",
		onCall: onGit("push", pushValues, func(g *gitCall) *match {
			deletes := g.Has("-d --delete --prune") || anyWord(g.Operands, func(ref string) bool { return len(ref) > 1 && ref[0] == ':' })
			return g.loses(deletes && !g.isDryRun(), g.pushed())
		}),
	},
	{
		ID: "git.branch-delete", Title: "Deletes a branch that may not be merged", Destroys: true,
		Traits: action.Recoverable,
		Reason: "Commits that only it holds lose their name.", Safer: "git branch -d refuses if anything would be lost.",
		Classes:  []string{"git branch force delete", "git branch force delete (long flags)", "git branch force delete (long flags, force-first)"},
		Hit:      []string{"git branch -D spike", "git branch --force --delete spike", "git branch -df spike", "git update-ref -d refs/heads/spike"},
		Miss:     []string{"git branch -d spike", "git branch -M main", "git branch --list -v"},
		programs: "git",
		onCall: onGit("branch update-ref", "-m", func(g *gitCall) *match {
			forced := g.Has("-D") || g.Has("-d --delete") && (g.Has("-f --force") || g.subcommand == "update-ref")
			return g.loses(forced, word.Join(g.Operands, " ").Text)
		}),
	},
	{
		ID: "git.branch-overwrite", Title: "Points a branch at another commit", Destroys: true,
		Traits: action.Recoverable,
		Reason: "Commits that only it holds lose their name.", Safer: "Give the new branch another name.",
		Hit:      []string{"git branch -f main HEAD~5", "git branch --force main origin/main", "git fetch origin +main:main"},
		Miss:     []string{"git branch -M main", "git checkout -B scratch", "git fetch origin main:main", "git fetch origin +main:refs/remotes/origin/main"},
		programs: "git", onCall: onGit("branch checkout switch fetch update-ref worktree", "", overwritesBranch),
	},
}

func (g *gitCall) pushed() string {
	if len(g.Operands) < 2 {
		return strings.TrimSpace(g.Operand(0) + " the current branch")
	}
	return word.Join(g.Operands, " ").Text
}

func overwritesBranch(g *gitCall) *match {
	switch g.subcommand {
	case "branch":
		forced, last := g.Has("-f --force -M -C") && !g.Has("-d -D --delete"), len(g.Operands)-1
		switch {
		case !forced || last < 0:
			return nil
		case g.Has("-m -M -c -C --move --copy") && last == 0:
			return g.strands(g.Operand(0), "HEAD")
		case g.Has("-m -M -c -C --move --copy"):
			return g.strands(g.Operand(1), g.Operand(0))
		case last > 0 && !g.isOnDisk(g.Operand(0)):
			return g.loses(true, g.Operand(0))
		}
		return g.strands(g.Operand(0), cmp.Or(g.Operand(1), "HEAD"))
	case "update-ref":
		branch, isBranch := strings.CutPrefix(g.Operand(0), "refs/heads/")
		return g.call.when(isBranch && !g.Has("-d") && g.strands(branch, g.Operand(1)) != nil)
	case "worktree":
		args := getopt.Spec{Values: "-b -B --reason"}.Parse(g.words)
		branch, forced := args.Value("-B")
		return g.call.when(forced && g.strands(branch.Text, cmp.Or(args.Operand(2), "HEAD")) != nil)
	case "fetch":
		return g.call.when(!g.HasExactly("--dry-run") && anyWord(g.Operands, func(refspec string) bool {
			_, local, _ := strings.Cut(refspec, ":")
			return strings.HasPrefix(refspec, "+") && local != "" && (!strings.HasPrefix(local, "refs/") || strings.HasPrefix(local, "refs/heads/"))
		}))
	}
	args := getopt.Spec{Values: "-b -B -c -C --create --force-create"}.Parse(g.words)
	branch, forced := args.Value("-B -C --force-create")
	if !forced || g.HasExactly("-f --force --discard-changes") { // with those, git.discard-changes reports the call
		return nil
	}
	return g.strands(branch.Text, cmp.Or(args.Operand(0), "HEAD"))
}

// strands is for the forms that mostly make a new branch, where only the disk can say that commits are lost.
func (g *gitCall) strands(branch, target string) *match {
	return g.loses(g.isOnDisk(branch) && gitrepo.Strands(g.dir, branch, target), branch)
}
