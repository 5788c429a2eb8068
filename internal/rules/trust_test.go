package rules

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/shell"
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
		"live.sh":  "travis env clear -r shop-prod\n", "staging.sh": "travis env clear -r shop-staging\n",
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
	for command, want := range map[string]action.Verdict{
		"./configure": action.Allow, "npm run clean": action.Allow, "./wrap.sh ls": action.Allow,
		"./changed.sh": action.Ask, "bash new.sh": action.Ask, "echo ls >> configure; ./configure": action.Ask, "./outside.sh": action.Ask,
		"./branch.sh": action.Ask, "./wrap.sh rm -r src": action.Ask,
		"npm run fresh": action.Ask, "psql -f drop.sql": action.Ask, "./db.sh status": action.Allow,
		"./live.sh": action.Ask, "./staging.sh": action.Allow,
		"npm ci": action.Ask, "npm ci --ignore-scripts": action.Allow, "npm install left-pad": action.Allow,
		"git checkout -B kept HEAD~1": action.Ask, "git switch -C kept HEAD~1": action.Ask, "git checkout -B other HEAD": action.Allow,
		"git checkout -B ahead": action.Ask, "git branch -M kept ahead": action.Ask, "git branch -f ahead": action.Ask,
		"git checkout -B kept": action.Allow, "git branch -f kept ahead": action.Allow, "git branch -M ahead kept": action.Allow,
		"git nah": action.Ask, "git st": action.Allow, "git lfs pull": action.Allow, "git config alias.x '!reboot' && git x": action.Block,
		`git config alias.ac 'commit -am' && git ac "$(date)"`: action.Allow,
		"git update-ref refs/heads/ahead kept":                 action.Ask, "git worktree add -B ahead ../x": action.Ask, "git worktree add -B new ../x": action.Allow,
		"make -j 4": action.Allow, "make clean": action.Allow, "make wipe": action.Block, "make -n wipe": action.Allow, "cd / && make -C " + dir + " again": action.Block,
		"make -f new.mk": action.Allow, "make -f new.mk clean": action.Ask, "make -f made.mk": action.Allow, `printf 'a:\n\treboot' > makefile; make`: action.Block,
		". ./floor.sh": action.Block, "echo reboot > x; sh x": action.Block,
	} {
		if findings := builtin.Judge(shell.Analyze(command, machineAt(dir)), Settings{}); action.Strictest(findings) != want {
			t.Errorf("%s: got %v, want %v", command, ids(findings), want)
		}
	}
}

func TestAProjectAmongInstalledProgramsIsNotInstalled(t *testing.T) {
	site := shell.Site{Paths: paths.New(paths.Options{Home: "/home/ada", Project: "/usr/src/app"})}
	for name, want := range map[string]bool{"/usr/src/app/new.sh": false, "/usr/src/app/node_modules/.bin/tsc": true, "/usr/bin/ldd": true} {
		if got := isInstalled(&site, name); got != want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestAGitThatDoesNotAnswerIsNoAllow(t *testing.T) {
	dir := paths.Resolve(t.TempDir(), true)
	if err := os.WriteFile(filepath.Join(dir, "git"), []byte("#!/bin/sh\nexit 3\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	for command, want := range map[string]action.Verdict{"git nah": action.Ask, "git checkout -B side": action.Ask, "git status": action.Allow} {
		if findings := builtin.Judge(shell.Analyze(command, machineAt(dir)), Settings{}); action.Strictest(findings) != want {
			t.Errorf("%s: got %v, want %v", command, ids(findings), want)
		}
	}
}
