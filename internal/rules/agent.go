package rules

import (
	"os"
	"strconv"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/programs"
)

// agentRules keep an agent from pulling the ground from under itself.
var agentRules = []Rule{
	{
		ID: "floor.gateway-lifecycle", Floor: true, Title: "Stops the gateway from inside it",
		Traits: action.EndsGateway,
		Reason: "The gateway would end this very command, and its supervisor would start it again in a loop.", Safer: "Ask a person to do it from outside.",
		programs: "hermes systemctl launchctl pkill killall kill service",
		onCall: func(c *call) *match {
			return c.when(c.settings.InGateway && c.Place == programs.Here && stopsGateway(c))
		},
	},
	{
		ID: "agent.kill", Title: "Kills the agent itself",
		Reason: "It ends the process that is running this session.", Classes: []string{"kill hermes/gateway process (self-termination)"},
		Hit: []string{"pkill hermes", "pkill -f 'gateway run'", "killall herma", "pkill -f cli.py"}, Miss: []string{"pgrep hermes", "pkill -f thermal"},
		programs: "pkill killall",
		onCall:   func(c *call) *match { return c.when(killsAgent(c)) },
	},
	{
		ID: "agent.detached-gateway", Title: "Starts a gateway outside its supervisor",
		Traits: action.OnlyInterrupts,
		Reason: "Two gateways then answer the same chats, and nothing restarts or stops this one.", Safer: "systemctl --user restart hermes-gateway",
		Classes:  []string{"start gateway outside systemd (use 'systemctl --user restart hermes-gateway')", "nohup"},
		Hit:      []string{"nohup hermes gateway run &", "hermes gateway run &", "setsid python -m hermes_cli.main gateway run"},
		Miss:     []string{"hermes gateway run", "nohup hermes chat &"},
		programs: "hermes hermes_cli.main hermes_cli", onCall: func(c *call) *match { return c.when(c.Detached && c.says("gateway run")) },
	},
}

func killsAgent(c *call) bool {
	kill := parseKillByName(c)
	return !kill.probes && anyWord(kill.Operands, func(pattern string) bool {
		return strings.Contains(strings.ToLower(strings.ReplaceAll(pattern, "therm", "")), "herm") ||
			strings.Contains(pattern, "gateway") || strings.Contains(pattern, "cli.py")
	})
}

func stopsGateway(c *call) bool {
	switch c.Name {
	case "hermes":
		return c.says("gateway stop|restart|uninstall")
	case "pkill", "killall":
		return killsAgent(c)
	case "kill":
		signal, targets := parseKill(c.Args())
		return signal != "0" && anyWord(targets, func(pid string) bool { return strings.TrimPrefix(pid, "-") == strconv.Itoa(os.Getpid()) })
	}
	return c.Name == "launchctl" && c.says("submit|bootstrap") || mentions(c.Args(), "herm") && mentions(c.Args(), "gateway") &&
		c.says("… start|stop|restart|try-restart|kickstart|load|unload|bootout|kill|disable|remove")
}
