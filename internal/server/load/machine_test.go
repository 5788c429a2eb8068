//go:build unix

package load

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/approval"
	"github.com/herma-guard/herma/internal/audit"
	"github.com/herma-guard/herma/internal/team/wire"
)

// machine speaks the protocol as an enrolled one does.
type machine struct {
	wire.Enrolled
	*cluster
	n        int
	head     wire.Head
	released chan release
}

type release struct {
	wire.Asked
	at time.Time
}

func (m *machine) command(key string) string { return fmt.Sprintf("rm -r machine%d/%s", m.n, key) }

// ask returns once the request waits, and sends its answer to m.released.
func (m *machine) ask(ctx context.Context, key string) {
	ask := wire.Ask{Key: key, Seconds: 3600, Request: approval.Request{Via: "codex", Tool: "shell", Command: m.command(key), Dir: "/home/ada/shop",
		Findings: []action.Finding{{Rule: "files.recursive-delete", Verdict: action.Ask, Title: "Deletes a folder with all that is in it"}}}}
	var asked wire.Asked
	m.call(ctx, m.n, m.Token, wire.PathAsk, ask, &asked)
	go func() {
		ask.Hold = true
		for until := time.Now().Add(time.Hour); asked.Answer == nil && m.call(ctx, m.n, m.Token, wire.PathAsk, ask, &asked) == 200; {
			ask.Seconds = int(time.Until(until).Seconds())
		}
		m.released <- release{asked, time.Now()}
	}()
}

// nextBatch returns the log's next lines, of which one in 25 asked.
func (m *machine) nextBatch(size int) *wire.Batch {
	lines := make([][]byte, size)
	for i := range lines {
		seq := m.head.Seq + int64(i) + 1
		entry := audit.Entry{Time: time.Now().UTC(), ID: fmt.Sprintf("%016x", seq), Via: "codex", Session: "codex:0198c1d2-7f3a", Host: fmt.Sprint("machine", m.n), User: "ada",
			Project: "/home/ada/shop", Dir: "/home/ada/shop", Tool: "shell", Command: fmt.Sprint("go test ./package", seq), Verdict: "allow", By: "no-findings"}
		if seq%25 == 0 {
			entry.Answer, entry.Rules = "once", []string{"files.recursive-delete"}
		}
		lines[i] = must(json.Marshal(entry))
	}
	return wire.NewBatch(m.head, lines, fmt.Sprint(m.head.Seq+int64(size)))
}

// ship takes a batch as stored also if only the reply to an earlier try was lost.
func (m *machine) ship(ctx context.Context, batch *wire.Batch, encoded []byte) {
	var shipped wire.Shipped
	if m.call(ctx, m.n, m.Token, wire.PathRecords, encoded, &shipped); shipped.Head.Seq != batch.Next.Seq {
		m.Errorf("machine %d has sent %d records, and the server has %d", m.n, batch.Next.Seq, shipped.Head.Seq)
	}
	m.head = batch.Next
}
