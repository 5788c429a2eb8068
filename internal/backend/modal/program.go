package modal

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/herma-guard/herma/internal/backend/remote"
)

const program = "herma-modal"

// besideHerma finds the program only where the sandbox guards it, and not on PATH: it is given the token.
func besideHerma() (string, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return "", err
	}
	path, err := exec.LookPath(filepath.Join(filepath.Dir(self), program))
	if err != nil {
		return "", fmt.Errorf("the modal backend needs %s, which comes with herma: put it in %s", program, filepath.Dir(self))
	}
	return path, nil
}

// startProgram runs it until the pipe is closed, or herma ends.
func startProgram(path string) (*pipe, error) {
	var complaint strings.Builder
	replies, output := io.Pipe()
	cmd := exec.Command(path, protocol)
	cmd.Stdout, cmd.Stderr = output, &complaint
	cmd.SysProcAttr = remote.Detached() // after Ctrl-C it still has a sandbox to save and end
	calls, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // the state says how
		output.CloseWithError(fmt.Errorf("%s has ended: %.300s", program, remote.OneLine(cmd.ProcessState.String()+" "+complaint.String())))
	}()
	return newPipe(replies, calls), nil
}
