package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/guard/gate"
)

func (a *app) configCommand() *cobra.Command {
	reports := []*cobra.Command{
		{Use: "show", Short: "Show every setting in effect, and where it comes from", Args: cobra.NoArgs,
			RunE: given(a.loadHere, a.showConfig)},
		{Use: "get KEY", Short: "Print one setting", Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeKey,
			RunE: given(a.loadHere, a.getConfig)},
		{Use: "check", Short: "Report what is wrong with config.yaml and .env", Args: cobra.NoArgs,
			RunE: given(a.home, a.checkConfig)},
	}
	for _, command := range reports {
		a.withJSON(command)
	}
	set := &cobra.Command{
		Use: "set KEY VALUE", Short: "Change one setting, and nothing else in the file", Args: cobra.ExactArgs(2), ValidArgsFunction: a.completeKey,
		Long:    "The value is read as YAML. A KEY in upper case is a variable, and goes to .env.",
		Example: "  herma config set approvals.recoverable allow\n  herma config set approvals.deny '[\"git push*--force*\"]'",
		RunE: given(a.home, func(home config.Home, _ *cobra.Command, args []string) error {
			return a.warnOfDead(home, args[0], config.Set(home, args[0], args[1]))
		}),
	}
	set.Flags().SetInterspersed(false)
	edit := &cobra.Command{
		Use: "edit", Short: "Edit config.yaml, and save it only if it loads", Args: cobra.NoArgs,
		RunE: given(a.home, a.editConfig),
	}
	return group("config", "Show and change the settings", append(reports, set, edit,
		a.configChange("unset KEY", "Take one setting or variable out of its file", cobra.ExactArgs(1),
			func(home config.Home, key string, _ ...string) error { return config.Unset(home, key) }),
		a.configChange("add KEY ENTRY...", "Add to a list, and keep what it holds", cobra.MinimumNArgs(2), config.Add),
		a.configChange("remove KEY ENTRY...", "Take entries out of a list", cobra.MinimumNArgs(2), config.Remove),
	)...)
}

func (a *app) configChange(use, short string, args cobra.PositionalArgs, change func(config.Home, string, ...string) error) *cobra.Command {
	command := &cobra.Command{
		Use: use, Short: short, Args: args, ValidArgsFunction: a.completeKey,
		RunE: given(a.home, func(home config.Home, _ *cobra.Command, args []string) error {
			return a.warnOfDead(home, args[0], change(home, args[0], args[1:]...))
		}),
	}
	command.Flags().SetInterspersed(false)
	return command
}

// warnOfDead follows a change to a key with its entries that can never match.
func (a *app) warnOfDead(home config.Home, key string, err error) error {
	if err != nil {
		return err
	}
	dir, _ := workingDir("") // then only a project's own rules are not known
	if cfg, err := config.Load(home, a.environ); err == nil {
		for _, warning := range gate.New(cfg, gate.Session{Dir: dir}).DeadEntries() {
			if strings.Contains(warning, " "+key+": ") {
				a.complain("warning: " + warning)
			}
		}
	}
	return nil
}

func (a *app) completeKey(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	var keys []string
	if cfg, err := a.load(); err == nil && len(args) == 0 {
		for _, setting := range cfg.Settings() {
			keys = append(keys, setting.Key)
		}
	}
	return keys, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) showConfig(cfg *config.Config, _ *cobra.Command, _ []string) error {
	if a.json {
		return printJSON(a.stdout, cfg.Settings())
	}
	for _, setting := range cfg.Settings() {
		if string(setting.Value) == "null" && setting.Project != nil {
			continue
		}
		line := setting.Key + ": " + string(setting.Value)
		if setting.Source != "default" {
			line += "  # from " + setting.Source
		}
		fmt.Fprintln(a.stdout, display.Visible(line))
	}
	for i, project := range cfg.Projects {
		if slices.ContainsFunc(cfg.Projects[:i], func(p *config.Project) bool { return p.Dir == project.Dir }) {
			continue // a work tree inside the main one meets it twice
		}
		fmt.Fprintln(a.stdout, "\n# "+display.Visible(describeProject(project)))
		for _, setting := range cfg.SettingsOf(project) {
			fmt.Fprintln(a.stdout, "#   "+describeProjectSetting(setting))
		}
	}
	return nil
}

