package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/front/hook/install"
	"github.com/herma-guard/herma/internal/team"
	"github.com/herma-guard/herma/internal/team/relay"
	"github.com/herma-guard/herma/internal/team/wire"
	"github.com/herma-guard/herma/internal/toolcall"
)

func (a *app) joinCommand() *cobra.Command {
	var name string
	command := a.withJSON(&cobra.Command{
		Use: "join URL", Short: "Enrol this machine with a team's server", Args: cobra.ExactArgs(1),
		Long:    "Takes a token from the server's Machines page: from " + config.JoinTokenVariable + ", or else from standard input.",
		Example: "  herma join https://herma.example.com",
		RunE: given(a.home, func(home config.Home, command *cobra.Command, args []string) error {
			return a.join(command.Context(), home, args[0], name)
		}),
	})
	command.Flags().StringVar(&name, "name", "", "what the team calls it, if not its host's `name`")
	return command
}

func (a *app) join(ctx context.Context, home config.Home, address, name string) error {
	address, err := team.Address(address)
	if err != nil {
		return err
	}
	token, err := a.joinToken(address)
	if err != nil {
		return failed(err)
	}
	m, err := team.Join(ctx, home, address, token, name)
	if err == nil {
		err = m.Sync(ctx, a.machineStatus(ctx, home))
	}
	if err != nil {
		return failed(err)
	} else if a.json {
		return printJSON(a.stdout, membershipOf(m))
	}
	fmt.Fprintf(a.stdout, "Joined %s as a machine of %s. Its policy holds from now on, and it gets this machine's requests and log.\n", m.URL, display.Visible(m.Owner))
	return nil
}

func (a *app) joinToken(address string) (string, error) {
	if token := os.Getenv(config.JoinTokenVariable); token != "" {
		return token, nil
	}
	if !isTerminal(os.Stdin) {
		token, err := io.ReadAll(io.LimitReader(a.stdin, 1024))
		return string(token), err
	}
	fmt.Fprintf(a.stderr, "Paste a token from %s/machines: ", address)
	token, err := term.ReadPassword(int(os.Stdin.Fd()))
	fmt.Fprintln(a.stderr)
	return string(token), err
}

func (a *app) member() (*team.Member, error) {
	home, err := a.home()
	if err != nil {
		return nil, err
	}
	m, err := team.Open(home)
	return m, failed(err)
}

func (a *app) leaveCommand() *cobra.Command {
	return &cobra.Command{
		Use: "leave", Short: "Leave the team, and end this machine's token", Args: cobra.NoArgs,
		RunE: given(a.member, func(m *team.Member, command *cobra.Command, _ []string) error {
			left, err := m.Leave(command.Context(), wire.Status{Version: Version()})
			if !left {
				return failed(err)
			} else if err != nil {
				a.complain("the team could not be told, so see to it that " + m.URL + "/machines shows this one as revoked: " + err.Error())
			}
			fmt.Fprintln(a.stdout, "Left", m.URL+".")
			return nil
		}),
	}
}

type membership struct {
	Server  string `json:"server"`
	Machine int64  `json:"machine"`
	Owner   string `json:"owner"`
	Policy  int64  `json:"policy"`
	Records int64  `json:"records"`
}

func membershipOf(m *team.Member) membership {
	return membership{m.URL, m.ID, m.Owner, m.PolicyVersion(), m.State().Shipped.Seq}
}

func (a *app) syncCommand() *cobra.Command {
	var follow bool
	command := a.withJSON(&cobra.Command{
		Use: "sync", Short: "Send the log to the team's server now, and fetch its policy", Args: cobra.NoArgs,
		Long: "That also happens in the background, within seconds of a call. Run it before a CI job or a container ends.",
		RunE: given(a.home, func(home config.Home, command *cobra.Command, _ []string) error {
			ctx := command.Context()
			if cfg, err := a.load(); err == nil && cfg.AwaitsTeam() && !home.HasJoined() && !follow { // a job that has made no call
				if err := team.FetchPolicy(ctx, cfg); err != nil {
					return failed(err)
				}
			}
			m, err := a.member()
			if err != nil {
				return err
			}
			status := sync.OnceValue(func() wire.Status { return a.machineStatus(ctx, home) })
			if follow {
				return failed(m.Follow(ctx, team.Errands{Status: status, Settle: relay.Settle}))
			}
			if err = m.Sync(ctx, status()); err == nil {
				_, err = relay.Settle(ctx, m)
			}
			if err != nil {
				return failed(err)
			}
			report := membershipOf(m)
			if a.json {
				return printJSON(a.stdout, report)
			}
			fmt.Fprintf(a.stdout, "%s has all %d records. Version %d of its policy holds.\n", report.Server, report.Records, report.Policy)
			return nil
		}),
	})
	command.Flags().BoolVar(&follow, "follow", false, "go on until there is nothing to do")
	_ = command.Flags().MarkHidden("follow") // the flag exists
	return command
}

// machineStatus tries each agent's hook, as doctor does.
func (a *app) machineStatus(ctx context.Context, home config.Home) wire.Status {
	status := wire.Status{Version: Version()}
	dir, _ := workingDir("") // then no project's hooks are looked at
	hooks := &install.Machine{Home: home, Project: cmp.Or(dir, home.User), Environ: a.environ}
	hooks.Program, _ = install.FindProgram() // without it, none is live
	for _, agent := range hooks.Found() {
		if slices.ContainsFunc(hooks.Statuses(ctx, []toolcall.Agent{agent}, ""), func(hook install.Status) bool { return hook.Live }) {
			status.Hooks = append(status.Hooks, string(agent))
		} else {
			status.Unhooked = append(status.Unhooked, string(agent))
		}
	}
	return status
}

// shipBeforeExit is for a machine that has joined by the variables, since that may end with this process.
func (a *app) shipBeforeExit(command *cobra.Command) {
	if path := command.CommandPath(); os.Getenv(config.JoinTokenVariable) == "" || path != "herma run" && path != "herma wrap" && path != "herma chat" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	m, err := a.member()
	if err == nil {
		err = m.Sync(ctx, wire.Status{Version: Version()})
	}
	if err != nil && !errors.Is(err, team.ErrNotJoined) {
		a.complain("the log has not been sent: " + err.Error())
	}
}
