package audit

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/herma-guard/herma/internal/atomicfile"
)

// journal is a file of JSON lines, and the older ones that it is rotated into.
type journal[T Entry | Ending] struct {
	Log
	path string
}

func (j journal[T]) rotated(n int) string {
	if n == 0 {
		return j.path
	}
	return j.path + "." + strconv.Itoa(n)
}

// append adds a line. Each is one write, so those of several processes do not mix.
func (j journal[T]) append(value *T) error {
	file, err := os.OpenFile(j.path, os.O_WRONLY|os.O_APPEND, 0)
	if errors.Is(err, fs.ErrNotExist) {
		file, err = j.create()
	}
	if err != nil {
		return fmt.Errorf("cannot open the audit log: %w", err)
	}
	defer file.Close()
	lines := json.NewEncoder(file)
	lines.SetEscapeHTML(false)
	if err := lines.Encode(value); err != nil {
		return fmt.Errorf("cannot write the audit log: %w", err)
	}
	if info, err := file.Stat(); err == nil && j.MaxBytes > 0 && info.Size() >= j.MaxBytes {
		return j.rotate()
	}
	return nil
}

func (j journal[T]) create() (*os.File, error) {
	if err := atomicfile.MkdirAll(filepath.Dir(j.path), 0o700); err != nil {
		return nil, err
	}
	unlock, err := atomicfile.Lock(j.path)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if _, err := os.Stat(j.path); errors.Is(err, fs.ErrNotExist) {
		if err := atomicfile.Write(j.path, nil, 0o600); err != nil { // gives it the home's owner
			return nil, err
		}
	}
	return os.OpenFile(j.path, os.O_WRONLY|os.O_APPEND, 0)
}

func (j journal[T]) rotate() error {
	unlock, err := atomicfile.Lock(j.path)
	if err != nil {
		return err
	}
	defer unlock()
	if info, err := os.Stat(j.path); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() < j.MaxBytes {
		return nil // another process has done it
	}
	for n := max(1, j.Keep); n > 0; n-- {
		if err := os.Rename(j.rotated(n-1), j.rotated(n)); err != nil && !errors.Is(err, fs.ErrNotExist) {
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

// all yields every line, oldest first.
func (j journal[T]) all(yield func(T, error) bool) {
	for n := max(1, j.Keep); n >= 0; n-- {
		if !readFile(j.rotated(n), yield) {
			return
		}
	}
}

func readFile[T Entry | Ending](path string, yield func(T, error) bool) bool {
	var none T
	file, err := os.Open(path)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist) || yield(none, err)
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, 16<<20)
	for n := 1; lines.Scan(); n++ {
		var entry T
		if err = json.Unmarshal(lines.Bytes(), &entry); err != nil {
			err = &DamagedError{File: path, Line: n}
		}
		if !yield(entry, err) {
			return false
		}
	}
	return lines.Err() == nil || yield(none, fmt.Errorf("%s: %w", path, lines.Err()))
}
