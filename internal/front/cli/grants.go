package cli

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/herma-guard/herma/internal/audit"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/store/sessions"
)

// standing is an answer that is still in force.
type standing struct {
	ID      string   `json:"id"`
	Kind    string   `json:"kind"` // allowlist, always, session or denial
	Rule    string   `json:"rule"` // or the allowlist's entry
	Targets []string `json:"targets,omitempty"`
	Within  string   `json:"within,omitempty"`
	Project string   `json:"project,omitempty"` // the only one that it holds in
	Session string   `json:"session,omitempty"`

	revoke func() error
}

func standingAnswers(cfg *config.Config) ([]standing, error) {
	all := []standing{}
	removed := func(found bool, err error) error {
		if err == nil && !found {
			err = errors.New("it is not in " + cfg.Home.ConfigFile() + "; an administrator may have set it")
		}
		return err
	}
	for _, entry := range cfg.Allowlist {
		all = append(all, standing{Kind: "allowlist", Rule: entry, revoke: func() error { return removed(config.RemoveAllowed(cfg.Home, entry)) }})
	}
	for _, grant := range cfg.Approvals.Grants {
		all = append(all, standing{Kind: "always", Rule: grant.Rule, Targets: grant.Targets, Project: grant.Project, revoke: func() error { return removed(config.RemoveGrant(cfg.Home, grant)) }})
	}
	store := sessions.Store{Home: cfg.Home.Dir}
	memories, err := store.All()
	for _, memory := range memories {
		all = append(all, sessionAnswers(store, &memory)...)
	}
	for i, s := range all {
		all[i].ID = fmt.Sprintf("%.4x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %q", s.Kind, s.Rule, s.Targets, s.Within+s.Project, s.Session)))
	}
	return all, err
}

func sessionAnswers(store sessions.Store, memory *sessions.Memory) []standing {
	var all []standing
	session := memory.Session
	for _, grant := range memory.Grants {
		s := standing{Kind: "session", Rule: grant.Rule, Within: grant.Within, Session: session, revoke: func() error {
			return store.Update(session, func(m *sessions.Memory) {
				m.Grants = slices.DeleteFunc(m.Grants, func(g sessions.Grant) bool { return g == grant })
			})
		}}
		if grant.Target != "" {
			s.Targets = []string{grant.Target}
		}
		all = append(all, s)
	}
	for _, denial := range memory.Denials {
		all = append(all, standing{Kind: "denial", Rule: denial.Rule, Targets: []string{denial.Target}, Session: session, revoke: func() error {
			return store.Update(session, func(m *sessions.Memory) {
				m.Denials = slices.DeleteFunc(m.Denials, func(d sessions.Denial) bool { return d == denial })
			})
		}})
	}
	return all
}

func (s *standing) scope() string {
	switch {
	case s.Within != "":
		return "inside " + s.Within
	case s.Project != "":
		return cmp.Or(strings.Join(s.Targets, ", "), "any") + ", in the project " + s.Project
	case len(s.Targets) > 0:
		return strings.Join(s.Targets, ", ")
	}
	return "anywhere"
}

func (a *app) grantsCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use: "grants", Short: "List permanent grants, and each session's grants and denials", Args: cobra.NoArgs,
		RunE: given(a.load, func(cfg *config.Config, _ *cobra.Command, _ []string) error {
			all, err := standingAnswers(cfg)
			switch {
			case err != nil:
				return failed(err)
			case a.json:
				return printJSON(a.stdout, all)
			case len(all) == 0:
				fmt.Fprintln(a.stdout, "There are no grants.")
				return nil
			}
			rows := [][]string{{"ID", "KIND", "SESSION", "RULE", "COVERS"}}
			for _, s := range all {
				rows = append(rows, []string{s.ID, s.Kind, s.Session, s.Rule, s.scope()})
			}
			return printTable(a.stdout, rows)
		}),
	})
}

