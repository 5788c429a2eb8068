package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/herma-guard/herma/internal/approval/prompt"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/front/doctor"
	"github.com/herma-guard/herma/internal/front/hook/install"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/scan/advisory"
)

func (a *app) doctorCommand() *cobra.Command {
	var ack string
	command := &cobra.Command{
		Use: "doctor", Short: "Check this machine's set-up, and say how to mend it", Args: cobra.NoArgs,
		Long: "It tries the sandbox or the backend, each hook, the scanner and the judge, and looks for compromised packages.\n" +
			"Exit status: 0 clean, 3 problems.",
		RunE: func(command *cobra.Command, _ []string) error {
			if command.Flags().Changed("ack") {
				return a.acknowledge(ack)
			}
			return a.doctor(command.Context())
		},
	}
	command.Flags().StringVar(&ack, "ack", "", "stop warning about the advisory with this `ID`")
	return a.withJSON(command)
}

func (a *app) acknowledge(id string) error {
	home, err := a.home()
	if err != nil {
		return err
	}
	catalogue, _ := advisory.Load(home.Dir) // an advisory that cannot be read does not warn either
	if !slices.ContainsFunc(catalogue, func(known advisory.Advisory) bool { return known.ID == id }) {
		return fmt.Errorf("there is no advisory %q; herma doctor shows the ids", id)
	}
	if err := config.AddTo(home, "security.acked_advisories", id); err != nil {
		return failed(err)
	}
	fmt.Fprintln(a.stdout, "Acknowledged", display.Visible(id)+".")
	return nil
}

func (a *app) examine(ctx context.Context) ([]doctor.Check, error) {
	home, err := a.home()
	if err != nil {
		return nil, err
	}
	dir, err := workingDir("")
	if err != nil {
		return nil, err
	}
	cfg, broken := config.Load(home, a.environ)
	if broken != nil {
		return brokenConfig(broken), nil //nolint:nilerr // to a doctor it is a finding
	}
	current := gate.New(cfg, gate.Session{Dir: dir})
	if current.Broken != nil {
		return []doctor.Check{{ID: "project", Status: doctor.Problem, Detail: "everything here is refused: " + display.Plain(current.Broken.Error()), Fix: "mend that file"}}, nil //nolint:nilerr // as above
	}
	hooks := &install.Machine{Home: home, Project: current.Paths.Project, Environ: a.environ}
	if hooks.Program, err = install.FindProgram(); hooks.Project == "" {
		hooks.Project = dir
	}
	return (&doctor.Doctor{Gate: current, Hooks: hooks}).Run(ctx), err
}

func brokenConfig(err error) []doctor.Check {
	return []doctor.Check{{ID: "config", Status: doctor.Problem, Detail: "everything is refused: " + err.Error(), Fix: "herma config edit"}}
}

func (a *app) doctor(ctx context.Context) error {
	checks, err := a.examine(ctx)
	if err != nil {
		return err
	}
	healthy := !slices.ContainsFunc(checks, func(check doctor.Check) bool { return check.Status == doctor.Problem })
	if a.json {
		err = printJSON(a.stdout, struct {
			OK     bool           `json:"ok"`
			Checks []doctor.Check `json:"checks"`
		}{healthy, checks})
	} else {
		a.printChecks(checks)
	}
	if err == nil && !healthy {
		return exit(exitAsk)
	}
	return err
}

func (a *app) printChecks(checks []doctor.Check) {
	style := prompt.StyleOf(a.stdout)
	paint := map[doctor.Status]func(string) string{doctor.OK: style.Green, doctor.Note: style.Yellow, doctor.Problem: style.Red}
	for _, check := range checks {
		fmt.Fprintf(a.stdout, "%s %-11s %s\n", paint[check.Status](fmt.Sprintf("%-8s", check.Status)), check.ID, display.Visible(check.Detail))
		label := "fix:"
		for line := range strings.Lines(check.Fix) {
			fmt.Fprintf(a.stdout, "%20s %s\n", label, display.Visible(strings.TrimSuffix(line, "\n")))
			label = ""
		}
	}
}
