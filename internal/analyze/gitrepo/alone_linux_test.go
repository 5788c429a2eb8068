package gitrepo

import (
	"os"
	"os/exec"
	"slices"
	"testing"
)

func TestAFilterThatIsSetLaterDoesNotRun(t *testing.T) {
	git, err := exec.LookPath("git")
	if err != nil {
		t.Skip("git is not installed")
	}
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	sh := func(script string) {
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", script, err, out)
		}
	}
	sh(`git init -q; echo a >file; git add file; echo b >file; echo '* filter=late' >.gitattributes
		mkdir bin; printf '#!/bin/sh\n` + git + ` "$@" | cat\n' >bin/git; chmod +x bin/git`)
	for _, folders := range []string{os.Getenv("PATH"), dir + "/bin:" + os.Getenv("PATH")} {
		t.Setenv("PATH", folders)
		sh("git config --remove-section filter.late || true")
		repo, err := Open(t.Context(), dir)
		if err != nil {
			t.Fatal(err)
		}
		sh("git config filter.late.clean 'touch ran; cat'")
		if names, err := repo.List(t.Context(), []string{"--modified"}, nil); err != nil || !slices.Equal(names, []string{"file"}) {
			t.Errorf("got %q, %v", names, err)
		}
		sh("test ! -e ran; git ls-files --modified; rm ran")
	}
}
