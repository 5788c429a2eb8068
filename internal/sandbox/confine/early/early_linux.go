package early

import (
	_ "os/signal" // with os, syscall and time
	_ "unsafe"    // for linkname
)

//go:linkname takeOver github.com/herma-guard/herma/internal/sandbox/confine.TakeOver
func takeOver()

// Go keeps init on the main thread. That matters: capabilities and Landlock bind one thread, which must be the one that calls exec.
func init() { takeOver() }
