package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/herma-guard/herma/internal/approval/prompt"
	"github.com/herma-guard/herma/internal/checkpoint"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/preview"
	"github.com/herma-guard/herma/internal/secrets"
)

// fileDiff is one path of herma diff.
type fileDiff struct {
	checkpoint.Mark
	Insertions int    `json:"insertions"`
	Deletions  int    `json:"deletions"`
	Note       string `json:"note,omitempty"`  // what a patch cannot say
	Patch      string `json:"patch,omitempty"` // in git's unified format
}

func (a *app) diffCommand() *cobra.Command {
	var which checkpoint.Selection
	var stat bool
	command := &cobra.Command{
		Use:     "diff [ID] [-- PATH...]",
		Short:   "Show what an agent's step changed",
		Long:    "Shows this project's last step that has not been undone, or the one with this ID.",
		Example: "  herma diff\n  herma diff 3f9c21ab --stat",
		RunE: func(command *cobra.Command, args []string) error {
			if err := selectStep(command, args, &which); err != nil {
				return err
			}
			t, err := a.timeline()
			if err != nil {
				return err
			}
			which.Project = t.project
			files := []fileDiff{} // gathered first, so that the store is not locked while a person reads
			step, damage := t.Diff(command.Context(), which, func(f checkpoint.FileDiff) error {
				if files = append(files, diffOf(f)); stat {
					files[len(files)-1].Patch = ""
				} else if file, _ := a.stdout.(*os.File); file == nil || !term.IsTerminal(int(file.Fd())) {
					files[len(files)-1].Patch = maskedPatch(f, files[len(files)-1].Patch)
				}
				return nil
			})
			switch {
			case errors.Is(damage, checkpoint.ErrNothing):
				return failed(errors.New("there is no step to show; herma undo list shows those that there are"))
			case step.ID == "":
			case a.json:
				err = printJSON(a.stdout, struct {
					Step  checkpoint.Step `json:"step"`
					Files []fileDiff      `json:"files"`
				}{step, files})
			default:
				err = a.paged(func(out io.Writer, style prompt.Style) {
					stepPrinter{out, style, time.Now()}.diff(step, files, stat)
				})
			}
			return cmp.Or(failed(damage), err)
		},
	}
	command.Flags().BoolVar(&stat, "stat", false, "only list the files, with how many lines changed")
	return a.withJSON(command)
}

func diffOf(f checkpoint.FileDiff) fileDiff {
	const kind, folder = 0o170000, 0o040000
	d := fileDiff{Mark: f.Mark, Note: cmp.Or(f.Before.Omitted, f.After.Omitted)}
	name := strings.Trim(f.Path, "/")
	from, to := quoteName("a/"+name), quoteName("b/"+name)
	head := "diff --git " + from + " " + to + "\n"
	switch {
	case f.Before.Mode == 0:
		head, from = head+fmt.Sprintf("new file mode %06o\n", f.After.Mode), "/dev/null"
	case f.After.Mode == 0:
		head, to = head+fmt.Sprintf("deleted file mode %06o\n", f.Before.Mode), "/dev/null"
	case f.Before.Mode != f.After.Mode:
		head += fmt.Sprintf("old mode %06o\nnew mode %06o\n", f.Before.Mode, f.After.Mode)
		d.Note = cmp.Or(d.Note, fmt.Sprintf("mode %o to %o", f.Before.Mode, f.After.Mode))
	}
	switch {
	case cmp.Or(f.Before.Mode, f.After.Mode)&kind == folder && cmp.Or(f.After.Mode, f.Before.Mode)&kind == folder:
		return d // a patch has no way to say it
	case f.Before.Omitted != "" || f.After.Omitted != "":
	case isBinary(f.Before.Content) || isBinary(f.After.Content):
		d.Note = "binary, " + preview.Size(f.Before.Size) + " to " + preview.Size(f.After.Size)
	default:
		body := udiff.Unified(from, to, string(f.Before.Content), string(f.After.Content))
		d.Insertions, d.Deletions = max(0, strings.Count(body, "\n+")-1), strings.Count(body, "\n-")
		d.Patch = head + body
		return d
	}
	d.Patch = head + "Binary files " + from + " and " + to + " differ\n"
	return d
}

// maskedPatch hides a secret file's values from an agent that reads the patch. No hook could: the earlier ones are no longer in the file.
func maskedPatch(f checkpoint.FileDiff, patch string) string {
	if !secrets.IsSecretFile(path.Base(f.Path)) {
		return patch
	}
	values := append(secrets.InFile(string(f.Before.Content)), secrets.InFile(string(f.After.Content))...)
	return secrets.New().With(values...).Redact(patch)
}