func (a *app) grantCommand() *cobra.Command {
	var project string
	command := &cobra.Command{
		Use: "grant RULE [TARGET]...", Short: "Stop asking about a rule in one project", Args: cobra.MinimumNArgs(1),
		Long:    "With targets, as a prompt spells them, it covers only those. Without, it covers the rule, but no file beyond the project.",
		Example: "  herma approvals grant container.stop\n  herma approvals grant files.recursive-delete ./dist",
		RunE: given(a.load, func(cfg *config.Config, _ *cobra.Command, args []string) error {
			dir, err := workingDir(project)
			if err != nil {
				return err
			}
			grant, err := gate.New(cfg, gate.Session{Dir: dir}).ProjectGrant(args[0], args[1:])
			if err != nil {
				return err
			}
			if err := config.AddGrants(cfg.Home, grant); err != nil {
				return failed(err)
			}
			granted := standing{Targets: grant.Targets, Project: grant.Project}
			fmt.Fprintln(a.stdout, display.Visible("Granted "+grant.Rule+": "+granted.scope()+". To take that back, see herma approvals grants and revoke."))
			return nil
		}),
	}
	command.Flags().SetInterspersed(false)
	command.Flags().StringVar(&project, "project", "", "a `folder` of the project, if not this one")
	return command
}

func (a *app) shareCommand() *cobra.Command {
	return &cobra.Command{
		Use: "share PATH", Short: "Let every command in this project read a key or a credential store", Args: cobra.ExactArgs(1),
		RunE: given(a.load, func(cfg *config.Config, _ *cobra.Command, args []string) error {
			dir, errDir := os.Getwd()
			name, err := filepath.Abs(cfg.Home.ExpandUser(args[0]))
			if err = errors.Join(errDir, err); err != nil {
				return failed(err)
			}
			grant, err := gate.KeyGrant(gate.PathPolicy(cfg, gate.Session{Dir: filepath.ToSlash(dir)}), filepath.ToSlash(name))
			if err != nil {
				return err
			}
			if err := config.AddGrants(cfg.Home, grant); err != nil {
				return failed(err)
			}
			fmt.Fprintln(a.stdout, display.Visible("Shared "+grant.Targets[0]+". To take that back, see herma approvals grants and revoke."))
			return failed(cfg.Home.Note(audit.Event{Kind: audit.Grant, Detail: "shared " + grant.Targets[0]}))
		}),
	}
}

func (a *app) revokeCommand() *cobra.Command {
	var session string
	var everything bool
	command := &cobra.Command{
		Use: "revoke [ID or RULE]...", Short: "Take back grants or denials, at once",
		Long: "Name them by the id that grants shows, by their rule, or by their allowlist entry.",
		RunE: func(_ *cobra.Command, names []string) error {
			if len(names) == 0 && session == "" && !everything {
				return errors.New("name a grant, or give --session or --all; herma approvals grants lists them")
			}
			cfg, err := a.load()
			if err != nil {
				return err
			}
			all, err := standingAnswers(cfg)
			if err != nil {
				return failed(err)
			}
			return failed(a.revoke(cfg.Home, slices.DeleteFunc(all, func(s standing) bool { return session != "" && s.Session != session }), names))
		},
	}
	command.Flags().StringVar(&session, "session", "", "only in this session; with no name, all of its grants")
	command.Flags().BoolVar(&everything, "all", false, "every grant")
	return command
}

func (a *app) revoke(home config.Home, all []standing, names []string) error {
	// Lifting a denial loosens policy, so a rule's name, or --all, does not reach one.
	named := func(s standing, name string) bool { return s.ID == name || s.Rule == name && s.Kind != "denial" }
	for _, name := range names {
		if !slices.ContainsFunc(all, func(s standing) bool { return named(s, name) }) {
			return fmt.Errorf("no grant is named %q; herma approvals grants lists them", name)
		}
	}
	for _, s := range all {
		if len(names) == 0 && s.Kind != "denial" || slices.ContainsFunc(names, func(name string) bool { return named(s, name) }) {
			if err := s.revoke(); err != nil {
				return fmt.Errorf("cannot revoke %s: %w", s.ID, err)
			}
			fmt.Fprintln(a.stdout, display.Visible("Revoked "+s.ID+": "+s.Kind+" "+s.Rule+", "+s.scope()))
			if err := home.Note(audit.Event{Kind: audit.Grant, Session: s.Session, Detail: "revoked " + s.Kind + " " + s.Rule + ", " + s.scope()}); err != nil {
				return err
			}
		}
	}
	return nil
}
