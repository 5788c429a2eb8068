package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/display"
	"github.com/herma-guard/herma/internal/guard/gate"
	"github.com/herma-guard/herma/internal/scan/content"
	"github.com/herma-guard/herma/internal/scan/skills"
)

type scanFinding struct {
	File     string         `json:"file"`
	Line     int            `json:"line"`
	Rule     string         `json:"rule"`
	Verdict  action.Verdict `json:"verdict"`
	Severity string         `json:"severity,omitempty"` // in a skill
	Reason   string         `json:"reason"`
	title    string         // of the rule
}

type scanner struct {
	Files    int           `json:"files"`
	Findings []scanFinding `json:"findings"`
	Errors   []string      `json:"errors,omitempty"`
	gate     *gate.Gate
}

func (a *app) scanCommand() *cobra.Command {
	var asSARIF bool
	command := a.withJSON(&cobra.Command{
		Use:   "scan PATH...",
		Short: "Scan context files, skills and scripts",
		Long: "Context files such as AGENTS.md are scanned for prompt injection, scripts with the command rules, and skills with both.\n" +
			"In a folder, shell scripts, context files, skills and the policy in .herma are found by name. A file that is named is always scanned.\n" +
			"Exit status: 0 clean, 3 findings, 2 if something could not be read.",
		Args: cobra.MinimumNArgs(1),
		RunE: given(a.localGate, func(current *gate.Gate, _ *cobra.Command, names []string) error {
			return a.scan(current, names, asSARIF)
		}),
	})
	command.Flags().BoolVar(&asSARIF, "sarif", false, "print SARIF 2.1.0, for code scanning")
	command.MarkFlagsMutuallyExclusive("json", "sarif")
	return command
}

func (a *app) localGate() (*gate.Gate, error) {
	cfg, err := a.load()
	if err != nil {
		return nil, err
	}
	dir, err := workingDir("")
	return gate.New(cfg, gate.Session{Dir: dir}), err
}

func (a *app) scan(current *gate.Gate, names []string, asSARIF bool) error {
	s := scanner{gate: current, Findings: []scanFinding{}}
	s.note(current.Broken)
	for _, path := range names {
		s.scanPath(path)
	}
	var err error
	switch {
	case asSARIF:
		err = printJSON(a.stdout, s.sarif())
	case a.json:
		err = printJSON(a.stdout, s)
	default:
		for _, f := range s.Findings {
			fmt.Fprintln(a.stdout, display.Visible(fmt.Sprintf("%s:%d: %s: %s (%s)", f.File, f.Line, f.Verdict, f.Reason, f.Rule)))
		}
		fmt.Fprintf(a.stdout, "files scanned: %d, findings: %d\n", s.Files, len(s.Findings))
	}
	switch {
	case len(s.Errors) > 0:
		return errors.New(strings.Join(s.Errors, "\n"))
	case err == nil && len(s.Findings) > 0:
		return exit(exitAsk)
	}
	return err
}

func (s *scanner) note(err error) {
	if err != nil {
		s.Errors = append(s.Errors, err.Error())
	}
}

func (s *scanner) add(f scanFinding) {
	if f.Reason = s.gate.Redactor().Redact(f.Reason); len(s.Findings) == 0 || s.Findings[len(s.Findings)-1] != f {
		s.Findings = append(s.Findings, f)
	}
}

func (s *scanner) scanPath(root string) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		s.note(s.scanFile(root))
		return
	}
	s.note(filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		switch path = filepath.Clean(path); {
		case err != nil:
			s.note(err)
		case entry.IsDir() && path != filepath.Clean(root) && slices.Contains([]string{".git", "node_modules", ".venv", "venv"}, entry.Name()):
			return fs.SkipDir
		case entry.IsDir():
			if _, err := os.Stat(filepath.Join(path, skills.Manifest)); err == nil {
				s.note(s.scanSkill(path))
				return fs.SkipDir
			}
		case content.IsContextFile(path) || entry.Type().IsRegular() && (isShellScript(path) || isPolicyFile(path)):
			s.note(s.scanFile(path))
		}
		return nil
	}))
}

func isPolicyFile(path string) bool {
	return filepath.Ext(path) == ".yaml" && slices.Contains(strings.Split(filepath.ToSlash(path), "/"), paths.PolicyFolder)
}

func isShellScript(path string) bool {
	if extension := filepath.Ext(path); extension != "" {
		return extension == ".sh" || extension == ".bash" || extension == ".zsh"
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head := make([]byte, 64)
	n, _ := file.Read(head) // what cannot be read has no first line
	first, _, _ := strings.Cut(string(head[:n]), "\n")
	return strings.HasPrefix(first, "#!") && strings.Contains(strings.TrimSpace(first)+" ", "sh ")
}

func (s *scanner) scanFile(path string) error {
	absolute := s.gate.Abs(s.gate.Session.Dir, path)
	if !s.gate.MayShow(absolute) {
		return fmt.Errorf("%s is not scanned, since it holds secrets", path)
	}
	text, err := skills.ReadText(path)
	if err != nil {
		return err
	}
	s.Files++
	findings, isScript := skills.ScanScript(filepath.Clean(absolute), text, s.gate.Paths)
	slices.SortStableFunc(findings, func(a, b action.Finding) int { return a.Line - b.Line })
	for _, f := range findings {
		file := path
		if f.Script != "" && f.Script != filepath.Clean(absolute) {
			file = f.Script
		}
		s.add(scanFinding{File: file, Line: max(1, f.Line), Rule: f.Rule, Verdict: f.Verdict, Reason: f.Title + ": " + word.Elide(f.Detail), title: f.Title})
	}
	if isScript || slices.Contains(s.gate.Config.Security.TrustedFiles, content.Digest(text)) {
		return nil
	}
	for _, hit := range content.Scan(text) {
		s.add(scanFinding{File: path, Line: hit.Line, Rule: hit.ID, Reason: strings.TrimSuffix("it "+hit.Reason+": "+hit.Text, ": "), title: "Text that " + hit.Reason})
	}
	return nil
}

func (s *scanner) scanSkill(dir string) error {
	report, err := skills.Scan(s.gate.Abs(s.gate.Session.Dir, dir), s.gate.Paths)
	s.Files += len(report.Files)
	for _, f := range report.Findings {
		found := scanFinding{File: filepath.Join(dir, f.File), Line: f.Line, Rule: f.Rule, Severity: string(f.Severity), Reason: f.Reason}
		if f.Severity != skills.Critical {
			found.Verdict = action.Ask
		}
		s.add(found)
	}
	return err
}
