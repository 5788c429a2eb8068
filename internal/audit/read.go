package audit

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"time"
)

const (
	// disorder is how far a line's time may be behind that of the lines before it.
	disorder = 5 * time.Minute
	// window is how much is looked at to tell a place's time.
	window = 32 << 10
)

// DamagedError is a line that is not an entry. Reading can go on after it.
type DamagedError struct {
	File string
	Line int // 0 if reading began within the file
	Byte int64
}

func (e *DamagedError) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: the line at byte %d is not an audit entry", e.File, e.Byte)
	}
	return fmt.Sprintf("%s:%d: not an audit entry", e.File, e.Line)
}

// from yields the lines from somewhat before a time on, oldest first.
func (j journal[T]) from(since time.Time) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		n, offset := j.start(since)
		for ; n >= 0 && readFile(j.rotated(n), offset, yield); n-- {
			offset = 0
		}
	}
}

// start returns the file and the line in it before which all is older than a time.
func (j journal[T]) start(since time.Time) (n int, offset int64) {
	for n := 0; n <= j.rotations() && !since.IsZero(); n++ {
		if offset, found := lastOlder(j.rotated(n), since.Add(-disorder)); found {
			return n, offset
		}
	}
	return j.rotations(), 0
}

// lastOlder steps back from a file's end, half as far again each time, to a window whose lines are all older than a time.
func lastOlder(path string, than time.Time) (offset int64, found bool) {
	file, err := os.Open(path)
	if err != nil {
		return 0, false // reading reports it
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd) // as above
	data := make([]byte, window)
	for back := int64(window); back < size; back += back / 2 {
		n, _ := file.ReadAt(data, size-back) // as above
		if first, last := bytes.IndexByte(data[:n], '\n')+1, bytes.LastIndexByte(data[:n], '\n')+1; first < last && allOlder(data[first:last], than) {
			return size - back + int64(last), true
		}
	}
	return 0, false
}

func allOlder(lines []byte, than time.Time) bool {
	for line := range bytes.Lines(lines) {
		var stamped struct{ Time time.Time }
		if json.Unmarshal(line, &stamped) != nil || stamped.Time.IsZero() || !stamped.Time.Before(than) {
			return false
		}
	}
	return true
}

func readFile[T Entry | Ending | Event](path string, offset int64, yield func(T, error) bool) bool {
	var none T
	file, err := os.Open(path)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist) || yield(none, err)
	}
	defer file.Close()
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return yield(none, err)
	}
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, 16<<20)
	for n, at := 1, offset; lines.Scan(); n, at = n+1, at+int64(len(lines.Bytes()))+1 {
		var entry T
		if err = json.Unmarshal(lines.Bytes(), &entry); err != nil && offset == 0 {
			err = &DamagedError{File: path, Line: n, Byte: at}
		} else if err != nil {
			err = &DamagedError{File: path, Byte: at}
		}
		if !yield(entry, err) {
			return false
		}
	}
	return lines.Err() == nil || yield(none, fmt.Errorf("%s: %w", path, lines.Err()))
}

// Lacks reports whether rotation may have dropped entries from a time on, and when the log now begins.
func (l Log) Lacks(since time.Time) (begins time.Time, lacks bool) {
	readFile(l.entries().rotated(max(1, l.Keep)), 0, func(first Entry, err error) bool {
		begins, lacks = first.Time, err == nil && first.Time.After(since)
		return false
	})
	return begins, lacks
}
