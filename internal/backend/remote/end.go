package remote

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
)

const (
	politeTimeout = 5 * time.Second
	endTimeout    = 20 * time.Second
)

// signalFunctions reach a command's process group, and the processes that carry
// its tag wherever they have moved. Each succeeds if it found a process.
const signalFunctions = `group() { kill -"$1" -- -%d; } 2>/dev/null
tagged() {
	local found=1 file
	for file in $(grep -l %s /proc/[0-9]*/environ); do file=${file#/proc/}; kill -"$1" "${file%%/*}" && found=0; done
	return $found
} 2>/dev/null
all() { if group "$1"; then [[ $1 == KILL ]] && tagged KILL; true; else tagged "$1"; fi; }
`

// endCommand gives a command a second between TERM and KILL.
const endCommand = `all TERM && all CONT && for _ in 1 2 3 4 5 6 7 8 9 10; do sleep 0.1; all 0 || break; done
for _ in 1 2 3; do all KILL || break; done; true`

func (j *job) send(ctx context.Context, timeout time.Duration, text string) error {
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, sendingKey{}, true), timeout)
	defer cancel()
	_, err := script(ctx, j.run, fmt.Sprintf(signalFunctions, j.group, j.tag)+text, nil, 0)
	return err
}

// sendingKey marks a command that signals another. It is not itself ended, or there would be no end.
type sendingKey struct{}

// signal passes a signal on by name, since numbers differ between systems.
func (j *job) signal(ctx context.Context, signal os.Signal) {
	if name := signalName(signal); name != "" {
		if err := j.send(ctx, endTimeout, "all "+name+"; true"); err != nil && ctx.Err() == nil {
			j.options.Notify("passing on SIG%s: %v", name, err)
		}
	}
}

// end ends the command's processes, by ever blunter means.
func (j *job) end(ctx context.Context) error {
	if ctx.Value(sendingKey{}) != nil {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	if j.send(ctx, politeTimeout, endCommand) == nil {
		return nil
	}
	// The command may have used up every process, and this needs only one.
	bounded, cancel := context.WithTimeout(ctx, politeTimeout)
	defer cancel()
	kill := bash(fmt.Sprintf("kill -KILL -- -%d", j.group))
	_ = j.place.Exec(bounded, Process{Args: kill, Stdin: strings.NewReader(""), Stdout: io.Discard, Stderr: io.Discard})
	err := j.send(ctx, endTimeout, endCommand)
	if err == nil || j.traits.Halt == nil {
		return err
	}
	j.options.Notify("stopping %s, since a command in it could not be ended", j.traits.Name)
	bounded, cancel = context.WithTimeout(ctx, endTimeout)
	defer cancel()
	return j.traits.Halt(bounded)
}
