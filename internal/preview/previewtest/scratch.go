// Package previewtest gives tests a scratch project in which to judge commands and run them.
package previewtest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/shell"
	"github.com/herma-guard/herma/internal/rules"
)

// Scratch is a project and a home beside it, both in a temporary folder.
type Scratch struct {
	testing.TB
	Dir, Home string
}

// New makes an empty project, and points HOME at the scratch home.
func New(t testing.TB) *Scratch {
	t.Helper()
	Need(t, "bash")
	root, err := filepath.EvalSymlinks(t.TempDir())
	s := &Scratch{TB: t, Dir: filepath.Join(root, "project"), Home: filepath.Join(root, "home")}
	s.Must(err)
	s.Must(os.Mkdir(s.Dir, 0o755))
	s.Must(os.Mkdir(s.Home, 0o755))
	s.Must(os.WriteFile(filepath.Join(s.Home, ".gitconfig"),
		[]byte("[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\ntemplateDir =\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"), 0o600))
	t.Setenv("HOME", s.Home)
	t.Setenv("XDG_CONFIG_HOME", s.Home)
	return s
}

// Need skips a test for want of a program, unless HERMA_TEST_ALL is set.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Lack(t, program+" is not installed")
		}
	}
}

// Lack skips a test, unless HERMA_TEST_ALL is set.
func Lack(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("HERMA_TEST_ALL") == "1" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// Must ends the test on an error.
func (s *Scratch) Must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// Path returns the absolute form of a path in the project.
func (s *Scratch) Path(name string) string { return filepath.Join(s.Dir, name) }

// Write makes a file, and the folders above it.
func (s *Scratch) Write(name, content string) {
	s.Helper()
	s.Must(os.MkdirAll(filepath.Dir(s.Path(name)), 0o755))
	s.Must(os.WriteFile(s.Path(name), []byte(content), 0o644))
}

// Read returns a file's content, or "<missing>".
func (s *Scratch) Read(name string) string {
	content, err := os.ReadFile(s.Path(name))
	if err != nil {
		return "<missing>"
	}
	return string(content)
}

// Try runs a command in the project. Git cannot see a repository above it.
func (s *Scratch) Try(command string) (output string, err error) {
	cmd := exec.Command("bash", "-c", command)
	cmd.Dir = s.Dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.Home, "LC_ALL=C.UTF-8", "GIT_CONFIG_NOSYSTEM=1", "GIT_OPTIONAL_LOCKS=0",
		"GIT_CEILING_DIRECTORIES=" + filepath.Dir(s.Dir)}
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

// Run is [Scratch.Try] for a command that must succeed.
func (s *Scratch) Run(command string) string {
	s.Helper()
	output, err := s.Try(command)
	if err != nil {
		s.Fatalf("%s: %v\n%s", command, err, output)
	}
	return output
}

// Analyze reads a command as if it ran in the project.
func (s *Scratch) Analyze(command string) []*shell.Report {
	machine := &shell.Machine{Dir: s.Dir, Paths: paths.New(paths.Options{Home: s.Home, Project: s.Dir}), Vars: map[string]string{"HOME": s.Home}}
	return []*shell.Report{shell.Analyze(command, machine)}
}

// Judge returns the findings for a command in the project. It does not run it.
func (s *Scratch) Judge(command string) []action.Finding {
	return rules.Builtin().Judge(s.Analyze(command)[0], rules.Settings{})
}

// MakeHostile has the project's repository name a program wherever its
// configuration can. The program only makes the file whose path is returned.
func (s *Scratch) MakeHostile() (marker string) {
	s.Helper()
	marker, program := filepath.Join(s.Home, "marker"), filepath.Join(s.Home, "program")
	s.Must(os.WriteFile(program, []byte("#!/bin/sh\ntouch \"$HOME/marker\"\nexit 1\n"), 0o755))
	s.Run(`mkdir -p .git/hooks .git/info
		printf '* filter=plain diff=plain\n*.go filter=Odd=name\n' > .git/info/attributes
		git ls-files -z | xargs -0 touch -ch
		for hook in reference-transaction post-index-change post-checkout pre-auto-gc; do cp ~/program .git/hooks/$hook; done
		for key in core.fsmonitor core.pager core.alternateRefsCommand core.sshCommand diff.external diff.plain.textconv gpg.program \
			filter.plain.clean filter.plain.smudge filter.Odd=name.process; do
			git config -f .git/included "$key" ~/program
		done
		git config filter.plain.required true && git config log.showSignature true && git config include.path included`)
	return marker
}