func isBinary(content []byte) bool { return bytes.IndexByte(content, 0) >= 0 }

// quoteName quotes a name that a patch could not hold as it is, as git does.
func quoteName(name string) string {
	if utf8.ValidString(name) && !strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsPrint(r) || r == '"' || r == '\\' }) {
		return name
	}
	quoted := []byte{'"'}
	for _, b := range []byte(name) {
		if b < ' ' || b > '~' || b == '"' || b == '\\' {
			quoted = fmt.Appendf(quoted, `\%03o`, b)
		} else {
			quoted = append(quoted, b)
		}
	}
	return string(quoted) + `"`
}

// diff starts with lines that patch and git apply pass over.
func (p stepPrinter) diff(step checkpoint.Step, files []fileDiff, stat bool) {
	fmt.Fprintln(p.out, p.Yellow("step "+step.ID), "", p.Dim(step.Time.Local().Format(time.DateTime)), "", display.Visible(step.Agent))
	if step.Prompt != "" {
		fmt.Fprintln(p.out, "  > "+p.line(step.Prompt, 4))
	}
	fmt.Fprintln(p.out, "  $ "+p.Bold(display.Visible(step.Command)))
	for _, detail := range p.details(checkpoint.Step{Git: step.Git, Complete: step.Complete, Reason: step.Reason, Inexact: step.Inexact, Doubtful: step.Doubtful, Overlapped: step.Overlapped}) {
		fmt.Fprintln(p.out, "  "+detail)
	}
	fmt.Fprintln(p.out)
	width := 0
	for _, f := range files {
		width = min(max(width, utf8.RuneCountInString(f.Path)), 60)
	}
	for _, f := range files {
		if stat || f.Note != "" || f.Patch == "" {
			p.statLine(f, width)
		}
	}
	for _, f := range files {
		p.patch(f.Patch)
	}
}

func (p stepPrinter) statLine(f fileDiff, width int) {
	line := fmt.Sprintf("  %s %-*s", p.op(f.Op, ""), width, display.Visible(f.Path))
	if f.Insertions > 0 {
		line += "  " + p.op("+", fmt.Sprint(f.Insertions))
	}
	if f.Deletions > 0 {
		line += "  " + p.op("-", fmt.Sprint(f.Deletions))
	}
	fmt.Fprintln(p.out, strings.TrimRight(line+"  "+p.Dim(display.Visible(f.Note)), " "))
}

// patch is exact in a pipe. On a terminal, a file's control characters are spelled out.
func (p stepPrinter) patch(patch string) {
	if p.Style == (prompt.Style{}) {
		fmt.Fprint(p.out, patch)
		return
	}
	paint := p.Bold
	for line := range strings.Lines(patch) {
		if strings.HasPrefix(line, "@@") {
			paint = nil
		}
		text := display.Visible(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    "))
		switch {
		case paint != nil:
			text = paint(text)
		case line[0] == '+':
			text = p.Green(text)
		case line[0] == '-':
			text = p.Red(text)
		case line[0] != ' ':
			text = p.Dim(text)
		}
		fmt.Fprintln(p.out, text)
	}
}

// paged writes through the user's pager if the output is a terminal, and the text does not fit on it.
func (a *app) paged(write func(io.Writer, prompt.Style)) error {
	style := prompt.StyleOf(a.stdout)
	file, _ := a.stdout.(*os.File)
	height := 0
	if file != nil && term.IsTerminal(int(file.Fd())) {
		_, height, _ = term.GetSize(int(file.Fd()))
		style.Width = cmp.Or(style.Width, 80)
	}
	var text bytes.Buffer
	write(&text, style)
	if height > 0 && bytes.Count(text.Bytes(), []byte("\n")) >= height {
		pager := exec.Command("sh", "-c", cmp.Or(os.Getenv("PAGER"), "less"))
		pager.Env = append([]string{"LESS=FRX"}, a.environ...)
		pager.Stdin, pager.Stdout, pager.Stderr = bytes.NewReader(text.Bytes()), a.stdout, a.stderr
		signal.Ignore(os.Interrupt) // it is the pager's
		if pager.Run() == nil {
			return nil
		}
	}
	_, err := text.WriteTo(a.stdout)
	return failed(err)
}
