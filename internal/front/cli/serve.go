package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/netip"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/server"
	"github.com/herma-guard/herma/internal/server/db"
)

type serveFlags struct {
	server.Options
	database string
	proxies  []string
	days     uint16
}

func (a *app) serveCommand() *cobra.Command {
	var flags serveFlags
	command := &cobra.Command{
		Use: "serve", Short: "Answer requests, and read steps and the log, in a browser", Args: cobra.NoArgs,
		Long:    "Prints a sign-in link that works once. With --database it serves a team, and keeps nothing locally.",
		Example: "  herma serve",
		RunE:    func(command *cobra.Command, _ []string) error { return a.serve(command, &flags) },
	}
	f := command.Flags()
	f.StringVar(&flags.Address, "listen", "127.0.0.1:0", "the `address`; port 0 is any free one")
	f.StringVar(&flags.database, "database", "", "a team's postgres:// `URL`")
	f.StringVar(&flags.URL, "url", "", "the `address` that people use")
	f.StringVar(&flags.CertFile, "tls-cert", "", "a PEM `file`")
	f.StringVar(&flags.KeyFile, "tls-key", "", "a PEM `file`")
	f.StringSliceVar(&flags.proxies, "trusted-proxy", nil, "the `networks` of proxies that end TLS")
	f.StringVar(&flags.OIDC.Issuer, "oidc-issuer", "", "the provider's `URL`")
	f.StringVar(&flags.OIDC.ClientID, "oidc-client-id", "", "its secret is in HERMA_OIDC_CLIENT_SECRET")
	f.StringSliceVar(&flags.OIDC.Admins, "admins", nil, "`who` may also change policy")
	f.StringSliceVar(&flags.OIDC.Approvers, "approvers", nil, "`who` may also answer")
	f.StringSliceVar(&flags.OIDC.Viewers, "viewers", nil, "`who` may read")
	f.Uint16Var(&flags.days, "retention-days", 90, "how long records stay")
	return command
}

func (flags *serveFlags) settle(command *cobra.Command) error {
	flags.OIDC.ClientSecret, flags.MetricsToken = os.Getenv("HERMA_OIDC_CLIENT_SECRET"), os.Getenv("HERMA_METRICS_TOKEN")
	flags.Retention = time.Duration(flags.days) * 24 * time.Hour
	for _, text := range flags.proxies {
		network, err := netip.ParsePrefix(text)
		if err != nil {
			return fmt.Errorf("--trusted-proxy %q is no network such as 10.0.0.0/8 or 127.0.0.1/32", text)
		}
		flags.Proxies = append(flags.Proxies, network)
	}
	if scheme, _, _ := strings.Cut(flags.database, "://"); command.Flags().Changed("database") && scheme != "postgres" && scheme != "postgresql" {
		return errors.New("--database has to be a postgres:// URL")
	}
	return flags.Check()
}

func (a *app) serve(command *cobra.Command, flags *serveFlags) error {
	if err := flags.settle(command); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // so that a second signal ends the process
	store, err := a.openStore(ctx, flags)
	if err != nil {
		return err
	}
	defer store.Close()
	s, err := server.Listen(ctx, store, flags.Options)
	if err != nil {
		return failed(err)
	}
	fmt.Fprintln(a.stdout, "Sign in at", s.Link())
	if flags.OIDC.Issuer == "" {
		a.offerLinks(s)
	}
	return failed(s.Serve(ctx))
}

func (a *app) openStore(ctx context.Context, flags *serveFlags) (*db.DB, error) {
	if flags.database != "" {
		flags.Log = slog.New(slog.NewJSONHandler(a.stderr, nil))
		store, err := db.OpenPostgres(ctx, flags.database)
		return store, failed(err)
	}
	home, err := a.home()
	if err != nil {
		return nil, err
	}
	if flags.Home, err = a.servedHome(config.NewSource(home, a.environ)); err != nil {
		return nil, err
	}
	flags.Log = slog.New(slog.NewTextHandler(a.stderr, nil))
	store, err := db.OpenHome(ctx, home.Dir)
	return store, failed(err)
}

// offerLinks prints a new link for each line that is typed at the terminal.
func (a *app) offerLinks(s *server.Server) {
	if !isTerminal(os.Stdin) || !isTerminal(a.stdout) {
		a.complain("the link works once, for whoever is first: keep this output from agents")
		return
	}
	fmt.Fprintln(a.stdout, "The link works once, within 10 minutes. Enter prints another, and Ctrl-C stops.")
	ignoreBackgroundReads() // they then fail, instead of stopping the server
	go func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			fmt.Fprintln(a.stdout, "Sign in at", s.Link())
		}
	}()
}

// servedHome lends the page what other commands do.
func (a *app) servedHome(source *config.Source) (*server.Home, error) {
	dir, err := workingDir("")
	if err == nil {
		_, err = source.Current()
	}
	answers := func() (config.Home, []standing, error) {
		cfg, err := source.Current()
		if err != nil {
			return config.Home{}, nil, err
		}
		all, err := standingAnswers(cfg)
		return cfg.Home, all, err
	}
	return &server.Home{
		Dir: dir, Config: source.Current,
		Grants: func() ([]server.Grant, error) {
			_, all, err := answers()
			grants := []server.Grant{}
			for _, s := range all {
				grants = append(grants, server.Grant{ID: s.ID, Kind: s.Kind, Rule: s.Rule, Covers: s.scope(), Session: s.Session})
			}
			return grants, err
		},
		Revoke: func(id string) error {
			home, all, err := answers()
			if err != nil {
				return err
			}
			return (&app{stdout: io.Discard}).revoke(home, slices.DeleteFunc(all, func(s standing) bool { return s.ID != id }), []string{id})
		},
		Examine: func(ctx context.Context) (checks []server.Check, _ error) {
			found, err := a.examine(ctx)
			for _, check := range found {
				checks = append(checks, server.Check{ID: check.ID, Status: string(check.Status), Detail: check.Detail, Fix: check.Fix})
			}
			return checks, err
		},
	}, err
}
