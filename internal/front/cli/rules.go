package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/guard/gate"
)

type ruleInfo struct {
	ID      string         `json:"id"`
	Verdict action.Verdict `json:"verdict"`
	Title   string         `json:"title"`
	Reason  string         `json:"reason"`
	Safer   string         `json:"safer,omitempty"`
	Classes []string       `json:"hermes_keys,omitempty"`
	Hit     []string       `json:"matches,omitempty"`
	Miss    []string       `json:"does_not_match,omitempty"`
}

func (a *app) rulesCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:     "rules [ID or prefix]",
		Short:   "List the rules, or show one with its examples",
		Example: "  herma rules\n  herma rules git\n  herma rules git.force-push",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			prefix := strings.Join(args, "")
			listed := rulesStartingWith(prefix)
			switch {
			case len(listed) == 0:
				return fmt.Errorf("no rule's id starts with %q", prefix)
			case a.json:
				return printJSON(a.stdout, listed)
			case listed[0].ID == prefix:
				a.printRule(&listed[0])
				return nil
			}
			rows := [][]string{{"RULE", "VERDICT", "TITLE"}}
			for _, r := range listed {
				rows = append(rows, []string{r.ID, r.Verdict.String(), r.Title})
			}
			return printTable(a.stdout, rows)
		},
		ValidArgsFunction: func(_ *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
			var ids []string
			for _, r := range rulesStartingWith(prefix) {
				ids = append(ids, r.ID+"\t"+r.Title)
			}
			return ids, cobra.ShellCompDirectiveNoFileComp
		},
	})
}

func rulesStartingWith(prefix string) []ruleInfo {
	var listed []ruleInfo
	for _, r := range gate.Rules() {
		if strings.HasPrefix(r.ID, prefix) {
			listed = append(listed, ruleInfo{r.ID, r.Verdict(), r.Title, r.Reason, r.Safer, r.Classes, r.Hit, r.Miss})
		}
	}
	slices.SortFunc(listed, func(a, b ruleInfo) int { return strings.Compare(a.ID, b.ID) })
	return listed
}

func (a *app) printRule(r *ruleInfo) {
	fmt.Fprintf(a.stdout, "%s (%s): %s\n%s\n", r.ID, r.Verdict, r.Title, r.Reason)
	if r.Safer != "" {
		fmt.Fprintln(a.stdout, "Safer:", r.Safer)
	}
	for i, lines := range [][]string{r.Hit, r.Miss, r.Classes} {
		if len(lines) > 0 {
			fmt.Fprintf(a.stdout, "\n%s\n", []string{"Matches", "Does not match", "Hermes' allowlist keys"}[i])
		}
		for _, line := range lines {
			fmt.Fprintln(a.stdout, "  "+display.Visible(line))
		}
	}
}
