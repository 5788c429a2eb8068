package rules

import (
	"cmp"
	"context"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/gitrepo"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/secrets"
)

// publishRules keep secrets out of what others will read.
var publishRules = []Rule{
	{
		ID: "secret.commit", Title: "Stages or commits a secret", Destroys: true,
		Traits: action.NeedsPerson | action.LosesNothing,
		Reason: "It stays in the history, and goes wherever that is pushed.", Safer: "Add the file to .gitignore, or name the files to stage.",
		Hit:      []string{"git add -f .env", "git add certs/server.key", "git -C api add .env.production", "git commit -m keys .dev.vars", "git add .env*", "git update-index --add .env"},
		Miss:     []string{"git add .env.example", "git add -A", "git commit -am 'Ignore .env'", "git add -n .env", "git rm --cached .env", "git add . ':!.env'", "git add certs/ca.pem"},
		programs: "git",
		onCall:   onGit("add stage commit update-index", "-m -F -C -c -t --message --file --author --date --fixup --squash --trailer --template --reuse-message", commitsSecret),
	},
	{
		ID: "secret.in-message", Title: "Puts a secret or a command's output in a message", Destroys: true,
		Traits: action.NeedsPerson | action.LosesNothing,
		Reason: "Others will read it. In double quotes, backticks run a command and paste in what it prints.", Safer: "Put the text in single quotes, or in a here-document with <<'EOF'.",
		Hit: []string{"git commit -m \"Run `make deploy` first\"", "gh pr create --body \"See `env`\"", "git commit -F - <<EOF\nUse `ls`\nEOF",
			"gh issue comment 1 -b \"$(cat <<EOF\nUse `ls`\nEOF\n)\"", `git commit -m "Use $API_KEY"`, `gh issue create --body "$(cat .env)"`},
		Miss: []string{"git commit -m 'Run `make deploy` first'", "git commit -m \"$(cat <<'EOF'\nRun `make`\nEOF\n)\"", "git commit -m \"Run \\`make\\`\"",
			`git commit -m "Release $(date +%F)"`, "git log --since \"`date`\"", `gh secret set A --body "$API_KEY"`},
		programs: "git gh glab hub jj hg svn tea", onCall: publishesOutput,
	},
}

func publishesOutput(c *call) *match {
	const messageOptions = "-m -b -t -d -n -c -f -F --message --body --title --description --notes --comment --subject --field --raw-field"
	args := c.parse(messageOptions)
	message := word.Join(append(args.Values(messageOptions), word.Word{Text: c.Stdin.Text, Origin: c.Stdin.Origin}), "\n")
	origin := message.Origin
	if !c.says("commit|ci|describe|tag|notes|merge|stash|revert|issue|pr|mr|release|discussion|comment|pull-request") && (!c.says("api") || origin&word.Backquoted == 0) {
		return nil
	}
	m := c.whole()
	if m.maybe = true; origin&word.Backquoted != 0 {
		m.detail = "backticks in " + c.Name + "'s message run a command"
		return m
	}
	look := lookout{Known: c.settings.Known, policy: c.Paths, mayAppear: c.report.MayChange}
	if name := look.first(c.report.Secrets, origin); name != "" {
		return &match{detail: c.Name + "'s message holds ", targets: []string{name}}
	}
	if c.holdsKnownValue(message.Text) {
		return &match{detail: c.Name + "'s message holds a secret of the project or the environment"}
	}
	return nil
}

func (c *call) holdsKnownValue(text string) bool {
	return secrets.MayHoldValue(text) && !c.Paths.Remote && namedValues(c.knownValues(c.Paths.Project), text) != nil
}

// first names a secret that text of some origin holds, or returns "".
func (l *lookout) first(numbered []programs.Secret, origin word.Origin) string {
	for number := range numbered {
		if origin&(word.Holding(number, word.Whole)|word.Holding(number, word.Altered)) != 0 {
			if found := l.leaks(&numbered[number], word.Whole, false); found != nil {
				return found[0].name
			}
		}
	}
	return ""
}

func commitsSecret(g *gitCall) *match {
	if g.HasExactly("--dry-run") || g.subcommand != "commit" && g.isDryRun() || g.subcommand == "update-index" && !g.Has("--add") {
		return nil
	}
	m := &match{detail: "git " + g.subcommand + " takes in "}
	var pathspecs []string
	isSeen := g.call.Place == programs.Here && !g.call.Paths.Remote && word.IsLiteral(g.dir) && exists(g.dir)
	for _, operand := range g.Operands {
		pathspec := word.Unglob(operand.Text)
		isNamed := !strings.HasPrefix(pathspec, ":") && isSecretPattern(word.Base(pathspec))
		if file := word.Abs(g.dir, pathspec); isNamed && (!isSeen || word.HasHole(file)) {
			m.targets = append(m.targets, file)
		}
		if word.HasHole(pathspec) {
			pathspec = "."
		}
		pathspecs = append(pathspecs, pathspec)
	}
	if isSeen {
		m.targets = append(m.targets, g.secretsTakenIn(pathspecs)...)
	}
	if len(m.targets) == 0 {
		return nil
	}
	return m
}

