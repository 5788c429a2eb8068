package team

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/audit"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/policy"
)

func TestAFilesTextStaysOnTheMachine(t *testing.T) {
	const held = "[4 B stay on the machine]"
	for _, c := range []struct{ tool, text string }{
		{"shell", "cat > a <<EOF\nplan\nEOF\nrm -r old"},
		{"shell", "cd x && cat <<'EOF' >> a && make\nplan\nEOF"},
		{"shell", "cat <<EOF | sudo tee /etc/a\nplan\nEOF"},
		{"shell", "if true; then tee a <<A; git apply <<B\nplan\nA\nplan\nB\nfi"},
		{"shell", "apply_patch <<EOF\nplan\nEOF\n"},
		{"push", `push {"repo": "a/b", "n": 1, "files": [{"path":"a","content":"plan"}], "lines": ["plan", "plan"]}`},
		{"edit", `edit {"content": {"new_str": "plan", "oldText": "plan"}, "dry": true}`},
	} {
		if got := withoutFiles(c.tool, c.text, false); got != strings.ReplaceAll(c.text, "plan", held) {
			t.Errorf("%q became %q", c.text, got)
		}
	}
	for text, want := range map[string]string{
		"cat > a <<EOF\nplan, cut sh":  "cat > a <<EOF",
		`x {"a":"b\nc","d":"plan, cut`: `x {"a":"[3 B stay on the machine]","d"…`,
	} {
		if got := withoutFiles(map[byte]string{'c': "shell", 'x': "x"}[text[0]], text, true); got != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestWhatIsRunIsNeverWithheld(t *testing.T) {
	for _, command := range []string{
		"sh <<EOF\nmake\nEOF", "cat <<EOF | sh\nmake\nEOF", "tee a <<EOF | sh\nmake\nEOF", "cat 2>a <<EOF\nmake\nEOF", "cat > >(sh) <<EOF\nmake\nEOF",
		"eval \"$(tee a <<EOF\nmake\nEOF\n)\"", "cat > a <<EOF\n$(make)\nEOF", "echo 'cat > a <<EOF'\nmake\nEOF", "cat > a <<EOF\nEOF\nmake",
	} {
		if got := withoutFiles("shell", command, false); got != command {
			t.Errorf("%q became %q", command, got)
		}
	}
}

func FuzzWithoutFiles(f *testing.F) {
	f.Add("cat > a <<-A <<B\n\tx $y\n\tA\nz\\\nz\nB")
	f.Add("`tee a <<A\nx\nA\n`; tee <<'' \r\nx\n\n")
	f.Add(`x {"a": [{"text": "b"}, 1e9], "\u0000": null} "c"`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, tool := range []string{"shell", "x"} {
			if got := withoutFiles(tool, text, false); text != "" && got == "" {
				t.Errorf("nothing is left of %q", text)
			}
		}
	})
}

func TestALineGrowsWithinBounds(t *testing.T) {
	line, _ := json.Marshal(audit.Entry{Tool: "x", Command: `x {"lines":[` + strings.Repeat(`"",`, 2000) + `""]}`})
	if sent := outgoingLine(line); len(sent) <= len(line) || len(sent) > mostGrowth*len(line) {
		t.Errorf("%d bytes became %d", len(line), len(sent))
	}
}

func TestARequestLeavesWithoutSecretsOrLines(t *testing.T) {
	const secret = "Zebra_made_up_77x"
	dir := filepath.ToSlash(t.TempDir())
	if err := os.WriteFile(dir+"/.env", []byte("DB_PASSWORD="+secret+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	request, err := outgoingRequest(config.Home{User: dir, Root: dir + "/.hermes", Dir: dir + "/.hermes"}, &approval.Request{
		Command: "mysql -phunter2", Shown: "mysql -p***", Changes: "+ the plan", Dir: dir, Impact: secret,
		Findings: []action.Finding{{Targets: []string{"old/" + secret}}}, Offer: policy.Offer{AlwaysCovers: []string{secret}},
	})
	sent, _ := json.Marshal(request)
	if text := string(sent); err != nil || strings.Contains(text, "hunter2") || strings.Contains(text, "plan") || strings.Contains(text, secret) || !strings.Contains(text, "mysql") {
		t.Error(text, err)
	}
}
