package chat

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/preview"
)

type command struct {
	name, arguments, help string
	run                   func(c *chat, ctx context.Context, arguments string) error
}

func commands() []command {
	return []command{
		{"/help", "", "Show this list", (*chat).help},
		{"/yolo", "", "Switch the approval prompts off or on", (*chat).toggleYolo},
		{"/new", "", "Start a new session", (*chat).restart},
		{"/reset", "", "The same as /new", (*chat).restart},
		{"/clear", "", "Delete this conversation, and stay", (*chat).clear},
		{"/undo", "", "Take back your last message", (*chat).undo},
		{"/restore", "[ID|list]", "Bring back what a command destroyed", (*chat).restore},
		{"/grants", "", "List what you have allowed and denied", (*chat).grants},
		{"/revoke", "ID|RULE", "Take back a grant or a denial", (*chat).revoke},
		{"/skill", "[NAME [TEXT]]", "List the skills, or use one", (*chat).skill},
		{"/cron", "[COMMAND]", "list, add, pause, resume, run or remove jobs", (*chat).cron},
		{"/reload-mcp", "", "Start the MCP servers again", (*chat).reloadMCP},
		{"/quit", "[--delete]", "Leave, and delete the conversation if asked", (*chat).quit},
		{"/exit", "[--delete]", "The same as /quit", (*chat).quit},
	}
}

func (c *chat) slash(ctx context.Context, name, arguments string) error {
	for _, known := range commands() {
		if known.name != strings.ToLower(name) {
			continue
		}
		if known.arguments == "" && arguments != "" {
			return fmt.Errorf("%s takes no arguments", known.name)
		}
		return known.run(c, ctx, arguments)
	}
	return fmt.Errorf("there is no command %s; /help lists them", name)
}

// completion returns what all the commands that start with typed go on with.
func completion(typed string) string {
	common, found := "", false
	for _, known := range commands() {
		if rest, ok := strings.CutPrefix(known.name, typed); ok && !found {
			common, found = rest, true
		} else if ok {
			for !strings.HasPrefix(rest, common) {
				common = common[:len(common)-1]
			}
		}
	}
	return common
}

func (c *chat) help(context.Context, string) error {
	const wide = 70
	for _, known := range append(commands(),
		command{name: "!COMMAND", help: "Run a command yourself"},
		command{name: "Alt-Enter", help: "Start another line"},
		command{name: "Ctrl-C", help: "Stop the turn and its command"},
	) {
		if usage := known.name + " " + known.arguments; c.screen.room("") >= wide {
			c.screen.note(fmt.Sprintf("%-22s%s", usage, known.help))
		} else {
			c.screen.note(usage)
			c.screen.say("    ", c.screen.style.Dim, known.help)
		}
	}
	return nil
}

func (c *chat) toggleYolo(context.Context, string) error {
	cfg, err := c.config()
	if err != nil {
		return err
	}
	if by := cfg.Approvals.RequiredBy; by != nil {
		c.screen.warn("YOLO mode stays OFF: " + by.String() + " requires approval.")
		return nil
	}
	on := !c.guard.Yolo() && !cfg.Yolo
	c.guard.SetYolo(on)
	c.setting.overrule()
	c.options.Guard.Session.Yolo = false // /new does not bring --yolo back
	switch {
	case on:
		c.screen.say("  ", c.screen.style.Red, "⚡ YOLO mode ON — all commands auto-approved. Use with caution.")
	case cfg.Approvals.Mode == config.ModeOff:
		c.screen.warn("YOLO mode OFF, but approvals.mode is off, so nothing will ask.")
	default:
		c.screen.note("⚠ YOLO mode OFF — dangerous commands will require approval.")
	}
	return nil
}

