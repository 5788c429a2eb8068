//go:build unix

package full

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/approval/inbox"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/egress"
	"github.com/herma-guard/herma/internal/session"
	"github.com/herma-guard/herma/internal/toolcall"
)

func newHome(t *testing.T) config.Home {
	home, err := config.Locate([]string{"HOME=" + t.TempDir()}, "")
	if err != nil {
		t.Fatal(err)
	}
	return home
}

// judge only decides: nothing is run or fetched, and names resolve from a table.
func judge(t *testing.T, home config.Home, agent toolcall.Agent, fields string) toolcall.Answer {
	t.Helper()
	call, err := toolcall.Hook{Agent: agent}.Parse(fmt.Appendf(nil, `{"session_id":"s","cwd":%q,%s}`, home.User+"/project", fields))
	if err != nil {
		t.Fatal(err)
	}
	resolve := func(_ context.Context, host string) ([]netip.Addr, error) {
		address, err := netip.ParseAddr(map[string]string{"public.example": "93.184.216.34", "inner.example": "10.0.0.1", "cloud.example": "169.254.169.254"}[host])
		return []netip.Addr{address}, err
	}
	answer, err := Judge(t.Context(), home, session.Options{Config: config.NewSource(home, nil).Current, Web: egress.Options{Resolve: resolve}}, call)
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

func TestNamesAreResolved(t *testing.T) {
	home := newHome(t)
	for host, want := range map[string]action.Verdict{"public": action.Allow, "inner": action.Ask, "cloud": action.Block, "unknown": action.Block} {
		if got := judge(t, home, toolcall.ClaudeCode, `"tool_name":"WebFetch","tool_input":{"url":"https://`+host+`.example"}`); got.Verdict != want {
			t.Errorf("%s: got %+v, want %v", host, got, want)
		}
	}
}

func TestReceiptCoversOneShowingOfTheSamePatch(t *testing.T) {
	home := newHome(t)
	box, err := inbox.Open(t.Context(), home)
	if err != nil {
		t.Fatal(err)
	}
	defer box.Close()
	const patch = "*** Begin Patch\n*** Add File: .env\n+A=1\n*** End Patch\n"
	show := func(ids, tool, command string) action.Verdict {
		encoded, _ := json.Marshal(command)
		return judge(t, home, toolcall.Codex, fmt.Sprintf(`%s,"tool_name":%q,"tool_input":{"command":%s}`, ids, tool, encoded)).Verdict
	}
	allowFirstShowing := func() {
		first := func() action.Verdict { return show(`"tool_use_id":"1"`, "Bash", "apply_patch <<'EOF'\n"+patch+"EOF") }
		refused := first()
		waiting, _ := box.Waiting(t.Context())
		_, err := box.Answer(t.Context(), waiting[len(waiting)-1].ID, approval.Answer{Choice: approval.Once})
		if refused != action.Block || err != nil || first() != action.Allow {
			t.Fatal("the answer did not decide the first showing", err)
		}
	}
	const parent = `"parent_tool_use_id":"1"`
	allowFirstShowing()
	if show(`"parent_tool_use_id":"2"`, "apply_patch", patch) != action.Block {
		t.Error("another call used the receipt")
	}
	if show(parent, "apply_patch", patch) != action.Allow || show(parent, "apply_patch", patch) != action.Block {
		t.Error("the receipt did not hold exactly once")
	}
	allowFirstShowing()
	if show(parent, "apply_patch", strings.Replace(patch, "A=1", "A=2", 1)) != action.Block {
		t.Error("another patch used the receipt")
	}
}
