package cli

import (
	"cmp"
	"fmt"
	"path/filepath"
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
	Reach   string         `json:"reaches,omitempty"`
	Source  string         `json:"source,omitempty"`
	Classes []string       `json:"hermes_keys,omitempty"`
	Hit     []string       `json:"matches,omitempty"`
	Miss    []string       `json:"does_not_match,omitempty"`
}

func (a *app) rulesCommand() *cobra.Command {
	command := a.withJSON(&cobra.Command{
		Use:     "rules [ID or prefix]",
		Short:   "List the rules, or show one with its examples",
		Example: "  herma rules\n  herma rules git\n  herma rules git.force-push",
		Args:    cobra.MaximumNArgs(1),
		RunE: given(a.localGate, func(current *gate.Gate, _ *cobra.Command, args []string) error {
			all, err := current.AllRules()
			if err != nil {
				return err
			}
			prefix := strings.Join(args, "")
			listed := rulesStartingWith(all, prefix)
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
		}),
		ValidArgsFunction: func(_ *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
			var ids []string
			for _, r := range rulesStartingWith(gate.Rules(), prefix) {
				ids = append(ids, r.ID+"\t"+r.Title)
			}
			return ids, cobra.ShellCompDirectiveNoFileComp
		},
	})
	command.AddCommand(a.withJSON(&cobra.Command{
		Use:   "test",
		Short: "Try the examples in your packs and the project's",
		Long:  "Judges each example, and runs none.\nExit status: 0 if all hold, 1 if one does not, 2 if a pack cannot be read.",
		Args:  cobra.NoArgs,
		RunE:  given(a.localGate, a.testRules),
	}))
	return command
}

func (a *app) testRules(current *gate.Gate, _ *cobra.Command, _ []string) error {
	packs, err := current.TryPacks()
	if err = cmp.Or(current.Broken, err); err != nil {
		return err
	}
	for _, warning := range current.UnreadFiles() {
		fmt.Fprintln(a.stderr, "warning:", display.Visible(warning))
	}
	trials, broken := []gate.Trial{}, 0
	for _, p := range packs {
		trials = append(trials, p.Trials...)
	}
	for _, t := range trials {
		if !t.Holds {
			broken++
		}
	}
	if a.json {
		return cmp.Or(printJSON(a.stdout, trials), exit(min(1, broken)))
	}
	for i := range packs {
		a.printTriedPack(&packs[i])
	}
	if len(packs) == 0 {
		fmt.Fprintf(a.stdout, "There is no pack in %s or the project's .herma/rules.\n", filepath.Join(current.Config.Home.Dir, "rules"))
	} else {
		fmt.Fprintf(a.stdout, "%d of %d examples hold.\n", len(trials)-broken, len(trials))
	}
	return exit(min(1, broken))
}

func (a *app) printTriedPack(p *gate.TriedPack) {
	file := display.Visible(p.File)
	fmt.Fprintf(a.stdout, "%s: rules: %d, examples: %d\n", file, p.Rules, len(p.Trials))
	for _, r := range p.Unproven {
		fmt.Fprintf(a.stdout, "%s:%d: %s is not tested: it has no example under match\n", file, r.Line, r.ID)
	}
	for _, t := range p.Trials {
		fault := "matches what has to pass"
		if t.Match {
			fault = "does not match"
		}
		if !t.Holds {
			fmt.Fprintf(a.stdout, "%s:%d: %s %s: %s\n", file, t.Line, t.Rule, fault, display.Visible(t.Command))
		}
	}
}

func rulesStartingWith(all []*gate.Rule, prefix string) []ruleInfo {
	var listed []ruleInfo
	for _, r := range all {
		if strings.HasPrefix(r.ID, prefix) {
			listed = append(listed, ruleInfo{r.ID, r.Verdict(), r.Title, r.Reason, r.Safer, string(r.Reach), r.Source, r.Classes, r.Hit, r.Miss})
		}
	}
	slices.SortFunc(listed, func(a, b ruleInfo) int { return strings.Compare(a.ID, b.ID) })
	return listed
}

func (a *app) printRule(r *ruleInfo) {
	fmt.Fprintf(a.stdout, "%s (%s): %s\n%s\n", r.ID, r.Verdict, r.Title, r.Reason)
	if r.Source != "" {
		fmt.Fprintln(a.stdout, "From:", display.Visible(r.Source))
	}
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