func (a *app) getConfig(cfg *config.Config, _ *cobra.Command, args []string) error {
	setting, ok := cfg.Get(args[0])
	if !ok {
		return fmt.Errorf("there is no setting %q; herma config show lists them", args[0])
	}
	if a.json {
		return printJSON(a.stdout, setting)
	}
	text := string(setting.Value)
	_ = json.Unmarshal(setting.Value, &text) // a string loses its quotes, and all else stays JSON
	fmt.Fprintln(a.stdout, display.Visible(text))
	return nil
}

type configReport struct {
	OK       bool     `json:"ok"`
	File     string   `json:"file"`
	Error    string   `json:"error,omitempty"`
	Warnings []string `json:"warnings"`
	Exists   bool     `json:"exists"`
	Ignored  []string `json:"ignored"` // keys that herma does not act on
}

func (a *app) checkConfig(home config.Home, _ *cobra.Command, _ []string) error {
	_, missing := os.Lstat(home.ConfigFile())
	report := configReport{File: home.ConfigFile(), Exists: missing == nil, Warnings: []string{}, Ignored: []string{}}
	cfg, err := config.Load(home, a.environ)
	dir, errDir := workingDir("")
	if err = cmp.Or(err, errDir); err == nil {
		cfg, err = gate.Settle(cfg, &gate.Session{Dir: dir})
	}
	if err == nil {
		here := gate.New(cfg, gate.Session{Dir: dir})
		report.Warnings = append(report.Warnings, slices.Concat(cfg.Warnings, cfg.Unenforced(), cfg.ClosedRoutes(), cfg.ProjectNotes(), here.DeadEntries())...)
		report.Ignored = append(report.Ignored, cfg.Ignored()...)
		if _, err = gate.New(cfg, gate.Session{Dir: home.User}).URLs(); err != nil {
			err = fmt.Errorf("every URL is refused: %w", err)
		} else if _, err = here.AllRules(); err != nil {
			err = fmt.Errorf("every command is refused: %w", err)
		}
	}
	if report.OK = err == nil; !report.OK {
		report.Error = display.Plain(err.Error())
	}
	if a.json {
		return errors.Join(printJSON(a.stdout, report), err)
	}
	for _, warning := range report.Warnings {
		fmt.Fprintln(a.stdout, "warning:", display.Visible(warning))
	}
	if len(report.Ignored) > 0 {
		fmt.Fprintln(a.stdout, "herma does not act on:", display.Visible(strings.Join(report.Ignored, ", ")))
	}
	if report.OK && report.Exists {
		fmt.Fprintln(a.stdout, "ok:", display.Visible(report.File))
	} else if report.OK {
		fmt.Fprintln(a.stdout, display.Visible(report.File), "does not exist, so the defaults apply")
	}
	return err
}

// editConfig edits a copy, so that no other process ever reads half a file or a broken one.
func (a *app) editConfig(home config.Home, command *cobra.Command, _ []string) error {
	before, err := os.ReadFile(home.ConfigFile())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := home.Ensure(); err != nil {
		return failed(err)
	}
	draft, err := os.CreateTemp(home.Dir, "config.yaml.draft-*.yaml")
	if err != nil {
		return failed(err)
	}
	_, err = draft.Write(before)
	if err = errors.Join(err, draft.Close()); err != nil {
		return failed(errors.Join(err, os.Remove(draft.Name())))
	}
	after, err := a.runEditor(command.Context(), draft.Name())
	if err == nil && !bytes.Equal(before, after) {
		err = config.Replace(home, a.environ, before, after)
	}
	if err != nil && after != nil {
		return fmt.Errorf("%w\nconfig.yaml is unchanged, and your edit is kept in %s", err, draft.Name())
	}
	return errors.Join(err, os.Remove(draft.Name()))
}

func (a *app) runEditor(ctx context.Context, path string) ([]byte, error) {
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")
	command := a.ownCommand(ctx, editor+` "$1"`, path) // as git does, so that it may have arguments
	command.Stdin, command.Stdout, command.Stderr = a.stdin, a.stdout, a.stderr
	if err := command.Run(); err != nil {
		return nil, fmt.Errorf("the editor %q failed, so nothing was changed: %w", editor, err)
	}
	return os.ReadFile(path)
}
