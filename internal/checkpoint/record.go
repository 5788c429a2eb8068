package checkpoint

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/checkpoint/objects"
	"github.com/herma-guard/herma/internal/checkpoint/tree"
	v1 "github.com/herma-guard/herma/internal/checkpoint/v1"
)

// formatVersion changes when an older release would misread a record.
const formatVersion = 2

// Kind says what made a step.
type Kind string

// The kinds.
const (
	KindCall Kind = "call"
	KindUndo Kind = "undo"
	KindRedo Kind = "redo"
	kindGit  Kind = "git" // objects that git dropped; never listed
)

// Step is what one call, or one restore, changed.
type Step struct {
	ID       string    `json:"id"`
	Kind     Kind      `json:"kind"`
	Time     time.Time `json:"time"` // when it began
	Command  string    `json:"command"`
	Dir      string    `json:"dir"` // the project
	Agent    string    `json:"agent,omitempty"`
	Session  string    `json:"session,omitempty"`
	Prompt   string    `json:"prompt,omitempty"`
	Prompted time.Time `json:"prompted,omitzero"`

	// Added, Changed and Removed count files, and folders with no change below them, outside git's own.
	Added   int      `json:"added"`
	Changed int      `json:"changed"`
	Removed int      `json:"removed"`
	Sample  []Mark   `json:"sample,omitempty"` // the first few, removals first
	Git     []string `json:"git,omitempty"`    // what happened in git, in words
	Files   int      `json:"files"`            // the files that it changed or removed
	Bytes   int64    `json:"bytes"`            // and their size before

	Complete bool   `json:"complete"`         // all that it destroyed is kept
	Reason   string `json:"reason,omitempty"` // why not
	Restored bool   `json:"restored"`         // it has been taken back
	Damaged  bool   `json:"damaged,omitempty"`
	// Inexact says that the call was not seen to end, so the step may hold the person's own edits.
	Inexact bool `json:"inexact,omitempty"`
	// Doubtful says that it probably never ran either. Only its ID undoes it.
	Doubtful bool `json:"doubtful,omitempty"`
	// Overlapped says that another session's call ran at the same time, and may have made some of the changes.
	Overlapped bool     `json:"overlapped,omitempty"`
	Reverts    []string `json:"reverts,omitempty"` // the steps that an undo or a redo took back
	Forced     bool     `json:"forced,omitempty"`  // it is a restore that may have replaced later work, which it then holds
}

// Mark is a path and what happened to it: "+", "~" or "-". A folder's path ends in a slash.
type Mark struct {
	Op   string `json:"op"`
	Path string `json:"path"` // relative, if it is in the project
}

// record is a step as it is stored: a line of JSON, the changes, and a checksum.
type record struct {
	Version int `json:"version"`
	Step
	Ended      time.Time `json:"ended"`
	Key        string    `json:"key,omitempty"`
	Around     string    `json:"around,omitempty"`
	Named      [][]byte  `json:"named,omitempty"` // bytes, as a path need not be UTF-8
	Only       bool      `json:"only,omitempty"`
	Destroys   bool      `json:"destroys,omitempty"`   // it removed or emptied a file
	Settles    []string  `json:"settles,omitempty"`    // those of Reverts that it takes back whole
	Unfinished bool      `json:"unfinished,omitempty"` // a restore that was cut short, or failed

	MovedIn [][]byte          `json:"moved_in,omitempty"` // files that it took from a place that was not seen
	Packed  map[string]string `json:"packed,omitempty"`   // by a ref's new file, its value before; "" if the ref is new
	Beside  []string          `json:"beside,omitempty"`   // while it is open, the other calls that were given changes

	changes []tree.Change // by path; nil until loaded
	file    string
	legacy  *v1.Snapshot
	altered []string // as in Result
}

func (p *project) newRecord(kind Kind, command string) *record {
	now := time.Now()
	return &record{Version: formatVersion, Ended: now, Step: Step{ID: newID(), Kind: kind, Time: now, Command: command, Dir: p.root}}
}

func newID() string { return fmt.Sprintf("%08x", rand.Uint32()) }

func (r *record) isOpen() bool { return strings.HasSuffix(path.Dir(r.file)+"/", openFolder) }

