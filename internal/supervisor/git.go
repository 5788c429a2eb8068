package supervisor

import (
	"errors"
	"fmt"
	"path"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/sandbox"
	"github.com/herma-guard/herma/internal/sandbox/repos"
	"github.com/herma-guard/herma/internal/sandbox/shadow"
)

// repositories is what looks after git during a run.
type repositories struct {
	watch   *repos.Watch
	folders repos.Folders
	copies  []*repos.Copy
	shadows shadow.Store
	err     error // of the last check
}

// watchRepositories lets git inside save its settings, to copies, and notes what all the project's repositories hold now.
func (r *run) watchRepositories(box *sandbox.Sandbox) (*repositories, error) {
	watch, err := box.WatchRepositories()
	if err != nil {
		return nil, err
	}
	g := &repositories{watch: watch, folders: repos.Folders{}, shadows: shadow.Store{Project: paths.Resolve(r.project, true), Dir: r.folder("run") + "/shadows"}}
	for i, name := range r.controls {
		if path.Base(name) != "config" || paths.ReadSettings(path.Dir(name)+"/HEAD") == "" || watch.Git.Program == "" {
			continue
		}
		own := fmt.Sprintf("%s-%d.gitconfig", r.Session.ID, i)
		if copied, err := repos.NewCopy(watch.Git, paths.Resolve(name, true), r.cache, own); err == nil { // or else they stay read-only
			g.copies = append(g.copies, copied)
			r.tree.Links = append(r.tree.Links, sandbox.Link{Path: name, To: r.cache.Name() + "/" + own, IsSecret: copied.HidesLogin()})
		}
	}
	watch.Trust(g.folders)
	r.tree.Repos, r.tree.Shadows = watch, g.shadows
	return g, g.shadows.Resume()
}

// check goes further than the sandbox's warden: it also vets pointers, and the files that settings name.
func (g *repositories) check() { g.watch.Check(g.watch.Everywhere(), g.folders) }

func (g *repositories) sync() {
	g.watch.Busy.Lock()
	defer g.watch.Busy.Unlock()
	g.err = nil
	for _, copied := range g.copies {
		g.err = errors.Join(g.err, copied.Sync())
	}
}

// close comes after the program has ended.
func (g *repositories) close(report *Report) {
	g.check()
	g.watch.Close()
	g.sync()
	report.SetAside, report.GitErr = append(report.SetAside, g.watch.SetAside...), g.err
	report.Shadowed = g.shadows.Differing()
	for _, copied := range g.copies {
		copied.Close()
		report.Remotes, report.Dropped = append(report.Remotes, copied.Remotes...), append(report.Dropped, copied.Dropped...)
	}
}
