package remote

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"strings"

	"github.com/herma-guard/herma/internal/backend"
)

// statusMissing is how readScript says that there is no such file.
const statusMissing = 70

const readScript = `file=%s limit=%d
if [[ ! -e $file ]]; then
	why=$(LC_ALL=C; { : <"$file"; } 2>&1)
	[[ $why == *'No such file or directory' ]] && exit 70
	echo "${why##*: }" >&2; exit 1
fi
[[ -f $file ]] || { echo 'not a regular file' >&2; exit 1; }
head -c "$limit" <"$file"`

// writeScript counts what arrived, because a lost connection looks like the end of the input.
const writeScript = `file=%s size=%d links=0
fail() { echo "$1" >&2; exit 1; }
while [[ -L $file ]]; do
	((links++ < 40)) || fail 'too many symbolic links'
	target=$(readlink -n "$file" && echo .) || exit 1
	target=${target%%.}
	[[ $target == /* ]] && file=$target || file=${file%%/*}/$target
done
[[ $file != */ && ( -f $file || ! -e $file ) ]] || fail 'not a regular file'
mkdir -p "${file%%/*}/" || exit 1
new=${file%%/*}/.herma-%s
trap 'rm -f "$new"' EXIT
old=
if [[ -e $file ]]; then
	old=$(stat -c '%%a %%u:%%g' "$file" 2>/dev/null || stat -f '%%Lp %%u:%%g' "$file") || exit 1
	umask 077
fi
set -C
cat >"$new" || exit 1
(($(wc -c <"$new") == size)) || fail 'the transfer was cut short'
if [[ $old ]]; then
	chown "${old#* }" "$new" 2>/dev/null
	chmod "${old%% *}" "$new" || exit 1
fi
mv -f "$new" "$file"`

type exitError struct {
	status int
	stderr string
}

func (e *exitError) Error() string {
	if e.stderr == "" {
		return fmt.Sprintf("exit status %d", e.status)
	}
	return e.stderr
}

type runner func(context.Context, backend.Command) (int, error)

// script runs a script of herma's own, and returns up to limit bytes of its output.
func script(ctx context.Context, run runner, text string, input []byte, limit int64) ([]byte, error) {
	var stdout []byte
	var stderr Log
	command := backend.Command{Text: text, Stderr: &stderr, Stdout: writerFunc(func(data []byte) (int, error) {
		if int64(len(stdout)+len(data)) > limit {
			return 0, backend.ErrTooLarge
		}
		stdout = append(stdout, data...)
		return len(data), nil
	})}
	if len(input) > 0 {
		command.Stdin = bytes.NewReader(input)
	}
	status, err := run(ctx, command)
	if err == nil && status != 0 {
		err = &exitError{status, stderr.String()}
	}
	return stdout, err
}

// anywhere runs commands even if the working directory has been removed.
func anywhere(b backend.Backend) runner {
	return func(ctx context.Context, command backend.Command) (int, error) {
		command.Dir = "/"
		return b.Run(ctx, command)
	}
}

// ReadFile returns the regular file at an absolute path. A missing one is
// fs.ErrNotExist, and one larger than limit is backend.ErrTooLarge.
func ReadFile(ctx context.Context, b backend.Backend, path string, limit int64) ([]byte, error) {
	if err := checkPath(path); err != nil {
		return nil, err
	}
	data, err := script(ctx, anywhere(b), fmt.Sprintf(readScript, quote(path), min(limit, math.MaxInt64-1)+1), nil, limit)
	var exit *exitError
	switch {
	case err == nil:
		return data, nil
	case errors.Is(err, backend.ErrTooLarge):
		return nil, fmt.Errorf("%q: %w: the limit is %d bytes", path, backend.ErrTooLarge, limit)
	case errors.As(err, &exit) && exit.status == statusMissing:
		err = fs.ErrNotExist
	}
	return nil, fmt.Errorf("reading %q: %w", path, err)
}

// WriteFile replaces the file at an absolute path atomically, keeps its
// mode, and makes its parents. It follows symbolic links.
func WriteFile(ctx context.Context, b backend.Backend, path string, data []byte) error {
	if err := checkPath(path); err != nil {
		return err
	}
	if _, err := script(ctx, anywhere(b), writeText(path, data), data, 0); err != nil {
		return fmt.Errorf("writing %q: %w", path, err)
	}
	return nil
}

func writeText(path string, data []byte) string {
	return fmt.Sprintf(writeScript, quote(path), len(data), rand.Text())
}

func checkPath(path string) error {
	if !strings.HasPrefix(path, "/") || strings.ContainsRune(path, 0) {
		return fmt.Errorf("path %q is not absolute, or holds a NUL byte", path)
	}
	return nil
}
