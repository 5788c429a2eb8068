package cli

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// ownCommand is the person's pager or editor. It looks for no program in the project, where an agent can put one.
func (a *app) ownCommand(ctx context.Context, script string, args ...string) *exec.Cmd {
	dir, _ := os.Getwd()        // then there is no project
	home, _ := os.UserHomeDir() // the same
	project := paths.FindProject(paths.Resolve(dir, true), home)
	folders := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(name string) bool {
		return !filepath.IsAbs(name) || project != "" && word.Within(paths.Resolve(name, true), project)
	})
	shell := "/bin/sh"
	if runtime.GOOS == "windows" { // git brings one
		shell = "sh"
	}
	cmd := exec.CommandContext(ctx, shell, append([]string{"-c", script, "sh"}, args...)...)
	cmd.Env = append(slices.Clip(a.environ), "PATH="+strings.Join(folders, string(filepath.ListSeparator)))
	return cmd
}
