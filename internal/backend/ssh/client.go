package ssh

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/herma-guard/herma/internal/backend/remote"
	"github.com/herma-guard/herma/internal/setting"
)

// client is the ssh program with the options that every call gets.
type client struct {
	program, host string
	args, env     []string
}

// checkSettings keeps options and shell syntax out of the names, which a
// ProxyCommand would hand to a shell.
func checkSettings(settings setting.SSH) error {
	if settings.Host == "" {
		return errors.New("the ssh backend needs a host: set terminal.ssh_host or TERMINAL_SSH_HOST")
	}
	for key, name := range map[string]string{"ssh_host": settings.Host, "ssh_user": settings.User} {
		if strings.HasPrefix(name, "-") || strings.ContainsAny(name, " '\"`$;&|<>(){}*?") || remote.OneLine(name) != name {
			return fmt.Errorf("terminal.%s: %q is not a name that is safe to give to ssh", key, name)
		}
	}
	return nil
}

func newClient(ctx context.Context, cfg *setting.Backend) (client, error) {
	program, err := exec.LookPath("ssh")
	if err != nil {
		return client{}, errors.New("the ssh backend needs the ssh program: install OpenSSH's client")
	}
	settings := cfg.Terminal.SSH
	c := client{program: program, host: settings.Host, env: environment(cfg.Env)}
	// The agent's commands run there, so nothing of this machine is forwarded.
	c.set("BatchMode=yes", "ConnectTimeout=10", "ServerAliveInterval=15", "ServerAliveCountMax=3", "EscapeChar=none",
		"ForwardAgent=no", "ForwardX11=no", "GSSAPIDelegateCredentials=no", "ClearAllForwardings=yes", "Tunnel=no",
		"PermitLocalCommand=no", "RemoteCommand=none", "NoHostAuthenticationForLocalhost=no", "LogLevel=INFO")
	if settings.User != "" {
		c.args = append(c.args, "-l", settings.User)
	}
	if settings.PortExplicit {
		c.args = append(c.args, "-p", strconv.Itoa(settings.Port))
	}
	if settings.Key != "" {
		if _, err := os.Stat(settings.Key); err != nil {
			return client{}, fmt.Errorf("terminal.ssh_key: %w", err)
		}
		c.set("IdentityFile="+configWord(settings.Key), "IdentitiesOnly=yes")
	}
	return c, c.readConfig(ctx, cfg.Home.User)
}

// environment leaves out Hermes' .env files, which SendEnv could pass on. The
// rest stays, because a ProxyCommand may need any of it.
func environment(env setting.Env) []string {
	secrets := env.FromFiles()
	return slices.DeleteFunc(slices.Clone(env.All()), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return name != "SSH_AUTH_SOCK" && name != "PATH" && slices.Contains(secrets, variable)
	})
}

func (c *client) set(options ...string) {
	for _, option := range options {
		c.args = append(c.args, "-o", option)
	}
}

// configWord quotes a path as the value of an option.
func configWord(path string) string {
	return `"` + strings.NewReplacer("%", "%%", `"`, `\"`).Replace(filepath.ToSlash(path)) + `"`
}

// readConfig asks ssh what its configuration says, and tightens what is lax.
func (c *client) readConfig(ctx context.Context, home string) error {
	// ssh takes the home from the account, whatever HOME says.
	account, err := user.Current()
	moved := err == nil && account.HomeDir != home
	if file := filepath.Join(home, ".ssh", "config"); moved {
		if _, err := os.Stat(file); err != nil {
			file = "none"
		}
		c.args = append(c.args, "-F", file)
	}
	var log remote.Log
	cmd := c.command(ctx, []string{"-G"}, "true")
	cmd.Stderr = &log
	out, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("ssh cannot read its configuration: mend ~/.ssh/config (%s %w)", &log, err)
	}
	lines := strings.Split(strings.ReplaceAll(string(out), "\r", ""), "\n")
	says := func(prefix string) bool {
		return slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, prefix) })
	}
	if !says("stricthostkeychecking true") {
		c.set("StrictHostKeyChecking=accept-new")
	}
	forgets := says("userknownhostsfile /dev/null") || says("userknownhostsfile none")
	if forgets || moved && says("userknownhostsfile "+filepath.Join(account.HomeDir, ".ssh", "known_hosts")) {
		if err := os.MkdirAll(filepath.Join(home, ".ssh"), 0o700); err != nil {
			return err
		}
		c.set("UserKnownHostsFile=" + configWord(filepath.Join(home, ".ssh", "known_hosts")))
	}
	return nil
}
