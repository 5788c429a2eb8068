package remote

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"sync"
)

// RunProgram is Exec for a place that is reached through a program of the
// host. The program must have been made with ctx.
func RunProgram(ctx context.Context, program *exec.Cmd, process Process) error {
	program.SysProcAttr = Detached()
	stdin, inErr := program.StdinPipe()
	stdout, outErr := program.StdoutPipe()
	stderr, errErr := program.StderrPipe()
	if err := errors.Join(inErr, outErr, errErr); err != nil {
		return err
	}
	if err := program.Start(); err != nil {
		return err
	}
	go func() {
		defer stdin.Close()
		_, _ = io.Copy(stdin, process.Stdin) // a command need not read its input
	}()
	// Other processes may hold the pipes after the program is killed.
	defer context.AfterFunc(ctx, func() { _ = errors.Join(stdout.Close(), stderr.Close()) })()
	return errors.Join(CopyOutput(process, stdout, stderr), program.Wait())
}

// CopyOutput passes both outputs of a process on, until they end.
func CopyOutput(process Process, stdout, stderr io.Reader) error {
	var copying sync.WaitGroup
	var errErr error
	copying.Go(func() { _, errErr = io.Copy(process.Stderr, stderr) })
	_, outErr := io.Copy(process.Stdout, stdout)
	copying.Wait()
	return errors.Join(outErr, errErr)
}
