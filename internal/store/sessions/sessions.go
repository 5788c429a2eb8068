// Package sessions keeps what a person has allowed and denied for the length of
// a session. Each session is one small file, so that herma-hook can look
// without opening a database.
package sessions

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"github.com/herma-guard/herma/internal/atomicfile"
	"github.com/herma-guard/herma/internal/setting"
)

// Lifetime is how long a session is remembered after its last answer.
const Lifetime = 7 * 24 * time.Hour

// Memory is one session's answers.
type Memory struct {
	Session string    `json:"session"`
	Updated time.Time `json:"updated"`
	Grants  []Grant   `json:"grants,omitempty"`
	Denials []Denial  `json:"denials,omitempty"`
	// Held are copies of the policy files that the session's own steps have changed or removed. They go on tightening.
	Held []setting.PolicyDir `json:"held,omitempty"`
}

// Grant allows a rule inside a folder, on one target, or, with neither, anywhere.
type Grant struct {
	Rule   string `json:"rule"`
	Within string `json:"within,omitempty"`
	Target string `json:"target,omitempty"`
}

// Denial refuses a harm to a path or, with no harm, a rule on a target.
type Denial struct {
	Rule   string `json:"rule"`
	Harm   string `json:"harm,omitempty"`
	Target string `json:"target"`
	Glob   bool   `json:"glob,omitempty"`  // Target is a pattern
	Exact  bool   `json:"exact,omitempty"` // what is below Target is not covered
}

// Add remembers grants and denials, unless they are there.
func (m *Memory) Add(grants []Grant, denials []Denial) {
	m.Grants, m.Denials = union(m.Grants, grants), union(m.Denials, denials)
}

func union[T comparable](list, added []T) []T {
	known := make(map[T]bool, len(list))
	for _, item := range list {
		known[item] = true
	}
	list = slices.Clone(list)
	for _, item := range added {
		if !known[item] {
			known[item], list = true, append(list, item)
		}
	}
	return list
}

// Store is the sessions of one home.
type Store struct{ Home string }

func (s Store) dir() string { return filepath.Join(s.Home, "run", "sessions") }

// path hashes the id, which comes from outside and may hold anything. A cryptographic
// hash would slow every start of herma-hook, so Load checks whose file it is.
func (s Store) path(session string) string {
	return filepath.Join(s.dir(), fmt.Sprintf("%016x.json", xxhash.Sum64String(storable(session))))
}

// storable spells out an id that is not UTF-8, which JSON would turn into another.
func storable(session string) string {
	if utf8.ValidString(session) {
		return session
	}
	return strconv.Quote(session)
}

// Load returns a session's memory, which is empty for a new one.
func (s Store) Load(session string) (Memory, error) {
	session = storable(session)
	memory, err := read(s.path(session))
	if !memory.Updated.IsZero() && memory.Session != session {
		return Memory{}, fmt.Errorf("%s holds another session's answers", s.path(session))
	}
	memory.Session = session
	return memory, err
}

func read(path string) (Memory, error) {
	var memory Memory
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return memory, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &memory)
	}
	if err == nil && memory.Updated.IsZero() {
		err = errors.New("it does not say when they were given")
	}
	if err != nil {
		return Memory{}, fmt.Errorf("cannot read the session's answers in %s: %w", path, err)
	}
	if time.Since(memory.Updated) > Lifetime {
		return Memory{}, nil
	}
	return memory, nil
}

// Update changes a session's memory. One that is left empty is removed.
func (s Store) Update(session string, change func(*Memory)) error {
	if err := atomicfile.MkdirAll(s.dir(), 0o700); err != nil {
		return err
	}
	unlock, err := atomicfile.Lock(s.dir())
	if err != nil {
		return err
	}
	defer unlock()
	memory, err := s.Load(session)
	if err != nil {
		return err
	}
	change(&memory)
	s.removeExpired()
	if len(memory.Grants)+len(memory.Denials)+len(memory.Held) == 0 {
		return os.RemoveAll(s.path(session))
	}
	memory.Updated = time.Now().UTC()
	data, err := json.Marshal(memory)
	if err != nil {
		return err
	}
	return atomicfile.Write(s.path(session), data, 0o600)
}

// Hold keeps the former files of a policy folder, by their paths in it, in force for a session.
func (s Store) Hold(session string, policy setting.PolicyDir, files map[string][]byte) error {
	if err := atomicfile.MkdirAll(s.dir(), 0o700); err != nil {
		return err
	}
	// The same content gets the same name, so switching between two branches adds nothing.
	policy.Dir = filepath.Join(s.dir(), fmt.Sprintf("former-policy-%016x", xxhash.Sum64String(fmt.Sprintf("%q %q %q", session, policy.Dir, files))))
	for name, content := range files {
		file := filepath.Join(policy.Dir, name)
		if err := cmp.Or(atomicfile.MkdirAll(filepath.Dir(file), 0o700), atomicfile.Write(file, content, 0o600)); err != nil {
			return err
		}
	}
	return s.Update(session, func(m *Memory) { m.Held = union(m.Held, []setting.PolicyDir{policy}) })
}

func (s Store) removeExpired() {
	entries, _ := os.ReadDir(s.dir()) // tidying only: an expired file counts for nothing anyway
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > Lifetime {
			_ = os.RemoveAll(filepath.Join(s.dir(), entry.Name()))
		}
	}
}

// All returns every session that remembers something.
func (s Store) All() ([]Memory, error) {
	entries, err := os.ReadDir(s.dir())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var all []Memory
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		memory, readErr := read(filepath.Join(s.dir(), entry.Name()))
		if err = errors.Join(err, readErr); memory.Session != "" {
			all = append(all, memory)
		}
	}
	return all, err
}
