package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/guard/gate"
)

// origin is the tool as the settings name it.
func (t *Tool) origin() config.Tool {
	if t.From.Server != "" {
		return t.From
	}
	return config.Tool{Name: t.Name}
}

// Offered returns those of the tools that the settings give this session.
func (t *Toolbox) Offered(all []Tool) []Tool {
	current, err := t.Gate()
	return slices.DeleteFunc(slices.Clone(all), func(tool Tool) bool { return err != nil || current.Withholds(tool.origin()) != "" })
}

// Use calls one of the tools for a model. One that the session does not have is refused by the guard, which records that.
func (t *Toolbox) Use(ctx context.Context, all []Tool, name string, arguments json.RawMessage) Result {
	current, err := t.Gate()
	if err != nil {
		return Failure(t.Session, err)
	}
	i := slices.IndexFunc(all, func(tool Tool) bool { return tool.Name == name })
	var why string
	if i >= 0 {
		why = current.Withholds(all[i].origin())
	} else {
		why = serverOff(current, name)
	}
	switch {
	case why != "":
		return t.Withhold(ctx, name, arguments, why)
	case i < 0:
		return Failure(t.Session, fmt.Errorf("there is no tool named %q", name))
	}
	return all[i].Call(ctx, arguments)
}

// Withhold has the guard refuse a call.
func (t *Toolbox) Withhold(ctx context.Context, name string, arguments json.RawMessage, why string) Result {
	_, err := t.Host.Admit(ctx, &action.Call{Tool: name, Arguments: arguments, Withheld: why})
	if err == nil {
		err = errors.New(why)
	}
	return Failure(t.Session, err)
}

// serverOff knows a tool by its name alone, since a server that the session does not have is never started.
func serverOff(current *gate.Gate, name string) string {
	for server := range current.Config.MCPServers {
		if why := current.Withholds(config.Tool{Server: server}); why != "" && strings.HasPrefix(name, "mcp_"+config.Identifier(server)+"_") {
			return why
		}
	}
	return ""
}
