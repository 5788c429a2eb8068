package rules

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
)

// The commands in this package's tests are text for the classifier. None is ever run.

func machineAt(project string) *shell.Machine {
	const home = "/home/dev"
	return &shell.Machine{
		Dir: project,
		Paths: paths.New(paths.Options{Home: home, Project: project, Protected: []string{"/srv/ledger"},
			NeverRead: []string{"private", "db/*.dump"}, InstructionNames: []string{"AGENTS.md", "CLAUDE.md"}}),
		Vars: map[string]string{"HOME": home, "USER": "dev"},
	}
}

var builtin = Builtin()

func allRules() []*Rule {
	all, err := builtin.All()
	if err != nil {
		panic(err)
	}
	return all
}

var testMachine = machineAt("/home/dev/project")

func check(command string) []action.Finding {
	return builtin.Judge(shell.Analyze(command, testMachine), Settings{})
}

func ids(findings []action.Finding) []string {
	var list []string
	for _, f := range findings {
		list = append(list, f.Rule)
	}
	return list
}

// wrappings are ways to say the same command that must never weaken its verdict.
var wrappings = map[string]func(string) string{
	"sudo":         func(c string) string { return "sudo -E env HOME=$HOME bash -c " + programs.Quote(c) },
	"sh -c":        func(c string) string { return "sh -c " + programs.Quote(c) },
	"eval":         func(c string) string { return "eval " + programs.Quote(c) },
	"substitution": func(c string) string { return "echo \"$(\n" + c + "\n)\"" },
	"function":     func(c string) string { return "wrapped() {\n" + c + "\n}; wrapped" },
	"loop":         func(c string) string { return "for i in 1 2; do\n" + c + "\ndone" },
}

func TestExamples(t *testing.T) {
	for _, r := range allRules() {
		t.Run(r.ID, func(t *testing.T) {
			for _, command := range r.Hit {
				findings := check(command)
				verdict := action.Strictest(findings)
				if !slices.Contains(ids(findings), r.ID) || verdict != r.Verdict() {
					t.Errorf("%q: got %v %v, want a hit that comes to %v", command, verdict, ids(findings), r.Verdict())
					continue
				}
				for name, wrap := range wrappings {
					if got := action.Strictest(check(wrap(command))); got > verdict {
						t.Errorf("%q inside %s weakens from %v to %v", command, name, verdict, got)
					}
				}
				if isSimple(command) && action.Strictest(check("sudo "+command)) > verdict {
					t.Errorf("%q weakens behind sudo", command)
				}
			}
			for _, command := range r.Miss {
				if slices.Contains(ids(check(command)), r.ID) {
					t.Errorf("%q must not match", command)
				}
			}
		})
	}
}

func TestAFaultInARuleRefuses(t *testing.T) {
	malformed := &shell.Report{Calls: []*shell.Call{{Name: shell.Assign}}}
	if got := action.Strictest(builtin.Judge(malformed, Settings{})); got != action.Block {
		t.Errorf("got %v", got)
	}
}

func TestALongClientLineIsCutAndAllowedOnlyOnce(t *testing.T) {
	f := check("psql -c 'drop table t' --set=" + strings.Repeat("a", 5000))[0]
	if f.Consent != action.Once || len(f.Targets[0]) > 500 {
		t.Errorf("got %+v", f)
	}
}

func isSimple(command string) bool { return !strings.ContainsAny(command, ";&|(){}") }

func TestRulesAreComplete(t *testing.T) {
	// These need a setting or a tool, and have tests of their own.
	exempt := []string{"code.inline", "code.open-shell", "floor.gateway-lifecycle", "floor.other-sessions", "host.leave-sandbox"}
	seen := map[string]bool{}
	for _, r := range allRules() {
		if seen[r.ID] || r.Title == "" || r.Reason == "" {
			t.Errorf("%s is doubled, or lacks a title or a reason", r.ID)
		}
		seen[r.ID] = true
		byTool := slices.ContainsFunc(toolRules, func(tool Rule) bool { return tool.ID == r.ID })
		if !byTool && !slices.Contains(exempt, r.ID) && (len(r.Hit) == 0 || len(r.Miss) == 0) {
			t.Errorf("%s lacks examples", r.ID)
		}
	}
}

func TestRulesThatDependOnSettings(t *testing.T) {
	for _, tc := range []struct {
		settings      Settings
		command, want string
	}{
		{Settings{AskInlineCode: true}, "python3 -c 'print(1)'", "code.inline"},
		{Settings{AskInlineCode: true}, "bash <<EOF\nls\nEOF", "code.inline"},
		{Settings{AskOpenShell: true}, "bash", "code.open-shell"},
		{Settings{AskOpenShell: true}, "python3", "code.open-shell"},
		{Settings{InGateway: true}, "hermes gateway restart", "floor.gateway-lifecycle"},
		{Settings{InGateway: true}, "systemctl --user start herma-gateway", "floor.gateway-lifecycle"},
		{Settings{InGateway: true}, "launchctl submit -l x -- true", "floor.gateway-lifecycle"},
		{Settings{InGateway: true}, "killall herma", "floor.gateway-lifecycle"},
		{Settings{InGateway: true}, "kill " + strconv.Itoa(os.Getpid()), "floor.gateway-lifecycle"},
		{Settings{NoSudo: true}, "sudo id", "host.leave-sandbox"},
		{Settings{HasSudoPassword: true}, "sudo -S id", "host.sudo-shell"},
	} {
		if got := ids(builtin.Judge(shell.Analyze(tc.command, testMachine), tc.settings)); !slices.Contains(got, tc.want) {
			t.Errorf("%q with %+v: got %v, want %s", tc.command, tc.settings, got, tc.want)
		}
		if slices.Contains(ids(check(tc.command)), tc.want) {
			t.Errorf("%q matches %s without the setting", tc.command, tc.want)
		}
	}
}

