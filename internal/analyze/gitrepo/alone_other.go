//go:build !linux

package gitrepo

import "os/exec"

func program() string { return "git" }

func startAlone(cmd *exec.Cmd) error { return cmd.Start() }
