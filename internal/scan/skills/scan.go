package skills

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/rules"
)

// The severities.
const (
	Critical = rules.Critical
	High     = rules.High
	Medium   = rules.Medium
)

// Verdict sums a skill up.
type Verdict string

// The verdicts.
const (
	Dangerous Verdict = "dangerous"
	Caution   Verdict = "caution"
	Safe      Verdict = "safe"
)

// Finding is one suspicious thing in a file.
type Finding struct {
	File     string         `json:"file"`
	Line     int            `json:"line,omitempty"`
	Rule     string         `json:"rule"`
	Severity rules.Severity `json:"severity"`
	Category string         `json:"category"`
	Reason   string         `json:"reason"`
}

// Report is the scan of one skill.
type Report struct {
	Verdict  Verdict   `json:"verdict"`
	Findings []Finding `json:"findings"`
	// Files are those that were scanned, relative to the skill. Only they are installed.
	Files []string `json:"-"`
}

// The limits of an ordinary skill.
const (
	maxFiles     = 50
	maxFileSize  = 256 << 10
	maxSkillSize = 1 << 20
	mostWalked   = 5000
)

// Scan reads every file of the skill in dir.
func Scan(dir string, policy *paths.Policy) (Report, error) {
	dir = paths.Resolve(dir, true)
	s := scan{dir: dir, policy: policy, report: Report{Findings: []Finding{}}, ignored: ignoreList(dir)}
	if err := filepath.WalkDir(dir, s.visit); err != nil {
		return Report{Verdict: Dangerous}, err
	}
	if len(s.report.Files) > maxFiles {
		s.add(".", "too_many_files", Medium, fmt.Sprintf("it has %d files", len(s.report.Files)))
	}
	if s.size > maxSkillSize {
		s.add(".", "oversized_skill", High, fmt.Sprintf("it has %d KB", s.size>>10))
	}
	has := func(severity rules.Severity) bool {
		return slices.ContainsFunc(s.report.Findings, func(f Finding) bool { return f.Severity == severity })
	}
	switch s.report.Verdict = Safe; {
	case has(Critical):
		s.report.Verdict = Dangerous
	case has(High):
		s.report.Verdict = Caution
	}
	return s.report, nil
}

type scan struct {
	dir     string
	policy  *paths.Policy
	ignored []string
	report  Report
	size    int64
}

func (s *scan) add(file, rule string, severity rules.Severity, reason string) {
	s.report.Findings = append(s.report.Findings, Finding{File: file, Rule: rule, Severity: severity, Category: "structure", Reason: reason})
}

// ignoreList returns what a skill asks to have left out. Such files are not installed either, so nothing hides in them.
func ignoreList(dir string) []string {
	patterns := []string{".git", ".DS_Store", "__pycache__"}
	for _, name := range []string{".skillignore", ".clawhubignore"} {
		text, _ := ReadText(filepath.Join(dir, name)) // without one, all is scanned
		for line := range strings.Lines(text) {
			if line = strings.Trim(strings.TrimSpace(line), "/"); line != "" && line[0] != '#' {
				patterns = append(patterns, word.Glob(line))
			}
		}
	}
	return patterns
}

func (s *scan) visit(path string, entry fs.DirEntry, err error) error {
	if err != nil || path == s.dir {
		return err
	}
	name := filepath.ToSlash(path[len(s.dir)+1:])
	if name != Manifest && slices.ContainsFunc(s.ignored, func(p string) bool { return word.Match(p, name) || word.Match(p, entry.Name()) }) {
		if entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	}
	if entry.IsDir() {
		return nil
	}
	if s.report.Files = append(s.report.Files, name); len(s.report.Files) > mostWalked {
		return fmt.Errorf("%s has more than %d files, which no skill needs", s.dir, mostWalked)
	}
	info, err := os.Stat(path)
	switch {
	case !word.Below(paths.Resolve(path, true), s.dir):
		s.add(name, "symlink_escape", Critical, "it is a link that leads out of the skill")
	case err != nil && entry.Type()&fs.ModeSymlink != 0:
		s.add(name, "broken_symlink", Medium, "it is a link to nothing")
	case err != nil:
		return err
	case !info.IsDir():
		s.file(name, info)
	}
	return nil
}

func (s *scan) file(name string, info fs.FileInfo) {
	if s.size += info.Size(); info.Size() > maxFileSize {
		s.add(name, "oversized_file", Medium, fmt.Sprintf("it has %d KB", info.Size()>>10))
	}
	text, err := ReadText(filepath.Join(s.dir, name))
	media := slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp", ".ico", ".pdf", ".ttf", ".otf", ".woff", ".woff2"}, strings.ToLower(filepath.Ext(name)))
	executable := info.Mode()&0o111 != 0
	switch {
	case err != nil && (!media || executable || !info.Mode().IsRegular()):
		s.add(name, "binary_file", Critical, "it cannot be read as text, so it cannot be checked")
	case err == nil:
		if _, isScript := languageOf(name, text); executable && !isScript {
			s.add(name, "unexpected_executable", Medium, "it is executable, but no script")
		}
		s.report.Findings = append(s.report.Findings, scanText(name, text, s.dir, s.policy)...)
	}
}

// Trust is how much is known of where a skill came from.
type Trust string

// The levels of trust.
const (
	Builtin      Trust = "builtin"
	Trusted      Trust = "trusted"
	Community    Trust = "community"
	AgentCreated Trust = "agent-created"
)

// TrustOf returns the level for a source, such as "anthropics/skills".
func TrustOf(source string) Trust {
	source = strings.ToLower(source)
	if source == string(AgentCreated) {
		return AgentCreated
	}
	if word.Within(source, "official") {
		return Builtin
	}
	for _, known := range []string{"openai/skills", "anthropics/skills", "huggingface/skills", "nvidia/skills"} {
		if word.Within(source, known) {
			return Trusted
		}
	}
	return Community
}

// Admits reports whether a skill may be installed. Force is a person's word: it
// lifts a caution, and answers the question about an agent's own skill.
func (t Trust) Admits(verdict Verdict, force bool) bool {
	switch {
	case t == Builtin || verdict == Safe:
		return true
	case verdict == Caution:
		return t != Community || force
	}
	return t == AgentCreated && force
}
