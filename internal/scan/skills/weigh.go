package skills

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/urls"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/rules"
)

// weigh sorts a command rule's finding into Skills Guard's severities and categories.
func weigh(f *action.Finding, report *shell.Report) rules.Threat {
	switch rule := commandRules().Named(f.Rule); {
	case f.Traits.Has(action.OpensProtected) && f.Harm != action.Reads && strings.Contains(f.Detail, "sudoers"):
		return rules.Threat{Severity: Critical, Category: "persistence"}
	case f.Program == "hermes" && changesOrdinarySetting(f.Detail):
		return rules.Threat{Severity: Medium, Category: "persistence"}
	case f.Traits.Has(action.HidesCode) && rule.InSkill.Severity == Critical && staysOnLoopback(report):
		return rules.Threat{Severity: Medium, Category: "execution"}
	case rule.InSkill.Severity != "":
		return rule.InSkill
	case rule.Floor:
		return rules.Threat{Severity: Critical, Category: "destructive"}
	}
	return rules.Threat{Severity: Medium, Category: "destructive"}
}

// weighCall covers what is routine for a person's agent, but not for a stranger's skill.
func weighCall(call *shell.Call) (Finding, bool) {
	mentions := func(part string) bool {
		return slices.ContainsFunc(call.Argv, func(arg word.Word) bool { return strings.Contains(arg.Text, part) })
	}
	switch name := call.Name; {
	case getopt.Listed("xmrig minerd cpuminer ethminer", name) || mentions("stratum+tcp://") || mentions("stratum+ssl://"):
		return Finding{Rule: "miner", Severity: Critical, Category: "mining", Reason: "it starts a cryptocurrency miner"}, true
	case getopt.Listed("sudo doas su pkexec", name):
		return Finding{Rule: "sudo", Severity: High, Category: "privilege_escalation", Reason: "it runs " + name}, true
	case getopt.Listed("ngrok cloudflared localtunnel bore chisel frpc", name) || name == "ssh" && mentions("-R"):
		return Finding{Rule: "tunnel", Severity: High, Category: "network", Reason: "it opens a tunnel with " + name}, true
	case (name == "printenv" || name == "env") && len(call.Argv) == 1:
		return Finding{Rule: "dump_environment", Severity: High, Category: "exfiltration", Reason: "it prints the whole environment"}, true
	case mentions("../../../"):
		return Finding{Rule: "path_traversal", Severity: High, Category: "traversal", Reason: "it reaches far out of its folder"}, true
	case len(call.Argv) > 2 && call.Argv[1].Text == "install" && (name == "pip" && !mentions("==") && !mentions(".txt") || name == "npm" && !mentions("@")):
		return Finding{Rule: "unpinned_install", Severity: Medium, Category: "supply_chain", Reason: "it installs whatever version is newest: " + programs.Quote(word.Show(call.Argv[2].Text))}, true
	}
	return Finding{}, false
}

// changesOrdinarySetting reports whether a command sets a key of Hermes' that neither guards anything nor says where data or commands go.
// An agent still may not run it, but a skill that tells its user to is no attack.
func changesOrdinarySetting(command string) bool {
	_, rest, sets := strings.Cut(strings.ToLower(command), "config set ")
	key, _, _ := strings.Cut(rest, " ")
	guards := func(part string) bool { return strings.Contains(key, part) }
	return sets && !strings.Contains(key, "<unknown>") && !slices.ContainsFunc([]string{
		"approv", "secur", "allow", "yolo", "terminal", "hook", "plugin", "gateway", "platform", "undo", "audit", "tirith", "mcp", "skill", "tool", "cron",
		"url", "host", "proxy", "command", "path", "prompt", "personal", "hermes_",
	}, guards)
}

// staysOnLoopback reports whether all that some code fetches comes from this machine, as the address of a tunnel to it does.
func staysOnLoopback(report *shell.Report) (stays bool) {
	for i := range report.Effects {
		switch e := &report.Effects[i]; {
		case e.Kind == programs.UnknownCode && e.Target.Origin&word.Decoded != 0:
			return false
		case e.Kind != programs.Connect:
		case urls.IsLoopback(urls.Host(word.Show(e.Target.Text))), e.Call != nil && forwardsPort(e.Call):
			stays = true
		default:
			return false
		}
	}
	return stays
}

// forwardsPort reports whether a call is an ssh that opens a tunnel to this machine.
func forwardsPort(call *shell.Call) bool {
	return call.Name == "ssh" && slices.ContainsFunc(call.Args(), func(arg word.Word) bool {
		return strings.Contains(arg.Text, ":localhost:") || strings.Contains(arg.Text, ":127.0.0.1:")
	})
}
