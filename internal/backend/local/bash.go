//go:build unix

package local

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"

	"github.com/herma-guard/herma/internal/backend"
)

// pipedScript runs the text on descriptor 3. The text ends in the mark %[1]s,
// because one cut short is a different command, which nobody approved.
const pipedScript = `set -- "$(</dev/fd/3)"; exec 3<&-; case $1 in *%[1]s) eval "set --; ${1%%%[1]s}";; ` +
	`*) echo 'herma: the command was cut short, and has not run' >&2; exit 125;; esac`

// bashCommand prepares bash to run a command. The caller closes its ExtraFiles.
func bashCommand(command backend.Command, home string) (*exec.Cmd, error) {
	if err := command.Check(); err != nil {
		return nil, err
	}
	path, err := findBash("bash", "/bin/bash")
	if err != nil {
		return nil, err
	}
	cmd := &exec.Cmd{Path: path, Dir: command.Dir, Env: environment(command, home)}
	script := command.Text
	if len(script) > backend.MaxArgument {
		mark := rand.Text()
		pipe, err := pipeText(script + mark)
		if err != nil {
			return nil, err
		}
		script, cmd.ExtraFiles = fmt.Sprintf(pipedScript, mark), []*os.File{pipe}
	}
	// Without --norc, bash reads ~/.bashrc when it believes that sshd started it.
	cmd.Args = []string{"bash", "--norc", "-c", "--", script}
	return cmd, nil
}

// findBash returns the first of names that can be run.
func findBash(names ...string) (string, error) {
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("commands run in bash, which is not on PATH: install it")
}

func pipeText(text string) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	go func() {
		defer w.Close()
		_, _ = io.WriteString(w, text) // pipedScript notices a short write
	}()
	return r, nil
}

func environment(command backend.Command, home string) []string {
	env := append([]string{"HOME=" + home}, command.Env...) // of two values, the later counts
	env = slices.DeleteFunc(env, backend.ChangesMeaning)
	return append(env, "PWD="+command.Dir)
}
