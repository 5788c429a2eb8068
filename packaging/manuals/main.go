// Manuals writes herma's man pages and shell completions into the folder that it is given.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/spf13/cobra/doc"

	"github.com/herma-guard/herma/internal/front/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manuals DIR")
	}
	pages, completions := filepath.Join(os.Args[1], "man"), filepath.Join(os.Args[1], "completions")
	root := cli.Commands()
	root.DisableAutoGenTag = true
	err := errors.Join(
		os.MkdirAll(pages, 0o755),
		os.MkdirAll(completions, 0o755),
		doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "herma", Manual: "herma manual"}, pages),
		root.GenBashCompletionFileV2(filepath.Join(completions, "herma.bash"), true),
		root.GenZshCompletionFile(filepath.Join(completions, "_herma")),
		root.GenFishCompletionFile(filepath.Join(completions, "herma.fish"), true),
		root.GenPowerShellCompletionFileWithDesc(filepath.Join(completions, "herma.ps1")),
	)
	if err != nil {
		log.Fatal(err)
	}
}
