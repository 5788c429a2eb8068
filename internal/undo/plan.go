//go:build unix

package undo

import (
	"cmp"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

// step is one entry, with what is at its path now.
type step struct {
	entry
	left, now state
}

// plan is what it takes to restore a snapshot's files. Making it changes nothing.
type plan struct {
	*record
	at      cursor
	options Options
	result  *Result

	finished    bool // what the command left is known
	interrupted bool // an earlier restore did not end
	untouched   bool // something that the command was sure to destroy is still there

	all      []*step
	removals []*step // what is below first
	puts     []*step // what is above first
	folders  []*step // those whose mode and time are set at the end
	removed  map[raw]bool
	remade   map[raw]bool // folders that take the place of a file or a link
	stuck    map[raw]bool // folders that cannot
}

func newPlan(r *record, options Options) (*plan, error) {
	p := &plan{record: r, options: options, result: &Result{Snapshot: r.Snapshot, Restored: []string{}}, interrupted: r.has(restoringMark),
		removed: map[raw]bool{}, remade: map[raw]bool{}, stuck: map[raw]bool{}}
	defer p.at.close()
	if err := p.load(); err != nil {
		return nil, fmt.Errorf("cannot read snapshot %s: %w", r.ID, err)
	}
	for _, s := range slices.Backward(p.all) {
		if s.Was.isAbsent() {
			p.planRemoval(s)
		}
	}
	for _, s := range p.all {
		if !s.Was.isAbsent() {
			p.planPut(s)
		}
	}
	return p, nil
}

func (p *plan) load() error {
	var left outcome
	err := readJSON(p.file(outcomeFile), &left)
	if p.finished = err == nil; p.finished {
		p.Repos = left.Repos
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	err = p.eachEntry(func(line int, e *entry) {
		if _, spared := slices.BinarySearch(left.Spared, line); !spared {
			p.all = append(p.all, &step{entry: *e, left: left.Left[line]})
		}
	})
	slices.SortFunc(p.all, func(a, b *step) int { return cmp.Compare(a.Path, b.Path) })
	return err
}

// planRemoval takes away what the command added. Anything else there is later work, and in nobody's way.
func (p *plan) planRemoval(s *step) {
	var err error
	if s.now, err = p.at.look(s.Path); err != nil || s.now.isAbsent() {
		return
	}
	if s.now.isFolder() && p.emptied(s.Path) || !s.now.isFolder() && p.isCommandsWork(s) {
		p.removals, p.removed[s.Path] = append(p.removals, s), true
	}
}

func (p *plan) emptied(dir raw) bool {
	children, err := p.at.list(dir)
	return err == nil && !slices.ContainsFunc(children, func(child raw) bool { return !p.removed[child] })
}

func (p *plan) planPut(s *step) {
	var err error
	s.now, err = p.at.look(s.Path)
	switch {
	case errors.Is(err, errDetour) && below(s.Path, p.stuck):
	case err != nil && (!errors.Is(err, errDetour) || !below(s.Path, p.remade)):
		p.fail(string(s.Path), err)
	case s.now.isAbsent():
		p.put(s)
	case s.now.isFolder() && s.Was.isFolder():
		if p.interrupted || p.folderIsAsLeft(s) {
			p.folders = append(p.folders, s)
		}
	case p.hasContent(&p.at, &s.entry, s.now):
		if s.now.looksLike(s.Was) || p.isKeptFile(&s.entry, s.now) {
			p.untouched = p.untouched || !s.Maybe
		} else if p.interrupted || p.isCommandsWork(s) {
			p.put(s) // only its mode or time differs
		}
	case p.options.Force || p.isCommandsWork(s):
		p.put(s)
	default:
		p.stuck[s.Path] = true
		p.result.Conflicts = append(p.result.Conflicts, string(s.Path))
	}
}

func (p *plan) folderIsAsLeft(s *step) bool {
	if p.finished {
		return s.now.Mode == s.left.Mode && s.now.sameWrite(s.left)
	}
	var source unix.Stat_t
	return s.now.Mode != s.Was.Mode && unix.Lstat(string(s.Source), &source) == nil && uint64(source.Mode) == uint64(s.now.Mode)
}

func (p *plan) put(s *step) {
	p.puts = append(p.puts, s)
	if s.Was.isFolder() {
		p.folders, p.remade[s.Path] = append(p.folders, s), true
	}
}

func (p *plan) fail(name string, err error) {
	p.result.Failures = append(p.result.Failures, Failure{name, cause(err)})
}

func below(name raw, folders map[raw]bool) bool {
	for dir := path.Dir(string(name)); dir != "/"; dir = path.Dir(dir) {
		if folders[raw(dir)] {
			return true
		}
	}
	return false
}

// isCommandsWork reports whether what is at the path is what the command left
// there. Where that was not recorded, it is whatever holds nothing of its own.
func (p *plan) isCommandsWork(s *step) bool {
	truncated := func() bool {
		return s.InPlace && s.now.isRegular() && s.now.Size <= s.Was.Size && p.at.startsLike(s.Path, p.contentFile(s.File), s.now.Size)
	}
	switch {
	case s.now.isFolder():
		return p.emptied(s.Path) || s.left.Digest != "" && s.left.Digest == digest(s.Path)
	case p.finished:
		return s.now.looksLike(s.left) || p.interrupted && truncated()
	case s.Blob != "":
		return p.holdsBlob(s)
	}
	return s.Source != "" && p.holdsSource(s) || truncated()
}

func (p *plan) holdsBlob(s *step) bool {
	sum := sha256.New()
	if len(s.Blob) == 2*sha1.Size {
		sum = sha1.New()
	}
	if s.now.isRegular() {
		f, err := p.at.open(s.Path, unix.O_RDONLY)
		if err != nil {
			return false
		}
		defer f.Close()
		fmt.Fprintf(sum, "blob %d\x00", s.now.Size)
		_, _ = io.Copy(sum, f) // a part of the file has another sum
	} else {
		fmt.Fprintf(sum, "blob %d\x00%s", len(s.now.Target), s.now.Target)
	}
	return hex.EncodeToString(sum.Sum(nil)) == s.Blob
}

func (p *plan) holdsSource(s *step) bool {
	info, err := os.Lstat(string(s.Source))
	if err != nil {
		return false
	}
	source, _, _ := stateOf(info)
	target, _ := os.Readlink(string(s.Source))
	return source.kind() == s.now.kind() && source.Size == s.now.Size && raw(target) == s.now.Target &&
		(!s.now.isRegular() || p.at.startsLike(s.Path, string(s.Source), s.now.Size))
}
