package cron

import (
	"fmt"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/guard/gate"
)

func (j *Job) scope() config.Scope {
	scope := config.Scope{Platform: config.PlatformCron}
	if len(j.Toolsets) > 0 {
		scope.Toolsets = j.Toolsets
	}
	return scope
}

// checkReach keeps a session from getting a tool that it lacks by scheduling a job that has it.
func checkReach(maker *gate.Gate, job *Job) error {
	var all []config.Tool
	for _, name := range config.ToolsOf("hermes-cron") {
		all = append(all, config.Tool{Name: name})
	}
	for server := range maker.Config.MCPServers {
		all = append(all, config.Tool{Server: server})
	}
	for _, tool := range all {
		jobHas := maker.Config.Withholds(job.scope(), tool) == "" || tool.Name == "terminal" && job.Script != ""
		if why := maker.Withholds(tool); why != "" && jobHas {
			return fmt.Errorf("BLOCKED: a job cannot do more than the session that makes it, and %s", why)
		}
	}
	return nil
}

// sharedToolsets returns those that both the session and any job have.
func sharedToolsets(maker *gate.Gate) *Names {
	shared := Names{}
	both := func(tool config.Tool) bool {
		return maker.Withholds(tool) == "" && maker.Config.Withholds(new(Job).scope(), tool) == ""
	}
	for _, toolset := range config.CoreToolsets() {
		if !slices.ContainsFunc(config.ToolsOf(toolset), func(name string) bool { return !both(config.Tool{Name: name}) }) {
			shared = append(shared, toolset)
		}
	}
	for server := range maker.Config.MCPServers {
		if both(config.Tool{Server: server}) {
			shared = append(shared, "mcp-"+server)
		}
	}
	slices.Sort(shared)
	return &shared
}

func toolsetNames() string { return strings.Join(config.CoreToolsets(), ", ") + " and mcp-SERVER" }
