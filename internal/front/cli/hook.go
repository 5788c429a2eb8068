package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/front/hook"
	"github.com/herma-guard/herma/internal/front/hook/full"
	"github.com/herma-guard/herma/internal/front/hook/install"
	"github.com/herma-guard/herma/internal/toolcall"
)

func (a *app) hookCommand() *cobra.Command {
	command := group("hook", "Guard Claude Code, Codex, Gemini CLI, Cursor, Copilot CLI, OpenCode and Hermes",
		a.hookEditCommand(true), a.hookEditCommand(false), a.hookStatusCommand())
	for _, agent := range toolcall.Agents() {
		command.AddCommand(a.hookAgentCommand(agent))
	}
	return command
}

func (a *app) hookAgentCommand(agent toolcall.Agent) *cobra.Command {
	var seconds uint16
	var asJSON, masks bool
	var screen string
	command := &cobra.Command{
		Use: string(agent), Short: "Handle the event that " + string(agent) + " sends on standard input", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			in := hook.Invocation{
				Hook: toolcall.Hook{Agent: agent, Environ: a.environ, Masks: masks}, Words: []string{"hook", string(agent)},
				Timeout: time.Duration(max(1, seconds)) * time.Second, Stdin: a.stdin,
			}
			if screen != "" {
				return exit(in.Screen(screen))
			}
			event, answer := in.Serve(command.Context(), a.judgeHooked)
			if asJSON {
				return printJSON(a.stdout, answer)
			}
			return exit(event.Reply(answer, a.stdout, a.stderr))
		},
	}
	command.Flags().Uint16Var(&seconds, "timeout", uint16(hook.DefaultTimeout/time.Second), "the seconds for which the agent waits; the answer comes sooner")
	command.Flags().BoolVar(&asJSON, "json", false, "answer in herma's own JSON, not the agent's")
	command.Flags().BoolVar(&masks, "masks", false, "the agent also runs the hook after each call")
	command.Flags().StringVar(&screen, "screen", "", "exit 0 if the file that is standard output holds no secret of the project in this folder")
	_ = command.Flags().MarkHidden("screen") // it has just been added
	return command
}

func (a *app) judgeHooked(ctx context.Context, call *toolcall.Event) (toolcall.Answer, error) {
	home, err := a.home()
	if err != nil {
		return toolcall.Answer{}, err
	}
	options, err := a.guardOptions(call.Session)
	if err != nil {
		return toolcall.Answer{}, err
	}
	return full.Judge(ctx, home, options.Options, call)
}

// hookFlags says which hooks a command is about.
type hookFlags struct {
	scope               string
	project, user, json bool
}

func (f *hookFlags) register(command *cobra.Command) {
	command.Flags().StringVar(&f.scope, "scope", "", "whose settings: user, project, or system for the managed ones of every user")
	command.Flags().BoolVar(&f.project, "project", false, "the same as --scope project")
	command.Flags().BoolVar(&f.user, "user", false, "the same as --scope user")
	command.MarkFlagsMutuallyExclusive("scope", "project", "user")
	jsonFlag(command, &f.json)
	for _, agent := range toolcall.Agents() {
		command.ValidArgs = append(command.ValidArgs, string(agent))
	}
}

// hookTargets reads a command's arguments. The scope is "" if none is given.
func (a *app) hookTargets(flags *hookFlags, names []string) (machine *install.Machine, agents []toolcall.Agent, scope install.Scope, err error) {
	switch scope = install.Scope(flags.scope); {
	case flags.project:
		scope = install.Project
	case flags.user:
		scope = install.User
	case scope != "" && scope != install.User && scope != install.Project && scope != install.System:
		return nil, nil, "", errors.New("--scope has to be user, project or system")
	}
	for _, name := range names {
		agent, err := toolcall.Named(name)
		if err != nil {
			return nil, nil, "", err
		}
		agents = append(agents, agent)
	}
	home, errHome := a.home()
	dir, errDir := workingDir("")
	program, errProgram := install.FindProgram()
	machine = &install.Machine{Home: home, Project: cmp.Or(paths.FindProject(dir, home.User), dir), Program: program, Environ: a.environ}
	return machine, agents, scope, errors.Join(errHome, errDir, errProgram)
}

// hookEdit is what became of one agent's settings.
type hookEdit struct {
	Agent   toolcall.Agent `json:"agent"`
	Scope   install.Scope  `json:"scope"`
	Path    string         `json:"path,omitempty"`
	Changed bool           `json:"changed"`
	Diff    string         `json:"diff,omitempty"`
	Step    string         `json:"step,omitempty"` // left to the user
	Notes   []string       `json:"notes,omitempty"`
	Error   string         `json:"error,omitempty"`
}

type hookEditor struct {
	hookFlags
	adding, dryRun bool
}

