package audit

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"
)

// settling is how long a rotated file may still get a line from a process that had it open.
const settling = 2 * time.Second

// Tail reads each line of the log once, in order, through rotations and across its own restarts.
type Tail struct {
	log     Log
	at      place
	checked bool // the lines before at are known to be unchanged
}

// place is the end of a line.
type place struct {
	File   []byte    `json:"file"` // the digest of its first line, which a rotation does not change
	Offset int64     `json:"offset"`
	Sum    []byte    `json:"sum"`  // of the file's lines so far, chained
	Time   time.Time `json:"time"` // of the last of them
	// Last is the digest of the last line, if that is part of a chain.
	Last string `json:"last,omitempty"`
}

// Lines is a run of the log.
type Lines struct {
	Lines  [][]byte // without their line ends
	Cursor string   // the place after them
	Gap    string   // what has happened to the lines that were read before, if anything
}

// Tail starts at a cursor that an earlier one gave, or with "" at the oldest line.
func (l Log) Tail(cursor string) *Tail {
	t := &Tail{log: l}
	_ = json.Unmarshal([]byte(cursor), &t.at) // then it starts at the oldest line
	return t
}

// Next returns the next lines, and none at the log's end. A line longer than maxBytes is cut.
// Its first call rereads the file that the cursor is in, so that a changed or removed line shows.
func (t *Tail) Next(maxLines, maxBytes int) (Lines, error) {
	files, err := t.open()
	defer closeAll(files)
	if err != nil {
		return Lines{}, err
	}
	var run Lines
	at := t.at
	i := slices.IndexFunc(files, t.isIn)
	if at.File != nil && (i < 0 || !files[i].holds(at, t.checked)) {
		run.Gap = "lines up to " + at.Time.UTC().Format(time.RFC3339) + " have been changed, removed or rotated away since they were read"
		i, at = resume(files, at.Time)
	}
	for _, f := range files[max(i, 0):] {
		if !bytes.Equal(f.name, at.File) {
			at = place{File: f.name, Time: at.Time, Last: at.Last}
		}
		if run.Lines, err = f.read(&at, maxLines, maxBytes); err != nil {
			return Lines{}, err
		} else if len(run.Lines) > 0 || time.Since(f.changed) < settling {
			break
		}
	}
	if t.log.Shipped {
		run.Gap = cmp.Or(run.Gap, at.follow(run.Lines))
	}
	cursor, err := json.Marshal(at)
	t.at, t.checked, run.Cursor = at, true, string(cursor)
	return run, err
}

// follow takes the chain over some lines, and says where it is first broken, if it is.
func (at *place) follow(lines [][]byte) (gap string) {
	for _, line := range lines {
		link := linkOf(line)
		if gap == "" && at.Last != "" && link != at.Last {
			gap = "a line at or before " + timeOf(line).UTC().Format(time.RFC3339) + " was changed or removed before it was sent"
		}
		if at.Last = ""; link != "" {
			at.Last = digest(line)
		}
	}
	return gap
}

// tailed is one open file of the log.
type tailed struct {
	*os.File
	name    []byte
	size    int64
	changed time.Time
}

// open returns the files that have a whole line, oldest first. It opens the newest first,
// so that a rotation meanwhile shows a file twice, and hides none.
func (t *Tail) open() (files []*tailed, err error) {
	for n := 0; n <= t.log.entries().rotations(); n++ {
		file, err := os.Open(t.log.entries().rotated(n))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return files, err
		}
		first, errRead := bufio.NewReader(file).ReadBytes('\n')
		info, errStat := file.Stat()
		name := chain(nil, first)
		if errRead == nil && errStat == nil && !slices.ContainsFunc(files, func(f *tailed) bool { return bytes.Equal(f.name, name) }) {
			files = slices.Insert(files, 0, &tailed{file, name, info.Size(), info.ModTime()})
			continue
		}
		file.Close()
		if err := errors.Join(errRead, errStat); err != nil && !errors.Is(err, io.EOF) {
			return files, err
		}
	}
	return files, nil
}

func closeAll(files []*tailed) {
	for _, f := range files {
		f.Close()
	}
}

func chain(sum, line []byte) []byte {
	next := sha256.Sum256(slices.Concat(sum, line))
	return next[:16]
}

// walk moves a place over the whole lines after it, while take agrees.
func (f *tailed) walk(at *place, take func(line []byte) bool) error {
	for lines := bufio.NewReader(io.NewSectionReader(f, at.Offset, f.size-at.Offset)); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil || !take(line[:len(line)-1]) {
			return err
		}
		at.Offset, at.Sum = at.Offset+int64(len(line)), chain(at.Sum, line)
	}
}

func (f *tailed) read(at *place, maxLines, maxBytes int) (lines [][]byte, err error) {
	size := 0
	err = f.walk(at, func(line []byte) bool {
		if size += len(line) + 1; len(lines) > 0 && (len(lines) == maxLines || size > maxBytes) {
			return false
		}
		lines = append(lines, line[:min(len(line), maxBytes-1)])
		return true
	})
	for _, line := range slices.Backward(lines) {
		if stamp := timeOf(line); !stamp.IsZero() {
			at.Time = stamp
			break
		}
	}
	return lines, err
}

// holds reports whether the file is as it was up to a place. A quick look sees only that a line ends there.
func (f *tailed) holds(at place, quick bool) bool {
	if last := []byte{0}; quick && at.Offset > 0 {
		_, err := f.ReadAt(last, at.Offset-1)
		return err == nil && last[0] == '\n'
	}
	var again place
	return f.walk(&again, func([]byte) bool { return again.Offset < at.Offset }) == nil && bytes.Equal(again.Sum, at.Sum)
}

// resume finds the first line that is later than a time, for when the place itself is lost.
func resume(files []*tailed, after time.Time) (i int, at place) {
	for i, f := range files {
		at = place{File: f.name, Time: after}
		_ = f.walk(&at, func(line []byte) bool { return !timeOf(line).After(after) }) // reading reports it
		if at.Offset < f.size || i == len(files)-1 {
			return i, at
		}
	}
	return 0, place{}
}

func timeOf(line []byte) time.Time {
	var stamped struct{ Time time.Time }
	_ = json.Unmarshal(line, &stamped) // a damaged line has none
	return stamped.Time
}

// Begins returns the time of the oldest line, and false if the log has none.
func (l Log) Begins() (time.Time, bool) {
	for entry, err := range l.entries().from(time.Time{}) {
		if !errors.As(err, new(*DamagedError)) {
			return entry.Time, true
		}
	}
	return time.Time{}, false
}
