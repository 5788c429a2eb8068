package rules

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/herma-guard/herma/internal/inspect"
	"github.com/herma-guard/herma/internal/inspect/paths"
	"github.com/herma-guard/herma/internal/inspect/shell"
)

// The scripts are only read, never run.
func TestHowFarAScriptIsTrusted(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil && os.Getenv("HERMA_TEST_ALL") == "" {
		t.Skip("git is not installed")
	}
	dir := paths.Resolve(t.TempDir(), true)
	write := func(files map[string]string) {
		for name, text := range files {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	const routine = "rm -rf build \"$OUT\"\neval \"$CC\"\ngit reset --hard\n"
	write(map[string]string{
		"configure": routine, "changed.sh": routine, "outside.sh": "rm -rf ~/work\n", "floor.sh": "reboot\n", "branch.sh": "if x; then reboot; fi\n",
		"wrap.sh": "exec \"$@\"\n", "package.json": `{"scripts": {"clean": "rm -rf dist", "fresh": "tsc && prisma migrate reset", "postinstall": "sh new.sh"}}`,
		"Makefile": "all:\n\t$(Q)echo $(if a,b\nclean:\n\trm -rf dist\nwipe: clean\n\t$(RM) -r $(HOME)\nagain:\n\t$(MAKE) again wipe\n",
		"drop.sql": "drop table users;\n", "db.sh": "case $1 in reset) dropdb app;; esac\n",
	})
	commit := exec.Command("sh", "-c", "git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm first && git branch kept && "+
		"git config alias.nah 'reset --hard' && git config alias.st status && git checkout -qb ahead && git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m second && git checkout -q -")
	commit.Dir, commit.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir}
	if out, err := commit.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	write(map[string]string{"changed.sh": routine + "ls\n", "new.sh": routine,
		"new.mk": "OBJS = $(patsubst %.c,%.o,$(wildcard *.c))\nall:\n\t$(Q)cc $(FLAGS)\n\trm -f $(OBJS)\nclean:\n\trm -rf data\n", "made.mk": "# Generated\na:\n\trm -rf obj\n"})
	for command, want := range map[string]inspect.Verdict{
		"./configure": inspect.Allow, "npm run clean": inspect.Allow, "./wrap.sh ls": inspect.Allow,
		"./changed.sh": inspect.Ask, "bash new.sh": inspect.Ask, "echo ls >> configure; ./configure": inspect.Ask, "./outside.sh": inspect.Ask,
		"./branch.sh": inspect.Ask, "./wrap.sh rm -r src": inspect.Ask,
		"npm run fresh": inspect.Ask, "psql -f drop.sql": inspect.Ask, "./db.sh status": inspect.Allow,
		"npm ci": inspect.Ask, "npm ci --ignore-scripts": inspect.Allow, "npm install left-pad": inspect.Allow,
		"git checkout -B kept HEAD~1": inspect.Ask, "git switch -C kept HEAD~1": inspect.Ask, "git checkout -B other HEAD": inspect.Allow,
		"git checkout -B ahead": inspect.Ask, "git branch -M kept ahead": inspect.Ask, "git branch -f ahead": inspect.Ask,
		"git checkout -B kept": inspect.Allow, "git branch -f kept ahead": inspect.Allow, "git branch -M ahead kept": inspect.Allow,
		"git nah": inspect.Ask, "git st": inspect.Allow, "git lfs pull": inspect.Allow, "git config alias.x '!reboot' && git x": inspect.Block,
		`git config alias.ac '!git commit -am' && git ac "$(date)"`: inspect.Allow,
		"git update-ref refs/heads/ahead kept":                      inspect.Ask, "git worktree add -B ahead ../x": inspect.Ask, "git worktree add -B new ../x": inspect.Allow,
		"make -j 4": inspect.Allow, "make clean": inspect.Allow, "make wipe": inspect.Block, "make -n wipe": inspect.Allow, "cd / && make -C " + dir + " again": inspect.Block,
		"make -f new.mk": inspect.Allow, "make -f new.mk clean": inspect.Ask, "make -f made.mk": inspect.Allow, `printf 'a:\n\treboot' > makefile; make`: inspect.Block,
		". ./floor.sh": inspect.Block, "echo reboot > x; sh x": inspect.Block,
	} {
		if findings := Judge(shell.Analyze(command, machineAt("/home/dev", dir)), Settings{}); inspect.Strictest(findings) != want {
			t.Errorf("%s: got %v, want %v", command, ids(findings), want)
		}
	}
}

func TestAGitThatDoesNotAnswerIsNoAllow(t *testing.T) {
	dir := paths.Resolve(t.TempDir(), true)
	if err := os.WriteFile(filepath.Join(dir, "git"), []byte("#!/bin/sh\nexit 3\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	for command, want := range map[string]inspect.Verdict{"git nah": inspect.Ask, "git checkout -B side": inspect.Ask, "git status": inspect.Allow} {
		if findings := Judge(shell.Analyze(command, machineAt("/home/dev", dir)), Settings{}); inspect.Strictest(findings) != want {
			t.Errorf("%s: got %v, want %v", command, ids(findings), want)
		}
	}
}
