// Package gitrepo asks git about a repository that may be hostile: nothing in
// the repository's own configuration gets to run a program.
package gitrepo

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// command returns git with the given arguments, to be run in dir. It is safe
// for subcommands that do not pass the working tree through filters.
func command(ctx context.Context, dir string, args ...string) *exec.Cmd {
	safe := []string{"--no-pager", "--no-replace-objects", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=" + os.DevNull}
	cmd := exec.CommandContext(ctx, program(), append(safe, args...)...)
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

// ask is for a question that a decision waits on.
func ask(dir string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	var out strings.Builder
	cmd := command(ctx, dir, args...)
	cmd.Stdout = &out
	err := run(cmd)
	return out.String(), err
}

func run(cmd *exec.Cmd) error {
	if err := startAlone(cmd); err != nil {
		return err
	}
	return cmd.Wait()
}

// IsCommitted reports whether HEAD holds exactly this content at path. Any doubt is a no.
func IsCommitted(path, content string) bool {
	blob, err := ask(filepath.Dir(path), "cat-file", "blob", "HEAD:./"+filepath.Base(path))
	return err == nil && blob == content
}

// Strands reports whether a branch at dir would lose commits if it were pointed at target. Any doubt is a yes.
func Strands(dir, branch, target string) bool {
	branch = "refs/heads/" + branch
	// Outside a repository git dies with 128, and so will the command, unless it makes a new one first.
	if _, err := ask(dir, "rev-parse", "--quiet", "--verify", "--end-of-options", branch); saysNo(err, 1, 128) {
		return false
	}
	_, err := ask(dir, "merge-base", "--is-ancestor", "--end-of-options", branch, target)
	return err != nil
}

// Alias returns what a subcommand stands for in the settings that hold at dir, or "" if it is no alias.
func Alias(dir, name string) (string, error) {
	value, err := ask(dir, "config", "--get", "alias."+name)
	if saysNo(err, 1) {
		return "", nil
	}
	return strings.TrimSuffix(value, "\n"), err
}

// saysNo tells an answer, or a machine without git, from a failure to find out.
func saysNo(err error, statuses ...int) bool {
	exit, exited := errors.AsType[*exec.ExitError](err)
	return exited && slices.Contains(statuses, exit.ExitCode()) || errors.Is(err, exec.ErrNotFound)
}

// IsRevision reports whether name is a branch, a tag or a commit in the repository at dir.
func IsRevision(dir, name string) bool {
	_, err := ask(dir, "rev-parse", "--quiet", "--verify", "--end-of-options", name+"^{commit}")
	return err == nil
}

// IsIgnored reports whether git ignores a path that it does not track. Any doubt is a no.
func IsIgnored(path string) bool {
	_, err := ask(filepath.Dir(path), "check-ignore", "--quiet", "--", filepath.Base(path))
	return err == nil
}

// IsIgnoredIn reports whether a path would be ignored once dir has been made a repository. Any doubt is a no.
func IsIgnoredIn(dir, path string) bool {
	scratch, err := os.MkdirTemp("", "herma-git-")
	if err != nil {
		return false
	}
	defer os.RemoveAll(scratch)
	if _, err = ask(scratch, "init", "--quiet", "--bare", "--template="); err == nil {
		_, err = ask(dir, "--git-dir", scratch, "--work-tree", dir, "check-ignore", "--quiet", "--", path)
	}
	return err == nil
}

// TracksBelow reports whether the index holds a path, or anything in it. Outside a repository it does not, and any other doubt is a yes.
func TracksBelow(path string) bool {
	_, err := ask(filepath.Dir(path), "--literal-pathspecs", "ls-files", "--error-unmatch", "--", filepath.Base(path))
	return !saysNo(err, 1, 128)
}

// Entries returns those of the index at or below some paths, as git ls-files --stage prints them at dir.
func Entries(dir string, paths []string) ([]string, error) {
	out, err := ask(dir, append([]string{"--literal-pathspecs", "ls-files", "--stage", "-z", "--"}, paths...)...)
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }), err
}
