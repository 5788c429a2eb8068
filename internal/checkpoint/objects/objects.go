// Package objects keeps the content of files, named by its hash.
//
// A file of up to [ChunkSize] is one object. A larger one is the list of its
// chunks, so a write to a database or a log costs only the chunks it touched.
// An object is a tag byte and its data, either in a file of its own or in a pack.
// The caller keeps other processes out.
package objects

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/klauspost/compress/flate"
)

// ID is the first 160 bits of a SHA-256.
type ID [idSize]byte

func (id ID) String() string { return hex.EncodeToString(id[:]) }

// Sum returns the ID of data.
func Sum(data []byte) ID {
	sum := sha256.Sum256(data)
	return ID(sum[:idSize])
}

// ChunkSize is the most of a file that one object holds.
const ChunkSize = 256 << 10

const (
	idSize    = 20
	mostLoose = 32   // a batch's further objects go into a pack
	blockSize = 4096 // a file of its own takes this much, however small
)

const (
	tagPlain byte = iota
	tagDeflate
)

// ErrDamaged says that kept content is missing, or not what it was.
var ErrDamaged = errors.New("what was kept of it is damaged")

// Store is a folder of objects. Goroutines can share it. A nil Store names content without keeping it.
type Store struct {
	dir   string
	packs func() []*pack

	mu      sync.Mutex
	opened  []*pack
	batch   map[ID]bool
	writing *packWriter
	written int64
	failure error // after a failed write, nothing in the batch counts
}

// Open does not touch the disk.
func Open(dir string) *Store {
	s := &Store{dir: dir, batch: map[ID]bool{}}
	s.packs = sync.OnceValue(s.openPacks)
	return s
}

// Close drops what was not committed.
func (s *Store) Close() {
	s.writing.discard()
	for _, p := range s.opened {
		_ = p.file.Close()
	}
	s.writing, s.opened, s.packs = nil, nil, sync.OnceValue(s.openPacks)
	clear(s.batch)
}

// Commit makes all that was put readable, and returns how many bytes that took.
func (s *Store) Commit() (written int64, err error) {
	defer s.Close()
	if s.writing != nil && s.failure == nil {
		s.failure = s.writing.finish()
	}
	written, err, s.written, s.failure = s.written, s.failure, 0, nil
	return written, err
}

var buffers = sync.Pool{New: func() any { return new([ChunkSize + blockSize]byte) }}

// ReadError is a failure to read the file, not to keep it.
type ReadError struct{ error }

func (e ReadError) Unwrap() error { return e.error }

// Put keeps up to size bytes, and returns how many there were.
func (s *Store) Put(ctx context.Context, from io.Reader, size int64) (id ID, total int64, err error) {
	buffer := buffers.Get().(*[ChunkSize + blockSize]byte)
	defer buffers.Put(buffer)
	var list []byte
	for {
		n, err := io.ReadFull(from, buffer[:min(ChunkSize, size-total)])
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return id, 0, ReadError{err}
		}
		if n == 0 && total > 0 {
			break
		}
		if id, err = s.put(buffer[:n]); err != nil {
			return id, 0, err
		}
		list = append(list, id[:]...)
		if total += int64(n); n < ChunkSize {
			break
		}
		if err := ctx.Err(); err != nil {
			return id, 0, err
		}
	}
	if total > ChunkSize {
		id, err = s.put(list)
	}
	return id, total, err
}

func (s *Store) put(data []byte) (ID, error) {
	id := Sum(data)
	if s == nil || s.Has(id) {
		return id, nil
	}
	s.mu.Lock()
	seen := s.batch[id]
	s.batch[id] = true
	loose := len(s.batch) <= mostLoose
	s.mu.Unlock()
	if seen {
		return id, nil
	}
	buffer := buffers.Get().(*[ChunkSize + blockSize]byte)
	defer buffers.Put(buffer)
	var record []byte
	if !loose || len(data) >= blockSize {
		record = deflate(append(buffer[:0], tagDeflate), data)
	}
	if record == nil || len(record) > len(data) {
		record = append(append(buffer[:0], tagPlain), data...)
	}
	return id, s.write(id, record, loose)
}

