//go:build unix

package checkpoint

import (
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/checkpoint/objects"
)

var rounds = flag.Int("rounds", 6, "how many random histories each property is tried on")

// The commands run for real, and may fail half way. Each stays inside a scratch project, whose links all lead into it too.
var (
	fileCommands = []string{
		"rm -rf a", "rm -rf a/* b/.[a-h]*", "rm -rf a && mkdir a", "rm -rf a && echo file > a", "find . -name '*.log' -delete", "find a -empty -delete",
		"mv a c && mv b a && mv c b", "cp -a a/. b/", "truncate -s 2 ?/plain", "chmod -R g+w a", "chmod 710 b; echo x >> a/plain", "rm -rf b && ln -s a b",
	}
	gitCommands = []string{
		"git reset --hard", "git reset --hard HEAD~1", "git checkout -f other", "git checkout -f main", "git checkout -f -B other HEAD~1", "git restore -SW .",
		"git switch --discard-changes --detach HEAD~1", "git rm -rf a", "git clean -xdf", "git stash -u", "git stash drop", "git stash clear", "git branch -D other",
		"git add -A", "git add -A && git commit -m more", "git add -A && git commit --amend -m amended", "git merge other", "git tag v$$", "git pack-refs --all",
		"git reflog expire --expire=now --all && git gc --prune=now", "git status", "git update-index --index-version 4 && git add -N .",
	}
)

func TestUndoAndRedoReachEveryPoint(t *testing.T) {
	for seed := range uint64(2 * *rounds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			g := &generator{newScratch(t, "true"), rand.New(rand.NewPCG(seed, 15)), seed%2 == 1}
			g.build()
			points, ids := []picture{g.picture()}, []string{}
			for range 8 {
				if step := g.act(); step != nil {
					points, ids = append(points, g.picture()), append(ids, step.ID)
				} else {
					g.looksLike(points[len(points)-1])
				}
			}
			g.must(g.Prune(t.Context()))
			g.travel(points, ids)
		})
	}
}

func (g *generator) travel(points []picture, ids []string) {
	last := len(ids)
	for i := last; i > 0; i-- {
		rehearsal := g.try(Selection{}, Options{DryRun: true})
		if result := g.undo(); result.Step.ID != ids[i-1] || result.Files != rehearsal.Files {
			g.Errorf("undid %+v after rehearsing %+v", result, rehearsal)
		}
		g.looksLike(points[i-1])
	}
	g.must(g.Prune(g.Context()))
	for i := range last {
		g.redo()
		g.looksLike(points[i+1])
	}
	for _, i := range g.Perm(last)[:min(last, 3)] {
		g.whole(g.try(Selection{ID: ids[i]}, Options{To: true}))
		g.looksLike(points[i])
		g.redo()
		g.looksLike(points[last])
	}
}

type generator struct {
	*scratch
	*rand.Rand
	forGit bool
}

func (g *generator) build() {
	for _, dir := range []string{"a", "b"} {
		g.write(dir+"/plain", "plain "+dir+"\n")
	}
	g.churn(25)
	if g.forGit {
		g.write(".gitignore", "*.log\n")
		g.run("git init -q && git add -A && git commit -qm one && git checkout -qb other")
		g.churn(10)
		g.run("git add -A && git commit -qm other --allow-empty && git checkout -q main")
		g.churn(10)
		g.run("git add -A && git commit -qm two --allow-empty && for n in 1 2; do echo $n >> .gitignore && git stash push -q; done")
		g.churn(10)
	}
}

// act takes one step, of which the store is told nothing.
func (g *generator) act() *Step {
	g.begin("agent", "./unreadable")
	commands := fileCommands
	if g.forGit && g.IntN(4) > 0 {
		commands = gitCommands
	}
	if g.IntN(3) == 0 {
		g.churn(1 + g.IntN(12))
	} else {
		command := commands[g.IntN(len(commands))]
		out, _ := g.command(command).CombinedOutput()
		g.Logf("%s\n%.200s", command, out)
	}
	if g.IntN(2) == 0 {
		g.editUnseen()
	}
	g.write("step", fmt.Sprint(g.Uint64())) // so that a step which only sets times is one too
	return g.end("./unreadable").Step
}

// editUnseen changes a file, and keeps its size, its modification time and its inode.
func (g *generator) editUnseen() {
	name := g.path([]string{"a/plain", "b/plain", "a/x", "b/x"}[g.IntN(4)])
	info, err := os.Lstat(name)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 || info.Mode()&0o200 == 0 {
		return
	}
	f, err := os.OpenFile(name, os.O_WRONLY, 0)
	g.must(err)
	_, err = f.WriteAt([]byte{byte('A' + g.IntN(26))}, g.Int64N(info.Size()))
	g.must(err)
	g.must(f.Close())
	g.must(os.Chtimes(name, info.ModTime(), info.ModTime()))
}

var oddNames = []string{"x", "x", "y.txt", "out.log", "sub", "sub", ".hidden", "-rf", "two words", "new\nline", "*", "é", "日本.log", "100%", `q"\`, "sub-", "sub.d"}

// churn adds, replaces and removes paths at random.
func (g *generator) churn(times int) {
	for range times {
		name := []string{"a", "b"}[g.IntN(2)]
		for range 1 + g.IntN(3) {
			if info, err := os.Lstat(g.path(name)); err != nil || !info.IsDir() {
				break
			}
			name = path.Join(name, oddNames[g.IntN(len(oddNames))])
		}
		g.must(os.RemoveAll(g.path(name)))
		g.make(name)
	}
}

func (g *generator) make(name string) {
	full := g.path(name)
	switch kind := g.IntN(14); {
	case kind == 0:
	case kind < 5:
		g.must(os.Mkdir(full, 0o700))
		g.must(os.Chmod(full, []fs.FileMode{0o755, 0o700, 0o775}[g.IntN(3)]))
	case kind == 5:
		g.must(os.Symlink([]string{"sub", "plain", "nowhere"}[g.IntN(3)], full))
	case kind == 6 && !g.forGit:
		g.must(unix.Mkfifo(full, 0o640))
	default:
		size := []int{0, 1, 20, 20, 20, 5000, objects.ChunkSize, objects.ChunkSize + 1, 2 * objects.ChunkSize}[g.IntN(9)]
		g.write(name, strings.Repeat(fmt.Sprintf("%016x\n", g.Uint64()), size/17+1)[:size])
		g.must(os.Chmod(full, []fs.FileMode{0o644, 0o755, 0o400}[g.IntN(3)]))
		then := time.Now().Add(-time.Duration(g.Int64N(int64(60 * 24 * time.Hour))))
		g.must(os.Chtimes(full, then, then))
	}
}