// confirm returns errCancelled unless the person agrees, or has switched the setting off.
func (c *chat) confirm(ctx context.Context, setting, consequence string) error {
	cfg, err := c.config()
	if err != nil || setting == config.KeyConfirmSlash && !cfg.Agent.ConfirmSlash || setting == config.KeyConfirmMCPReload && !cfg.Agent.ConfirmMCPReload {
		return err
	}
	c.screen.say("  ", c.screen.style.Yellow, consequence)
	var answer string
	c.question(ctx, func() {
		ctx, cancel := context.WithTimeout(ctx, cfg.Approvals.Timeout)
		defer cancel()
		answer, _ = c.terminal.ReadLine(ctx, "  "+c.screen.style.Bold("[o]nce [a]lways [c]ancel")+": ") // no answer cancels
	})
	switch strings.ToLower(strings.TrimSpace(answer)) {
	case "o", "once", "y", "yes":
		return nil
	case "a", "always":
		if err := config.Set(cfg.Home, setting, "false"); err != nil {
			c.screen.warn("The answer holds for this time only: " + err.Error())
		} else {
			c.screen.note("To be asked again: herma config set " + setting + " true")
		}
		return nil
	}
	return errCancelled
}

func (c *chat) restart(ctx context.Context, _ string) error {
	if err := c.confirm(ctx, config.KeyConfirmSlash, "This ends the session, with its approvals and background processes."); err != nil {
		return err
	}
	return c.begin(ctx)
}

func (c *chat) forget(ctx context.Context) error {
	if err := c.confirm(ctx, config.KeyConfirmSlash, "This deletes the conversation for good."); err != nil {
		return err
	}
	c.history = nil
	return c.agent.Clear()
}

func (c *chat) clear(ctx context.Context, _ string) error {
	if err := c.forget(ctx); err != nil {
		return err
	}
	if !c.screen.dumb {
		c.screen.update(func() string { return "\x1b[H\x1b[2J" })
	}
	c.screen.note("The conversation is empty.")
	return nil
}

func (c *chat) quit(ctx context.Context, arguments string) error {
	switch arguments {
	case "":
	case "--delete":
		if err := c.forget(ctx); err != nil {
			return err
		}
	default:
		return errors.New("the only option is --delete")
	}
	return errQuit
}

func (c *chat) undo(ctx context.Context, _ string) error {
	if len(c.agent.Messages()) == 0 {
		return errors.New("there is nothing to take back")
	}
	if err := c.confirm(ctx, config.KeyConfirmSlash, "This takes back your last message and its replies. It changes no file; /restore does."); err != nil {
		return err
	}
	text, err := c.agent.Undo()
	if err == nil {
		c.screen.note("Taken back: " + fit(strings.Join(strings.Fields(text), " "), 200))
	}
	return err
}

func (c *chat) reloadMCP(ctx context.Context, _ string) error {
	if err := c.confirm(ctx, config.KeyConfirmMCPReload, "This restarts the MCP servers. If their tools change, the provider's prompt cache is lost."); err != nil {
		return err
	}
	if err := c.connect(ctx); err != nil {
		return err
	}
	c.screen.note("The MCP servers offer " + preview.Count(len(c.servers.Tools()), "tool") + ".")
	return nil
}

func (c *chat) skill(ctx context.Context, arguments string) error {
	if arguments == "" {
		return c.listSkills()
	}
	name := strings.Fields(arguments)[0]
	call, _ := json.Marshal(map[string]string{"name": name}) // a string always encodes
	loaded := c.guard.Call(ctx, "skill_view", call)
	if loaded.Err != nil {
		return loaded.Err
	}
	return c.turn(ctx, fmt.Sprintf("Use the skill %s.%s\n\n%s", name, arguments[len(name):], loaded.Text))
}

func (c *chat) listSkills() error {
	skills, err := c.guard.Skills()
	if err != nil {
		return err
	}
	if len(skills) == 0 {
		c.screen.note("No skills are installed; herma skills install DIR adds one.")
	}
	for _, skill := range skills {
		c.screen.say(outputGutter, unpainted, skill.Name+": "+skill.Description)
	}
	return nil
}
