// Package audit keeps one line of JSON for each decision, and for each event that bears on who may do what.
package audit

import (
	"iter"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Entry is one decision. Its text has been redacted.
type Entry struct {
	Time       time.Time `json:"time"`
	ID         string    `json:"id,omitempty"`
	Ref        string    `json:"ref,omitempty"` // what its client calls it, which need not be unique
	Via        string    `json:"via"`           // the way in, such as run or claude-code
	Session    string    `json:"session,omitempty"`
	Host       string    `json:"host,omitempty"`
	User       string    `json:"user,omitempty"`
	Project    string    `json:"project,omitempty"`
	Tool       string    `json:"tool"`                // the kind of action or, with none, the tool's name
	ToolName   string    `json:"tool_name,omitempty"` // as the agent knows it
	Server     string    `json:"server,omitempty"`    // of an MCP tool whose name does not say
	Command    string    `json:"command"`             // or the path, the URL, or the tool with its arguments
	Cut        bool      `json:"cut,omitempty"`
	Dir        string    `json:"cwd,omitempty"`
	Verdict    string    `json:"verdict"` // allow, block, or ask if the client was left to ask
	By         string    `json:"by"`      // what or who decided
	Answer     string    `json:"answer,omitempty"`
	AnsweredBy string    `json:"answered_by,omitempty"`
	Rules      []string  `json:"rules,omitempty"`
	Undo       string    `json:"undo,omitempty"` // the checkpoint's id
	Outcome    string    `json:"outcome,omitempty"`
	ExitCode   *int      `json:"exit_code,omitempty"`

	// A line that is an [Event] has these, and no verdict.
	Event  Kind   `json:"event,omitempty"`
	Detail string `json:"detail,omitempty"`
	Count  int    `json:"count,omitempty"`
}

// Ending is how the call of an entry ended. Endings have a file of their own, since
// a decision is written before its call runs, and the log has one line for each.
type Ending struct {
	ID string `json:"id,omitempty"`
	// Without an ID, it is about the last call with this session and Ref that was admitted before Time.
	Session  string    `json:"session,omitempty"`
	Ref      string    `json:"ref,omitempty"`
	Time     time.Time `json:"time,omitzero"`
	Outcome  string    `json:"outcome"`
	ExitCode *int      `json:"exit_code,omitempty"`
}

// MaxCommand is how many bytes of a command an entry holds.
const MaxCommand = 8 << 10

// Log is the audit log of one home.
type Log struct {
	Home     string
	MaxBytes int64 // the size at which it is rotated
	Keep     int   // how many rotated files stay
	// Shipped says that the log goes to a team's server. Each line then names the one before it, and a rotated file stays until [Log.Trim].
	Shipped bool
}

// Path is the current file. Rotated ones have .1, .2 and so on added, newest first.
func (l Log) Path() string { return filepath.Join(l.Home, "logs", "herma-audit.jsonl") }

func (l Log) entries() journal[Entry] { return journal[Entry]{l, l.Path()} }

func (l Log) endings() journal[Ending] {
	l.Shipped = false
	return journal[Ending]{l, filepath.Join(l.Home, "logs", "herma-outcomes.jsonl")}
}

// Append adds an entry.
func (l Log) Append(entry *Entry) error { return l.entries().append(entry) }

// End notes how a call ended.
func (l Log) End(ending *Ending) error {
	if ending.Time.IsZero() {
		ending.Time = time.Now().UTC()
	}
	return l.endings().append(ending)
}

// Entries returns all entries, oldest first, each with its outcome if that is known.
func (l Log) Entries() iter.Seq2[Entry, error] { return l.Since(time.Time{}) }

// Since is Entries from a time on. Its cost is that of what it returns.
func (l Log) Since(since time.Time) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		endings := l.endingsByID(since)
		for entry, err := range l.entries().from(since) {
			if ending, known := endings[entry.ID]; known {
				entry.Outcome, entry.ExitCode = ending.Outcome, ending.ExitCode
			}
			if (err != nil || !entry.Time.Before(since)) && !yield(entry, err) {
				return
			}
		}
	}
}

// Settled returns a time before which every ending has been written. Take it before a call of [Log.Endings], for the next.
func Settled() time.Time { return time.Now().Add(-2 * time.Second).UTC() }

// Endings returns those from a time on, oldest first, each with its entry's id. It misses one whose call began over an hour before that time.
func (l Log) Endings(since time.Time) (all []Ending) {
	if info, err := os.Stat(l.endings().path); err == nil && info.ModTime().Before(since) {
		return nil
	}
	for id, ending := range l.endingsByID(since.Add(-time.Hour)) {
		if !ending.Time.Before(since) {
			all = append(all, Ending{ID: id, Time: ending.Time, Outcome: ending.Outcome, ExitCode: ending.ExitCode})
		}
	}
	slices.SortFunc(all, func(a, b Ending) int { return a.Time.Compare(b.Time) })
	return all
}

// endingsByID passes over what it cannot read, since that outcome is then not known.
func (l Log) endingsByID(since time.Time) map[string]Ending {
	type call struct{ session, ref string }
	byID, told := map[string]Ending{}, map[call][]Ending{}
	for ending, err := range l.endings().from(since) {
		if key := (call{ending.Session, ending.Ref}); err == nil && ending.ID == "" {
			told[key] = append(told[key], ending)
		} else if err == nil {
			byID[ending.ID] = ending
		}
	}
	if len(told) == 0 {
		return byID
	}
	admitted := map[call][]Entry{}
	for entry, err := range l.entries().from(since) {
		if key := (call{entry.Session, entry.Ref}); err == nil && entry.Outcome == "" && told[key] != nil {
			admitted[key] = append(admitted[key], Entry{ID: entry.ID, Time: entry.Time})
		}
	}
	for key, endings := range told {
		var running []Entry
		for _, ending := range endings {
			for next := admitted[key]; len(next) > 0 && !next[0].Time.After(ending.Time); next = admitted[key] {
				running, admitted[key] = append(running, next[0]), next[1:]
			}
			if last := len(running) - 1; last >= 0 {
				byID[running[last].ID], running = ending, running[:last]
			}
		}
	}
	return byID
}
