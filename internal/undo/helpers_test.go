//go:build unix

package undo

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/preview/previewtest"
)

var roomy = config.Undo{Enabled: true, MaxAge: time.Hour, MaxTotalBytes: 4 << 30, MaxSnapshotBytes: 1 << 30}

// project is a scratch project with a store of its own.
type project struct {
	*previewtest.Scratch
	store *Store
}

func newProject(t testing.TB, setup string) *project {
	t.Helper()
	if strings.Contains(setup, "git ") {
		previewtest.Need(t, "git")
	}
	s := previewtest.New(t)
	s.Run(setup)
	return &project{s, Open(filepath.Join(s.Home, ".hermes"), roomy)}
}

func (p *project) take(command string) *Snapshot {
	p.Helper()
	snapshot, err := p.store.Take(p.Context(), Command{Text: command, Reports: p.Analyze(command), Dir: p.Dir}, p.Judge(command))
	p.Must(err)
	return snapshot
}

// hooked runs a command as a client does after a hook: herma does not see it end.
func (p *project) hooked(command string) *Snapshot {
	p.Helper()
	snapshot := p.take(command)
	if snapshot == nil || !snapshot.Complete {
		p.Fatalf("%s: the snapshot is %+v", command, snapshot)
	}
	p.Run(command)
	return snapshot
}

func (p *project) guarded(command string) *Snapshot {
	p.Helper()
	snapshot := p.hooked(command)
	p.Must(snapshot.Finish())
	return snapshot
}

func (p *project) restore(id string, options Options) *Result {
	p.Helper()
	result, err := p.store.Restore(p.Context(), id, options)
	p.Must(err)
	return result
}

func (p *project) undo() *Result {
	p.Helper()
	result := p.restore("", Options{})
	if !result.Whole() {
		p.Fatalf("conflicts %q, failures %q", result.Conflicts, result.Failures)
	}
	return result
}

func (p *project) holds(name, want string) {
	p.Helper()
	if got := p.Read(name); got != want {
		p.Errorf("%s holds %q, want %q", name, got, want)
	}
}

// picture is all that a restore must bring back, by path.
type picture map[string]string

// picture leaves out the times of folders, which change when anything in them does.
func (p *project) picture() picture {
	p.Helper()
	seen, firstName := picture{}, map[uint64]string{}
	p.Must(filepath.Walk(p.Dir, func(name string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		if name == p.Path(".git") {
			seen[".git"] = p.Run("git ls-files -s; git status --porcelain -b; git for-each-ref; git stash list --format='%H %gs'; " +
				"git rev-parse HEAD; git config --local -l | sort; ls .git | grep -E 'MERGE_(HEAD|MSG)'; git fsck --no-dangling")
			return fs.SkipDir
		}
		s, _, _ := stateOf(info)
		text := fmt.Sprint(info.Mode(), s.UID)
		if !info.IsDir() {
			target, _ := os.Readlink(name)
			text += fmt.Sprint(" ", info.ModTime().UnixNano(), " ", target)
		}
		if s.isRegular() {
			content, err := os.ReadFile(name)
			p.Must(err)
			text += fmt.Sprintf("%x %q", sha256.Sum256(content), firstName[s.Inode])
			firstName[s.Inode] = name
		}
		seen[strings.TrimPrefix(name, p.Dir+"/")] = text
		return nil
	}))
	return seen
}

func (p *project) looksLike(want picture) {
	p.Helper()
	got := p.picture()
	all := maps.Clone(want)
	maps.Copy(all, got)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if got[name] != want[name] {
			p.Errorf("%q is\n%s\nand was\n%s", name, got[name], want[name])
		}
	}
}
