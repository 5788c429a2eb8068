// Package conversations keeps what was said in each session of the built-in
// agent. The files are in a folder that no tool may read, so that one session
// cannot learn another's history.
package conversations

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/herma-guard/herma/internal/atomicfile"
)

// format is the version of the files: a header, then one message a line.
const format = 1

// Info describes a conversation.
type Info struct {
	Format  int       `json:"format"`
	ID      string    `json:"id"`
	Via     string    `json:"via"`
	Dir     string    `json:"cwd"`
	Title   string    `json:"title"`
	Updated time.Time `json:"updated,omitzero"`
}

// Store is the conversations of one home. Two processes should not write the same one.
type Store struct{ Home string }

func (s Store) dir() string { return filepath.Join(s.Home, "conversations") }

func (s Store) path(id string) string {
	return filepath.Join(s.dir(), fmt.Sprintf("%.16x.jsonl", sha256.Sum256([]byte(id))))
}

// Load returns a conversation's messages. A missing one is [fs.ErrNotExist].
func (s Store) Load(id string) (Info, []json.RawMessage, error) {
	data, err := os.ReadFile(s.path(id))
	if err != nil {
		return Info{}, nil, fmt.Errorf("conversation %q: %w", id, err)
	}
	header, rest, _ := bytes.Cut(data, []byte("\n"))
	info, err := parseHeader(header)
	if err != nil {
		return Info{}, nil, fmt.Errorf("%s: %w", s.path(id), err)
	}
	var messages []json.RawMessage
	for line := range bytes.Lines(rest) {
		if json.Valid(line) { // a crash can leave half a line
			messages = append(messages, bytes.TrimSpace(line))
		}
	}
	return info, messages, nil
}

func parseHeader(line []byte) (Info, error) {
	var info Info
	if err := json.Unmarshal(line, &info); err != nil {
		return info, fmt.Errorf("it is no conversation: %w", err)
	}
	if info.Format > format {
		return info, errors.New("a newer herma wrote it, so upgrade herma")
	}
	return info, nil
}

// Save replaces a conversation.
func (s Store) Save(info Info, messages []json.RawMessage) error {
	info.Format, info.Updated = format, time.Time{}
	data, err := json.Marshal(info)
	if err != nil {
		return err
	}
	for _, message := range messages {
		data = append(append(data, '\n'), message...)
	}
	if err := atomicfile.MkdirAll(s.dir(), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(s.path(info.ID), data, 0o600)
}

// Append adds a message to a conversation that has been saved.
func (s Store) Append(id string, message json.RawMessage) error {
	file, err := os.OpenFile(s.path(id), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(append([]byte("\n"), message...))
	return errors.Join(err, file.Close())
}

// Delete removes a conversation, if it is there.
func (s Store) Delete(id string) error { return os.RemoveAll(s.path(id)) }

// List returns the conversations that can be read, newest first.
func (s Store) List() ([]Info, error) {
	entries, err := os.ReadDir(s.dir())
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	all := []Info{}
	for _, entry := range entries {
		if info, err := readInfo(filepath.Join(s.dir(), entry.Name())); err == nil {
			all = append(all, info)
		}
	}
	slices.SortFunc(all, func(a, b Info) int { return b.Updated.Compare(a.Updated) })
	return all, err
}

func readInfo(path string) (Info, error) {
	file, err := os.Open(path)
	if err != nil {
		return Info{}, err
	}
	defer file.Close()
	header, _ := bufio.NewReader(file).ReadBytes('\n') // without messages, the header has no line end
	info, err := parseHeader(header)
	if stat, statErr := file.Stat(); statErr == nil {
		info.Updated = stat.ModTime()
	}
	return info, err
}
