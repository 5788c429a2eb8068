// Command herma is a safety layer for AI agents. Run it without arguments for help.
package main

import (
	"os"

	"github.com/herma-guard/herma/internal/front/cli"
	_ "github.com/herma-guard/herma/internal/prefault"
)

func main() { os.Exit(cli.Main()) }
