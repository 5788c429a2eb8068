package pairing

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/herma-guard/herma/internal/atomicfile"
	"github.com/herma-guard/herma/internal/textfile"
)

const (
	pendingSuffix  = "-pending.json"
	approvedSuffix = "-approved.json"
	limitsName     = "_rate_limits.json"
	maxFileBytes   = 16 << 20
)

// entry is one value of any of the files. It is written back as it was read,
// with the fields that only Hermes knows.
type entry struct {
	fields
	number float64 // in the file of limits
	raw    json.RawMessage
}

type fields struct {
	Hash       string  `json:"hash,omitempty"`
	Salt       string  `json:"salt,omitempty"`
	UserID     string  `json:"user_id,omitempty"`
	UserName   string  `json:"user_name"`
	CreatedAt  float64 `json:"created_at,omitempty"`
	ApprovedAt float64 `json:"approved_at,omitempty"`
}

func entryOf[T fields | float64](value T) entry {
	raw, _ := json.Marshal(value) // Text and finite numbers always encode.
	return entry{raw: raw}
}

func (e entry) MarshalJSON() ([]byte, error) { return e.raw, nil }

func (e *entry) UnmarshalJSON(data []byte) error {
	if e.raw = bytes.Clone(data); data[0] == '{' {
		return textfile.JSON(data, &e.fields)
	}
	return textfile.JSON(data, &e.number)
}

// entries from read are shared: copy them before a change.
type entries map[string]entry

type parsedFile struct {
	data    []byte
	entries entries
}

// folders returns both places that Hermes uses, the one it writes to first.
func (s *Store) folders() ([]string, error) {
	older, newer := filepath.Join(s.home.Dir, "pairing"), filepath.Join(s.home.Dir, "platforms", "pairing")
	names, err := os.ReadDir(older)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, unreadable(older, err)
	case len(names) > 0:
		return []string{older, newer}, nil
	}
	return []string{newer}, nil
}

// table is the files that together hold one kind of entry. The first wins, and gets new entries.
type table struct {
	store *Store
	paths []string
}

// tables are those of one platform.
type tables struct{ pending, approved, limits table }

func (s *Store) tables(platform string) (tables, error) {
	if err := checkPlatform(platform); err != nil {
		return tables{}, err
	}
	names := []string{platform}
	if platform == "whatsapp" {
		names = append(names, "whatsapp_cloud") // Hermes' name for the Cloud API
	}
	folders, err := s.folders()
	t := tables{table{store: s}, table{store: s}, table{store: s}}
	for _, folder := range folders {
		t.limits.paths = append(t.limits.paths, filepath.Join(folder, limitsName))
		for _, name := range names {
			t.pending.paths = append(t.pending.paths, filepath.Join(folder, name+pendingSuffix))
			t.approved.paths = append(t.approved.paths, filepath.Join(folder, name+approvedSuffix))
		}
	}
	return t, err
}

// change runs an edit while no other herma process does.
func (s *Store) change(platform string, edit func(tables) error) error {
	if err := checkPlatform(platform); err != nil {
		return err
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	// Always in the newer folder: a file in the older would make it the active one.
	folder := filepath.Join(s.home.Dir, "platforms", "pairing")
	if err := atomicfile.MkdirAll(folder, 0o700); err != nil {
		return fmt.Errorf("cannot make the pairing folder: %w", err)
	}
	unlock, err := atomicfile.Lock(filepath.Join(folder, "_store"))
	if err != nil {
		return err
	}
	defer unlock()
	t, err := s.tables(platform)
	if err != nil {
		return err
	}
	return edit(t)
}

func (t table) read() (all entries, err error) {
	for _, path := range slices.Backward(t.paths) {
		some, err := t.store.read(path)
		switch {
		case err != nil:
			return nil, err
		case len(all) == 0:
			all = some
		case len(some) > 0:
			all = maps.Clone(all)
			maps.Copy(all, some)
		}
	}
	return all, nil
}

// update drops entries from every file, so that none comes back from behind, and adds some.
func (t table) update(drop func(key string, e entry) bool, add entries) error {
	for i, path := range slices.Backward(t.paths) {
		old, err := t.store.read(path)
		if err != nil {
			return err
		}
		kept := entries{}
		maps.Copy(kept, old)
		maps.DeleteFunc(kept, drop)
		if i == 0 && len(add) > 0 {
			maps.Copy(kept, add)
		} else if len(kept) == len(old) {
			continue
		}
		if err := write(path, kept); err != nil {
			return err
		}
	}
	return nil
}

// read compares content, not times, which can miss a quick second write.
func (s *Store) read(path string) (entries, error) {
	data, err := readFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, unreadable(path, err)
	}
	if last, ok := s.parsed.Load(path); ok && bytes.Equal(last.(*parsedFile).data, data) {
		return last.(*parsedFile).entries, nil
	}
	var all entries
	if err := textfile.JSON(data, &all); err != nil || len(data) == 0 {
		err = cmp.Or(err, errors.New("it is empty"))
		return nil, fmt.Errorf("the pairing file %s is damaged (%w); mend it, or delete it to start afresh", path, err)
	}
	s.parsed.Store(path, &parsedFile{data, all})
	return all, nil
}

func readFile(path string) ([]byte, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // A FIFO would block.
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxFileBytes {
		return nil, fmt.Errorf("it is not a regular file of up to %d MiB", maxFileBytes>>20)
	}
	data := make([]byte, info.Size())
	_, err = io.ReadFull(f, data)
	return data, err
}

func unreadable(path string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("cannot read %s: %w; if root wrote it, give it back to the home's owner with chown", path, err)
	}
	return fmt.Errorf("cannot read %s: %w", path, err)
}

func write(path string, all entries) error {
	data, err := json.MarshalIndent(all, "", "  ")
	if err != nil {
		return err
	}
	// An existing file would keep a wider mode.
	if err := os.Chmod(path, 0o600); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return atomicfile.Write(path, append(data, '\n'), 0o600)
}
