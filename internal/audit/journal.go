package audit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/herma-guard/herma/internal/atomicfile"
)

// journal is a file of JSON lines, and the older ones that it is rotated into.
type journal[T Entry | Ending | Event] struct {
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
	if j.Shipped {
		unlock, err := j.lockChain()
		if err != nil {
			return fmt.Errorf("cannot write the audit log: %w", err)
		}
		defer unlock()
	}
	file, err := os.OpenFile(j.path, os.O_RDWR|os.O_APPEND, 0)
	if errors.Is(err, fs.ErrNotExist) {
		file, err = j.create()
	}
	if err != nil {
		return fmt.Errorf("cannot open the audit log: %w", err)
	}
	defer file.Close()
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err = encoder.Encode(value); err == nil {
		err = writeLine(file, j.linked(line.Bytes()))
	}
	if err != nil {
		return fmt.Errorf("cannot write the audit log: %w", err)
	}
	if info, err := file.Stat(); err == nil && j.MaxBytes > 0 && info.Size() >= j.MaxBytes {
		return j.rotate()
	}
	return nil
}

// writeLine writes a line again if it has landed on the end of a torn one. Looking first would race with other writers.
func writeLine(file *os.File, line []byte) error {
	if _, err := file.Write(line); err != nil {
		return err
	}
	var before [1]byte
	end, err := file.Seek(0, io.SeekCurrent)
	if start := end - int64(len(line)); err != nil || start <= 0 {
		return nil //nolint:nilerr // a pipe has no torn line to look at
	} else if _, err := file.ReadAt(before[:], start-1); err != nil || before[0] == '\n' {
		return err
	}
	_, err = file.Write(line)
	return err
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
	return os.OpenFile(j.path, os.O_RDWR|os.O_APPEND, 0)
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
	for n := j.room(); n > 0; n-- {
		if err := os.Rename(j.rotated(n-1), j.rotated(n)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("cannot rotate the audit log: %w", err)
		}
	}
	return nil
}
