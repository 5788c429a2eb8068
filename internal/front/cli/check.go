package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/approval/prompt"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/policy"
	"github.com/herma-guard/herma/internal/preview"
	"github.com/herma-guard/herma/internal/session"
	"github.com/herma-guard/herma/internal/tools"
)

type checkFlags struct {
	dir, session, write, read, url     string
	yolo, json, explain, impact, batch bool
}

// checkResult is the JSON of herma check.
type checkResult struct {
	Verdict  action.Verdict   `json:"verdict"`
	Findings []action.Finding `json:"findings"`
	Gate     policy.Gate      `json:"gate,omitempty"`
	// Sources are the places, as FILE:LINE, of the settings and rules that decided.
	Sources  []string         `json:"sources,omitempty"`
	Cleared  []policy.Cleared `json:"cleared,omitempty"`
	Impact   *preview.Impact  `json:"impact,omitempty"`
	Analysis *analysis        `json:"analysis,omitempty"`
}

func (a *app) checkCommand() *cobra.Command {
	var flags checkFlags
	command := &cobra.Command{
		Use:   "check [flags] -- COMMAND",
		Short: "Say what would happen to a command, a path or a URL",
		Long: "Decide only: check never runs, prompts, calls a model or writes.\n" +
			"One argument is shell text; several are a program and its arguments.\n" +
			"Exit status: 0 allow, 3 ask, 4 block, 2 bad usage or configuration.",
		Example: "  herma check -- 'git reset --hard'\n  herma check --write ~/.ssh/config\n  herma check --batch < commands.jsonl",
		RunE:    func(command *cobra.Command, args []string) error { return a.check(command, &flags, args) },
	}
	f := command.Flags()
	f.SetInterspersed(false)
	f.StringVar(&flags.dir, "cwd", "", "the directory that it would run in")
	f.StringVar(&flags.session, "session", "", "take this session's grants and denials into account")
	f.StringVar(&flags.write, "write", "", "check a file tool's write to this `path`")
	f.StringVar(&flags.read, "read", "", "check a file tool's read of this `path`")
	f.StringVar(&flags.url, "url", "", "check a fetch of this `URL`; it may resolve the name, and never connects")
	f.BoolVar(&flags.batch, "batch", false, `read {"command":…,"cwd":…} lines, and print one result for each`)
	f.BoolVar(&flags.yolo, "yolo", false, "decide as if prompts were off")
	f.BoolVar(&flags.explain, "explain", false, "show how the verdict came about")
	f.BoolVar(&flags.impact, "impact", false, "look at the disk for what would be lost")
	jsonFlag(command, &flags.json)
	command.MarkFlagsMutuallyExclusive("write", "read", "url", "batch")
	_ = command.MarkFlagDirname("cwd") // the flag exists
	return command
}

func (a *app) check(command *cobra.Command, flags *checkFlags, args []string) error {
	asked, err := flags.action(command, args)
	if err != nil {
		return err
	}
	dir, err := workingDir(flags.dir)
	if err != nil {
		return err
	}
	options, err := a.guardOptions(gate.Session{ID: flags.session, Via: "check", Dir: dir, Yolo: flags.yolo})
	if err != nil {
		return err
	}
	if flags.batch {
		return a.checkBatch(command.Context(), options, flags)
	}
	result, err := flags.decide(command.Context(), tools.New(options), asked)
	if err != nil {
		return err
	}
	if flags.json {
		err = printJSON(a.stdout, result)
	} else {
		a.printCheck(&asked, result, flags.explain)
	}
	if err != nil {
		return err
	}
	return exit(map[action.Verdict]int{action.Ask: exitAsk, action.Block: exitBlock}[result.Verdict])
}

func (flags *checkFlags) action(command *cobra.Command, args []string) (action.Action, error) {
	for name, asked := range map[string]action.Action{
		"write": {Kind: action.Write, Text: flags.write}, "read": {Kind: action.Read, Text: flags.read}, "url": {Kind: action.Fetch, Text: flags.url}, "batch": {},
	} {
		switch {
		case !command.Flags().Changed(name):
		case len(args) > 0:
			return asked, errors.New("--" + name + " takes no command")
		case asked.Text == "" && name != "batch":
			return asked, errors.New("--" + name + " needs a value")
		default:
			return asked, nil
		}
	}
	text, err := shellText(args)
	return action.Action{Kind: action.Shell, Text: text}, err
}

func (flags *checkFlags) decide(ctx context.Context, guard *tools.Toolbox, asked action.Action) (*checkResult, error) {
	decided, err := guard.Decide(ctx, &action.Call{Actions: []action.Action{asked}})
	if err != nil {
		return nil, err
	}
	result := &checkResult{Verdict: decided.Verdict, Findings: append([]action.Finding{}, decided.Findings...), Cleared: decided.Cleared}
	if decided.Decision.Gate != policy.NoFindings || flags.explain {
		result.Gate = decided.Decision.Gate
	}
	if flags.explain {
		result.Sources = sourcesOf(decided)
	}
	if flags.explain && len(decided.Call.Reports) > 0 {
		result.Analysis = explain(decided.Call.Reports[0], guard.Redact)
	}
	if flags.impact {
		result.Impact = session.Impact(ctx, decided)
	}
	return result, nil
}

func (a *app) printCheck(asked *action.Action, result *checkResult, explains bool) {
	style := prompt.StyleOf(a.stdout)
	paint := map[action.Verdict]func(string) string{action.Allow: style.Green, action.Ask: style.Yellow, action.Block: style.Red}
	fmt.Fprintln(a.stdout, paint[result.Verdict](result.Verdict.String()))
	const longestShown = 4096
	if asked.Kind == action.Shell && len(result.Findings) > 0 && len(asked.Text) <= longestShown {
		fmt.Fprint(a.stdout, prompt.Command(asked.Text, result.Findings, style))
	}
	fmt.Fprint(a.stdout, prompt.Findings(result.Findings, style))
	if result.Impact != nil {
		fmt.Fprintln(a.stdout, "  "+style.Bold("At stake"), word.Elide(result.Impact.String()))
	}
	for _, cleared := range result.Cleared {
		fmt.Fprintln(a.stdout, style.Dim("  "+cleared.Rule+" is cleared by "+display.Visible(cleared.By)))
	}
	if result.Analysis != nil {
		result.Analysis.print(a.stdout, style)
	}
	if explains {
		fmt.Fprintf(a.stdout, "\n%s\n  %s\n", style.Bold("Decided by"), describeGate(result.Gate))
		for _, source := range result.Sources {
			fmt.Fprintln(a.stdout, "  in "+display.Visible(source))
		}
	}
}
