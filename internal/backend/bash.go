package backend

import (
	"errors"
	"fmt"
	"strings"
)

// MaxArgument is the longest text passed to bash as an argument. Linux takes 128 KiB.
const MaxArgument = 100 << 10

// Check refuses a command that no backend can run.
func (c *Command) Check() error {
	switch {
	case len(c.Text) > MaxText:
		return fmt.Errorf("the command is %d bytes long, and the limit is %d", len(c.Text), MaxText)
	case strings.ContainsRune(c.Text+c.Dir+strings.Join(c.Env, ""), 0):
		return errors.New("the command, its directory or a variable holds a NUL byte, which bash cannot take")
	}
	return nil
}

// ChangesMeaning reports whether a variable, as NAME or NAME=value, makes bash
// run other code than the text that was judged, or read that text differently.
func ChangesMeaning(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	switch name {
	case "BASH_ENV", "ENV", "SHELLOPTS", "BASHOPTS", "CDPATH", "GLOBIGNORE",
		"BASH_COMPAT", "POSIXLY_CORRECT", "POSIX_PEDANTIC", "EXECIGNORE", "PS4":
		return true
	}
	return strings.HasPrefix(name, "BASH_FUNC_") || strings.HasPrefix(name, "__BASH_FUNC<")
}
