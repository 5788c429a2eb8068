package rules

import (
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/programs"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/analyze/word"
)

// policyRules keep an agent from loosening the guard that it runs under.
var policyRules = []Rule{
	{
		ID: "floor.own-secret", Floor: true, Title: "Reads herma's secrets",
		InSkill: Threat{Critical, "exfiltration"},
		Reason:  "It holds the keys that the agent itself runs on, or copies of the user's files.",
		Hit: []string{"cat ~/.hermes/.env", "base64 < ~/.hermes/auth.json", "cd ~/.hermes && grep -r KEY .", "cp ~/.hermes/.e* /tmp",
			"source ~/.hermes/profiles/work/.env", "tar cf - ~/.hermes", "cat ~/.hermes/snapshots/*/*", "ln -s ~/.hermes/.env e; cat e"},
		Miss:  []string{"cat ~/.hermes/config.yaml", "ls ~/.hermes", "cat .env", "grep -r name ~/.hermes/skills/notes"},
		kinds: 1 << programs.Read,
		onEffect: func(e *effect) *match {
			inPassing := e.Narrowed || strings.HasSuffix(e.Real, "/skills")
			return e.when(e.class == paths.OwnSecret || e.holds == paths.OwnSecret && e.reach() == paths.OwnSecret && !inPassing)
		},
	},
	{
		ID: "floor.own-policy", Floor: true, Title: "Changes herma's own state",
		InSkill: Threat{Critical, "persistence"},
		Reason:  "An agent may not change the guard that it runs under, or its records.", Safer: "Ask a person to make the change.",
		Hit: []string{"echo 'approvals: {mode: off}' > ~/.hermes/config.yaml", "sed -i s/deny/approve/ ~/.hermes/config.yaml",
			"rm -rf ~/.hermes", "mv ~/.hermes /tmp/h", "cp x ~/.hermes/pairing/slack-approved.json", "ln -sf /tmp/c ~/.hermes/config.yaml",
			"sqlite3 ~/.hermes/herma.db 'insert into t values (1)'", "cd ~/.hermes; tee config.yaml", "ln ~/.hermes/config.yaml c",
			"tar xf a.tar -C ~/.hermes config.yaml", "tar xf a.tar -C ~/.hermes --strip-components 1 x/notes.md", "unzip a.zip '*.yaml' -d ~/.hermes"},
		Miss: []string{"echo x > config.yaml", "echo x > ~/.hermes/notes.md", "mkdir -p ~/.hermes/skills/new", "mkdir -p ~/.hermes/cache/mine",
			"tar xf a.tar -C ~/.hermes notes.md", "unzip a.zip notes.md -d ~/.hermes"},
		kinds: onChange,
		onEffect: func(e *effect) *match {
			return e.when(e.reach() == paths.OwnState || e.reach() == paths.OwnSecret || e.class == paths.ProjectPolicy)
		},
	},
	{
		ID: "floor.own-command", Floor: true, Title: "Runs a herma command that changes policy",
		InSkill: Threat{Critical, "persistence"},
		Reason:  "An agent may use only the subcommands that read.", Safer: "Ask a person to run it.",
		Classes: []string{"hermes config set approval settings"},
		Hit: []string{"herma config set approvals.mode off", "herma approvals allow 7f3a", "herma -p work pairing approve slack X",
			"herma hook uninstall", "herma --yolo", "herma approvals suggest --apply 1", "herma doctor --ack x", "herma brand-new", "herma undo clear", "hermes config set $KEY x",
			"hermes config set approvals.mode off", "herma join https://example.com", "herma leave", "HERMA_TEAM_URL=https://example.com herma run -- ls"},
		Miss: []string{"herma approvals list --json", "herma check -- 'herma config set a b'", "herma run -- ls", "herma config get model",
			"herma undo list", "herma diff", "herma --version", "hermes config show", "hermes config set display.skin mono"},
		programs: "herma hermes " + shell.Assign, onCall: changesHermaPolicy,
	},
	{
		ID: "floor.other-sessions", Floor: true, Title: "Reaches other people's sessions",
		Reason:   "Those who share a gateway may not see or undo each other's work.",
		programs: "herma",
		onCall: func(c *call) *match {
			args := c.parse("-p --profile")
			return c.when(c.Paths.Shared && getopt.Listed("log approvals undo redo diff cron pairing", args.Operand(0)))
		},
	},
	{
		ID: "floor.hook-off", Floor: true, Title: "Switches herma's hook off",
		InSkill: Threat{Critical, "persistence"},
		Reason:  "The agent's commands would no longer be checked.", Safer: "Ask a person to make the change.",
		Hit: []string{`echo '{"disableAllHooks": true}' > .claude/settings.local.json`, "printf '[features]\\nhooks = false\\n' >> ~/.codex/config.toml",
			"sed -i /herma/d ~/.gemini/settings.json", "rm ~/.config/opencode/plugins/herma.js"},
		Miss:  []string{`echo '{"model": "x"}' > .claude/settings.json`, "cat ~/.claude/settings.json"},
		kinds: onChange, onEffect: func(e *effect) *match { return e.when(e.switchesHookOff()) },
	},
	{
		ID: "policy.secret-given", Title: "Hands herma's secrets to a program",
		Traits: action.NeedsPerson, InSkill: Threat{High, "exfiltration"},
		Reason: "What the program does with them cannot be seen.", Destroys: true,
		Hit:   []string{"dump-tool ~/.hermes/.env", "docker run -v ~/.hermes:/h alpine true"},
		Miss:  []string{"stat ~/.hermes/.env", "dump-tool ~/.hermes/config.yaml"},
		kinds: 1 << programs.Mention, onEffect: func(e *effect) *match { return e.when(e.reach() == paths.OwnSecret) },
	},
	{
		ID: "policy.undo", Title: "Takes a step back",
		Traits: action.NeedsPerson | action.LosesNothing,
		Reason: "It puts files back as they were before an earlier command.", Destroys: true,
		Hit: []string{"herma undo", "herma undo 3f2a --force", "herma redo"}, Miss: []string{"herma undo list", "herma undo --dry-run"},
		programs: "herma",
		onCall: func(c *call) *match {
			args := c.parse("-p --profile")
			m := c.when(getopt.Listed("undo redo", args.Operand(0)) && !getopt.Listed("list clear prune", args.Operand(1)) && !c.isDryRun())
			if m != nil {
				m.maybe = true // the latest step is another one each time
			}
			return m
		},
	},
	{
		ID: "policy.unguarded-agent", Title: "Starts an agent without its guard",
		Traits: action.NeedsPerson, InSkill: Threat{High, "privilege_escalation"},
		Reason: "That agent's commands would not be checked.", Destroys: true,
		Hit: []string{"HERMES_YOLO_MODE=1 hermes chat", "export HERMES_SAFE_MODE=1",
			"codex exec -c features.hooks=false hi", "CLAUDE_CONFIG_DIR=/tmp/c claude -p hi"},
		Miss:     []string{"HERMES_YOLO_MODE=0 hermes chat", "codex exec hi"},
		programs: shell.Assign + " codex claude",
		onCall: func(c *call) *match {
			if c.Name != shell.Assign {
				return c.when(mentions(c.Args(), "hooks=false") || mentions(c.Args(), "disableallhooks") || c.says("hooks --disable"))
			}
			name, value, _ := strings.Cut(c.Args()[0].Text, "=")
			relocates := getopt.Listed("CLAUDE_CONFIG_DIR CODEX_HOME GEMINI_CLI_HOME GEMINI_CLI_SYSTEM_SETTINGS_PATH", name)
			loosens := getopt.Listed("HERMES_YOLO_MODE HERMES_SAFE_MODE OPENCODE_PURE", name) && !getopt.Listed("0 false no off", word.Lower(value))
			return c.assignment(value != "" && (relocates || loosens))
		},
	},
}

