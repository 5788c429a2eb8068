package mcp

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/secrets"
)

// environment is what a server is started with.
type environment struct {
	variables []string // NAME=value; of two with one name, the later counts
	secret    []string // the values to mask
	unset     []string // names that have no value to pass
}

// environmentOf adds variables, given as NAME or NAME=VALUE, to the few that every server
// gets. The user named them, so they pass even if they are the agent's own credentials.
func environmentOf(from config.Env, named []string) (environment, error) {
	env := environment{variables: secrets.Filter(from.All(), secrets.MCPServer, nil)}
	for _, entry := range named {
		name, value, found := strings.Cut(entry, "=")
		if name == "" {
			return env, errors.New("a variable for the server has no name: write NAME or NAME=VALUE")
		}
		if !found {
			value, found = from.Lookup(name)
		}
		if !found {
			env.unset = append(env.unset, name)
			continue
		}
		if env.variables = append(env.variables, name+"="+value); !isExistingPath(value) {
			env.secret = append(env.secret, value)
		}
	}
	return env, nil
}

// isExistingPath spares a value such as a server's folder: masked, it would spoil every path in its results.
func isExistingPath(value string) bool {
	_, err := os.Stat(value)
	return err == nil && filepath.IsAbs(value)
}
