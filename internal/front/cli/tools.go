package cli

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/scan/optional"
	"github.com/herma-guard/herma/internal/scan/tirith"
)

type toolInfo struct {
	Name      string `json:"name"`
	Version   string `json:"version"` // that herma would install
	Purpose   string `json:"purpose"`
	Installed bool   `json:"installed"`
	Path      string `json:"path,omitempty"`
}

func (a *app) toolsCommand() *cobra.Command {
	run := given(a.load, a.listTools)
	command := &cobra.Command{Use: "tools", Short: "List and install the optional outside programs", Args: cobra.NoArgs, RunE: run}
	list := &cobra.Command{Use: "list", Short: "List them", Args: cobra.NoArgs, RunE: run}
	a.withJSON(command)
	a.withJSON(list)
	command.AddCommand(list, &cobra.Command{
		Use: "install NAME", Short: "Download one into the home, and verify it", Args: cobra.ExactArgs(1), ValidArgs: []string{optional.Tirith.Name},
		Long: "The download is checked against the release's SHA-256, and its signature too if cosign is installed.",
		RunE: given(a.home, a.installTool),
	})
	return command
}

func (a *app) listTools(cfg *config.Config, _ *cobra.Command, _ []string) error {
	tool := toolInfo{Name: optional.Tirith.Name, Version: optional.Tirith.Version, Purpose: optional.Tirith.Purpose}
	path, err := tirith.Locate(&cfg.Tirith)
	if tool.Path, tool.Installed = path, err == nil; a.json {
		return printJSON(a.stdout, []toolInfo{tool})
	}
	return printTable(a.stdout, [][]string{{"NAME", "FOR", "WHERE"}, {tool.Name, tool.Purpose, cmp.Or(tool.Path, "not installed; herma tools install "+tool.Name)}})
}

func (a *app) installTool(home config.Home, command *cobra.Command, args []string) error {
	program := optional.Tirith
	if args[0] != program.Name {
		return fmt.Errorf("%q is not on herma's list; see herma tools", args[0])
	}
	signed, err := program.Install(command.Context(), home.Dir, http.DefaultClient)
	if err != nil {
		return failed(fmt.Errorf("%w\nBy hand: %s", err, program.ByHand(home.Dir)))
	}
	checked := "its SHA-256; install cosign to have its signature checked too"
	if signed {
		checked = "its SHA-256 and its signature"
	}
	fmt.Fprintf(a.stdout, "Installed %s %s at %s, after checking %s.\n", program.Name, program.Version, program.Path(home.Dir), checked)
	return nil
}
