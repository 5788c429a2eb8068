//go:build unix

package undo

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/preview/previewtest"
)

var rounds = flag.Int("rounds", 2, "how many random projects each command is tried on")

// The commands run for real. Each stays inside a scratch project, whose links all lead into it too.
var (
	fileCommands = []string{
		"rm -rf a", "rm -r a/ b/sub a/sub", "rm -rf a/* b/.[a-h]*", "rm -f b/*", "rm -rf */sub ?/?", "rm -rf door/", "rm -rf door", "cd a && rm -rf ../b/sub/..//*",
		"rm -rf a && mkdir a", "find a -delete", "find . -name '*.log' -delete", "find a b -type f -size +1k -delete", "find a -empty -delete",
		"find . -mindepth 2 -maxdepth 3 ! -iname 'X*' ! -type d -delete", "find . -name sub -prune -o -type f -exec rm -f {} +",
		"find . -name sub -type d -exec rm -rf {} +", `find b \( -type l -o -mtime +30 \) -delete`, "find -L door -type f -delete",
		"find a -regex '.*o.*' -links 1 -delete", "find . -path './a/sub/*' -newer b/plain -delete",
		"shred -n1 a/plain", "shred -n1 -u a/plain b/plain", "truncate -s 0 a/plain", "truncate -s 2 ?/plain", ": > b/plain; truncate -s 0 a/plain; rm -r a b",
		"rsync -a --delete a/ b/", "rsync -r --delete a/ b", "rsync -a --delete a/sub b", "rsync -a --delete --exclude '*.log' --exclude sub/ a/ b/",
		"rsync -au --delete-after a/ b/",
	}
	gitCommands = []string{
		"git reset --hard", "git reset --hard HEAD~1", "git -C a reset --hard other", "git checkout .", "git checkout -- a", "git checkout other -- a b",
		"git checkout -f other", "git checkout -f -B other HEAD~1", "git switch --discard-changes --detach HEAD~1", "git restore .", "cd a && git restore -SW .",
		"git restore -s other a", "git rm -rf a", "git clean -f", "git clean -fd", "git clean -xdf", "git clean -Xdf", "git clean -Xf", "git clean -f a",
		"cd b && git clean -fd -e 'x*'", "git clean -fd '*.txt'", "git reset --hard && git clean -fd", "git stash drop", "git stash drop 'stash@{1}'", "git stash clear",
		"git branch -D other",
	}
)

func TestUndoBringsEverythingBack(t *testing.T) {
	for i, command := range append(fileCommands, gitCommands...) {
		for round := range *rounds {
			t.Run(fmt.Sprintf("%s/%d", command, round), func(t *testing.T) {
				for _, program := range []string{"git", "rsync", "shred", "truncate"} {
					if strings.Contains(command, program) {
						previewtest.Need(t, program)
					}
				}
				g := &generator{newProject(t, "true"), rand.New(rand.NewPCG(uint64(i), uint64(round))), i >= len(fileCommands)}
				g.build(command)
				g.destroyAndUndo(command, round%2 == 1)
			})
		}
	}
}

func (g *generator) destroyAndUndo(command string, hooked bool) {
	before := g.picture()
	snapshot := g.take(command)
	if snapshot != nil && !snapshot.Complete {
		g.Fatalf("incomplete: %s", snapshot.Reason)
	}
	output, _ := g.Try(command) // it may fail half way, as on a folder that is not empty
	g.Log(output)
	if !hooked {
		g.Must(snapshot.Finish())
	}
	after := g.picture()
	// Through a hook, nothing tells shred's noise from later work.
	options := Options{Force: hooked && strings.HasPrefix(command, "shred -n1 a"), DryRun: true}
	rehearsal, err := g.store.Restore(g.Context(), "", options)
	if errors.Is(err, ErrNothing) {
		g.looksLike(before)
		return
	}
	g.Must(err)
	if !maps.Equal(after, g.picture()) {
		g.Error("the dry run changed something")
	}
	options.DryRun = false
	result := g.restore("", options)
	if !result.Whole() || len(result.Restored) != len(rehearsal.Restored) {
		g.Errorf("restored %q after rehearsing %q; conflicts %q, failures %q", result.Restored, rehearsal.Restored, result.Conflicts, result.Failures)
	}
	g.looksLike(before)
}

type generator struct {
	*project
	*rand.Rand
	forGit bool
}

var oddNames = []string{"x", "X.txt", "y.txt", "out.log", "sub", "sub", ".hidden", "-rf", "two words", "new\nline", "*", "[a]", "é", "日本.log", "100%", `q"\`, ":x"}

func (g *generator) build(command string) {
	for _, dir := range []string{"a", "b"} {
		g.Write(dir+"/plain", "plain "+dir+"\n")
		g.Write(dir+"/sub/seed", dir)
	}
	g.Must(os.Symlink("a", g.Path("door")))
	g.churn()
	if !g.forGit {
		return
	}
	g.Write(".gitignore", "*.log\n")
	g.Run("git init -q && git add -A && git commit -qm one && git checkout -qb other && git config branch.other.description spike")
	g.churn()
	g.Run("git add -A && git commit -qm other --allow-empty && git checkout -q main")
	g.churn()
	g.Run("git add -A && git commit -qm two --allow-empty")
	if strings.Contains(command, "stash") {
		g.Run("for n in 1 2 3; do echo $n >> a/plain && git stash push -qm \"stash $n\"; done")
	}
	g.churn()
	g.Run("git add -A a")
	g.churn()
}

// churn adds, replaces and removes paths at random.
func (g *generator) churn() {
	for range 25 {
		name := []string{"a", "b"}[g.IntN(2)]
		for range 1 + g.IntN(3) {
			if info, err := os.Lstat(g.Path(name)); err != nil || !info.IsDir() {
				break
			}
			name = path.Join(name, oddNames[g.IntN(len(oddNames))])
		}
		if path.Dir(path.Dir(name)) != "." || path.Base(name) != "sub" {
			g.Must(os.RemoveAll(g.Path(name)))
			g.make(name)
		}
	}
}

func (g *generator) make(name string) {
	full := g.Path(name)
	switch kind := g.IntN(14); {
	case kind == 0:
	case kind < 4:
		g.Must(os.Mkdir(full, 0o700))
		g.Must(os.Chmod(full, []fs.FileMode{0o755, 0o700, 0o775}[g.IntN(3)]))
	case kind == 4:
		target, err := filepath.Rel(filepath.Dir(full), g.Path([]string{"b/sub", "a/plain", "nowhere"}[g.IntN(3)]))
		g.Must(err)
		g.Must(os.Symlink(target, full))
	case kind == 5 && !g.forGit:
		g.Must(unix.Mkfifo(full, 0o640))
	default:
		g.Write(name, strings.Repeat(fmt.Sprint(g.Uint32(), "\n"), []int{0, 1, 1, 300}[g.IntN(4)]))
		g.Must(os.Chmod(full, []fs.FileMode{0o644, 0o755, 0o400}[g.IntN(3)]))
		then := time.Now().Add(-time.Duration(g.Int64N(int64(60 * 24 * time.Hour))))
		g.Must(os.Chtimes(full, then, then))
	}
}
