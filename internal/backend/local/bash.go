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
	"strings"

	"github.com/herma-guard/herma/internal/backend"
)

// maxArgument is the longest text passed as an argument. Linux takes 128 KiB.
const maxArgument = 100 << 10

// pipedScript runs the text on descriptor 3. The text ends in the mark %[1]s,
// because one cut short is a different command, which nobody approved.
const pipedScript = `set -- "$(</dev/fd/3)"; exec 3<&-; case $1 in *%[1]s) eval "set --; ${1%%%[1]s}";; ` +
	`*) echo 'herma: the command was cut short, and has not run' >&2; exit 125;; esac`

// bashCommand prepares bash to run a command. The caller closes its ExtraFiles.
func bashCommand(command backend.Command, home string) (*exec.Cmd, error) {
	if len(command.Text) > backend.MaxText {
		return nil, fmt.Errorf("the command is %d bytes long, and the limit is %d", len(command.Text), backend.MaxText)
	}
	if strings.ContainsRune(command.Text, 0) {
		return nil, errors.New("the command holds a NUL byte, which bash cannot run")
	}
	path, err := findBash("bash", "/bin/bash")
	if err != nil {
		return nil, err
	}
	cmd := &exec.Cmd{Path: path, Dir: command.Dir, Env: environment(command, home)}
	script := command.Text
	if len(script) > maxArgument {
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
	env = slices.DeleteFunc(env, changesMeaning)
	return append(env, "PWD="+command.Dir)
}

// changesMeaning reports whether a variable makes bash run other code than the
// text that was judged, or read that text differently.
func changesMeaning(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	switch name {
	case "BASH_ENV", "ENV", "SHELLOPTS", "BASHOPTS", "CDPATH", "GLOBIGNORE",
		"BASH_COMPAT", "POSIXLY_CORRECT", "POSIX_PEDANTIC", "EXECIGNORE", "PS4":
		return true
	}
	return strings.HasPrefix(name, "BASH_FUNC_") || strings.HasPrefix(name, "__BASH_FUNC<")
}
