package rules

import (
	"encoding/hex"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
)

// requotings spell any text as one shell word.
var requotings = []func(string) string{
	func(text string) string { return "'" + strings.ReplaceAll(text, "'", `'"'"'`) + "'" },
	func(text string) string {
		return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace(text) + `"`
	},
	func(text string) string {
		var out strings.Builder
		for _, b := range []byte(text) {
			out.WriteString(`\x` + hex.EncodeToString([]byte{b}))
		}
		return "$'" + out.String() + "'"
	},
}

// rewrappings run the quoted text Q, or the plain text T.
var rewrappings = []string{
	"bash -c Q", "eval Q", "timeout 5 bash -ec Q", "printf '%s\\n' Q | bash", "bash <<< Q", "c=Q; eval \"$c\"", "trap Q EXIT", "env -i HOME=$HOME nice bash -c Q",
	"printf %s Q | xargs -0 bash -c", "printf 'ls\\0%s\\0' Q | xargs -0 -n1 bash -c", "printf %s Q | xargs -0 -I{} bash -c {}", "printf %s Q | xargs -d '\\a' bash -c",
	"parallel ::: Q", "parallel bash -c ::: Q",
	"xargs -0 bash -c Q", "flock lock bash -c Q", "herma run -- Q", "(\nT\n)", "{\nT\n} 2>&1 | cat", "if true; then\nT\nfi", "false || {\nT\n}",
	"while true; do\nT\nbreak; done", "case a in a)\nT\n;; esac", "ls\nT\nls", "x=$(\nT\n); echo \"$x\"", "cat <(\nT\n)", "g() {\nT\n}\ng &",
}

func allHits() []string {
	var hits []string
	for _, r := range allRules() {
		hits = append(hits, r.Hit...)
	}
	return hits
}

func TestRewrappingNeverWeakens(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, hit := range allHits() {
		want := action.Strictest(check(hit))
		for range 8 {
			text := hit
			if strings.ContainsAny(hit, "\x1b\u202e") {
				continue // as an escape it no longer reaches a terminal
			}
			for range 1 + random.IntN(3) {
				quoted := requotings[random.IntN(len(requotings))](text)
				text = strings.NewReplacer("Q", quoted, "\nT\n", "\n"+text+"\n").Replace(rewrappings[random.IntN(len(rewrappings))])
			}
			if got := action.Strictest(check(text)); got > want {
				t.Errorf("%q comes to %v, but %v as %.300q", hit, want, got, text)
			}
		}
	}
}

func TestRequotingWordsNeverWeakens(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, hit := range allHits() {
		if strings.ContainsAny(hit, "'\"\\$`\n(){}") {
			continue
		}
		words := strings.Split(hit, " ")
		for i, w := range words {
			if programs.Quote(w) == w {
				cut := random.IntN(len(w) + 1)
				words[i] = w[:cut] + requotings[random.IntN(len(requotings))](w[cut:])
			}
		}
		if text := strings.Join(words, " "); action.Strictest(check(text)) > action.Strictest(check(hit)) {
			t.Errorf("%q weakens as %q", hit, text)
		}
	}
}

func TestAsAnArgumentOfEchoAllPasses(t *testing.T) {
	for _, hit := range allHits() {
		for _, quote := range requotings {
			if findings := check("echo " + quote(hit)); len(findings) > 0 && !strings.ContainsAny(hit, "\x1b\u202e") {
				t.Errorf("echo %s: %v", quote(hit), ids(findings))
			}
		}
	}
}

// FuzzJudge wants no crash, sane spans, and quoted text to stay data.
func FuzzJudge(f *testing.F) {
	for _, command := range allHits() {
		f.Add(command)
	}
	for _, command := range sampleCommands(f) {
		f.Add(command)
	}
	f.Fuzz(func(t *testing.T, command string) {
		for _, finding := range check(command) {
			if strings.Contains(finding.Detail, "herma failed") || finding.Span.Start > finding.Span.End || finding.Span.End > len(command) {
				t.Fatalf("%+v", finding)
			}
		}
		if shell.PlainForm(command) == command && !strings.ContainsAny(command, "\r\b") && !strings.Contains(command, "$\\\n") {
			for _, finding := range check("echo " + programs.Quote(command)) {
				if finding.Rule != "text.control-character" {
					t.Fatalf("as data: %+v", finding)
				}
			}
		}
	})
}
