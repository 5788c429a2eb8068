package audit

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/herma-guard/herma/internal/atomicfile"
)

// mostUnshipped bounds the rotated files that wait for a team's server.
const mostUnshipped = 100

// linkKey starts the last field of a chained line, which is the digest of the line before it.
const linkKey = `,"prev":"`

func (j journal[T]) lockChain() (unlock func(), err error) {
	if err := atomicfile.MkdirAll(filepath.Dir(j.path), 0o700); err != nil {
		return nil, err
	}
	return atomicfile.Lock(filepath.Join(filepath.Dir(j.path), "chain"))
}

// linked adds the link to a line, in a log that is shipped.
func (j journal[T]) linked(line []byte) []byte {
	if !j.Shipped {
		return line
	}
	last := lastLine(j.path)
	if last == nil {
		last = lastLine(j.rotated(1))
	}
	return slices.Concat(bytes.TrimSuffix(line, []byte("}\n")), []byte(linkKey+digest(last)+"\"}\n"))
}

func digest(line []byte) string { return hex.EncodeToString(chain(nil, line)) }

// linkOf returns the digest that a line names, or "".
func linkOf(line []byte) string {
	if i := bytes.LastIndex(line, []byte(linkKey)); i >= 0 {
		return string(bytes.TrimSuffix(line[i+len(linkKey):], []byte(`"}`)))
	}
	return ""
}

// lastLine returns it without its end, or nil. What cannot be read shows later, as a break in the chain.
func lastLine(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	info, err := file.Stat()
	for size := int64(2 << 10); err == nil && info.Size() > 0; size *= 4 {
		end := make([]byte, min(size, info.Size()))
		_, err = file.ReadAt(end, info.Size()-int64(len(end)))
		if start := bytes.LastIndexByte(end[:len(end)-1], '\n'); start >= 0 || size >= info.Size() {
			return end[start+1 : len(end)-1]
		}
	}
	return nil
}

// rotations returns the number of the oldest rotated file that there may be.
func (j journal[T]) rotations() int {
	n := max(1, j.Keep)
	for ; n < mostUnshipped; n++ {
		if _, err := os.Lstat(j.rotated(n + 1)); err != nil {
			break
		}
	}
	return n
}

// room returns the number that the oldest file gets in a rotation. One that has that number is lost.
func (j journal[T]) room() int {
	if !j.Shipped {
		return max(1, j.Keep)
	}
	return max(j.Keep, min(mostUnshipped, j.rotations()+1))
}

// Trim removes the rotated files beyond Keep that a tail has left behind.
func (t *Tail) Trim() error {
	j := t.log.entries()
	if j.rotations() == max(1, j.Keep) {
		return nil
	}
	unlock, err := atomicfile.Lock(j.path)
	if err != nil {
		return err
	}
	defer unlock()
	files, err := t.open()
	closeAll(files)
	for _, f := range files[:max(0, min(len(files)-1-max(1, j.Keep), slices.IndexFunc(files, t.isIn)))] {
		if failure := os.Remove(f.Name()); !errors.Is(failure, fs.ErrNotExist) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

func (t *Tail) isIn(f *tailed) bool { return bytes.Equal(f.name, t.at.File) }