func (s *Store) write(id ID, record []byte, loose bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.written += int64(len(record))
	if s.failure == nil && loose {
		s.failure = WriteFile(s.Path(id), record)
	} else if s.failure == nil {
		s.failure = s.pack(id, record)
	}
	return s.failure
}

// Path is where an object in a file of its own is. A link or a clone of a whole file may be put there.
func (s *Store) Path(id ID) string { return s.dir + "/" + id.String() }

// Has reports whether a committed object is there.
func (s *Store) Has(id ID) bool {
	for _, p := range s.packs() {
		if _, found := p.find(id); found {
			return true
		}
	}
	info, err := os.Lstat(s.Path(id))
	return err == nil && info.Size() > 0 // a power cut leaves empty files
}

func (s *Store) get(id ID) ([]byte, error) {
	for _, p := range s.packs() {
		if at, found := p.find(id); found {
			if data, err := decode(id, p.read(at)); err == nil {
				return data, nil
			}
		}
	}
	record, _ := os.ReadFile(s.Path(id))
	return decode(id, record)
}

// Deflate, because the packages for zstd build tables whenever a program starts.
var (
	deflaters = sync.Pool{New: func() any { w, _ := flate.NewWriter(nil, flate.BestSpeed); return w }}
	inflaters = sync.Pool{New: func() any { return flate.NewReader(nil) }}
)

func deflate(to, data []byte) []byte {
	out, w := bytes.NewBuffer(to), deflaters.Get().(*flate.Writer)
	defer deflaters.Put(w)
	w.Reset(out)
	_, _ = w.Write(data) // a buffer takes everything
	_ = w.Close()
	return out.Bytes()
}

func decode(id ID, record []byte) (data []byte, err error) {
	if len(record) == 0 {
		return nil, ErrDamaged
	}
	if data = record[1:]; record[0] == tagDeflate {
		r := inflaters.Get().(io.Reader)
		defer inflaters.Put(r)
		_ = r.(flate.Resetter).Reset(bytes.NewReader(data), nil)
		data, err = io.ReadAll(r)
	}
	if err != nil || Sum(data) != id {
		return nil, ErrDamaged
	}
	return data, nil
}

// Chunks returns the objects that hold a file's content, in order.
func (s *Store) Chunks(id ID, size int64) ([]ID, error) {
	if size <= ChunkSize {
		return []ID{id}, nil
	}
	list, err := s.get(id)
	chunks := make([]ID, len(list)/idSize)
	for i := range chunks {
		chunks[i] = ID(list[i*idSize:])
	}
	return chunks, err
}

// Copy writes a file's content, checking each chunk first.
func (s *Store) Copy(to io.Writer, id ID, size int64) error {
	chunks, err := s.Chunks(id, size)
	for i := 0; err == nil && i < len(chunks); i++ {
		var data []byte
		if data, err = s.get(chunks[i]); err == nil {
			_, err = to.Write(data)
		}
	}
	return err
}

// Bytes returns a file's content.
func (s *Store) Bytes(id ID, size int64) ([]byte, error) {
	var content bytes.Buffer
	err := s.Copy(&content, id, size)
	return content.Bytes(), err
}

// Temporary starts the name of a file that is not whole yet.
const Temporary = "tmp-"

// WriteFile makes a private file appear whole or not at all. It does not wait for the disk.
func WriteFile(name string, data []byte) error {
	dir, base := filepath.Split(name)
	temporary := dir + Temporary + base
	err := os.WriteFile(temporary, data, 0o600)
	if err == nil {
		err = os.Rename(temporary, name)
	}
	if err != nil {
		_ = os.Remove(temporary)
		return fmt.Errorf("cannot write to the store: %w", errors.Unwrap(err))
	}
	return nil
}
