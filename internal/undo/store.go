// Package undo keeps what a command is about to destroy, and brings it back.
package undo

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
)

// Store is the snapshots in one home. Processes and goroutines can share it.
type Store struct {
	dir      string
	settings config.Undo
}

// Open returns the store in a home. It does not touch the disk.
func Open(homeDir string, settings config.Undo) *Store {
	return &Store{dir: filepath.Join(homeDir, "snapshots"), settings: settings}
}

// Command is what a snapshot is taken for.
type Command struct {
	Text    string // redacted
	Reports []*shell.Report
	Dir     string
	Session string
}

// Snapshot is what was kept for one command.
type Snapshot struct {
	ID      string    `json:"id"` // "" if nothing could be kept
	Time    time.Time `json:"time"`
	Command string    `json:"command"`
	Dir     string    `json:"dir"`
	Session string    `json:"session,omitempty"`
	Files   int       `json:"files"`
	Bytes   int64     `json:"bytes"`
	// Complete says that a restore brings back all that the command destroys.
	Complete bool   `json:"complete"`
	Reason   string `json:"reason,omitempty"` // why it is not complete; safe to print
	Restored bool   `json:"restored"`

	dir      string
	detached bool // part of the command outlives it, so its end says nothing
}

// List returns the snapshots that this release can read, newest first.
func (s *Store) List() ([]Snapshot, error) {
	records, err := s.records()
	list := make([]Snapshot, len(records))
	for i, r := range records {
		list[i] = r.Snapshot
	}
	return list, err
}

func (s *Store) records() ([]*record, error) {
	names, err := s.names()
	var records []*record
	for _, name := range names {
		if r, err := s.read(name); err == nil {
			records = append(records, r)
		}
	}
	slices.SortFunc(records, func(a, b *record) int { return cmp.Or(b.Time.Compare(a.Time), strings.Compare(a.ID, b.ID)) })
	return records, err
}

func (s *Store) names() ([]string, error) {
	found, err := os.ReadDir(s.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot list the snapshots: %w", err)
	}
	var names []string
	for _, entry := range found {
		if entry.IsDir() && isID(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names, nil
}

const idLength = 8

func isID(name string) bool {
	return len(name) == idLength && strings.Trim(name, "0123456789abcdef") == ""
}

func (s *Store) read(id string) (*record, error) {
	r := &record{Snapshot: Snapshot{dir: filepath.Join(s.dir, id)}}
	err := fs.ErrNotExist
	if isID(id) {
		err = readJSON(r.file(recordFile), r)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("there is no snapshot %s; herma undo list shows those that there are", display.Visible(id))
	case r.Version > formatVersion:
		return nil, fmt.Errorf("snapshot %s %w", id, errNewer)
	case err != nil:
		return nil, fmt.Errorf("cannot read snapshot %s: %w", id, err)
	}
	r.ID, r.Restored = id, r.has(restoredMark)
	return r, nil
}

var errNewer = errors.New("was taken by a newer herma; restore it with that one")

func (s *Snapshot) file(name string) string { return filepath.Join(s.dir, name) }

func (s *Snapshot) has(name string) bool {
	_, err := os.Lstat(s.file(name))
	return err == nil
}

// lock is held by whoever writes, restores or removes the snapshot.
func (s *Snapshot) lock() *flock.Flock { return flock.New(s.file(lockFile)) }

// Discard removes the snapshot of a command that did not run. What it cannot
// remove, [Store.Prune] will.
func (s *Snapshot) Discard() error {
	if s == nil || s.dir == "" {
		return nil
	}
	return s.remove()
}

// remove takes the record first, so that a part of a snapshot never passes for a whole one.
func (s *Snapshot) remove() error {
	if err := os.Remove(s.file(recordFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(s.dir)
}

// Options says how to restore.
type Options struct {
	Force    bool // replace work that was done after the command
	DryRun   bool
	Progress func(done, total int) // may be nil
}

// Result is what a restore did, or under DryRun would do.
type Result struct {
	Snapshot Snapshot `json:"snapshot"`
	// Restored names the paths, and the refs, staged changes and stashes, that are as they were again.
	Restored []string `json:"restored"`
	Files    int      `json:"files"` // how many of those are files
	Bytes    int64    `json:"bytes"`
	Removed  []string `json:"removed,omitempty"` // what git or rsync had added
	// Conflicts names what has changed since the command, and was left for want of Force.
	Conflicts []string  `json:"conflicts,omitempty"`
	Failures  []Failure `json:"failures,omitempty"`
	// Altered names files that were written to after they were kept, and so come back with those writes.
	Altered []string `json:"altered,omitempty"`
	// Replaced is the ID of a snapshot of the files that the restore itself replaced.
	Replaced string `json:"replaced,omitempty"`
	// PassedOver lists newer snapshots that hold nothing but conflicts.
	PassedOver []Snapshot `json:"passed_over,omitempty"`
}

// Failure is something that could not be restored.
type Failure struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// Whole reports whether nothing was left unrestored.
func (r *Result) Whole() bool { return len(r.Conflicts)+len(r.Failures) == 0 }

// ErrNothing says that no snapshot has anything to restore.
var ErrNothing = errors.New("there is nothing to undo")

// LatestOf returns the id of a session's latest snapshot that no restore has dealt with.
func (s *Store) LatestOf(session string) (string, error) {
	records, err := s.records()
	for _, r := range records {
		if r.Session == session && !r.Restored && !r.has(partlyMark) {
			return r.ID, nil
		}
	}
	return "", errors.Join(err, errors.New("this session has nothing to restore"))
}
