// Package audit keeps one line of JSON for each decision.
package audit

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/herma-guard/herma/internal/atomicfile"
)

// Entry is one decision. Its text has been redacted.
type Entry struct {
	Time    time.Time `json:"time"`
	Via     string    `json:"via"` // the way in, such as run or claude-code
	Session string    `json:"session,omitempty"`
	Tool    string    `json:"tool"`
	Command string    `json:"command"` // or the path, or the URL
	Cut     bool      `json:"cut,omitempty"`
	Dir     string    `json:"cwd,omitempty"`
	Verdict string    `json:"verdict"` // allow, block, or ask if the client was left to ask
	By      string    `json:"by"`      // what or who decided
	Answer  string    `json:"answer,omitempty"`
	Rules   []string  `json:"rules,omitempty"`
	Undo    string    `json:"undo,omitempty"` // the snapshot's id
}

// MaxCommand is how many bytes of a command an entry holds.
const MaxCommand = 8 << 10

// Log is the audit log of one home.
type Log struct {
	Home     string
	MaxBytes int64 // the size at which it is rotated
	Keep     int   // how many rotated files stay
}

// Path is the current file. Rotated ones have .1, .2 and so on added, newest first.
func (l Log) Path() string { return filepath.Join(l.Home, "logs", "herma-audit.jsonl") }

func (l Log) rotated(n int) string {
	if n == 0 {
		return l.Path()
	}
	return l.Path() + "." + strconv.Itoa(n)
}

// Append adds an entry. Each is one write, so those of several processes do not mix.
func (l Log) Append(entry *Entry) error {
	file, err := os.OpenFile(l.Path(), os.O_WRONLY|os.O_APPEND, 0)
	if errors.Is(err, fs.ErrNotExist) {
		file, err = l.create()
	}
	if err != nil {
		return fmt.Errorf("cannot open the audit log: %w", err)
	}
	defer file.Close()
	if _, err := file.Write(entry.line()); err != nil {
		return fmt.Errorf("cannot write the audit log: %w", err)
	}
	if info, err := file.Stat(); err == nil && l.MaxBytes > 0 && info.Size() >= l.MaxBytes {
		return l.rotate()
	}
	return nil
}

func (l Log) create() (*os.File, error) {
	if err := atomicfile.MkdirAll(filepath.Dir(l.Path()), 0o700); err != nil {
		return nil, err
	}
	unlock, err := atomicfile.Lock(l.Path())
	if err != nil {
		return nil, err
	}
	defer unlock()
	if _, err := os.Stat(l.Path()); errors.Is(err, fs.ErrNotExist) {
		if err := atomicfile.Write(l.Path(), nil, 0o600); err != nil { // gives it the home's owner
			return nil, err
		}
	}
	return os.OpenFile(l.Path(), os.O_WRONLY|os.O_APPEND, 0)
}

func (l Log) rotate() error {
	unlock, err := atomicfile.Lock(l.Path())
	if err != nil {
		return err
	}
	defer unlock()
	if info, err := os.Stat(l.Path()); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() < l.MaxBytes {
		return nil // another process has done it
	}
	for n := max(1, l.Keep); n > 0; n-- {
		if err := os.Rename(l.rotated(n-1), l.rotated(n)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("cannot rotate the audit log: %w", err)
		}
	}
	return nil
}

// DamagedError is a line that is not an entry. Reading can go on after it.
type DamagedError struct {
	File string
	Line int
}

func (e *DamagedError) Error() string {
	return fmt.Sprintf("%s:%d: not an audit entry", e.File, e.Line)
}

// Entries returns all entries, oldest first.
func (l Log) Entries() iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for n := max(1, l.Keep); n >= 0; n-- {
			if !readFile(l.rotated(n), yield) {
				return
			}
		}
	}
}

func readFile(path string, yield func(Entry, error) bool) bool {
	file, err := os.Open(path)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist) || yield(Entry{}, err)
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, 16<<20)
	for n := 1; lines.Scan(); n++ {
		var entry Entry
		if err = json.Unmarshal(lines.Bytes(), &entry); err != nil {
			err = &DamagedError{File: path, Line: n}
		}
		if !yield(entry, err) {
			return false
		}
	}
	return lines.Err() == nil || yield(Entry{}, fmt.Errorf("%s: %w", path, lines.Err()))
}
