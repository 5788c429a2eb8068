// Herma-hook is what an agent runs before each tool call. It starts quickly,
// answers what needs nobody, and hands the rest to "herma hook".
//
// The runtime need not follow a container's limits or name its memory in a process this short.
//
//go:debug containermaxprocs=0
//go:debug updatemaxprocs=0
//go:debug decoratemappings=0
package main

import (
	"os"

	"github.com/herma-guard/herma/internal/front/hook"
)

func main() {
	os.Exit(hook.Main(os.Args[1:], os.Environ(), os.Stdin, os.Stdout, os.Stderr))
}