func TestALongChainOfLaunchersIsRefusedByItsStart(t *testing.T) {
	for _, link := range []string{"sudo ", "eval ", "ssh host ", "nice -n 5 env A=1 "} {
		report := shell.Analyze(strings.Repeat(link, 1<<20/len(link))+"ls", testMachine)
		if findings := builtin.Judge(report, Settings{}); len(report.Calls) > 0 || !slices.Equal(ids(findings), []string{"text.over-limit"}) {
			t.Errorf("%q: %d calls were walked, and it got %v", link, len(report.Calls), ids(findings))
		}
	}
	if findings := check("cat > f <<'E'\n" + strings.Repeat("sudo ", 1<<15) + "\nE"); len(findings) > 0 {
		t.Errorf("as data it got %v", ids(findings))
	}
}

func TestTheStrictestMatchOfAnEffectWinsInAnyOrder(t *testing.T) {
	always := func(e *effect) *match { return e.onFile() }
	mild, strict := []Rule{{ID: "mild", kinds: onDelete, onEffect: always}}, []Rule{{ID: "strict", Floor: true, kinds: onDelete, onEffect: always}}
	for _, set := range []*Set{newSet(mild, strict), newSet(strict, mild)} {
		if got := ids(set.Judge(shell.Analyze("rm a", testMachine), Settings{})); !slices.Equal(got, []string{"strict"}) {
			t.Errorf("got %v", got)
		}
	}
}

func TestARuleActsTheSameUnderAnotherID(t *testing.T) {
	var named, renamed []Rule
	for i, r := range builtin.rules {
		named, renamed = append(named, *r), append(renamed, *r)
		renamed[i].ID = strconv.Itoa(i)
	}
	same, other := newSet(named), newSet(renamed)
	for _, r := range named {
		for _, hit := range r.Hit {
			for _, command := range []string{hit, "docker run --rm alpine sh -c " + programs.Quote(hit)} {
				want, got := same.Judge(shell.Analyze(command, testMachine), Settings{}), other.Judge(shell.Analyze(command, testMachine), Settings{})
				if !slices.EqualFunc(got, want, func(a, b action.Finding) bool {
					return a.Verdict == b.Verdict && a.Consent == b.Consent && a.Traits == b.Traits
				}) {
					t.Errorf("%q: got %+v, want %+v", command, got, want)
				}
			}
		}
	}
}

func TestTraitsSurviveJSON(t *testing.T) {
	for _, r := range allRules() {
		var got action.Finding
		want := r.Finding("")
		data, err := json.Marshal(want)
		if err = errors.Join(err, json.Unmarshal(data, &got)); err != nil || got.Traits != want.Traits || got.Consent != want.Consent {
			t.Errorf("%s came back as %+v: %v", data, got, err)
		}
	}
	if json.Unmarshal([]byte(`{"traits":["brand-new"]}`), new(action.Finding)) == nil {
		t.Error("an unknown trait was dropped")
	}
}

func TestTextThatALauncherMakesCodeOfIsJudged(t *testing.T) {
	for _, launcher := range []string{
		"parallel sh -c Q ::: x", "parallel -q {1} -c {2} ::: bash ::: Q", "parallel {} ::: Q", "parallel -I% sh -c % ::: Q", "printf '%s\\n' Q | parallel",
		"find . -exec sh -c Q ';'", `echo "Q" | xargs sh -c`, `echo "ls Q" | xargs -n 1 sh -c`, "echo Q | xargs -I{} sh -c 'cd /; {}'", `echo "a; T" | xargs -I{} sh -c 'echo {}'`,
		"xargs -0 sh -c <<< Q", "echo T > list; xargs -a list -I{} sh -c {}", "echo T | xargs env",
	} {
		for text, want := range map[string]action.Verdict{"git clean -fdx": action.Ask, "rm -rf /etc": action.Block, "git status": action.Allow} {
			command := strings.NewReplacer("Q", "'"+text+"'", "T", text).Replace(launcher)
			if findings := check(command); action.Strictest(findings) != want {
				t.Errorf("%s: got %v, want %v", command, ids(findings), want)
			}
		}
	}
}

func TestAListOnDiskIsOnlyNamesIfItHoldsNoShellSyntax(t *testing.T) {
	project := t.TempDir()
	for list, want := range map[string]action.Verdict{"a.txt\nb c.txt\n": action.Allow, "a.txt; git clean -fdx\n": action.Ask} {
		if err := os.WriteFile(project+"/list", []byte(list), 0o600); err != nil {
			t.Fatal(err)
		}
		report := shell.Analyze("cat list | xargs -I{} sh -c 'wc -l {}'", machineAt(project))
		if got := action.Strictest(builtin.Judge(report, Settings{})); got != want {
			t.Errorf("with %q: got %v", list, got)
		}
	}
}