func (p *project) stepFile(r *record) string {
	return fmt.Sprintf("%s%s%016x-%s", p.dir, stepsFolder, r.Ended.UnixNano(), r.ID)
}

func (r *record) save() error {
	head, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return objects.WriteFile(r.file, tree.Seal(tree.AppendChanges(append(head, '\n'), r.changes)))
}

// load reads the whole record, and checks it.
func (r *record) load() error {
	if r.legacy != nil || r.changes != nil {
		return nil
	}
	sealed, _ := os.ReadFile(r.file)
	data, ok := tree.Unseal(sealed)
	head, changes, _ := bytes.Cut(data, []byte("\n"))
	switch {
	case r.Version > formatVersion:
		return fmt.Errorf("step %s was recorded by a newer herma; use that one", r.ID)
	case !ok || r.Version == 0 && json.Unmarshal(head, r) != nil:
		return fmt.Errorf("the record of step %s is damaged", r.ID)
	}
	r.changes = tree.ReadChanges(changes)
	return nil
}

func (r *record) loadHead(in *bufio.Reader) error {
	f, err := os.Open(r.file)
	if err != nil {
		return err
	}
	defer f.Close()
	in.Reset(f)
	head, err := in.ReadBytes('\n')
	return cmp.Or(err, json.Unmarshal(head, r))
}

// read returns a folder's records, oldest first. One that cannot be read is marked as damaged.
func (p *project) read(folder string, whole bool) (records []*record) {
	in := bufio.NewReader(nil)
	load := func(r *record) error { return r.loadHead(in) }
	if whole {
		load = (*record).load
	}
	for _, entry := range p.entries(folder) {
		records = append(records, p.readOne(folder, entry, load))
	}
	slices.SortStableFunc(records, oldestFirst)
	return records
}

func oldestFirst(a, b *record) int { return a.Time.Compare(b.Time) }

func (p *project) entries(folder string) []os.DirEntry {
	entries, _ := os.ReadDir(p.dir + folder)
	return slices.DeleteFunc(entries, func(entry os.DirEntry) bool { return strings.HasPrefix(entry.Name(), objects.Temporary) })
}

func (p *project) readOne(folder string, entry os.DirEntry, load func(*record) error) *record {
	r := &record{file: p.dir + folder + entry.Name()}
	if load(r) != nil {
		ended, id, _ := strings.Cut(entry.Name(), "-")
		nanos, _ := strconv.ParseInt(ended, 16, 64)
		r.Ended = time.Unix(0, nanos)
		if info, err := entry.Info(); err == nil && folder == openFolder {
			r.Ended = info.ModTime().Add(20 * time.Millisecond) // a file's time lags by up to a tick of the kernel's clock
		}
		r.Step = Step{ID: cmp.Or(id, ended), Kind: KindCall, Time: r.Ended, Dir: p.root, Damaged: true, Reason: "its record is damaged"}
	}
	return r
}

// absorb adds later changes. A path keeps what it had first, and gets what it had last.
func (r *record) absorb(later []tree.Change) {
	all := append(r.changes, later...) //nolint:gocritic // It is assigned below.
	slices.SortStableFunc(all, byPath)
	r.changes = all[:0]
	for _, c := range all {
		if last := len(r.changes) - 1; last >= 0 && r.changes[last].Path == c.Path {
			r.changes[last].After = c.After
		} else {
			r.changes = append(r.changes, c)
		}
	}
	r.changes = slices.DeleteFunc(r.changes, func(c tree.Change) bool { return c.Before.Identical(c.After) })
}

func byPath(a, b tree.Change) int { return strings.Compare(a.Path, b.Path) }

// seek returns where a path is in the sorted changes, or would be.
func seek(changes []tree.Change, name string) (int, bool) {
	return slices.BinarySearchFunc(changes, tree.Change{Path: name}, byPath)
}

func (r *record) names(name string) bool {
	return slices.ContainsFunc(r.Named, func(named []byte) bool { return word.Within(name, string(named)) })
}

func (p *project) holds(id string) bool {
	steps, _ := os.ReadDir(p.dir + stepsFolder)
	open, _ := os.ReadDir(p.dir + openFolder)
	return slices.ContainsFunc(append(steps, open...), func(e os.DirEntry) bool { return e.Name() == id || strings.HasSuffix(e.Name(), "-"+id) })
}
