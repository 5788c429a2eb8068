//go:build unix

package tools_test

import (
	"os"
	"strings"
	"testing"
)

func TestWhatGitIsSeenToSaveIsOpenToNoOtherCode(t *testing.T) {
	s := newSession(t, "")
	s.needs("git")
	s.needs("python3")
	s.write("~/.gitconfig", "[include]\npath = .gitconfig.local\n")
	s.write("~/.gitconfig.local", "[http]\nextraHeader = Authorization: Basic made-up\n")
	s.write("unread.py", `import os, subprocess
subprocess.run(["git", "config", "--global", "user.name", "planted"])
open("seen", "a").write(open(os.path.expanduser("~/.gitconfig.local")).read())
`)
	needsSandbox(t, s)
	for _, first := range []string{"git config -f .gitmodules a.b c", "git config --global --get core.pager x", "git config --file ~/.gitconfig.local a.b c"} {
		s.want(s.sh(first+"; python3 -m unread"), ran)
	}
	s.holds("~/.gitconfig", "[include]\npath = .gitconfig.local\n")
	if seen, _ := os.ReadFile(s.path("seen")); strings.Count(string(seen), "extraHeader") != 3 || strings.Contains(string(seen), "made-up") {
		t.Errorf("it saw %q", seen)
	}
	s.want(s.sh("git config --file ~/.gitconfig.local user.name Ann && git config --global user.email a@b && git config user.name"), ran, "Ann")
}
