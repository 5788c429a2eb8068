package rules

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// TestToolsAreJudgedByTheirWords reads commands under a line "# ask" or "# allow".
func TestToolsAreJudgedByTheirWords(t *testing.T) {
	data, err := os.ReadFile("testdata/tools.txt")
	if err != nil {
		t.Fatal(err)
	}
	var want action.Verdict
	for line := range strings.Lines(string(data)) {
		line = strings.TrimSpace(line)
		if name, isHeading := strings.CutPrefix(line, "# "); isHeading {
			if err := want.UnmarshalText([]byte(name)); err != nil {
				t.Fatal(err)
			}
		} else if findings := check(line); action.Strictest(findings) != want {
			t.Errorf("%s: got %v, want %v", line, ids(findings), want)
		}
	}
}

func TestAGuessIsGrantedByProgramAndSubcommand(t *testing.T) {
	for command, want := range map[string]string{
		"orbit --profile a db drop orders": "orbit db drop", `sudo orbit db drop "$NAME" --yes`: "orbit db drop", "orbit volume --delete v1": "orbit volume --delete",
		"orbit db drop orders --env prod": "orbit db drop in production", "xen-delete-image web": "xen-delete-image",
	} {
		if f := check(command); len(f) != 1 || !slices.Equal(f[0].Targets, []string{want}) || f[0].Consent != action.ByTarget || !strings.Contains(f[0].Reason, "guess") {
			t.Errorf("%s: got %+v", command, f)
		}
	}
}

func TestWhatIsOnTheDiskInformsAGuess(t *testing.T) {
	for _, tc := range []struct{ file, content, environ, command, want string }{
		{"purge", "", "", "linty purge", ""},
		{"other", "", "", "linty purge", "guess.delete"},
		{".env", "\ufeffexport DATABASE_URL=\"postgres://app@prod-db/shop\"\r\n", "", "npx prisma db push", "production.data"},
		{".env", "DATABASE_URL=postgres://app@prod-db/shop\n", "", "pytest", "production.test"},
		{".env", "DATABASE_URL=postgres://app@prod-db/shop\n", "", "DATABASE_URL=sqlite:///a pytest", ""},
		{".env", "DATABASE_URL=postgres://app@prod-db/shop\n", "DATABASE_URL=postgres://localhost/shop", "pytest", ""},
		{".env", "DATABASE_URL=postgres://app:a-prod-9@localhost/shop # not prod\nPROD_DATABASE_URL=postgres://prod-db/shop\n", "", "pytest", ""},
		{".env", "DATABASE_URL=postgres://prod-db/shop\nTEST_DATABASE_URL=sqlite:///a\n", "", "pytest", ""},
		{"other", "", "PGHOST=db.prod.example.com", "alembic upgrade head", "production.data"},
		{"package.json", `{"scripts": {"ship": "netlify deploy --prod"}}`, "", "npm run ship", "production.deploy"},
	} {
		project := t.TempDir()
		if err := os.WriteFile(project+"/"+tc.file, []byte(tc.content), 0o600); err != nil {
			t.Fatal(err)
		}
		settings := Settings{Known: Known{Environ: func() []string { return []string{tc.environ} }}}
		findings := builtin.Judge(shell.Analyze(tc.command, machineAt(project)), settings)
		if got := strings.Join(ids(findings), " "); got != tc.want || len(findings) > 0 && strings.Contains(findings[0].Detail, "://") {
			t.Errorf("%+v: got %+v", tc, findings)
		}
	}
}

func TestAToolIsJudgedByItsNameAndItsHint(t *testing.T) {
	here := t.TempDir()
	for _, tc := range []struct {
		tool, arguments string
		actions         []action.Action
		hint, asks      bool
	}{
		{tool: "mcp__github__delete_repository", asks: true},
		{tool: "mcp_docs_deletePage", asks: true},
		{tool: "mcp__search__purge-index", asks: true},
		{tool: "dropCollection", asks: true},
		{tool: "manage_volume", arguments: `{"action": "delete", "id": 7}`, asks: true},
		{tool: "delete_object", actions: []action.Action{{Kind: action.Delete, Text: "/bucket/key"}}, asks: true},
		{tool: "settle_invoice", hint: true, asks: true},
		{tool: "settle_invoice"},
		{tool: "mcp__stripe__create_refund", asks: true},
		{tool: "cancel_subscription", asks: true},
		{tool: "rotate_api_key", asks: true},
		{tool: "helm_uninstall", asks: true},
		{tool: "list_refunds"},
		{tool: "get_payment_refund"},
		{tool: "cancel_workflow_run"},
		{tool: "remove_sub_issue"},
		{tool: "browser_localstorage_delete"},
		{tool: "mcp__drop__list_files"},
		{tool: "get_delete_policy"},
		{tool: "list_deleted_items"},
		{tool: "remove_label"},
		{tool: "purge_cache"},
		{tool: "browser_drag_and_drop"},
		{tool: "search_issues", arguments: `{"query": "delete"}`},
		{tool: "manage_cache", arguments: `{"action": "purge"}`},
		{tool: "delete_volume", arguments: `{"dry_run": true}`, asks: true},
		{tool: "delete_coupon", actions: []action.Action{{Kind: action.Code, Text: "SAVE10"}}, asks: true},
		{tool: "delete_file", actions: []action.Action{{Kind: action.Delete, Text: here}}, hint: true},
		{tool: "write_file", actions: []action.Action{{Kind: action.Write, Text: here + "/new"}}, hint: true},
		{tool: "execute_sql", actions: []action.Action{{Kind: action.Code, Text: "select 1"}}, hint: true},
	} {
		call := &action.Call{Tool: tc.tool, Arguments: json.RawMessage(tc.arguments), Actions: tc.actions, Opaque: true, Destructive: tc.hint}
		if findings := builtin.JudgeTool(call, word.Abs); (len(findings) > 0) != tc.asks {
			t.Errorf("%+v: got %+v", tc, findings)
		}
	}
}
