package preview

import (
	"strings"
)

func (g *gitRun) clean() error {
	pathspecs := g.pathspecs(0, ".")
	options := g.cleanOptions()
	files, err := g.repo.List(g.ctx, options, pathspecs)
	if err != nil {
		return err
	}
	outermost, err := g.repo.List(g.ctx, append(options, "--directory"), pathspecs)
	if err != nil {
		return err
	}
	here, _ := g.locate(g.repo.Dir, true)
	takesFolders := g.Has("-d") || len(g.Operands) > 0
	if !takesFolders && len(g.lost.staged) > 0 {
		takesFolders, g.odds = true, Possible // an earlier command changes which folders are tracked
	}
	spared := map[string]bool{}
	for _, name := range outermost {
		if name == "./" { // git runs inside an untracked folder
			name = strings.TrimPrefix(here.Path, g.repo.Top+"/") + "/"
		}
		if folder, ok := strings.CutSuffix(name, "/"); ok && !takesFolders && !g.Has("-X") && !strings.HasPrefix(here.Path+"/", join(g.repo.Top, name)) {
			spared[folder] = true
		}
	}
	for _, name := range files {
		g.cleanFile(name, spared)
	}
	return nil
}

// cleanOptions returns what makes git ls-files list the files that are cleaned.
func (g *gitRun) cleanOptions() []string {
	options := []string{"--others"}
	if g.Has("-i --interactive") || g.Has("-X") && !g.Has("-d") {
		g.odds = Possible
	}
	if g.ignoresChanged && !g.Has("-x") {
		g.odds = Possible
		return options
	}
	for _, pattern := range g.Values("-e --exclude") {
		options = append(options, "--exclude="+pattern.Text)
	}
	if g.Has("-X") {
		options = append(options, "--ignored")
	}
	if !g.Has("-x") {
		options = append(options, "--exclude-standard")
	}
	return options
}

func (g *gitRun) cleanFile(name string, spared map[string]bool) {
	for folder := range folders(name) {
		if spared[folder] {
			return
		}
	}
	name, isRepository := strings.CutSuffix(name, "/")
	if isRepository && len(g.Values("-f --force")) < 2 {
		return
	}
	if v := g.inWorkTree(name); v.Info != nil {
		g.tree(v)
	}
}
