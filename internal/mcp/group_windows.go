package mcp

import (
	"errors"
	"os/exec"
)

type group struct{}

// startGroup refuses, since herma reads neither Windows' paths nor its process trees.
func startGroup(*exec.Cmd) (*group, error) {
	return nil, errors.New("stdio servers are not supported on Windows; use WSL")
}

func (*group) terminate() {}

func (*group) kill() {}
