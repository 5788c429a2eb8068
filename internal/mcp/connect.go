package mcp

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/tools"
)

// Servers are the servers under mcp_servers that could be reached.
type Servers struct {
	clients []*client
}

// Connect starts the session's servers, all at once. One that fails is left out,
// with a line on notices. They run until Close, whatever becomes of ctx.
func Connect(ctx context.Context, toolbox *tools.Toolbox, notices io.Writer) (*Servers, error) {
	guard := toolbox.Host
	current, err := guard.Gate()
	if err != nil {
		return nil, err
	}
	if notices == nil {
		notices = io.Discard
	}
	notices = &lineWriter{to: notices}
	servers, dir := &Servers{}, current.Session.Dir
	names := slices.Sorted(maps.Keys(current.Config.MCPServers))
	clients := make([]*client, len(names))
	var starting sync.WaitGroup
	for i, name := range names {
		if settings := current.Config.MCPServers[name]; settings.Enabled && current.Withholds(config.Tool{Server: name}) == "" {
			starting.Go(func() {
				c := &client{settings: settings, home: current.Config.Home, login: login{server: name, stem: tokenStem(current.Config.Home, name)}}
				if err := c.connect(ctx, guard, name, dir, notices); err != nil {
					c.screen.tell(fmt.Sprintf("warning: the MCP server %s is left out: %v", name, err))
					return
				}
				clients[i] = c
			})
		}
	}
	starting.Wait()
	servers.clients = slices.DeleteFunc(clients, func(c *client) bool { return c == nil })
	if ctx.Err() != nil {
		_ = servers.Close()
		return nil, ctx.Err()
	}
	return servers, nil
}

// Tools returns the servers' tools as they are now, named mcp_SERVER_TOOL.
func (s *Servers) Tools() []tools.Tool {
	var all []tools.Tool
	taken := map[string]bool{}
	for _, c := range s.clients {
		for _, tool := range c.tools() {
			tool.Name = functionName(c.screen.server, tool.Name, taken)
			all = append(all, tool)
		}
	}
	return all
}

// functionName makes a name that model providers accept, and that no earlier tool has.
func functionName(server, tool string, taken map[string]bool) string {
	const longest, suffix = 64, 9
	plain := config.Identifier("mcp_" + server + "_" + tool)
	name := plain
	for try := 0; len(name) > longest || taken[name]; try++ {
		sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %d", server, tool, try))
		name = fmt.Sprintf("%s_%x", plain[:min(len(plain), longest-suffix)], sum[:4])
	}
	taken[name] = true
	return name
}

// Close ends the servers, with whatever they started.
func (s *Servers) Close() error {
	var closing sync.WaitGroup
	for _, c := range s.clients {
		closing.Go(c.close)
	}
	closing.Wait()
	return nil
}
