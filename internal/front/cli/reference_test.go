//go:build unix

package cli

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/guard/gate"
)

func TestDocsListTheRules(t *testing.T) {
	var page strings.Builder
	page.WriteString("# Rules\n\n<!-- Generated from the packs and the code in internal/rules; see CONTRIBUTING.md. -->\n\n" +
		"A rule asks, unless it is marked as one that blocks, which it does in every mode. `herma rules ID` shows a rule's reason, its\n" +
		"safer form, all its examples and its Hermes keys.\n")
	domain := ""
	for _, r := range rulesStartingWith(gate.Rules(), "") {
		if prefix, _, _ := strings.Cut(r.ID, "."); prefix != domain {
			domain = prefix
			fmt.Fprintf(&page, "\n## %s\n\n", domain)
		}
		fmt.Fprintf(&page, "- `%s`", r.ID)
		if verdict := fmt.Sprint(r.Verdict); verdict != "ask" {
			fmt.Fprintf(&page, " (**%ss**)", verdict)
		}
		page.WriteString(": " + r.Title)
		if i := slices.IndexFunc(r.Hit, func(hit string) bool { return display.Visible(hit) == hit && !strings.Contains(hit, "`") }); i >= 0 {
			fmt.Fprintf(&page, ": `%s`", r.Hit[i])
		}
		page.WriteString("\n")
	}
	generated(t, "reference/rules.md", page.String())
}

func TestDocsListTheCommands(t *testing.T) {
	root := Commands()
	page := "# Commands\n\n<!-- Generated from the commands' help; see CONTRIBUTING.md. -->\n\n" +
		"`--help` says more about each, and `herma --version` prints the version. `herma --yolo` is `herma chat --yolo`. All commands take:\n\n" +
		flagLines(root.PersistentFlags(), "")
	for _, command := range root.Commands() {
		page += "\n## " + command.Name() + "\n\n" + commandLines(command)
	}
	generated(t, "reference/commands.md", page)
}

// commandLines lists a command and those below it. Those that differ only in their name share an entry.
func commandLines(command *cobra.Command) string {
	var text string
	if !command.HasSubCommands() || strings.Contains(command.Use, " ") {
		text = commandEntry(command)
	}
	var shapes []string
	alike := map[string][]*cobra.Command{}
	for _, sub := range command.Commands() {
		if sub.IsAvailableCommand() {
			shape := strings.ReplaceAll(commandLines(sub), sub.Name(), "NAME")
			if alike[shape] == nil {
				shapes = append(shapes, shape)
			}
			alike[shape] = append(alike[shape], sub)
		}
	}
	for _, shape := range shapes {
		text += commandLines(alike[shape][0])
		var others []string
		for _, sub := range alike[shape][1:] {
			others = append(others, "`"+sub.Name()+"`")
		}
		if others != nil {
			text += "  - Likewise " + strings.Join(others, ", ") + "\n"
		}
	}
	return text
}

func commandEntry(command *cobra.Command) string {
	usage := strings.Replace(command.UseLine(), " [flags]", "", 1)
	if flag := command.Flag("json"); flag != nil && flag.Usage == plainJSON {
		usage = strings.Replace(usage, command.CommandPath(), command.CommandPath()+" [--json]", 1)
	}
	text := fmt.Sprintf("- `%s`: %s.", usage, command.Short)
	for line := range strings.Lines(command.Long) {
		if strings.HasPrefix(line, "Exit") {
			text += " " + strings.TrimSpace(line)
		}
	}
	return text + "\n" + flagLines(command.LocalFlags(), "  ")
}

// plainJSON is the help of a --json that needs no line of its own.
const plainJSON = "print JSON"

func flagLines(flags *pflag.FlagSet, indent string) string {
	var text string
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden || flag.Usage == plainJSON {
			return
		}
		value, usage := pflag.UnquoteUsage(flag)
		name := strings.TrimSpace("--" + flag.Name + " " + value)
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand + ", " + name
		}
		if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, flag.DefValue) {
			usage += " (" + flag.DefValue + ")"
		}
		text += fmt.Sprintf("%s- `%s`: %s\n", indent, name, usage)
	})
	return text
}
