package suggest

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	_ "modernc.org/sqlite" // the driver

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/audit"
)

// AddLog counts the commands that a person has approved: in herma itself, or in an agent's prompt, after which they ran.
func (t *Tally) AddLog(log audit.Log, since time.Time) error {
	for entry, err := range log.Since(since) {
		if err != nil && !errors.As(err, new(*audit.DamagedError)) {
			return err
		}
		if !entry.Time.Before(since) {
			t.AddEntry(&entry)
		}
	}
	return nil
}

// AddEntry counts an entry's command, if a person approved it.
func (t *Tally) AddEntry(entry *audit.Entry) {
	ran := entry.Outcome != "" && entry.Outcome != string(action.Refused)
	if approved := entry.Verdict == "allow" && entry.Answer != "" || entry.Verdict == "ask" && ran; approved && entry.Tool == "shell" && !entry.Cut {
		t.Add(entry.Command)
	}
}

// AddHermes counts the commands in Hermes' state.db that completed and were not blocked. It only reads, row by row.
func (t *Tally) AddHermes(ctx context.Context, path string, since time.Time) error {
	if info, err := os.Stat(path); err != nil {
		return err
	} else if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	if err := t.addHermes(ctx, path, since); err != nil {
		return fmt.Errorf("%s is no Hermes database that can be read: %w", path, err)
	}
	return nil
}

func (t *Tally) addHermes(ctx context.Context, path string, since time.Time) error {
	address := url.URL{Scheme: "file", Path: filepath.ToSlash(path), OmitHost: true, RawQuery: "mode=ro&_pragma=busy_timeout(5000)"}
	if _, err := os.Stat(path + "-wal"); err != nil {
		address.RawQuery += "&immutable=1" // or SQLite would make files beside it
	}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return err
	}
	defer db.Close()
	rows, err := db.QueryContext(ctx, `SELECT role = 'tool', coalesce(tool_call_id, ''),
			CASE role WHEN 'tool' THEN coalesce(substr(content, 1, 2000) || substr(content, -500), '') ELSE tool_calls END
		FROM messages WHERE (role = 'tool' OR role = 'assistant' AND tool_calls LIKE '%terminal%') AND coalesce(timestamp, 0) >= ? ORDER BY rowid`, max(0, since.Unix()))
	if err != nil {
		return err
	}
	defer rows.Close()
	var open openCalls
	for rows.Next() {
		var isResult bool
		var id, text string
		if err := rows.Scan(&isResult, &id, &text); err != nil {
			return err
		}
		if !isResult {
			t.noteCalls(&open, text)
		} else if call, ok := open.take(id); ok && completed(text) {
			t.count(call.command, call.findings)
		}
	}
	return rows.Err()
}

// openCalls holds the calls whose result has not come yet. A result follows its call closely, so old ones are dropped.
type openCalls struct{ newer, older map[string]openCall }

type openCall struct {
	command  string
	findings []action.Finding
}

func (o *openCalls) put(id string, call openCall) {
	const most = 5000
	if o.newer == nil || len(o.newer) == most {
		o.newer, o.older = map[string]openCall{}, o.newer
	}
	o.newer[id] = call
}

func (o *openCalls) take(id string) (openCall, bool) {
	call, ok := o.newer[id]
	if !ok {
		call, ok = o.older[id]
	}
	delete(o.newer, id)
	delete(o.older, id)
	return call, ok
}

func (t *Tally) noteCalls(open *openCalls, text string) {
	var calls []struct {
		ID       string
		Function struct{ Name, Arguments string }
	}
	_ = json.Unmarshal([]byte(text), &calls) // a row that cannot be read approves nothing
	for _, call := range calls {
		const longest = 4096
		var arguments struct{ Command string }
		open.take(call.ID) // some models use an id again
		if call.Function.Name != "terminal" || len(call.Function.Arguments) > longest || json.Unmarshal([]byte(call.Function.Arguments), &arguments) != nil {
			continue
		}
		if findings := t.findings(arguments.Command); findings != nil {
			open.put(call.ID, openCall{arguments.Command, findings})
		}
	}
}

func completed(result string) bool {
	squeezed := strings.ReplaceAll(strings.ToLower(result), " ", "")
	for _, sign := range []string{"blocked", "notconsented", "askingtheuserforapproval", "approval_required", "pending_approval", `"exit_code":-1`,
		`"status":"error"`, `"status":"disabled"`} {
		if strings.Contains(squeezed, sign) {
			return false
		}
	}
	return squeezed != ""
}
