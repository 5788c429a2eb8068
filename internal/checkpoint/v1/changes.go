package v1

import (
	"cmp"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/checkpoint/objects"
	"github.com/herma-guard/herma/internal/checkpoint/tree"
)

// Step is a snapshot in the terms of a checkpoint.
type Step struct {
	Changes   []tree.Change // After is what is there now, if that is the command's work
	Altered   []string      // linked files that were written to after they were kept
	Finished  bool          // the command was seen to end
	Untouched bool          // something that the command was sure to destroy is still there
	Differs   bool          // some path is not as it was
	Restores  bool          // some path would come back, or go, without force
}

type converter struct {
	*Snapshot
	Step
	ctx    context.Context
	keeper *tree.Scanner
	at     tree.Cursor
}

// Convert copies the snapshot's content into the keeper's objects, and compares it with the disk.
func (s *Snapshot) Convert(ctx context.Context, keeper *tree.Scanner) (Step, error) {
	c := &converter{Snapshot: s, ctx: ctx, keeper: keeper}
	defer c.at.Close()
	var left outcome
	err := readJSON(s.file(outcomeFile), &left)
	if c.Finished = err == nil; err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Step{}, err
	}
	entries, err := s.entries(-1)
	if err != nil {
		return Step{}, err
	}
	names, files := map[int]int{}, 0
	for _, e := range entries {
		if names[e.File]++; e.Was.Mode != 0 && !e.Was.entry().IsFolder() {
			files++
		}
	}
	if files < s.Files {
		return Step{}, fmt.Errorf("its list of files is damaged: it has %d of %d", files, s.Files)
	}
	for line, e := range entries {
		if _, spared := slices.BinarySearch(left.Spared, line); !spared {
			if err := cmp.Or(ctx.Err(), c.add(&e, left.Left[line], names[e.File] > 1)); err != nil {
				return Step{}, err
			}
		}
	}
	if _, err := os.Lstat(s.file(partlyMark)); err == nil {
		c.Untouched = false
	}
	return c.Step, nil
}

func (s state) entry() tree.Entry {
	return tree.Entry{Mode: s.Mode, UID: s.UID, GID: s.GID, Size: s.Size, Mtime: time.Unix(s.Time, s.Nanos).UnixNano(), Inode: s.Inode, Note: string(s.Target)}
}

func (c *converter) contentFile(e *entry) string {
	return fmt.Sprintf("%s/%d", c.file(contentFolder), e.File)
}

func (c *converter) add(e *entry, left state, linked bool) (err error) {
	change := tree.Change{Path: string(e.Path)}
	if e.Was.Mode != 0 {
		change.Before = e.Was.entry()
	}
	if change.Before.IsFile() {
		if change.Before, err = c.keep(e); err != nil {
			return err
		}
	}
	now, err := c.keeper.Look(c.ctx, &c.at, change.Path)
	if err != nil {
		return fmt.Errorf("%s: %w", change.Path, err)
	}
	change.Before.Linked = linked && e.File != 0 || e.InPlace && now.Linked
	c.Untouched = c.Untouched || !e.Maybe && now.Exists() && !now.IsFolder() && now.Identical(change.Before)
	for _, repo := range c.Repos { // a branch's log is git's bookkeeping
		if e.Maybe && word.Within(change.Path, string(repo.GitDir)+"/logs/refs/heads") {
			change.Repo = len(repo.GitDir)
		}
	}
	if !now.Exists() || c.isCommandsWork(e, left, now) {
		change.After = now
		c.Restores = c.Restores || !now.Identical(change.Before)
	} else if !change.Before.Exists() {
		return nil // later work, and in nobody's way
	}
	c.Changes, c.Differs = append(c.Changes, change), c.Differs || !now.Same(change.Before)
	if now.IsFolder() && left.Digest != "" && left.Digest == digest(change.Path) {
		scan, err := c.keeper.Scan(c.ctx, &tree.Index{}, []string{change.Path})
		for name, made := range scan.Index.All() {
			c.Changes = append(c.Changes, tree.Change{Path: name, After: made})
		}
		return err
	}
	return nil
}

