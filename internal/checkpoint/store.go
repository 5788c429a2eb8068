// Package checkpoint records what each call of an agent changes, and takes it back.
//
// Each project has a folder in the store. In it, the index is the project as it
// was last seen, and the objects hold the content of its files. A scan brings
// the index up to date, and gives what differs to the calls that are open. When
// a call ends, its changes become a step: a list of paths, each with what was
// there before and after. What changes while no call is open is the person's
// own, and belongs to no step.
//
// The invariants, from which the order of writes follows:
//
//  1. Whoever reads or writes a project's folder holds its lock. Only listing goes without.
//  2. A file appears whole, by a rename, and carries a checksum or is named by its hash.
//  3. An object is there before anything names it, and goes only after nothing does.
//  4. A change is in an open call before the index forgets what it replaced.
//  5. Nothing kept shares an inode with a file that programs write to. Only git's
//     large packs are linked, and their checksum is checked when they come back.
//  6. A restore keeps what it will replace and records its plan before it writes.
//     So it can be redone, and one that was cut short can be finished. What it
//     cannot keep it may rename, but never removes or replaces, even by force.
//  7. Only a restore writes to the project, and it follows no symbolic link.
//  8. A restore removes no object from a repository that stays. The objects that git
//     drops are recorded whoever dropped them, and come back with any older ref.
//  9. Taking a checkpoint reads no step, so its cost does not grow with their number.
package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/herma-guard/herma/internal/checkpoint/objects"
	"github.com/herma-guard/herma/internal/checkpoint/tree"
)

// Limits bounds the store.
type Limits struct {
	MaxAge        time.Duration // older steps are removed
	MaxTotalBytes int64         // of the whole store; large files are kept while a project's files take less than half
	MaxFileBytes  int64         // a larger file is kept only where the file system can clone it
}

// Store is the checkpoints in one home. Processes and goroutines can share it.
type Store struct {
	home   string
	limits Limits
}

// Open returns the store in herma's home. It does not touch the disk.
func Open(home string, limits Limits) *Store { return &Store{filepath.ToSlash(home), limits} }

// Gap is a path whose content is not kept, and why.
type Gap = tree.Gap

// Regenerable reports whether a tool makes this folder again, going by the tool's own marks, and says how.
func Regenerable(dir string) (howToRebuild string, ok bool) { return tree.Regenerable(dir) }

// dir also holds the snapshots of version 1, each in a folder named by its ID.
func (s *Store) dir() string      { return s.home + "/snapshots" }
func (s *Store) projects() string { return s.dir() + "/projects" }

// What a project's folder holds.
const (
	rootFile      = "/root"     // the project's path
	indexFile     = "/index"    // a tree.Index
	madeFile      = "/made"     // hashes of the files that programs made in passing, which only shorten a notice
	objectsFolder = "/objects"  // an objects.Store
	stepsFolder   = "/steps/"   // a record a step, named by its end and its ID
	openFolder    = "/open/"    // a record for each call that has not ended, named by its ID
	sidesFolder   = "/sides/"   // for such a call, the index of the paths that it named outside
	promptsFolder = "/prompts/" // each session's latest prompt
)

// project is one project's part of the store. Its root is "" for the sessions that have no project.
type project struct {
	*Store
	root, dir string
	objects   *objects.Store
	lock      *flock.Flock
	open      []*record // oldest first
}

func (s *Store) project(root string) *project {
	if root != "" {
		root = resolve(root)
	}
	return s.projectIn(s.projects()+"/"+digest(root), root)
}

func (s *Store) projectIn(dir, root string) *project {
	return &project{Store: s, root: root, dir: dir, objects: objects.Open(dir + objectsFolder), lock: flock.New(dir + ".lock")}
}

func (s *Store) allProjects() (all []*project) {
	entries, _ := os.ReadDir(s.projects())
	for _, entry := range entries {
		if dir := s.projects() + "/" + entry.Name(); entry.IsDir() {
			root, _ := os.ReadFile(dir + rootFile)
			all = append(all, s.projectIn(dir, string(root)))
		}
	}
	return all
}

func digest(text string) string { return objects.Sum([]byte(text)).String()[:24] }

// resolve follows the links in as much of a path as exists.
func resolve(name string) string {
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return filepath.ToSlash(resolved)
	}
	if name = path.Clean(name); path.Dir(name) == name {
		return name
	}
	return path.Join(resolve(path.Dir(name)), path.Base(name))
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

// ProjectOf returns the nearest folder at or above dir that has checkpoints. It
// looks no higher than a repository's root, and returns fallback if there is none.
func (s *Store) ProjectOf(dir, fallback string) string {
	for dir = resolve(dir); path.Dir(dir) != dir; dir = path.Dir(dir) {
		if s.project(dir).exists() {
			return dir
		} else if exists(dir + "/.git") {
			break
		}
	}
	return fallback
}

func (p *project) exists() bool { return exists(p.dir + rootFile) }

// acquire takes the lock, makes the folder if need be, and reads the open calls.
func (p *project) acquire(ctx context.Context) error {
	if err := os.MkdirAll(p.projects(), 0o700); err != nil {
		return fmt.Errorf("cannot keep checkpoints in %s: %s", p.Store.dir(), tree.Cause(err))
	}
	if _, err := p.lock.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return fmt.Errorf("cannot lock this project's checkpoints: %w", err)
	}
	if !p.exists() {
		var err error
		for _, folder := range []string{objectsFolder, stepsFolder, openFolder, sidesFolder, promptsFolder} {
			err = cmp.Or(err, os.MkdirAll(p.dir+folder, 0o700))
		}
		if err = cmp.Or(err, os.Chmod(p.Store.dir(), 0o700)); err == nil {
			err = objects.WriteFile(p.dir+rootFile, []byte(p.root))
		}
		if err != nil {
			p.release()
			return err
		}
	}
	p.open = p.read(openFolder, true)
	return nil
}

func (p *project) release() {
	p.objects.Close()
	_ = p.lock.Close()
}

// locked runs work on a project that has checkpoints.
func (p *project) locked(ctx context.Context, work func() error) error {
	if !p.exists() {
		return nil
	}
	if err := p.acquire(ctx); err != nil {
		return err
	}
	defer p.release()
	return work()
}

func ignoreMissing(err error) error {
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return err
}
