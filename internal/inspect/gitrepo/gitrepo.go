// Package gitrepo asks git about a repository that may be hostile: nothing in
// the repository's own configuration gets to run a program.
package gitrepo

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Command returns git with the given arguments, to be run in dir. It is safe
// for subcommands that do not pass the working tree through filters.
func Command(ctx context.Context, dir string, args ...string) *exec.Cmd {
	safe := []string{"--no-pager", "--no-replace-objects", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=" + os.DevNull}
	cmd := exec.CommandContext(ctx, "git", append(safe, args...)...)
	cmd.Dir = dir
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "GIT_") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	// A partial clone would fetch what it lacks, through a transport of its own choosing.
	cmd.Env = append(cmd.Env, "GIT_ALLOW_PROTOCOL=none", "GIT_NO_LAZY_FETCH=1", "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "LC_ALL=C")
	return cmd
}

const patience = 2 * time.Second

// IsCommitted reports whether HEAD holds exactly this content at path. Any doubt is a no.
func IsCommitted(path, content string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	blob, err := Command(ctx, filepath.Dir(path), "cat-file", "blob", "HEAD:./"+filepath.Base(path)).Output()
	return err == nil && string(blob) == content
}

// Strands reports whether a branch exists at dir, and would lose commits if it were pointed at target.
func Strands(dir, branch, target string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	branch = "refs/heads/" + branch
	return IsRevision(dir, branch) && Command(ctx, dir, "merge-base", "--is-ancestor", "--end-of-options", branch, target).Run() != nil
}

// Alias returns what a subcommand stands for in the settings that hold at dir, or "".
func Alias(dir, name string) string {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	value, _ := Command(ctx, dir, "config", "--get", "alias."+name).Output() // it fails for a name that is none
	return strings.TrimSuffix(string(value), "\n")
}

// IsRevision reports whether name is a branch, a tag or a commit in the repository at dir.
func IsRevision(dir, name string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return Command(ctx, dir, "rev-parse", "--quiet", "--verify", "--end-of-options", name+"^{commit}").Run() == nil
}
