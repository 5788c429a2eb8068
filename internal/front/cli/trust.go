package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/scan/content"
	"github.com/herma-guard/herma/internal/scan/skills"
)

const trustedKey = "security.trusted_files"

func (a *app) trustCommand() *cobra.Command {
	return &cobra.Command{
		Use: "trust FILE", Short: "Let a project's policy loosen yours, or load a context file that the scan objects to", Args: cobra.ExactArgs(1),
		Long:    "Only this exact content is trusted: its SHA-256 goes into security.trusted_files. Any edit ends the trust.",
		Example: "  herma trust .herma/config.yaml",
		RunE: given(a.home, func(home config.Home, _ *cobra.Command, args []string) error {
			name, err := filepath.Abs(args[0])
			if err != nil {
				return err
			}
			if filepath.Base(name) == paths.PolicyFolder {
				name = filepath.Join(name, "config.yaml")
			}
			if filepath.Base(name) == "config.yaml" && filepath.Base(filepath.Dir(name)) == paths.PolicyFolder {
				return a.trustPolicy(name)
			}
			return a.trustContext(home, args[0])
		}),
	}
}

func (a *app) trustContext(home config.Home, name string) error {
	text, err := skills.ReadText(name)
	if err != nil {
		return err
	}
	for _, hit := range content.Scan(text) {
		fmt.Fprintf(a.stdout, "line %d %s (%s)\n", hit.Line, hit.Reason, hit.ID)
	}
	if err := config.AddTo(home, trustedKey, content.Digest(text)); err != nil {
		return failed(err)
	}
	fmt.Fprintln(a.stdout, "Trusted", display.Visible(name), "as it is now:", content.Digest(text))
	return nil
}

// trustPolicy shows what the file loosens, since a person may not have read it.
func (a *app) trustPolicy(name string) error {
	if _, err := os.Stat(name); err != nil {
		return err
	}
	cfg, project, err := a.projectOf(name)
	if err != nil {
		return err
	}
	before := cfg.SettingsOf(project)
	if err := config.AddTo(cfg.Home, trustedKey, project.Digest()); err != nil {
		return failed(err)
	}
	if cfg, project, err = a.projectOf(name); err != nil {
		return err
	} else if !project.Trusted {
		return failed(fmt.Errorf("%s is not trusted: it has just changed, or a managed policy sets %s", name, trustedKey))
	}
	fmt.Fprintln(a.stdout, "Trusted", display.Visible(name), "as it is now:", project.Digest())
	for i, setting := range cfg.SettingsOf(project) {
		if before[i].Fate != config.Applied {
			fmt.Fprintln(a.stdout, "  "+describeProjectSetting(setting))
		}
	}
	return nil
}

func (a *app) projectOf(name string) (*config.Config, *config.Project, error) {
	cfg, err := a.load()
	if err != nil {
		return nil, nil, err
	}
	root := paths.Resolve(filepath.ToSlash(filepath.Dir(filepath.Dir(name))), true)
	if cfg, err = gate.Settle(cfg, &gate.Session{Dir: root}); err != nil {
		return nil, nil, err
	}
	i := slices.IndexFunc(cfg.Projects, func(p *config.Project) bool { return p.Dir == root+"/"+paths.PolicyFolder })
	if i < 0 {
		return nil, nil, fmt.Errorf("%s is not read, since %s is no project: it is a home, a system folder or a shared one", name, root)
	}
	return cfg, cfg.Projects[i], nil
}

// loadHere is load, with the policy of the current folder's project.
func (a *app) loadHere() (*config.Config, error) {
	cfg, err := a.load()
	if err != nil {
		return nil, err
	}
	dir, err := workingDir("")
	if err != nil {
		return nil, err
	}
	return gate.Settle(cfg, &gate.Session{Dir: dir})
}

func describeProject(p *config.Project) string {
	if p.Trusted {
		return "The project's policy, trusted: " + p.File()
	}
	return "The project's policy, not trusted: " + p.File()
}

func describeProjectSetting(s config.ProjectSetting) string {
	return display.Visible(gate.Screened(s.Key+": "+string(s.Value)) + " " + s.Fate.Describe())
}
