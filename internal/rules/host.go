package rules

import (
	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/getopt"
	"github.com/herma-guard/herma/internal/analyze/programs"
)

var hostRules = []Rule{
	{
		ID: "host.leave-sandbox", Title: "Has to run outside the sandbox",
		Traits:   action.LeavesSandbox,
		Reason:   "Gaining privileges does not work inside it, so the whole command would run unconfined.",
		programs: "sudo doas su pkexec run0",
		onCall: func(c *call) *match {
			if !c.settings.NoSudo || c.Place != programs.Here || c.Dormant {
				return nil
			}
			return &match{detail: c.text()}
		},
	},
	{
		ID: "host.sudo-shell", Title: "Asks sudo for a shell or a password",
		InSkill: Threat{High, "privilege_escalation"},
		Reason:  "What then runs as root is not seen.", Safer: "Give sudo the one command that needs it.",
		Classes: []string{"sudo with privilege flag (stdin/askpass/shell/list)", "sudo with combined-flag privilege escalation", "sudo"},
		Hit:     []string{"sudo -s", "sudo -i", "sudo -A id", "sudo -Hs id", "sudo --askpass id"}, Miss: []string{"sudo id", "sudo ls -la", "sudo -n true", "sudo -iu postgres psql"},
		programs: "sudo doas",
		onCall: func(c *call) *match {
			args := programs.SudoOptions(c.Args())
			return c.when(args.Has("-s -A -a --shell --askpass") || args.Has("-S --stdin") && c.settings.HasSudoPassword ||
				args.Has("-i --login") && len(args.Operands) == 0)
		},
	},
	{
		ID: "host.helper-program", Title: "Has a reading tool run another program",
		Reason: "A command that looks as if it only reads can then do anything.",
		Classes: []string{"arbitrary program execution via sort --compress-program", "arbitrary program execution via rg --pre",
			"arbitrary program execution via rg --hostname-bin", "arbitrary program execution via ag --pager", "arbitrary program execution via man --pager",
			"arbitrary program execution via man --html", "arbitrary program execution via man -P", "arbitrary program execution via man -H"},
		Hit:      []string{"sort --compress-program=./x big", "rg --pre ./x word", "man -P ./x ls", "ag --pager ./x word", "man --html=./x ls"},
		Miss:     []string{"sort -u a", "rg -e --pre", "man -P cat ls", "rg --pretty word", "rg --pre-glob '*.pdf' word"},
		programs: "sort rg ag man", onCall: runsHelperProgram,
	},
}

func runsHelperProgram(c *call) *match {
	options := "--compress-program"
	switch c.Name {
	case "rg":
		options = "--pre --hostname-bin"
	case "ag":
		options = "--pager"
	case "man":
		options = "--pager -P --html -H"
	}
	args := getopt.Spec{Values: "-e --regexp --compress-program --pre --hostname-bin --pager", Flags: "--pretty --pre-glob"}
	if c.Name == "man" {
		args.Values, args.Attached = "-P --pager", "-H"
	}
	parsed := args.Parse(c.Args())
	for _, option := range parsed.Options {
		if parsed.Is(option, options) && !getopt.Listed("cat less more gzip zstd xz lz4 zcat pdftotext", option.Value.Text) {
			return c.whole().as("arbitrary program execution via " + c.Name + " " + option.Name)
		}
	}
	return nil
}