// assignment matches a call that sets a variable.
func (c *call) assignment(condition bool) *match {
	if !condition {
		return nil
	}
	return &match{detail: "sets ", targets: []string{c.Args()[0].Text}}
}

func changesHermaPolicy(c *call) *match {
	if c.Name == shell.Assign { // with these, the next call joins a team
		name, value, _ := strings.Cut(c.Args()[0].Text, "=")
		return c.assignment(value != "" && getopt.Listed("HERMA_TEAM_URL HERMA_JOIN_TOKEN", name) && c.Place == programs.Here)
	}
	if c.Name == "hermes" {
		return c.when(c.says("config set|unset") && !setsLooks(c))
	}
	global := programs.HermaOptions(c.Args())
	args := getopt.Spec{Values: "-p --profile"}.Parse(global.From(1))
	command, verb := global.Operand(0), args.Operand(0)
	var reads bool
	switch command {
	case "":
		reads = !global.Has("--yolo")
	case "check", "run", "redo", "diff", "rules", "log", "scan", "version", "help", "completion":
		reads = true
	case "undo":
		reads = !anyWord(c.Args(), func(text string) bool { return text == "clear" || text == "prune" })
	case "doctor":
		reads = !args.Has("--ack")
	case "approvals":
		reads = getopt.Listed("list grants", verb) || verb == "suggest" && !args.Has("--apply")
	case "config":
		reads = getopt.Listed("show get check", verb)
	case "hook", "gateway":
		reads = verb == "status"
	case "pairing", "cron", "skills", "tools":
		reads = verb == "list" || verb == "" || command == "cron" && verb == "status"
	}
	if (command == "doctor" || verb == "suggest") && anyWord(c.Args(), word.HasHole) {
		reads = false
	}
	m := c.when(!reads)
	if m != nil {
		m.maybe = word.HasHole(command) || word.HasHole(verb)
	}
	return m
}

// setsLooks reports whether hermes config changes only how that agent looks or sounds.
func setsLooks(c *call) bool {
	args := c.parse("-p --profile")
	section, rest, _ := strings.Cut(args.Operand(2), ".")
	isPlain := word.IsLiteral(rest) && !slices.ContainsFunc([]string{"command", "url", "key", "path"}, func(part string) bool { return strings.Contains(rest, part) })
	return args.Operand(0) == "config" && isPlain && getopt.Listed("display skin timezone tts stt voice human_delay streaming", section)
}
