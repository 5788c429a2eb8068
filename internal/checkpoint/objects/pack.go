package objects

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sort"
)

// A pack is objects end to end, then their places sorted by ID, then the number of those.
type pack struct {
	file         *os.File
	table, count int64 // where the places start, and how many there are
}

type place struct {
	id     ID
	offset int64
	length uint32
}

const (
	placeSize = idSize + 8 + 4
	mostPacks = 8 // beyond it, Sweep merges the smallest
)

func (s *Store) packDir() string { return s.dir + "/packs" }

// openPacks leaves out a pack that is cut short, whose objects are then missing.
func (s *Store) openPacks() []*pack {
	names, _ := os.ReadDir(s.packDir())
	for _, name := range names {
		info, err := name.Info()
		if err != nil || filepath.Ext(name.Name()) != ".pack" {
			continue
		}
		file, err := os.Open(s.packDir() + "/" + name.Name())
		if err != nil {
			continue
		}
		var tail [4]byte
		_, err = file.ReadAt(tail[:], info.Size()-4)
		p := &pack{file: file, count: int64(binary.BigEndian.Uint32(tail[:]))}
		if p.table = info.Size() - 4 - p.count*placeSize; err != nil || p.table < 0 {
			p.count = 0
		}
		s.opened = append(s.opened, p)
	}
	return s.opened
}

func (p *pack) place(i int) place {
	var b [placeSize]byte
	_, _ = p.file.ReadAt(b[:], p.table+int64(i)*placeSize) // zeros name no object
	return place{ID(b[:]), int64(binary.BigEndian.Uint64(b[idSize:])), binary.BigEndian.Uint32(b[idSize+8:])}
}

func (p *pack) find(id ID) (at place, found bool) {
	_, found = sort.Find(int(p.count), func(i int) int {
		at = p.place(i)
		return bytes.Compare(id[:], at.id[:])
	})
	return at, found
}

func (p *pack) read(at place) []byte {
	if at.offset < 0 || int64(at.length) > p.table-at.offset {
		return nil
	}
	record := make([]byte, at.length)
	n, _ := p.file.ReadAt(record, at.offset)
	return record[:n]
}

type packWriter struct {
	file   *os.File
	out    *bufio.Writer
	places []place
	size   int64
	name   string // once it is finished
}

func (s *Store) pack(id ID, record []byte) error {
	if s.writing == nil {
		_ = os.Mkdir(s.packDir(), 0o700)
		file, err := os.CreateTemp(s.packDir(), Temporary)
		if err != nil {
			return fmt.Errorf("cannot write to the store: %w", errors.Unwrap(err))
		}
		s.writing = &packWriter{file: file, out: bufio.NewWriterSize(file, ChunkSize)}
	}
	w := s.writing
	w.places = append(w.places, place{id, w.size, uint32(len(record))})
	w.size += int64(len(record))
	if _, err := w.out.Write(record); err != nil {
		return fmt.Errorf("cannot write to the store: %w", errors.Unwrap(err))
	}
	return nil
}

func (w *packWriter) finish() error {
	slices.SortFunc(w.places, func(a, b place) int { return bytes.Compare(a.id[:], b.id[:]) })
	table := make([]byte, 0, len(w.places)*placeSize+4)
	for _, at := range w.places {
		table = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(append(table, at.id[:]...), uint64(at.offset)), at.length)
	}
	_, _ = w.out.Write(binary.BigEndian.AppendUint32(table, uint32(len(w.places)))) // Flush returns its error
	if err := cmp.Or(w.out.Flush(), w.file.Close()); err != nil {
		return fmt.Errorf("cannot write to the store: %w", errors.Unwrap(err))
	}
	w.name = filepath.Dir(w.file.Name()) + "/" + Sum(table).String() + ".pack"
	return os.Rename(w.file.Name(), w.name)
}

func (w *packWriter) discard() {
	if w != nil {
		_ = w.file.Close()
		_ = os.Remove(w.file.Name())
	}
}

// Sweep removes the objects that are not live, and takes those that it finds out of missing. It rewrites a pack of which
// more than the share waste is dead, and removes the old one only after that.
func (s *Store) Sweep(ctx context.Context, live, missing map[ID]bool, waste float64) error {
	defer s.Close()
	var debris []string
	packs, _ := os.ReadDir(s.packDir())
	for _, file := range packs {
		if filepath.Ext(file.Name()) != ".pack" {
			debris = append(debris, s.packDir()+"/"+file.Name())
		}
	}
	files, err := os.ReadDir(s.dir)
	for _, file := range files {
		if id, _ := hex.DecodeString(file.Name()); !file.IsDir() && (len(id) != idSize || !live[ID(id)]) {
			debris = append(debris, s.dir+"/"+file.Name())
		} else if info, err := file.Info(); err == nil && !file.IsDir() && info.Size() > 0 {
			delete(missing, ID(id))
		}
	}
	for _, name := range debris {
		if err = cmp.Or(err, ctx.Err()); err == nil {
			err = s.discard(name)
		}
	}
	if err != nil {
		return err
	}
	return s.repack(ctx, live, missing, waste)
}

// discard moves a file to the trash, as freeing blocks is slow on some disks and calls wait meanwhile.
func (s *Store) discard(name string) error {
	trash := s.dir + "/trash/"
	if _ = os.Mkdir(trash, 0o700); os.Rename(name, trash+filepath.Base(name)) != nil {
		return os.Remove(name) // a full disk has no room for the folder
	}
	return nil
}

// EmptyTrash frees what Sweep removed. It needs no lock.
func (s *Store) EmptyTrash() { _ = os.RemoveAll(s.dir + "/trash") }

func (s *Store) repack(ctx context.Context, live, missing map[ID]bool, waste float64) error {
	packs := slices.SortedFunc(slices.Values(s.packs()), func(a, b *pack) int { return cmp.Compare(b.table, a.table) })
	var spent []string
	for i, p := range packs {
		places, used := p.live(live)
		for _, at := range places {
			delete(missing, at.id)
		}
		switch {
		case len(places) == 0:
			_ = os.Remove(p.file.Name()) // at once, which makes room on a full disk
		case float64(p.table-used) > waste*float64(p.table) || len(packs) > mostPacks && i >= mostPacks/2:
			spent = append(spent, p.file.Name())
			for _, at := range places {
				if !s.batch[at.id] {
					s.batch[at.id] = true
					if err := cmp.Or(ctx.Err(), s.pack(at.id, p.read(at))); err != nil {
						return err
					}
				}
			}
		}
	}
	if s.writing == nil {
		return nil
	}
	// The old packs are on the disk for good, so the new one must be before they go.
	if err := cmp.Or(s.writing.out.Flush(), s.writing.file.Sync(), s.writing.finish(), ctx.Err()); err != nil {
		return err
	}
	for _, name := range spent {
		if name != s.writing.name {
			_ = os.Remove(name)
		}
	}
	return nil
}

func (p *pack) live(live map[ID]bool) (places []place, used int64) {
	for i := range int(p.count) {
		if at := p.place(i); live[at.id] {
			places, used = append(places, at), used+int64(at.length)
		}
	}
	return places, used
}
