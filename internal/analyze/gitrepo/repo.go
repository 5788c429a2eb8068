package gitrepo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

// Repo is a repository in which any plumbing command is safe to run: its
// filters are switched off too.
type Repo struct {
	Dir       string // where commands run, and what pathspecs are relative to
	Top       string // the work tree; "" if there is none
	GitDir    string
	CommonDir string // GitDir, unless this is a linked work tree

	settings map[string]string
	noFilter []string // environment variables
}

// Open finds the repository that dir is in.
func Open(ctx context.Context, dir string) (*Repo, error) {
	r := &Repo{Dir: dir, settings: map[string]string{}}
	out, err := r.Text(ctx, "rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir", "--is-inside-work-tree", "--show-cdup")
	if err != nil {
		return nil, err
	}
	lines := strings.Split(out, "\n")
	if len(lines) < 3 || lines[2] != "true" && lines[2] != "false" {
		return nil, errors.New("git: the repository's place cannot be read; it takes git 2.31 or later")
	}
	r.GitDir, r.CommonDir = lines[0], lines[1]
	if len(lines) > 3 {
		if r.Top, err = r.Text(ctx, "rev-parse", "--show-toplevel"); err != nil {
			return nil, err
		}
	}
	return r, r.readSettings(ctx)
}

func (r *Repo) readSettings(ctx context.Context) error {
	records, err := r.Records(ctx, "config", "--list", "-z")
	if err != nil {
		return err
	}
	// Unlike -c, the environment can name a filter that has "=" in its name.
	count := 0
	for _, record := range records {
		key, value, hasValue := strings.Cut(record, "\n")
		if !hasValue {
			value = "true"
		}
		r.settings[key] = value
		if strings.HasPrefix(key, "filter.") || strings.HasPrefix(key, "hook.") && strings.HasSuffix(key, ".event") {
			r.noFilter = append(r.noFilter, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=", count))
			count++
		}
	}
	r.noFilter = append(r.noFilter, "GIT_CONFIG_COUNT="+strconv.Itoa(count))
	return nil
}

// Setting returns the value in force for key, or "".
func (r *Repo) Setting(key string) string { return r.settings[key] }

// Run runs git. Either stream may be nil.
func (r *Repo) Run(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	cmd := command(ctx, r.Dir, append([]string{"-c", "log.showSignature=false"}, args...)...)
	var stderr bytes.Buffer
	cmd.Env = append(cmd.Env, r.noFilter...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdin, stdout, &stderr, time.Second
	err := run(cmd)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	}
	message, _, _ := strings.Cut(stderr.String(), "\n")
	return fmt.Errorf("git %s: %s (%w)", args[0], strings.TrimPrefix(message, "fatal: "), err)
}

// Text returns git's output without its last newline.
func (r *Repo) Text(ctx context.Context, args ...string) (string, error) {
	var out strings.Builder
	err := r.Run(ctx, nil, &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// Records returns the output of a command that ends each record with a NUL.
func (r *Repo) Records(ctx context.Context, args ...string) ([]string, error) {
	out, err := r.Text(ctx, args...)
	if err != nil || out == "" {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00"), nil
}

// lookUp is [Repo.Text] for a command whose exit status 1 means "there is none".
func (r *Repo) lookUp(ctx context.Context, args ...string) (string, error) {
	out, err := r.Text(ctx, args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return "", nil
	}
	return out, err
}