// secretsTakenIn returns the files whose secrets git would record.
func (g *gitCall) secretsTakenIn(pathspecs []string) (found []string) {
	const patience = 5 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	takes := func(file string) bool { // without git's word for it
		return g.subcommand != "commit" && (g.Has("-A --all") && len(pathspecs) == 0 || slices.ContainsFunc(pathspecs, func(pathspec string) bool {
			return word.Within(file, word.Abs(g.dir, pathspec)) || word.Match(word.Glob(word.Abs(g.dir, pathspec)), file)
		}))
	}
	found = g.secretsWritten(takes)
	repo, err := gitrepo.Open(ctx, g.dir)
	var names []string
	if err == nil {
		names, err = g.takenIn(ctx, repo, pathspecs)
	}
	if err != nil { // as when the same command makes the repository
		return append(found, slices.DeleteFunc(secrets.FilesBelow(g.dir), func(file string) bool {
			return !takes(file) || !showsSecretOf(file, &programs.Secret{}, word.Whole) || !g.Has("-f --force") && gitrepo.IsIgnoredIn(g.dir, file)
		})...)
	}
	var known *secrets.Redactor
	for _, name := range names {
		file := path.Join(repo.Top, name)
		if paths.MayHoldSecret(word.Base(file)) && showsSecretOf(file, &programs.Secret{}, word.Whole) {
			found = append(found, file)
			continue
		}
		if known == nil {
			known = g.call.knownValues(repo.Top)
		}
		if added := namedValues(known, readSmall(file)); len(added) > 0 {
			committed, _ := repo.Text(ctx, "cat-file", "blob", "HEAD:"+name) // a new file has none
			if old := namedValues(known, committed); slices.ContainsFunc(added, func(name string) bool { return !slices.Contains(old, name) }) {
				found = append(found, file)
			}
		}
	}
	return found
}

// takenIn lists the files whose content git would record.
func (g *gitCall) takenIn(ctx context.Context, repo *gitrepo.Repo, pathspecs []string) ([]string, error) {
	options := []string{"--modified"}
	isCommit := g.subcommand == "commit"
	if !isCommit && !g.Has("-u --update") {
		if options = append(options, "--others"); !g.Has("-f --force") && g.subcommand != "update-index" {
			options = append(options, "--exclude-standard")
		}
	}
	var names []string
	if isCommit {
		args := append([]string{"diff", "--cached", "--name-only", "-z", "--no-relative", "--no-renames", "--no-ext-diff", "--diff-filter=d", "--ignore-submodules", "--"}, pathspecs...)
		staged, err := repo.Records(ctx, args...)
		if names = staged; err != nil || len(pathspecs) == 0 && !g.Has("-a --all") {
			return names, err
		}
	}
	if len(pathspecs) == 0 {
		pathspecs = []string{":/"}
	}
	changed, err := repo.List(ctx, options, pathspecs)
	return append(names, changed...), err
}

// secretsWritten returns the files that the same command fills with a secret, and that git would then take.
func (g *gitCall) secretsWritten(takes func(file string) bool) (found []string) {
	report := g.call.report
	look := lookout{Known: g.call.settings.Known, policy: g.call.Paths, mayAppear: report.MayChange}
	for i := range report.Effects {
		e := &report.Effects[i]
		if e.Kind.Changes() && takes(e.Path) && (look.first(report.Secrets, e.Content.Origin) != "" || g.call.holdsKnownValue(e.Content.Text)) &&
			(g.Has("-f --force") || !gitrepo.IsIgnored(e.Path)) {
			found = append(found, e.Path)
		}
	}
	return found
}

// knownValues returns a redactor for the secrets of a project and of the environment.
func (c *call) knownValues(top string) *secrets.Redactor {
	var values []secrets.Value
	if environ := c.settings.Known.Environ; environ != nil {
		values = secrets.InEnvironment(environ())
	}
	for _, file := range secrets.FilesBelow(cmp.Or(top, os.DevNull)) {
		held, _ := secrets.ReadFile(file) // one that cannot be read has no known values
		values = append(values, held...)
	}
	return secrets.New().With(slices.DeleteFunc(values, func(v secrets.Value) bool { return v.Lead != "" || v.Name == "" })...).In(secrets.Source)
}

// namedValues returns the lines of a text that hold a known value. A secret's shape alone does not count, since tests are full of those.
func namedValues(known *secrets.Redactor, text string) (lines []string) {
	masked := known.Redact(text)
	if masked == text {
		return nil
	}
	byShape := map[string]bool{}
	for line := range strings.Lines(secrets.New().In(secrets.Source).Redact(text)) {
		byShape[line] = true
	}
	for line := range strings.Lines(masked) {
		if !byShape[line] {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

func readSmall(file string) string {
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() || info.Size() > secrets.MaxFileSize {
		return ""
	}
	data, _ := os.ReadFile(file) // git cannot read it either
	return string(data)
}
