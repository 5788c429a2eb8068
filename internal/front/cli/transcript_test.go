//go:build unix

package cli

import (
	"cmp"
	"fmt"
	"html"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"mvdan.cc/sh/v3/shell"

	"github.com/herma-guard/herma/internal/preview/previewtest"
)

// newShop is the project of the manual's examples.
func newShop(t *testing.T) *desk {
	previewtest.Need(t, "git")
	d := newDesk(t)
	d.project = filepath.Join(d.home, "shop")
	for page := range 41 {
		d.write(filepath.Join(d.project, "old", fmt.Sprintf("page%d.html", page)), strings.Repeat("<p>text</p>\n", 689))
	}
	for _, args := range [][]string{{"init"}, {"add", "."}, {"-c", "user.name=Ada", "-c", "user.email=ada@example.com", "commit", "-m", "Start"}} {
		git := exec.Command("git", args...)
		git.Dir, git.Env = d.project, []string{"HOME=" + d.home}
		if out, err := git.CombinedOutput(); err != nil {
			t.Fatal(err, string(out))
		}
	}
	d.write(filepath.Join(d.project, "old", "notes", "plan.md"), "the plan\n")
	// A machine with a weaker sandbox would add a line about it.
	d.write(filepath.Join(d.home, ".hermes", "config.yaml"), "terminal: {sandbox: 'off'}\nsecurity: {tirith_enabled: false}\n")
	return d
}

// show types a line of the manual at a terminal, answers a prompt with "once", and returns what appears.
func (d *desk) show(line string, prompts, colour bool) string {
	args, err := shell.Fields(line, func(string) string { return "" })
	if err != nil || args[0] != "herma" || args[1] == "run" && line != "herma run -- 'rm -rf old'" && line != "herma run -- 'rm old/notes/plan.md'" {
		d.Fatalf("%s is not known to be harmless (%v)", line, err)
	}
	cmd := d.command(args[1:]...)
	if colour {
		cmd.Env = slices.DeleteFunc(cmd.Env, func(variable string) bool { return variable == "NO_COLOR=1" })
	}
	s := d.open(cmd)
	if prompts {
		s.expect("(Enter denies)")
		s.press("o\n")
	}
	_ = cmd.Wait()
	<-s.closed
	return strings.NewReplacer("\r", "", d.home, "/home/ada").Replace(s.text.String())
}

func TestDocsTranscriptsAreTrue(t *testing.T) {
	snapshotID := regexp.MustCompile(`\b[0-9a-f]{8}\b`)
	for name, page := range pages(t) {
		transcripts := blocks(page, "console")
		if len(transcripts) == 0 && name != "README.md" && name != "docs/guide/getting-started.md" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			d := newShop(t)
			steps := strings.Split("\n"+strings.Join(transcripts, ""), "\n$ ")[1:]
			if len(steps) == 0 {
				t.Fatal("the page has no transcript")
			}
			for _, step := range steps {
				line, want, _ := strings.Cut(step, "\n")
				got := strings.TrimSpace(d.show(line, strings.Contains(want, "[o]nce"), false))
				if snapshotID.ReplaceAllString(got, "ID") != snapshotID.ReplaceAllString(strings.TrimSpace(want), "ID") {
					t.Errorf("$ %s\n%s\n\nbut the page has:\n%s", line, got, want)
				}
			}
		})
	}
}

func TestDocsPictureIsTheRealPrompt(t *testing.T) {
	d := newShop(t)
	const run, undo = "herma run -- 'rm -rf old'", "herma undo"
	generated(t, "prompt.svg", picture("$ "+run+"\n"+d.show(run, true, true)+"$ "+undo+"\n"+d.show(undo, false, true)))
}

// picture draws a terminal's text, with the colours that herma uses.
func picture(text string) string {
	const cell, row, margin = 8.5, 20, 16
	looks := map[string]string{
		"1": `font-weight="bold"`, "2": `fill="#8b949e"`, "32": `fill="#7ee787"`, "1;31": `font-weight="bold" fill="#ff7b72"`,
		"1;33": `font-weight="bold" fill="#e3b341"`, "1;4;31": `font-weight="bold" fill="#ff7b72" text-decoration="underline"`,
	}
	painted := regexp.MustCompile("\x1b\\[([0-9;]+)m([^\x1b]*)\x1b\\[0m")
	lines, columns := strings.Split(strings.TrimSpace(text), "\n"), 0
	var body strings.Builder
	for i, line := range lines {
		columns = max(columns, utf8.RuneCountInString(painted.ReplaceAllString(line, "$2")))
		line = painted.ReplaceAllStringFunc(html.EscapeString(line), func(span string) string {
			parts := painted.FindStringSubmatch(span)
			return "<tspan " + cmp.Or(looks[parts[1]], `class="plain"`) + ">" + parts[2] + "</tspan>"
		})
		fmt.Fprintf(&body, "<text x=\"%d\" y=\"%d\" xml:space=\"preserve\">%s</text>\n", margin, margin+row*i+14, line)
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%d" fill="#e6edf3" font-size="14" font-family="Menlo, Consolas, 'DejaVu Sans Mono', monospace">`+
		"\n"+`<rect width="100%%" height="100%%" rx="8" fill="#161b22"/>`+"\n%s</svg>\n", cell*float64(columns)+2*margin, row*len(lines)+2*margin, body.String())
}
