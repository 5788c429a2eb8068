//go:build unix

package undo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"time"
)

// Finish records what the command left, so that a restore can tell it from
// later work. Without it a restore is more careful, but no less safe.
func (s *Snapshot) Finish() error {
	if s == nil || s.dir == "" || s.detached {
		return nil
	}
	if err := s.finish(); err != nil {
		return fmt.Errorf("cannot record what the command left in snapshot %s: %w", s.ID, err)
	}
	return nil
}

func (s *Snapshot) finish() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	lock := s.lock()
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return err
	}
	defer lock.Close()
	if s.has(outcomeFile) || s.has(restoredMark) || s.has(partlyMark) || s.has(restoringMark) {
		return nil
	}
	var r record
	if err := readJSON(s.file(recordFile), &r); err != nil {
		return err
	}
	left := outcome{Left: map[int]state{}, Repos: r.Repos}
	var at cursor
	defer at.close()
	var needless []int
	err := s.eachEntry(func(line int, e *entry) {
		if s.noteOutcome(&at, &left, line, e) && e.Linked {
			needless = append(needless, e.File)
		}
	})
	if err != nil {
		return err
	}
	for i := range left.Repos {
		left.Repos[i].observe(ctx)
	}
	if err := writeJSON(s.file(outcomeFile), &left); err != nil {
		return err
	}
	for _, number := range needless {
		_ = os.Remove(s.contentFile(number))
	}
	return nil
}

const lockRetry = 10 * time.Millisecond

// noteOutcome reports whether the command spared the file.
func (s *Snapshot) noteOutcome(at *cursor, left *outcome, line int, e *entry) bool {
	now, err := at.look(e.Path)
	switch {
	case (err == nil || errors.Is(err, errDetour)) && now.isAbsent() && e.Was.isAbsent(),
		!now.isAbsent() && !now.isFolder() && now.looksLike(e.Was) && s.hasContent(at, e, now):
		left.Spared = append(left.Spared, line)
		return true
	case now.isFolder() && !e.Was.isFolder() && !e.Was.isAbsent():
		now.Digest = digest(e.Path)
	}
	if !now.isAbsent() {
		left.Left[line] = now
	}
	return false
}

// hasContent reports whether what is at the entry's path holds what was kept.
func (s *Snapshot) hasContent(at *cursor, e *entry, now state) bool {
	if now.kind() != e.Was.kind() || !now.isRegular() {
		return now.kind() == e.Was.kind() && now.Target == e.Was.Target
	}
	return s.isKeptFile(e, now) || now.Size == e.Was.Size && at.startsLike(e.Path, s.contentFile(e.File), now.Size)
}

// isKeptFile reports whether the path still names the very file that is linked. While the link lasts, no other file gets its inode.
func (s *Snapshot) isKeptFile(e *entry, now state) bool {
	return e.Linked && now.isRegular() && now.Inode == e.Was.Inode
}

func (s *Snapshot) eachEntry(each func(line int, e *entry)) error {
	f, err := os.Open(s.file(entriesFile))
	if err != nil {
		return err
	}
	defer f.Close()
	decoder := json.NewDecoder(f)
	for line := 0; ; line++ {
		var e entry
		if err := decoder.Decode(&e); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("its list of files is damaged: %w", err)
		}
		if name := string(e.Path); !path.IsAbs(name) || path.Clean(name) != name || name == "/" {
			return fmt.Errorf("its list of files is damaged at line %d", line+1)
		}
		each(line, &e)
	}
}