func (c *converter) keep(e *entry) (tree.Entry, error) {
	kept := e.Was.entry()
	f, err := os.Open(c.contentFile(e))
	var info fs.FileInfo
	if err == nil {
		defer f.Close()
		info, err = f.Stat()
	}
	if err != nil || !e.Linked && info.Size() != kept.Size {
		kept.Form, kept.Note = tree.Unkept, objects.ErrDamaged.Error()
		return kept, nil //nolint:nilerr // The restore reports it, and goes on.
	}
	if e.Linked && (info.Size() != kept.Size || info.ModTime().UnixNano() != kept.Mtime) {
		c.Altered, kept.Mtime = append(c.Altered, string(e.Path)), info.ModTime().UnixNano()
	}
	kept.ID, kept.Size, err = c.keeper.Objects.Put(c.ctx, f, info.Size())
	return kept, err
}

// isCommandsWork reports whether what is at the path is what the command left
// there. Where that was not recorded, it is whatever holds nothing of its own.
func (c *converter) isCommandsWork(e *entry, left state, now tree.Entry) bool {
	switch was := left.entry(); {
	case now.IsFolder() && !e.Was.entry().IsFolder():
		return true // it goes only if it is empty
	case c.Finished:
		return now.Mode == was.Mode && now.Size == was.Size && now.Mtime == was.Mtime && (!now.IsLink() || now.Note == was.Note)
	case e.Blob != "":
		return c.holdsBlob(e, now)
	case e.Source != "":
		source, err := new(tree.Scanner).Look(c.ctx, &c.at, string(e.Source))
		if err == nil && source.Size == now.Size && (now.IsFile() && c.startsLike(e, string(e.Source), now.Size) ||
			now.IsFolder() && source.Mode == now.Mode || !now.IsFile() && !now.IsFolder() && source.SameContent(now)) {
			return true
		}
	}
	return e.InPlace && now.IsFile() && c.startsLike(e, c.contentFile(e), now.Size)
}

// sum hashes a prefix and the first size bytes of a file, as git does if short is set.
func sum(f io.Reader, prefix string, size int64, short bool) string {
	hash := sha256.New()
	if short {
		hash = sha1.New()
	}
	_, _ = io.WriteString(hash, prefix)
	_, _ = io.CopyN(hash, f, size) // a part of the file has another sum
	return hex.EncodeToString(hash.Sum(nil))
}

func (c *converter) holdsBlob(e *entry, now tree.Entry) bool {
	short := len(e.Blob) == 2*sha1.Size
	if now.IsLink() {
		return sum(nil, fmt.Sprintf("blob %d\x00%s", len(now.Note), now.Note), 0, short) == e.Blob
	}
	f, err := c.at.Open(string(e.Path))
	if err != nil {
		return false
	}
	defer f.Close()
	return sum(f, fmt.Sprintf("blob %d\x00", now.Size), now.Size, short) == e.Blob
}

// startsLike reports whether the entry's file begins with the first size bytes of another.
func (c *converter) startsLike(e *entry, other string, size int64) bool {
	a, err := c.at.Open(string(e.Path))
	if err != nil {
		return false
	}
	defer a.Close()
	if info, err := os.Stat(other); err != nil || !info.Mode().IsRegular() {
		return false
	}
	b, err := os.Open(other)
	if err != nil {
		return false
	}
	defer b.Close()
	return sum(a, "", size, false) == sum(b, "", size, false)
}

// digest sums up the names, sizes and times below a folder, or is "" if they cannot be read.
func digest(dir string) string {
	hash := sha256.New()
	err := filepath.Walk(dir, func(name string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			fmt.Fprintf(hash, "%q %v %d %d\n", name, info.Mode(), info.Size(), info.ModTime().UnixNano())
		}
		return err
	})
	if err != nil {
		return ""
	}
	return hex.EncodeToString(hash.Sum(nil))
}
