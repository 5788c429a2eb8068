package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/scan/skills"
)

func (a *app) skillsCommand() *cobra.Command {
	var force bool
	var source string
	install := &cobra.Command{
		Use: "install DIR", Short: "Scan a skill, and install it if it passes", Args: cobra.ExactArgs(1),
		Long: "Exit status: 0 installed, 3 refused because of what the scan found, 2 bad input.",
		RunE: func(_ *cobra.Command, args []string) error {
			return a.installSkill(args[0], skills.TrustOf(source), force)
		},
	}
	install.Flags().BoolVar(&force, "force", false, "accept a caution, and replace a skill of the same name; a dangerous skill stays refused")
	install.Flags().StringVar(&source, "source", "", "where you got it, such as anthropics/skills, which decides how far it is trusted")
	list := &cobra.Command{
		Use: "list", Short: "List the installed skills", Args: cobra.NoArgs,
		RunE: given(a.load, func(cfg *config.Config, _ *cobra.Command, _ []string) error {
			installed := append([]skills.Skill{}, skills.Installed(cfg.Home.Dir, cfg.Skills.ExternalDirs...)...)
			if a.json {
				return printJSON(a.stdout, installed)
			}
			rows := [][]string{{"NAME", "CATEGORY", "DESCRIPTION"}}
			for _, skill := range installed {
				if cfg.Skills.IsOff("", skill.Name) {
					skill.Description = "(switched off) " + skill.Description
				}
				rows = append(rows, []string{skill.Name, skill.Category, display.Clip(skill.Fault+skill.Description, 100)})
			}
			return printTable(a.stdout, rows)
		}),
	}
	uninstall := &cobra.Command{Use: "uninstall NAME", Short: "Delete an installed skill", Args: cobra.ExactArgs(1), RunE: given(a.home, a.uninstallSkill)}
	return group("skills", "Install, list and delete skills", a.withJSON(install), a.withJSON(list), a.withJSON(uninstall))
}

func (a *app) uninstallSkill(home config.Home, _ *cobra.Command, args []string) error {
	skill, err := skills.Uninstall(home.Dir, args[0])
	switch {
	case err != nil:
		return failed(err)
	case a.json:
		return printJSON(a.stdout, skill)
	}
	fmt.Fprintln(a.stdout, display.Visible("Deleted "+skill.Dir+"."))
	return nil
}

func (a *app) installSkill(dir string, trust skills.Trust, force bool) error {
	current, err := a.localGate()
	if err != nil {
		return err
	}
	result, err := skills.Install(current.Config.Home.Dir, current.Abs(current.Session.Dir, dir), trust, force, current.Paths)
	if err != nil {
		return err
	}
	for i, f := range result.Findings {
		if result.Findings[i].Reason = current.Redactor().Redact(f.Reason); !a.json {
			fmt.Fprintln(a.stdout, display.Visible(fmt.Sprintf("%s:%d: %s %s: %s (%s)", f.File, f.Line, f.Severity, f.Category, result.Findings[i].Reason, f.Rule)))
		}
	}
	if a.json {
		err = printJSON(a.stdout, result)
	} else if result.Installed {
		fmt.Fprintln(a.stdout, display.Visible(fmt.Sprintf("Installed %s in %s (verdict: %s).", result.Name, result.Dir, result.Verdict)))
	}
	if result.Installed || err != nil {
		return err
	}
	refusal := fmt.Errorf("%s was not installed: its verdict is %s, and its source is %s", result.Name, result.Verdict, trust)
	if trust.Admits(result.Verdict, true) {
		refusal = fmt.Errorf("%w; if you have read it, use --force", refusal)
	}
	return &exitError{status: exitAsk, cause: refusal}
}
