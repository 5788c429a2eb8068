package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/front/service"
)

func (a *app) serviceCommands() []*cobra.Command {
	return []*cobra.Command{
		a.serviceCommand(service.Install, "Run the gateway under systemd or launchd, now and at each login", "Installed and started"),
		a.serviceCommand(service.Start, "Start the installed service", "Started"),
		a.serviceCommand(service.Stop, "Stop it", "Stopped"),
		a.serviceCommand(service.Restart, "Restart it", "Restarted"),
		a.serviceCommand(service.Uninstall, "Stop it, and delete its file", "Stopped and deleted"),
	}
}

func (a *app) serviceCommand(verb service.Verb, short, done string) *cobra.Command {
	command := &cobra.Command{
		Use: string(verb), Short: short, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			s, err := a.driveService(command.Context(), verb)
			switch {
			case err != nil:
				return err
			case a.json:
				return printJSON(a.stdout, s)
			}
			fmt.Fprintln(a.stdout, display.Visible(done+" "+s.File+"."))
			if verb == service.Install && runtime.GOOS == "linux" {
				fmt.Fprintln(a.stdout, "To keep it running after you log out: loginctl enable-linger")
			}
			return nil
		},
	}
	return a.withJSON(command)
}

func (a *app) driveService(ctx context.Context, verb service.Verb) (*service.Service, error) {
	home, err := a.home()
	if err == nil && verb != service.Stop && verb != service.Uninstall {
		_, err = a.load() // a running gateway keeps its last good settings, and a new one would have none
	}
	if err != nil {
		return nil, err
	}
	s, err := service.For(runtime.GOOS, home, os.Getenv)
	if err != nil {
		return nil, failed(err)
	}
	if verb != service.Install {
		return s, failed(s.Do(ctx, verb))
	}
	program, err := exec.LookPath(os.Args[0]) // not the link's target, which an upgrade may move
	if err == nil {
		program, err = filepath.Abs(program)
	}
	if err != nil {
		return nil, failed(err)
	}
	return s, failed(s.Install(ctx, program, os.Getenv))
}
