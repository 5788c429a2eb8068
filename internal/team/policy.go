package team

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/atomicfile"
	"github.com/herma-guard/herma/internal/audit"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/team/wire"
)

// State is what the machine last learnt of its server.
type State struct {
	Contact time.Time `json:"contact,omitzero"`
	Problem string    `json:"problem,omitempty"` // of the last attempt
	Shipped wire.Head `json:"shipped,omitzero"`
	Ended   time.Time `json:"ended,omitzero"` // the server has the outcomes from before it
}

func (m *Member) stateFile() string { return filepath.Join(m.home.TeamDir(), "state.json") }

// State returns the zero state if there is none to be read, since all of it is learnt again.
func (m *Member) State() (s State) {
	data, _ := os.ReadFile(m.stateFile())
	_ = json.Unmarshal(data, &s)
	return s
}

func (m *Member) remember(sent *shipper, failure error) {
	s := m.State()
	if s.Problem = ""; failure == nil {
		s.Contact, s.Shipped, s.Ended = time.Now().UTC(), wire.Head{Seq: sent.head.Seq, Hash: sent.head.Hash}, sent.ended
	} else {
		s.Problem = failure.Error()
	}
	data, _ := json.Marshal(s)
	_ = atomicfile.Write(m.stateFile(), data, 0o600) // see [Member.State]
}

// The cached policy ends with its version and its digest, so that an edit shows, and its line numbers stay the team's.
const versionLine = "\n# From the team's server, which undoes any edit. Version "

func stamped(p *wire.Policy) string {
	return fmt.Sprintf("%s%s%d %.8x\n", p.Text, versionLine, p.Version, sha256.Sum256([]byte(p.Text)))
}

// PolicyVersion returns that of the cached policy, or -1 if that is missing or has been edited.
func (m *Member) PolicyVersion() int64 {
	data, _ := os.ReadFile(m.home.TeamPolicyFile()) // then it is fetched
	if i := strings.LastIndex(string(data), versionLine); i >= 0 {
		number, _, _ := strings.Cut(string(data[i+len(versionLine):]), " ")
		if version, _ := strconv.ParseInt(number, 10, 64); stamped(&wire.Policy{Version: version, Text: string(data[:i])}) == string(data) {
			return version
		}
	}
	return -1
}

// report tells the server how the machine stands, and caches a policy that differs. It returns the end of the machine's chain there.
func (m *Member) report(ctx context.Context, status wire.Status) (wire.Head, error) {
	status.System, status.Policy, status.Shipped = runtime.GOOS+"/"+runtime.GOARCH, m.PolicyVersion(), m.State().Shipped
	synced, err := call[wire.Synced](ctx, m, wire.PathSync, status, patience)
	if err != nil || synced.Policy == nil {
		return synced.Head, err
	}
	if status.Policy < 0 && !m.State().Contact.IsZero() {
		status.Problem = "its copy of the policy had been edited or removed"
		_ = m.home.Note(audit.Event{Kind: audit.Config, Detail: "the team's policy had been edited or removed here, and is put back"}) // the status says it too
	}
	if err = config.SaveTeamPolicy(m.home, []byte(stamped(synced.Policy))); err != nil {
		err = fmt.Errorf("version %d of the team's policy cannot be used: %w", synced.Policy.Version, err)
		status.Problem = err.Error()
	}
	status.Policy = m.PolicyVersion()
	_, _ = call[wire.Synced](ctx, m, wire.PathSync, status, patience) // or else the next report says it
	if status.Policy >= 0 {
		return synced.Head, nil // the last policy holds, and the team has been told why
	}
	return synced.Head, err
}
