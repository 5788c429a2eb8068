package supervisor

import (
	"bytes"
	"cmp"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/session"
	"github.com/herma-guard/herma/internal/toolcall"
)

//go:embed agents/*.toml
var agentFiles embed.FS

// agent is what one client needs in order to work confined. The zero value is any other program.
// A path may hold ${NAME:-default} and ~, is otherwise relative to its home or the first State, and ends in a slash if it is a folder.
type agent struct {
	name     toolcall.Agent
	Programs []string

	State   []string // writable, its login included, and hidden from every other program
	Protect []string // what a later, unconfined run would act on; these may be patterns
	Private []string // the same, but it has to write them, so it gets its own
	// PrivateAs names the variable by which its hook looks for the private paths.
	PrivateAs string `toml:"private_as"`
	Home      ownHome
	// Projects holds a folder for each, named by its path with dashes. Those of other projects are hidden.
	Projects string

	Dotenv     bool // it takes its keys from the .env in herma's home too
	KeysAtHome bool `toml:"keys_at_home"` // or from the one in the user's
	Hosts      []string
	Keys       []key
	Providers  string // a file that names further APIs

	// HookFlag takes HookSettings with the hook added. Without one, the user's own settings are shown with it added.
	HookFlag     string `toml:"hook_flag"`
	HookSettings string `toml:"hook_settings"`
	// HookOutranks says that no settings can switch the hook off. If they can and do, it is not started.
	HookOutranks bool `toml:"hook_outranks"`

	Args    []string // PROJECT stands for its path, in double quotes
	Env     []string
	Replace map[string]string // arguments that would turn its own sandbox on
}

// key ties variables to a host, or to that of the URL in BaseURL if this is set.
type key struct {
	Names   []string
	Host    string
	BaseURL string `toml:"base_url"`
}

// parseAgents returns them as they are written.
func parseAgents() ([]agent, error) {
	files, err := agentFiles.ReadDir("agents")
	agents := make([]agent, len(files))
	for i, file := range files {
		text, _ := agentFiles.ReadFile("agents/" + file.Name()) // it has just been listed
		err = errors.Join(err, toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&agents[i]))
		agents[i].name = toolcall.Agent(strings.TrimSuffix(file.Name(), ".toml"))
	}
	return agents, err
}

// place makes its paths absolute.
func (a *agent) place(home string, getenv func(string) string) {
	base := expand(cmp.Or(a.Home.For, a.State[0]), "", home, getenv)
	for _, list := range [...][]string{a.State, a.Protect, a.Private, a.Home.Shared, a.Home.Copied, a.Home.Login} {
		for i, name := range list {
			list[i] = expand(name, base, home, getenv)
		}
	}
	if a.Providers = base + "/" + a.Providers; a.Projects != "" {
		a.Projects = base + "/" + a.Projects
	}
}

func expand(name, base, home string, getenv func(string) string) string {
	if !strings.HasPrefix(name, "$") {
		return base + "/" + name
	}
	return path.Clean(os.Expand(name, func(reference string) string {
		variable, otherwise, _ := strings.Cut(reference, ":-")
		if value := getenv(variable); value != "" {
			dir, _ := os.Getwd() // the run has started there
			return word.Abs(dir, value)
		}
		return strings.Replace(otherwise, "~", home, 1)
	}))
}

func (a *agent) runs(program string) bool {
	return slices.Contains(a.Programs, path.Base(program)) || slices.Contains(a.Programs, path.Base(paths.Resolve(program, true)))
}

// arguments returns the user's arguments, after the agent's.
func (a *agent) arguments(project string, given []string) []string {
	quoted, _ := json.Marshal(project) // any string can be
	var args []string
	for _, arg := range a.Args {
		if !strings.HasPrefix(arg, "--") || !slices.Contains(given, arg) {
			args = append(args, strings.ReplaceAll(arg, "PROJECT", string(quoted)))
		}
	}
	for _, arg := range given {
		args = append(args, cmp.Or(a.Replace[arg], arg))
	}
	return args
}

// addReach allows the agent's API, and binds those of its keys that are set.
func (a *agent) addReach(reach *session.Reach, getenv func(string) string) error {
	for _, host := range a.Hosts {
		reach.Hosts = append(reach.Hosts, host+":443")
	}
	bind := func(base string, names ...string) error {
		address, err := url.Parse(base)
		if err != nil || address.Hostname() == "" {
			return fmt.Errorf("the address of the API for %s is not a URL", names[0])
		}
		host := net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), map[string]string{"http": "80"}[address.Scheme], "443"))
		for _, name := range names {
			if getenv(name) != "" {
				reach.Keys[name] = append(reach.Keys[name], host)
			}
		}
		reach.Hosts = append(reach.Hosts, host)
		return nil
	}
	for _, k := range a.Keys {
		base := getenv(k.BaseURL)
		if base != "" && a.Dotenv {
			reach.Environ = append(slices.Clip(reach.Environ), k.BaseURL+"="+base)
		}
		if base == "" && k.Host != "" && slices.ContainsFunc(k.Names, func(name string) bool { return getenv(name) != "" }) {
			base = "https://" + k.Host
		}
		if base != "" {
			if err := bind(base, k.Names...); err != nil {
				return err
			}
		}
	}
	for _, provider := range a.providers() {
		if provider.BaseURL != "" {
			if err := bind(os.Expand(provider.BaseURL, func(name string) string { return getenv(strings.TrimPrefix(name, "env:")) }), provider.variable()); err != nil {
				return err
			}
		}
	}
	return nil
}
