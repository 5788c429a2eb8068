// Package tree reads the state of folders into an index, and writes entries back. It follows no symbolic link.
package tree

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/herma-guard/herma/internal/checkpoint/objects"
)

// Form says how an entry's content is kept.
type Form uint8

// The forms.
const (
	Stored  Form = iota // as objects, if it has content
	Whole               // as a clone, or a link to one of git's packs; the ID is no hash of it
	Unkept              // Note says why
	Rebuilt             // a folder that a tool makes again; Note says how
	Shed                // it was Stored, and only its hash is left; Note says why
)

// Entry is what is at a path. The zero value is nothing.
type Entry struct {
	Mode, UID, GID uint32 // Mode as in stat(2), with the type
	Form           Form
	Linked         bool // it has other names
	Size           int64
	Mtime, Ctime   int64 // in nanoseconds; Ctime is 0 if it was too recent to trust
	Inode          uint64
	ID             objects.ID
	Note           string // or a symbolic link's target
}

const (
	typeMask   = 0o170000
	typePipe   = 0o010000
	typeFolder = 0o040000
	typeFile   = 0o100000
	typeLink   = 0o120000
	typeSocket = 0o140000
)

// Exists reports whether anything is at the path.
func (e Entry) Exists() bool { return e.Mode != 0 }

// IsFolder reports whether it is a folder.
func (e Entry) IsFolder() bool { return e.Mode&typeMask == typeFolder }

// IsFile reports whether it is a regular file.
func (e Entry) IsFile() bool { return e.Mode&typeMask == typeFile }

// IsLink reports whether it is a symbolic link.
func (e Entry) IsLink() bool { return e.Mode&typeMask == typeLink }

// IsLost reports whether its content cannot be brought back.
func (e Entry) IsLost() bool { return e.Form == Unkept || e.Form == Shed }

// SameContent compares files that were not hashed by their size and time.
func (e Entry) SameContent(other Entry) bool {
	switch {
	case e.Mode&typeMask != other.Mode&typeMask:
		return false
	case !e.IsFile():
		return !e.IsLink() || e.Note == other.Note
	case (e.Form == Stored || e.Form == Shed) && (other.Form == Stored || other.Form == Shed):
		return e.ID == other.ID && e.Size == other.Size
	}
	return e.Size == other.Size && e.Mtime == other.Mtime
}

// Same compares content and mode.
func (e Entry) Same(other Entry) bool { return e.Mode == other.Mode && e.SameContent(other) }

// Identical also compares the owner, and the time of anything but a folder.
func (e Entry) Identical(other Entry) bool {
	return e.Same(other) && e.UID == other.UID && e.GID == other.GID && (e.IsFolder() || e.Mtime == other.Mtime)
}

// Tick returns how far a file's time, in nanoseconds, may lag behind the clock.
func Tick(nanos int64) time.Duration {
	if nanos%int64(10*time.Millisecond) == 0 {
		return 2 * time.Second
	}
	return 20 * time.Millisecond
}

// Change is a path that differs between two scans.
type Change struct {
	Path          string
	Repo          int // how much of Path is a git directory, or 0
	Before, After Entry
}

// Cause is an error's text without the path, which its reader has already.
func Cause(err error) string {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return err.Error()
}

func appendText[T string | []byte](b []byte, text T) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

func (e *Entry) append(b []byte) []byte {
	flags := uint64(e.Form) << 1
	if e.Linked {
		flags++
	}
	for _, n := range [...]uint64{uint64(e.Mode), uint64(e.UID), uint64(e.GID), flags, uint64(e.Size), e.Inode} {
		b = binary.AppendUvarint(b, n)
	}
	b = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(b, uint64(e.Mtime)), uint64(e.Ctime))
	return appendText(append(b, e.ID[:]...), e.Note)
}

// reader reads bytes whose checksum has been checked. Past the end, it gives zeros.
type reader []byte

func (r *reader) number() uint64 {
	n, size := binary.Uvarint(*r)
	if size <= 0 {
		size = len(*r)
	}
	*r = (*r)[size:]
	return n
}

func (r *reader) take(n uint64) []byte {
	n = min(n, uint64(len(*r)))
	taken := (*r)[:n:n]
	*r = (*r)[n:]
	return taken
}

func (r *reader) text() []byte { return r.take(r.number()) }

func (r *reader) entry() (e Entry) {
	e.Mode, e.UID, e.GID = uint32(r.number()), uint32(r.number()), uint32(r.number())
	flags := r.number()
	e.Form, e.Linked, e.Size, e.Inode = Form(flags>>1), flags&1 == 1, int64(r.number()), r.number()
	var fixed [16 + len(e.ID)]byte
	copy(fixed[:], r.take(uint64(len(fixed))))
	e.Mtime, e.Ctime = int64(binary.LittleEndian.Uint64(fixed[:])), int64(binary.LittleEndian.Uint64(fixed[8:]))
	e.ID, e.Note = objects.ID(fixed[16:]), string(r.text())
	return e
}

// AppendChanges encodes a list of changes.
func AppendChanges(b []byte, changes []Change) []byte {
	for _, c := range changes {
		b = c.After.append(c.Before.append(binary.AppendUvarint(appendText(b, c.Path), uint64(c.Repo))))
	}
	return b
}

// ReadChanges reverses [AppendChanges].
func ReadChanges(data []byte) (changes []Change) {
	for r := reader(data); len(r) > 0; {
		changes = append(changes, Change{string(r.text()), int(r.number()), r.entry(), r.entry()})
	}
	return changes
}

// Seal adds a checksum.
func Seal(data []byte) []byte { return binary.LittleEndian.AppendUint64(data, xxhash.Sum64(data)) }

// Unseal checks and removes the checksum.
func Unseal(sealed []byte) (data []byte, ok bool) {
	end := len(sealed) - 8
	if end < 0 || binary.LittleEndian.Uint64(sealed[end:]) != xxhash.Sum64(sealed[:end]) {
		return nil, false
	}
	return sealed[:end], true
}