func (a *app) hookEditCommand(adding bool) *cobra.Command {
	editor := &hookEditor{adding: adding}
	command := &cobra.Command{
		Use: "uninstall [AGENT]...", Short: "Take herma's hook out of agents' settings",
		RunE: func(command *cobra.Command, args []string) error { return a.editHooks(command.Context(), editor, args) },
	}
	if adding {
		command.Use, command.Short = "install [AGENT]...", "Add herma's hook to the agents on this machine, or to those named"
		command.Example = "  herma hook install\n  herma hook install codex --scope project --dry-run"
	}
	editor.register(command)
	command.Flags().BoolVar(&editor.dryRun, "dry-run", false, "show the change without making it")
	return command
}

func (a *app) editHooks(ctx context.Context, editor *hookEditor, names []string) error {
	machine, agents, scope, err := a.hookTargets(&editor.hookFlags, names)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		if agents = toolcall.Agents(); editor.adding {
			agents = machine.Found()
		}
		agents = slices.DeleteFunc(agents, func(agent toolcall.Agent) bool { return !install.HasScope(agent, scope) })
	}
	if len(agents) == 0 {
		return failed(errors.New("no agent was found; name one, as in: herma hook install claude-code"))
	}
	edits, status := []hookEdit{}, 0
	for _, agent := range agents {
		edit := editor.edit(ctx, machine, agent, cmp.Or(scope, install.User))
		if edit.Error != "" {
			status = exitFailed
		}
		if editor.adding || len(names) > 0 || edit.Changed || edit.Error != "" {
			edits = append(edits, edit)
		}
	}
	if editor.json {
		return cmp.Or(printJSON(a.stdout, edits), exit(status))
	}
	if len(edits) == 0 {
		fmt.Fprintf(a.stdout, "No agent has herma's hook in the %s's settings.\n", cmp.Or(scope, install.User))
	}
	for i := range edits {
		a.printHookEdit(editor, &edits[i])
	}
	return exit(status)
}

func (e *hookEditor) edit(ctx context.Context, machine *install.Machine, agent toolcall.Agent, scope install.Scope) hookEdit {
	plan := machine.Uninstall
	if e.adding {
		plan = machine.Install
	}
	change, err := plan(agent, scope)
	if err == nil && !e.dryRun {
		err = change.Apply()
	}
	if err != nil {
		return hookEdit{Agent: agent, Scope: scope, Error: err.Error()}
	}
	edit := hookEdit{Agent: agent, Scope: scope, Path: change.Path, Changed: !change.Empty(), Diff: change.Diff()}
	if e.adding {
		edit.Step, edit.Notes = machine.StepLeft(ctx, agent, scope), machine.Notes(change)
	}
	return edit
}

func (a *app) printHookEdit(editor *hookEditor, edit *hookEdit) {
	if edit.Error != "" {
		a.complain(string(edit.Agent) + ": " + edit.Error)
		return
	}
	done, unchanged := "removed from", "not installed in"
	if editor.adding {
		done, unchanged = "installed in", "already installed in"
	}
	if !edit.Changed {
		done = unchanged
	} else if editor.dryRun {
		done = "would be " + done
	}
	fmt.Fprintf(a.stdout, "%s: %s %s\n", edit.Agent, done, display.Visible(edit.Path))
	for line := range strings.Lines(edit.Diff) {
		fmt.Fprintln(a.stdout, "  "+display.Visible(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "  ")))
	}
	if edit.Step != "" {
		fmt.Fprintf(a.stdout, "  One step is left to you. %s\n", edit.Step)
	}
	for _, note := range edit.Notes {
		fmt.Fprintf(a.stdout, "  Note: %s\n", display.Visible(note))
	}
}

func (a *app) hookStatusCommand() *cobra.Command {
	var flags hookFlags
	command := &cobra.Command{
		Use: "status [AGENT]...", Short: "Prove that each hook is live, by sending it test calls",
		Long: "Prove that each hook is live, by sending it test calls.\nExits 3 if a hook is installed but not live, or a named agent has none.",
		RunE: func(command *cobra.Command, names []string) error {
			machine, agents, scope, err := a.hookTargets(&flags, names)
			if err != nil {
				return err
			}
			if len(names) == 0 {
				agents = toolcall.Agents()
			}
			statuses, code := machine.Statuses(command.Context(), agents, scope), 0
			rows := [][]string{{"AGENT", "SCOPE", "STATE", "DETAIL"}}
			for _, s := range statuses {
				if rows = append(rows, []string{string(s.Agent), string(s.Scope), string(s.State), s.Detail}); !s.Live && (len(names) > 0 || s.State != install.Absent) {
					code = exitAsk
				}
			}
			if flags.json {
				return cmp.Or(printJSON(a.stdout, statuses), exit(code))
			}
			return cmp.Or(printTable(a.stdout, rows), exit(code))
		},
	}
	flags.register(command)
	return command
}
