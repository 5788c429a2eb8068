package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/checkpoint/objects"
	"github.com/herma-guard/herma/internal/checkpoint/tree"
)

const pruneEvery = time.Hour

// pruneMark's time is that of the last prune.
func (s *Store) pruneMark() string { return s.dir() + "/pruned" }

// hastenPrune brings the next prune nearer, so that one is due once a sixteenth of the limit has been written.
func (s *Store) hastenPrune(written int64) {
	share := min(2, 16*float64(written)/float64(max(1, s.limits.MaxTotalBytes)))
	if info, err := s.lastPrune(); err == nil && written > 0 {
		_ = os.Chtimes(s.pruneMark(), time.Time{}, info.ModTime().Add(-time.Duration(share*float64(pruneEvery))))
	}
}

func (s *Store) lastPrune() (fs.FileInfo, error) {
	if !exists(s.pruneMark()) {
		_ = os.WriteFile(s.pruneMark(), nil, 0o600) // it fails where there is no store
	}
	return os.Stat(s.pruneMark())
}

// PruneDue reports whether it is time to prune, and then says no to others for an hour, or until much is written.
func (s *Store) PruneDue() bool {
	info, err := s.lastPrune()
	return err == nil && time.Since(info.ModTime()).Abs() > min(pruneEvery, s.limits.MaxAge) && os.Chtimes(s.pruneMark(), time.Time{}, time.Now()) == nil
}

// Usage returns the disk space that the store takes. A file that a project still shares with it takes none.
func (s *Store) Usage() int64 { return spaceOf(s.dir()) }

func spaceOf(dir string) (total int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			total += tree.SpaceOf(info)
		}
		return nil
	})
	return total
}

// Clear removes all that is kept for a project.
func (s *Store) Clear(ctx context.Context, project string) error {
	p := s.project(project)
	return errors.Join(p.locked(ctx, p.remove), removeLegacy(p.legacy()))
}

// ClearAll removes all that is kept.
func (s *Store) ClearAll(ctx context.Context) error {
	err := removeLegacy(s.allLegacy())
	for _, p := range s.allProjects() {
		if locking := p.acquire(ctx); locking != nil {
			return locking
		}
		err = errors.Join(err, p.remove())
		p.release()
	}
	return err
}

// remove takes what names objects first.
func (p *project) remove() error {
	for _, name := range []string{rootFile, openFolder, sidesFolder, indexFile, stepsFolder, ""} {
		if err := os.RemoveAll(p.dir + name); err != nil {
			return err
		}
	}
	return nil
}

// Prune removes the steps that are too old, and the content that nothing needs.
// Over the size limit it gives up bulk before small work, and that by age.
func (s *Store) Prune(ctx context.Context) error {
	err := s.pruneLegacy()
	for _, p := range s.allProjects() {
		if locking := p.acquire(ctx); locking != nil {
			return locking
		}
		err = errors.Join(err, p.expire(ctx))
		p.release()
		p.objects.EmptyTrash()
	}
	for err == nil {
		excess := s.Usage() - s.limits.MaxTotalBytes
		if excess <= 0 {
			return nil
		}
		var progress bool
		if progress, err = s.shrink(ctx, excess); !progress {
			break
		}
	}
	return err
}

func (s *Store) isOld(t time.Time) bool { return time.Since(t) > s.limits.MaxAge }

func (p *project) lastUsed() time.Time {
	if info, err := os.Stat(p.dir + openFolder); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}

func (p *project) expire(ctx context.Context) error {
	unused := p.isOld(p.lastUsed())
	for _, r := range slices.Clone(p.open) {
		if p.isOld(r.Ended) && (r.Damaged || time.Since(r.Time) > longestOpen) {
			_ = p.seal(r, false)
		}
	}
	left := len(p.open)
	for _, r := range p.read(stepsFolder, false) {
		if !p.isOld(r.Ended) || os.Remove(r.file) != nil {
			left++
		}
	}
	if unused && left == 0 {
		return p.remove()
	}
	for _, folder := range []string{"/", stepsFolder, openFolder, sidesFolder, promptsFolder} {
		entries, _ := os.ReadDir(p.dir + folder)
		for _, entry := range entries {
			info, err := entry.Info()
			if strings.HasPrefix(entry.Name(), objects.Temporary) || folder == sidesFolder && !exists(p.dir+openFolder+entry.Name()) ||
				folder == promptsFolder && err == nil && p.isOld(info.ModTime()) {
				_ = os.Remove(p.dir + folder + entry.Name())
			}
		}
	}
	return p.sweep(ctx, 0.25)
}

// present returns the content of the project as it was last seen, and of the paths that open calls named.
func (p *project) present() map[objects.ID]bool {
	live := map[objects.ID]bool{}
	index, _ := p.index()
	indexes := []*tree.Index{index}
	for _, r := range p.open {
		data, _ := os.ReadFile(p.dir + sidesFolder + r.ID)
		side, _ := tree.DecodeIndex(data)
		indexes = append(indexes, side)
	}
	for _, index := range indexes {
		for _, e := range index.All() {
			p.hold(live, e)
		}
	}
	return live
}

func hasContent(e tree.Entry) bool { return e.IsFile() && !e.IsLost() }

// hold marks an entry's objects.
func (p *project) hold(live map[objects.ID]bool, e tree.Entry) {
	if !hasContent(e) {
		return
	}
	if live[e.ID] = true; e.Form == tree.Stored && e.Size > objects.ChunkSize {
		chunks, _ := p.objects.Chunks(e.ID, e.Size) // without their list they are of no use
		for _, id := range chunks {
			live[id] = true
		}
	}
}

func (p *project) sweep(ctx context.Context, waste float64) error {
	live := p.present()
	missing := maps.Clone(live)
	for _, r := range slices.Concat(p.open, p.read(stepsFolder, false)) {
		if err := cmp.Or(ctx.Err(), r.load()); err != nil && (ctx.Err() != nil || r.Version > formatVersion) {
			return err
		}
		for _, c := range r.changes {
			p.hold(live, c.Before)
			p.hold(live, c.After)
		}
		if !r.isOpen() {
			r.changes = nil
		}
	}
	if err := p.objects.Sweep(ctx, live, missing, waste); err != nil || len(missing) == 0 || len(p.open) > 0 {
		return err
	}
	return os.Remove(p.dir + indexFile) // it promises what is not there, so the next checkpoint starts anew
}
