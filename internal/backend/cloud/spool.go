package cloud

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"time"

	"github.com/herma-guard/herma/internal/backend/remote"
	"github.com/herma-guard/herma/internal/retry"
)

const (
	maxInput = 256 << 20 // nothing slows the sender, so this bounds the sandbox's disk
	maxPart  = 4 << 20
	maxLine  = 64 << 10
	lastLine = "-"

	tidyTimeout = 5 * time.Second
	lastWords   = 2 * time.Second
)

// spoolScript runs its other arguments with the numbered files of the folder $1
// as their input. Each file starts with its length, so that one which is still
// arriving can be told from a whole one, and length 0 ends the input. Output
// leaves as base64, which survives a service that takes it for lines of text.
const spoolScript = `dir=$1; shift
mkdir -p "$dir" && mkdir "$dir/taken" || exit
feed() {
	local n=0 size since=$SECONDS
	while [[ -d $dir/taken ]] && ((n > 0 || SECONDS < 120)); do
		if read -r size <"$dir/$n" && (($(wc -c <"$dir/$n") == size + ${#size} + 1)); then
			((size > 0)) && mv "$dir/$n" "$dir/now" && tail -c "$size" "$dir/now" && rm "$dir/now" || return
			((n++)); since=$SECONDS
		elif ((SECONDS - since < 5)); then sleep 0.03
		else sleep 0.5
		fi
	done
} 2>/dev/null
encode() {
	local text
	while text=$(dd bs=65536 count=1 2>/dev/null | base64) && [[ $text ]]; do echo "$text"; done
	echo ` + lastLine + `
}
trap : HUP INT TERM
{ { feed 3>&- | { "$@" 3>&-; rm -rf "$dir"; }; } 2>&1 >&3 | encode >&2 3>&-; } 3>&1 | encode`

// Sandbox is one that gives a process no input, and its output only as a log.
type Sandbox interface {
	// Upload writes a file and its parents.
	Upload(ctx context.Context, path string, data []byte) error
	// Launch starts a process, and does not wait for it.
	Launch(ctx context.Context, args []string) (Job, error)
}

// Job is a process in a Sandbox.
type Job interface {
	// Follow copies the log from its start, until the process ends.
	Follow(ctx context.Context, stdout, stderr io.Writer) error
	// Forget releases what the service keeps for a process.
	Forget(ctx context.Context)
}

// Exec is remote.Place's Exec for a Sandbox.
func Exec(parent context.Context, sandbox Sandbox, process remote.Process) error {
	dir := "/tmp/.herma-in-" + rand.Text()
	job, err := sandbox.Launch(parent, append([]string{"bash", "--norc", "-c", spoolScript, "herma", dir}, process.Args...))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	in := &input{sandbox: sandbox, dir: dir}
	go func() {
		if err := in.send(ctx, process.Stdin); err != nil {
			_ = retry.Sleep(ctx, lastWords) // an upload also fails when the process has just ended, and removed its folder
			cancel(err)
		}
	}()
	err = follow(ctx, job, process)
	tidy, done := context.WithTimeout(context.WithoutCancel(parent), tidyTimeout)
	defer done()
	job.Forget(tidy)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	in.sweep(tidy)
	return nil
}

// input sends a process's input as files.
type input struct {
	sandbox Sandbox
	dir     string

	mutex sync.Mutex // held during an upload
	parts int
	ended bool
}

func (in *input) send(ctx context.Context, stdin io.Reader) error {
	buffer, total := make([]byte, 64<<10), 0
	for {
		n, readErr := stdin.Read(buffer)
		if total += n; total > maxInput {
			return fmt.Errorf("the input is over the limit of %d MiB", maxInput>>20)
		}
		if n > 0 {
			if err := in.upload(ctx, buffer[:n]); err != nil {
				return err
			}
		}
		if errors.Is(readErr, io.EOF) {
			return in.upload(ctx, nil)
		} else if readErr != nil {
			return nil //nolint:nilerr // the caller has no more to say, and that is not the end of the input
		}
		if n == len(buffer) && n < maxPart {
			buffer = make([]byte, 4*n)
		}
	}
}

func (in *input) upload(ctx context.Context, data []byte) error {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if in.ended {
		return nil
	}
	in.parts++
	return in.sandbox.Upload(ctx, in.dir+"/"+strconv.Itoa(in.parts-1), append(fmt.Appendln(nil, len(data)), data...))
}

// sweep removes input that may have arrived after the process had ended. The
// first two parts cannot have: a command waits for them.
func (in *input) sweep(ctx context.Context) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if in.ended = true; in.parts <= 2 {
		return
	}
	if job, err := in.sandbox.Launch(ctx, []string{"rm", "-rf", in.dir}); err == nil && job.Follow(ctx, io.Discard, io.Discard) == nil {
		job.Forget(ctx)
	}
}

// follow reads the log to its last lines. If the connection breaks, it reads
// the log again and passes over what it has seen; the process is not touched.
func follow(ctx context.Context, job Job, process remote.Process) error {
	stdout, stderr := &decoder{out: process.Stdout}, &decoder{out: process.Stderr}
	for failures := 0; ; {
		before := stdout.seen + stderr.seen
		stdout.skip, stderr.skip = stdout.seen, stderr.seen
		err := job.Follow(ctx, stdout, stderr)
		if stdout.ended && stderr.ended {
			return nil
		}
		if failures++; stdout.seen+stderr.seen > before {
			failures = 0
		}
		if failures == attempts || Status(err)/100 == 4 || retry.Sleep(ctx, time.Duration(failures)*firstBackoff) != nil {
			return cmp.Or(err, errors.New("its log ended early"))
		}
	}
}

// decoder undoes spoolScript's encoding. Other lines are the place's own
// complaints, and pass as they are.
type decoder struct {
	out        io.Writer
	seen, skip int
	line       []byte
	ended      bool
}

func (d *decoder) Write(data []byte) (int, error) {
	skipped := min(d.skip, len(data))
	d.skip, d.seen = d.skip-skipped, d.seen+len(data)-skipped
	var plain []byte
	for part := range bytes.Lines(data[skipped:]) {
		if d.line = append(d.line, part...); part[len(part)-1] != '\n' && len(d.line) < maxLine {
			continue
		}
		if string(d.line) == lastLine+"\n" {
			d.ended = true
		} else if decoded, err := base64.StdEncoding.AppendDecode(plain, d.line); err == nil {
			plain = decoded
		} else {
			plain = append(plain, d.line...)
		}
		d.line = d.line[:0]
	}
	_, err := d.out.Write(plain)
	return len(data), err
}
