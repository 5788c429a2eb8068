package v1

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
)

// The files in a snapshot's folder.
const (
	recordFile    = "snapshot.json" // a Snapshot; a folder without one is debris
	entriesFile   = "entries.jsonl" // an entry a line
	contentFolder = "files"         // each file's content, by entry.File
	outcomeFile   = "outcome.json"  // an outcome, if the command was seen to end
	partlyMark    = "partly"        // a restore has brought back some of it
	restoredMark  = "restored"
)

// state is what is at a path. The zero value is nothing.
type state struct {
	Mode   uint32 `json:"mode,omitempty"` // as in stat(2), with the type
	Size   int64  `json:"size,omitempty"`
	Time   int64  `json:"sec,omitempty"` // of the last change to the content
	Nanos  int64  `json:"nsec,omitempty"`
	UID    uint32 `json:"uid,omitempty"`
	GID    uint32 `json:"gid,omitempty"`
	Inode  uint64 `json:"inode,omitempty"`
	Target raw    `json:"target,omitempty"` // of a symbolic link
	Digest string `json:"digest,omitempty"` // of all that is below a folder
}

type entry struct {
	Path    raw    `json:"path"`
	Was     state  `json:"was,omitzero"`
	File    int    `json:"file,omitempty"` // shared by the names of one file
	Linked  bool   `json:"linked,omitempty"`
	InPlace bool   `json:"in_place,omitempty"`
	Maybe   bool   `json:"maybe,omitempty"` // the command may leave it alone
	Blob    string `json:"blob,omitempty"`
	Source  raw    `json:"source,omitempty"`
}

// outcome is what the command left.
type outcome struct {
	Left   map[int]state `json:"left,omitempty"`   // by line of the entries; a line that is missing left nothing
	Spared []int         `json:"spared,omitempty"` // the lines of files that it did not touch
	Repos  []repository  `json:"repos,omitempty"`  // with each After as it was found
}

// repository is what git loses apart from files. The objects are in packFile.
type repository struct {
	Dir       raw       `json:"dir"`
	GitDir    raw       `json:"git_dir"`
	Refs      []change  `json:"refs,omitempty"`
	Index     []change  `json:"index,omitempty"`
	Announced []raw     `json:"announced,omitempty"`
	Stashes   []stash   `json:"stashes,omitempty"`
	Settings  []setting `json:"settings,omitempty"`
}

func packFile(repo int) string { return fmt.Sprintf("git-%d.pack", repo) }

type change struct {
	Name   raw `json:"name"`
	Before raw `json:"before,omitempty"`
	After  raw `json:"after,omitempty"`
}

type stash struct {
	ID      string `json:"id"`
	Message raw    `json:"message"`
	Spared  bool   `json:"spared,omitempty"`
}

type setting struct {
	Key   raw `json:"key"`
	Value raw `json:"value"`
}

// raw is text that need not be UTF-8. In JSON, % and bytes outside ASCII are percent-encoded.
type raw string

func (r *raw) UnmarshalText(text []byte) error {
	plain, err := url.PathUnescape(string(text))
	*r = raw(plain)
	return err
}

func readJSON[T Snapshot | outcome](name string, into *T) error {
	data, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
