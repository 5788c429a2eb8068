// Package analyzetest runs a harmless program in a scratch folder, and compares
// what it really did there with what the analysis foresaw.
package analyzetest

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/shell"
)

// standIn is a program on the scratch PATH that only notes its arguments.
const standIn = "note"

// leaves finds the ways in which a text could name something outside its folder.
var leaves = regexp.MustCompile("(^|[\\s'\"`=(<>])(~|/[^ ])|\\s/$|\\.\\.[/'\"\\s]|\\.\\.$|HOME")

// Scratch is a project with the files a, b, c.log, d/x, d/y.log, d/sub/z, e/a, e/x, e/d/x and e/d/old, and a link l to d.
type Scratch struct {
	t         *testing.T
	home, dir string
}

// New makes the project, in a home of its own.
func New(t *testing.T) *Scratch {
	home, err := filepath.EvalSymlinks(t.TempDir())
	s := &Scratch{t, home, filepath.Join(home, "project")}
	for i, name := range strings.Fields("a b c.log d/x d/y.log d/sub/z e/a e/x e/d/x e/d/old") {
		path := filepath.Join(s.dir, name)
		// The sizes differ, so that rsync takes no two for the same.
		text := "text of " + name + "\n" + strings.Repeat("more\n", i+2)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644))
	}
	err = errors.Join(err, os.Symlink("d", filepath.Join(s.dir, "l")), os.Mkdir(filepath.Join(home, "bin"), 0o755),
		os.WriteFile(filepath.Join(home, "bin", standIn), []byte("#!/bin/sh\necho \"$*\" >>\"$HOME/started\"\n"), 0o755))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// Need skips a test that lacks a program, or fails it under HERMA_TEST_ALL.
func Need(t *testing.T, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		if os.Getenv("HERMA_TEST_ALL") != "" {
			t.Fatal(err)
		}
		t.Skip(err)
	}
}

// Machine describes the project to the analysis.
func (s *Scratch) Machine() *shell.Machine {
	return &shell.Machine{Dir: s.dir, Paths: paths.New(paths.Options{Home: s.home, Project: s.dir}), Vars: map[string]string{"HOME": s.home}}
}

// Run gives text to an interpreter in the project, and returns what came of it.
func (s *Scratch) Run(interpreter, flag, text string) Outcome {
	s.t.Helper()
	if leaves.MatchString(text) {
		s.t.Fatalf("%s\nmay name something outside the scratch folder", text)
	}
	before := s.files()
	cmd := exec.CommandContext(s.t.Context(), interpreter, flag, text)
	cmd.Dir = s.dir
	cmd.Env = []string{"HOME=" + s.home, "TMPDIR=" + s.home, "LC_ALL=C", "PATH=" + filepath.Join(s.home, "bin") + ":" + os.Getenv("PATH")}
	if out, err := cmd.CombinedOutput(); err != nil {
		s.t.Fatalf("%s\n%v: %s", text, err, out)
	}
	outcome := Outcome{dir: s.dir, changes: differences(before, s.files())}
	started, _ := os.ReadFile(filepath.Join(s.home, "started")) // missing if nothing was started
	for line := range strings.Lines(string(started)) {
		outcome.started = append(outcome.started, strings.TrimSuffix(line, "\n"))
	}
	return outcome
}

// file is anything but a folder. A link's content is its target.
type file struct {
	content string
	mode    fs.FileMode
}

func (s *Scratch) files() map[string]file {
	all := map[string]file{}
	err := filepath.WalkDir(s.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		f := file{mode: info.Mode()}
		if info.Mode().IsRegular() {
			var data []byte
			data, err = os.ReadFile(path)
			f.content = string(data)
		} else {
			f.content, err = os.Readlink(path)
		}
		all[path] = f
		return err
	})
	if err != nil {
		s.t.Fatal(err)
	}
	return all
}
