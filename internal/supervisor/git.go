package supervisor

import (
	"errors"
	"fmt"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox"
	"github.com/herma-guard/herma/internal/supervisor/repos"
)

// repositories is what looks after git during a run.
type repositories struct {
	busy   sync.Mutex // one writes what the other reads
	watch  *repos.Watch
	copies []*repos.Copy
	err    error // of the last check
}

// watchRepositories lets git inside save its settings, to copies, and starts to watch the repositories that no mount covers.
func (r *run) watchRepositories() (_ *repositories, err error) {
	g, git := &repositories{}, repos.Git{Program: r.trustedProgram("git"), Scratch: r.folder("run")}
	dirs := append([]string{r.project}, r.gate.Paths.SafeRoots...)
	for i, name := range r.controls {
		if path.Base(name) != "config" || paths.ReadSettings(path.Dir(name)+"/HEAD") == "" {
			continue
		}
		// A project that is a work tree can write its repository, wherever that is.
		if dirs = append(dirs, path.Dir(name)); git.Program == "" {
			continue
		}
		own := fmt.Sprintf("%s-%d.gitconfig", r.Session.ID, i)
		if copied, err := repos.NewCopy(git, paths.Resolve(name, true), r.cache, own); err == nil { // or else they stay read-only
			g.copies = append(g.copies, copied)
			r.tree.Links = append(r.tree.Links, sandbox.Link{Path: name, To: r.cache.Name() + "/" + own})
		}
	}
	g.watch, err = repos.NewWatch(git, dirs, r.controls)
	return g, err
}

// trustedProgram finds one on PATH that the confined program cannot change, or returns "".
func (r *run) trustedProgram(name string) string {
	writable := slices.Concat(r.tree.Writable, r.gate.Paths.SafeRoots, []string{r.project})
	for _, dir := range filepath.SplitList(r.getenv("PATH")) {
		program, err := exec.LookPath(dir + "/" + name)
		if err != nil || !path.IsAbs(program) {
			continue
		}
		program = paths.Resolve(program, true)
		if !r.gate.Paths.InTemp(program) && !slices.ContainsFunc(writable, func(dir string) bool { return word.Within(program, paths.Resolve(dir, true)) }) {
			return program
		}
	}
	return ""
}

func (g *repositories) check() {
	g.busy.Lock()
	defer g.busy.Unlock()
	g.watch.Check()
}

func (g *repositories) sync() {
	if !g.busy.TryLock() { // the sentry is not to wait for a long walk
		return
	}
	defer g.busy.Unlock()
	g.err = nil
	for _, copied := range g.copies {
		g.err = errors.Join(g.err, copied.Sync())
	}
}

// close comes after the program has ended.
func (g *repositories) close(report *Report) {
	g.watch.Check()
	g.watch.Close()
	g.sync()
	report.SetAside, report.GitErr = append(report.SetAside, g.watch.SetAside...), g.err
	for _, copied := range g.copies {
		copied.Close()
		report.Remotes, report.Dropped = append(report.Remotes, copied.Remotes...), append(report.Dropped, copied.Dropped...)
	}
}
