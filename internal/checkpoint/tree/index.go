package tree

import (
	"encoding/binary"
	"iter"
	"path"

	"github.com/herma-guard/herma/internal/checkpoint/objects"
)

// Index is the state of some roots and all below them. The zero value is empty.
type Index struct {
	// folders holds each folder's listing, still encoded. The roots are the entries of "", by their whole path.
	folders map[string][]byte
	bulk    int64 // the size of the stored files
}

// named is an entry in a listing, which is sorted by name.
type named struct {
	name string
	Entry
}

// stamp changes whenever a folder's names do. The zero value matches nothing.
type stamp struct{ ctime, inode uint64 }

func encodeListing(at stamp, entries []named) []byte {
	b := binary.AppendUvarint(binary.AppendUvarint(make([]byte, 0, 20+72*len(entries)), at.ctime), at.inode)
	b = binary.AppendUvarint(b, uint64(len(entries)))
	for i := range entries {
		b = entries[i].append(appendText(b, entries[i].name))
	}
	return b
}

func (x *Index) stamp(dir string) stamp {
	r := reader(x.folders[dir])
	return stamp{r.number(), r.number()}
}

func (x *Index) listing(dir string) []named {
	r := reader(x.folders[dir])
	_, _ = r.number(), r.number()
	entries := make([]named, min(r.number(), uint64(len(r))))
	for i := range entries {
		entries[i] = named{string(r.text()), r.entry()}
	}
	return entries
}

func join(dir, name string) string {
	if dir == "" || dir == "/" {
		return dir + name
	}
	return dir + "/" + name
}

// Roots returns the paths that were scanned, also those where nothing was.
func (x *Index) Roots() (roots []string) {
	for _, root := range x.listing("") {
		roots = append(roots, root.name)
	}
	return roots
}

// All yields every path and its entry, in no order.
func (x *Index) All() iter.Seq2[string, Entry] {
	return func(yield func(string, Entry) bool) {
		for dir := range x.folders {
			for _, e := range x.listing(dir) {
				if e.Exists() && !yield(join(dir, e.name), e.Entry) {
					return
				}
			}
		}
	}
}

// Find returns the entry of a path below a root.
func (x *Index) Find(name string) Entry {
	for _, e := range x.listing(path.Dir(name)) {
		if e.name == path.Base(name) {
			return e.Entry
		}
	}
	return Entry{}
}

func (e Entry) bulk() int64 {
	if e.Form == Stored {
		return e.Size
	}
	return 0
}

// Encode returns the index with a checksum.
func (x *Index) Encode() []byte {
	size := 32
	for dir, listing := range x.folders {
		size += len(dir) + len(listing) + 8
	}
	b := binary.AppendUvarint(binary.AppendUvarint(make([]byte, 0, size), uint64(x.bulk)), uint64(len(x.folders)))
	for dir, listing := range x.folders {
		b = appendText(appendText(b, dir), listing)
	}
	return Seal(b)
}

// DecodeIndex returns an empty index for damaged data.
func DecodeIndex(sealed []byte) (x *Index, ok bool) {
	data, ok := Unseal(sealed)
	r := reader(data)
	x = &Index{bulk: int64(r.number()), folders: make(map[string][]byte, min(r.number(), uint64(len(data))))}
	for len(r) > 0 {
		dir := string(r.text())
		x.folders[dir] = r.text()
	}
	return x, ok
}

// Scanner says how to scan.
type Scanner struct {
	Objects  *objects.Store // nil only hashes
	MaxFile  int64          // a larger file is kept only by a clone
	MaxTotal int64          // likewise once the files add up to this, or for one of more than a chunk, to half of it
	Skip     []string       // paths to leave out
	Hasty    bool           // take git's loose objects as unchanged while their folder is
	OnChange func(Change)   // called by one goroutine at a time; may be nil
}

// Gap is a path whose content is not kept.
type Gap struct {
	Path string `json:"path"`
	Why  string `json:"why"` // for a folder that a tool makes again, how
}

// Scan is the outcome of a scan.
type Scan struct {
	Index           *Index
	Dirty           bool // the index is not the old one
	Unkept, Rebuilt []Gap
}

// Temporary is the name under which a restore makes a file beside its place. Scans leave it out.
const Temporary = ".herma-undo-partial"
