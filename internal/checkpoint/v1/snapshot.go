// Package v1 reads the snapshots of version 1, which held only what a command was predicted to destroy.
package v1

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"time"
)

// Snapshot is what was kept for one command.
type Snapshot struct {
	Version  int       `json:"version"`
	ID       string    `json:"id"`
	Time     time.Time `json:"time"`
	Command  string    `json:"command"`
	Dir      string    `json:"dir"`
	Session  string    `json:"session"`
	Files    int       `json:"files"`
	Bytes    int64     `json:"bytes"`
	Complete bool      `json:"complete"`
	Reason   string    `json:"reason"`
	// ByRestore marks the files that a restore replaced.
	ByRestore bool         `json:"by_restore"`
	Repos     []repository `json:"repos"`

	Folder   string `json:"-"`
	Restored bool   `json:"-"`
}

// List returns the snapshots in dir, and the folders of those that were cut short.
func List(dir string) (snapshots []*Snapshot, debris []string) {
	found, _ := os.ReadDir(dir)
	for _, entry := range found {
		name := entry.Name()
		if len(name) != 8 || strings.Trim(name, "0123456789abcdef") != "" {
			continue
		}
		s := &Snapshot{Folder: dir + "/" + name}
		if err := readJSON(s.file(recordFile), s); errors.Is(err, os.ErrNotExist) {
			debris = append(debris, s.Folder)
		} else if err == nil && s.Version == 1 {
			_, err := os.Lstat(s.file(restoredMark))
			s.ID, s.Restored = name, err == nil
			snapshots = append(snapshots, s)
		}
	}
	return snapshots, debris
}

func (s *Snapshot) file(name string) string { return s.Folder + "/" + name }

// Mark notes whether the snapshot has been restored.
func (s *Snapshot) Mark(restored bool) {
	if restored {
		_ = os.WriteFile(s.file(restoredMark), nil, 0o600)
	} else {
		_ = os.Remove(s.file(restoredMark))
	}
}

// MarkPartly notes that a restore has brought back some of it, so that its files being there no longer says that the command never ran.
func (s *Snapshot) MarkPartly() { _ = os.WriteFile(s.file(partlyMark), nil, 0o600) }

// Remove takes the record first, so that a part of a snapshot never passes for a whole one.
func (s *Snapshot) Remove() error {
	_ = os.Remove(s.file(recordFile))
	return os.RemoveAll(s.Folder)
}

// FirstPath returns one of the paths that were kept, or "".
func (s *Snapshot) FirstPath() string {
	entries, _ := s.entries(1)
	if len(entries) == 0 {
		return ""
	}
	return string(entries[0].Path)
}

// entries returns up to most entries, or all if most is negative.
func (s *Snapshot) entries(most int) (entries []entry, err error) {
	f, err := os.Open(s.file(entriesFile))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	for decoder := json.NewDecoder(f); len(entries) != most; {
		var e entry
		if err := decoder.Decode(&e); errors.Is(err, io.EOF) {
			break
		} else if name := string(e.Path); err != nil || !path.IsAbs(name) || path.Clean(name) != name || name == "/" {
			return nil, fmt.Errorf("its list of files is damaged at line %d", len(entries)+1)
		}
		entries = append(entries, e)
	}
	return entries, nil
}
