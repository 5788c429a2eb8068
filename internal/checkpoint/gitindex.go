package checkpoint

import (
	"bytes"
	"cmp"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/checkpoint/tree"
)

// staged is an entry of git's index, without the stat data that git refreshes.
type staged struct {
	name, id string
	mode     uint32
	flags    uint32 // the stage, and the marks for sparse and announced files
}

// readStaged reads versions 2 to 4 of the index, as gitformat-index(5) gives them. The entries are sorted by name.
func readStaged(data []byte) (entries []staged, ok bool) {
	if entries, ok = readStagedWith(data, sha1.Size); ok {
		return entries, true
	}
	return readStagedWith(data, sha256.Size)
}

func readStagedWith(data []byte, idSize int) (entries []staged, ok bool) {
	const statSize, extended, nameMask = 40, 0x4000, 0xfff
	if len(data) < 12 || string(data[:4]) != "DIRC" {
		return nil, len(data) == 0
	}
	version, count, rest := binary.BigEndian.Uint32(data[4:]), binary.BigEndian.Uint32(data[8:]), data[12:]
	entries = make([]staged, 0, min(int(count), len(data)/statSize))
	previous := ""
	for range count {
		at := statSize + idSize + 2
		if len(rest) < at+2 {
			return nil, false
		}
		flags := binary.BigEndian.Uint16(rest[at-2:])
		e := staged{id: string(rest[statSize : at-2]), mode: binary.BigEndian.Uint32(rest[24:]), flags: uint32(flags &^ nameMask)}
		if flags&extended != 0 {
			e.flags, at = e.flags|uint32(binary.BigEndian.Uint16(rest[at:]))<<16, at+2
		}
		if version == 4 { // a name shares its start with the one before
			strip := -1
			for more := true; more && at < len(rest) && strip <= len(previous); at++ {
				strip, more = (strip+1)<<7|int(rest[at]&0x7f), rest[at] >= 0x80
			}
			e.name = previous[:max(0, len(previous)-max(0, strip))]
		}
		name, _, ended := bytes.Cut(rest[at:], []byte{0})
		e.name, at = e.name+string(name), at+len(name)+1
		if version != 4 {
			at = (at + 7) &^ 7
		}
		if !ended || at > len(rest) || min(len(e.name), nameMask) != int(flags&nameMask) {
			return nil, false
		}
		entries, previous, rest = append(entries, e), e.name, rest[at:]
	}
	return entries, true
}

// sameStaged reports whether two index files say the same.
func sameStaged(a, b []byte) bool {
	first, okFirst := readStaged(a)
	second, okSecond := readStaged(b)
	return okFirst && okSecond && slices.Equal(first, second)
}

// gitHoldings tells whether a repository holds a file's content, by its index from before the changes, or in a stash or a commit that they made.
type gitHoldings struct {
	*project
	changes []tree.Change
	repos   map[string]holding // by folder
}

type holding struct {
	root    string
	staged  []staged
	objects string // the folder of its objects, if the changes stashed or committed
}

func (g *gitHoldings) has(name string, e tree.Entry) bool {
	repo := g.repoOf(path.Dir(name))
	i, found := slices.BinarySearchFunc(repo.staged, relative(name, repo.root), func(e staged, name string) int { return strings.Compare(e.name, name) })
	if e.Form != tree.Stored {
		return false
	}
	if found && string(g.blobID(e, len(repo.staged[i].id))) == repo.staged[i].id {
		return true
	}
	return repo.objects != "" && slices.ContainsFunc([]int{sha1.Size, sha256.Size}, func(size int) bool {
		id := g.blobID(e, size)
		if id == nil {
			return false
		}
		written, _ := changeAt(g.changes, fmt.Sprintf("%s/%x/%x", repo.objects, id[:1], id[1:])) // git touches one that it has already
		return written.After.Exists()
	})
}

func (g *gitHoldings) blobID(e tree.Entry, size int) []byte {
	sum := sha1.New()
	if size == sha256.Size {
		sum = sha256.New()
	}
	fmt.Fprintf(sum, "blob %d\x00", e.Size)
	if g.objects.Copy(sum, e.ID, e.Size) != nil {
		return nil
	}
	return sum.Sum(nil)
}

func (g *gitHoldings) repoOf(dir string) holding {
	repo, known := g.repos[dir]
	if known || dir == "/" {
		return repo
	}
	if exists(dir + "/.git") {
		file := gitDirOf(dir) + "/index"
		repo.root = dir
		if common := follow(path.Dir(file), cmp.Or(readLine(path.Dir(file)+"/commondir"), ".")); g.stashesOrCommits(common) {
			repo.objects = common + "/objects"
		}
		if c, changed := changeAt(g.changes, file); changed {
			repo.staged, _ = readStaged(g.content(c.Before))
		} else {
			repo.staged, _ = readStaged(tree.ReadStart(file, 1<<30))
		}
	} else {
		repo = g.repoOf(path.Dir(dir))
	}
	if g.repos == nil {
		g.repos = map[string]holding{}
	}
	g.repos[dir] = repo
	return repo
}

func (g *gitHoldings) stashesOrCommits(gitDir string) bool {
	return slices.ContainsFunc(g.changes, func(c tree.Change) bool {
		if c.Path[:c.Repo] != gitDir || c.After.Size <= c.Before.Size {
			return false
		}
		return inRepo(c) == "logs/refs/stash" || inRepo(c) == "logs/HEAD" && bytes.Contains(bytes.TrimPrefix(g.content(c.After), g.content(c.Before)), []byte("\tcommit"))
	})
}
