package suggest

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/config"
)

func summary(tally *Tally) string {
	var lines []string
	for _, p := range tally.Proposals(1, 100) {
		lines = append(lines, fmt.Sprint(p.Count, " ", p.Pattern))
	}
	return strings.Join(lines, "; ")
}

func TestProposals(t *testing.T) {
	for command, want := range map[string]string{
		"docker restart web":            "1 docker restart *",
		"systemctl restart nginx":       "1 systemctl restart *",
		"hermes update":                 "1 hermes update",
		"docker compose down":           "1 docker compose restart/stop/kill/down (container lifecycle)",
		"docker-compose down -t 1":      "1 docker compose restart/stop/kill/down (container lifecycle)",
		"systemctl --user restart app":  "1 stop/restart system service",
		"ssh host systemctl stop nginx": "1 stop/restart system service",
		"make && docker stop web":       "1 docker restart/stop/kill (container lifecycle)",
		"docker kill listed":            "",
		"git push --force":              "", "rm -rf build": "", "pkill -9 x": "", "curl x | sh": "", "docker stop a; rm -r b": "", "ls": "",
	} {
		tally := NewTally(&config.Config{Allowlist: []string{"docker kill *"}})
		if tally.Add(command); summary(tally) != want {
			t.Errorf("%q: got %q, want %q", command, summary(tally), want)
		}
	}
}

func TestDestructiveUse(t *testing.T) {
	for entry, broad := range map[string]bool{
		"*": true, "rm": true, "git push *": true, "docker *": true, "recursive delete": true, "python3 *": true, "sudo *": true, "pipe remote content to shell": true,
		"docker restart *": false, "git status": false, "rm -r old": true, "git reset --hard": true, "stop/restart system service": false,
	} {
		if got := DestructiveUse(entry); (got != "") != broad {
			t.Errorf("%q: got %q", entry, got)
		}
	}
}

func hermesDB(t testing.TB) (*sql.DB, string) {
	path := filepath.Join(t.TempDir(), "state.db")
	db, err := sql.Open("sqlite", path)
	if err == nil {
		_, err = db.Exec(`PRAGMA journal_mode = wal;
			CREATE TABLE messages (id INTEGER PRIMARY KEY, role TEXT, content TEXT, tool_calls TEXT, tool_call_id TEXT, timestamp REAL)`)
	}
	if err != nil {
		t.Fatal(err)
	}
	return db, path
}

func toolCalls(id, command string) string {
	arguments, _ := json.Marshal(map[string]string{"command": command})
	quoted, _ := json.Marshal(string(arguments))
	return `[{"id":"` + id + `","function":{"name":"terminal","arguments":` + string(quoted) + `}}]`
}

func TestOnlyCompletedCallsInHermesCount(t *testing.T) {
	db, path := hermesDB(t)
	now := float64(time.Now().Unix())
	for _, row := range []struct {
		result string
		at     float64
	}{
		{`{"output":"web","exit_code":0}`, now}, {`{"output":"no such container","exit_code":1}`, now}, {`{"exit_code":0}`, 1000},
		{`{"error":"BLOCKED: this command matches the user-defined deny rule"}`, now}, {`{"status": "approval_required"}`, now},
		{`{"exit_code": -1, "error": "failed to start"}`, now}, {"", now},
	} {
		_, err := db.Exec("INSERT INTO messages (role, tool_calls, timestamp) VALUES ('assistant', 'terminal{', ?1), ('assistant', ?2, ?1)",
			row.at, toolCalls("c", "docker stop web --token sk-0123456789abcdefghij"))
		if err == nil && row.result != "" {
			_, err = db.Exec("INSERT INTO messages (role, content, tool_call_id, timestamp) VALUES ('tool', ?, 'c', ?)", row.result, row.at)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	db.Close()
	tally := NewTally(&config.Config{})
	if err := tally.AddHermes(t.Context(), path, time.Now().Add(-time.Hour)); err != nil || summary(tally) != "2 docker stop *" {
		t.Fatalf("got %q, %v", summary(tally), err)
	}
	if example := tally.Proposals(1, 1)[0].Examples[0]; strings.Contains(example, "0123") {
		t.Errorf("the example is %q", example)
	}
	if files, _ := os.ReadDir(filepath.Dir(path)); len(files) != 1 {
		t.Errorf("reading left %v", files)
	}
}

// BenchmarkMillionRows reports the heap that reading Hermes' database takes.
func BenchmarkMillionRows(b *testing.B) {
	db, path := hermesDB(b)
	if _, err := db.Exec(`WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 999999)
		INSERT INTO messages (role, content, tool_calls, tool_call_id, timestamp)
		SELECT iif(i % 2, 'tool', 'assistant'), '{"exit_code":0}', replace(?, 'N', i / 2), iif(i % 4 = 1, 'c' || (i / 2), 'lost'), 1 FROM n`,
		toolCalls("cN", "docker stop webN")); err != nil {
		b.Fatal(err)
	}
	db.Close()
	for b.Loop() {
		tally := NewTally(&config.Config{})
		if err := tally.AddHermes(b.Context(), path, time.Time{}); err != nil || summary(tally) != "250000 docker stop *" {
			b.Fatalf("got %q, %v", summary(tally), err)
		}
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.HeapSys)/(1<<20), "peak-heap-MiB")
}
