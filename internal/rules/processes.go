package rules

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/word"
)

var processRules = []Rule{
	{
		ID: "process.force-kill", Title: "Force-kills processes by name",
		Reason: "Every process that matches ends at once, with no chance to save.", Safer: "Kill the one process by its id, without -9.",
		Classes:  []string{"force kill processes", "force kill processes (killall -KILL)", "force kill processes (killall -s KILL)", "kill processes by regex (killall -r)"},
		Hit:      []string{"pkill -9 vite", "killall -KILL vite", "killall -s SIGKILL vite", "pkill --signal=KILL vite", "killall -r 'v.*'", "pkill -f vite -9"},
		Miss:     []string{"kill -9 4242", "pkill vite", "pgrep -f vite"},
		programs: "pkill killall",
		onCall: func(c *call) *match {
			kill := parseKillByName(c)
			return c.when(kill.forced || c.Name == "killall" && kill.Has("-r --regexp"))
		},
	},
	{
		ID: "process.kill-runtime", Title: "Kills every process of a runtime or a user",
		Reason: "Editors, other projects' servers and the agent itself run on it too.", Safer: "Kill the one process by its id.",
		Hit: []string{"pkill node", "killall python3", "pkill -f java", "pkill -u dev", "pkill .", "killall -u dev", "kill 1",
			"taskkill /IM python.exe", "Stop-Process -Name node"},
		Miss:     []string{"pkill -f 'node server.js'", "pkill vite", "pkill -0 node", "pkill -u dev vite", "kill 4242", "pkill -P 4242", "taskkill /PID 4242", "Stop-Process -Id 7"},
		programs: "pkill killall kill taskkill stop-process",
		onCall: func(c *call) *match {
			if c.is("taskkill stop-process") {
				return c.when(c.Windows && !c.hasSwitch("/f -f -force") && !c.isDryRun() && anyWord(c.Args(), isWindowsRuntime))
			}
			if c.Name == "kill" {
				signal, targets := parseKill(c.Args())
				return c.when(signal != "0" && anyWord(targets, func(pid string) bool { return pid == "1" }))
			}
			kill := parseKillByName(c)
			everyOf := len(kill.Operands) == 0 && kill.Has("-u -U --user --euid --uid")
			return c.when(!kill.probes && !kill.forced && (everyOf || anyWord(kill.Operands, isBroadProcessName)))
		},
	},
	{
		ID: "process.kill-found", Title: "Kills whatever a search finds",
		Reason: "The search can match the agent itself.", Safer: "List the processes first, then kill one by its id.",
		Classes:  []string{"kill process via pgrep/pidof expansion (self-termination)", "kill process via backtick pgrep/pidof expansion (self-termination)", "kill"},
		Hit:      []string{"kill $(pgrep -f app)", "kill -9 `pidof app`", "ps aux | grep app | cut -c10-16 | xargs kill", "p=$(pgrep app); kill $p"},
		Miss:     []string{"kill $!", "kill $(cat app.pid)", "kill -0 $(pgrep app)", "lsof -ti :3000 | xargs kill"},
		programs: "kill",
		onCall: func(c *call) *match {
			signal, targets := parseKill(c.Args())
			if signal == "0" || word.Concat(targets...).Origin&word.Processes == 0 {
				return nil
			}
			return &match{detail: "kill is given the result of a search for processes"}
		},
	},
	{
		ID: "process.stop-service", Title: "Stops or restarts a service",
		Traits: action.OnlyInterrupts,
		Reason: "Whatever depends on it is interrupted.", Classes: []string{"stop/restart system service", "systemctl"},
		Hit:      []string{"/etc/init.d/ssh restart"},
		Miss:     []string{"/etc/init.d/ssh status"},
		programs: "*", onCall: func(c *call) *match {
			return c.when(strings.HasPrefix(c.Argv[0].Text, "/etc/init.d/") && c.says("stop|restart"))
		},
	},
}

// killByName is the command line of pkill or killall.
type killByName struct {
	getopt.Args
	forced, probes bool
}

func parseKillByName(c *call) killByName {
	var kill killByName
	note := func(signal string) {
		signal = strings.TrimPrefix(word.Lower(signal), "sig")
		kill.forced, kill.probes = kill.forced || signal == "9" || signal == "kill", signal == "0"
	}
	rest := slices.DeleteFunc(slices.Clone(c.Args()), func(arg word.Word) bool {
		signal, dashed := strings.CutPrefix(arg.Text, "-")
		isSignal := dashed && signal != "" && (signal[0] <= '9' && signal[0] >= '0' || len(signal) > 2 && signal[0] != '-' && signal == strings.ToUpper(signal)) ||
			strings.EqualFold(signal, "kill") && dashed
		if isSignal {
			note(signal)
		}
		return isSignal
	})
	kill.Args = getopt.Spec{Values: "-s -u -U -g -G -P -t -F --signal --user --euid --uid --parent --pidfile"}.Parse(rest)
	for _, signal := range kill.Values("-s --signal") {
		note(signal.Text)
	}
	return kill
}

func isBroadProcessName(pattern string) bool {
	for name := range strings.SplitSeq(word.Unglob(pattern), "|") {
		name = programs.Name(strings.Trim(name, "^$.*+()"))
		if len(name) < 2 || word.IsUnknown(name) || getopt.Listed("node nodejs bun deno python java ruby perl php php-fpm dotnet bash sh zsh "+
			"fish electron code cursor npm claude codex gemini sshd ssh systemd dockerd docker containerd tmux screen xorg "+
			"postgres mysqld mongod redis-server chrome firefox", name) {
			return true
		}
	}
	return false
}

// isWindowsRuntime tells a runtime's name from the switches and ids around it.
func isWindowsRuntime(arg string) bool {
	return len(arg) > 1 && arg[0] != '/' && arg[0] != '-' && word.IsLiteral(arg) && isBroadProcessName(arg)
}
