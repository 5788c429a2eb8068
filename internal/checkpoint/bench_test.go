//go:build unix

package checkpoint

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// fill copies files of the Go toolchain's source, each copy with content of its own.
func (s *scratch) fill(files int) (names []string) {
	out, err := exec.Command("go", "env", "GOROOT").Output()
	s.must(err)
	source := resolve(strings.TrimSpace(string(out)) + "/src")
	for round := 0; len(names) < files; round++ {
		s.must(filepath.WalkDir(source, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() || len(names) == files || strings.HasPrefix(entry.Name(), ".git") {
				return err
			}
			data, err := os.ReadFile(name)
			names = append(names, fmt.Sprint(round, name[len(source):]))
			s.write(names[len(names)-1], fmt.Sprint("// ", round, "\n", string(data)))
			return err
		}))
	}
	return names
}

// timed runs a whole process, and returns its time and its peak memory in MB.
func (s *scratch) timed(cmd *exec.Cmd) (seconds, memory float64) {
	start := time.Now()
	if out, err := cmd.CombinedOutput(); err != nil {
		s.Fatal(err, string(out))
	}
	seconds, memory = time.Since(start).Seconds(), float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024
	if runtime.GOOS == "darwin" {
		memory /= 1024
	}
	return seconds, memory
}

func (s *scratch) process(task string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], "-test.run=^TestDoomed$")
	cmd.Env = append(os.Environ(), fmt.Sprintf("CHECKPOINT_TEST_DOOMED=%s -1 0 %q %q", task, s.home, s.root))
	return cmd
}

func (s *scratch) git(args ...string) *exec.Cmd {
	cmd, like := exec.Command("git", args...), s.command("git ")
	cmd.Dir, cmd.Env = like.Dir, like.Env
	return cmd
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// BenchmarkCheckpoint times whole processes against git status and a shadow repository. Point TMPDIR at a tmpfs.
func BenchmarkCheckpoint(b *testing.B) {
	const shadowCommit = "export GIT_DIR=~/shadow GIT_WORK_TREE=$PWD; git add -A; git commit -qm step"
	for _, files := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			s := newScratch(b, "git init -q --bare ~/shadow")
			names := s.fill(files)
			shadowFirst, _ := s.timed(s.command(shadowCommit))
			shadowSpace := spaceOf(s.user + "/shadow")
			s.run("cp -R ~/shadow .git; git config core.bare false; git -c pack.window=0 gc -q; git status")
			first, memory := s.timed(s.process("begin"))
			space := s.Usage()
			s.timed(s.process("end"))

			edit := func(i int) { s.write(names[i*7919%files], fmt.Sprint("edit ", i)) }
			var beginStatus, endStatus, beginShadow []float64
			for i := 0; b.Loop(); i += 2 {
				edit(i)
				status, _ := s.timed(s.git("status"))
				shadow, _ := s.timed(s.command(shadowCommit))
				begin, peak := s.timed(s.process("begin"))
				edit(i + 1)
				end, peakEnd := s.timed(s.process("end"))
				beginStatus, endStatus, beginShadow = append(beginStatus, begin/status), append(endStatus, end/status), append(beginShadow, begin/shadow)
				memory = max(memory, peak, peakEnd)
			}
			for unit, value := range map[string]float64{
				"ns/op": 0, "begin/status": median(beginStatus), "end/status": median(endStatus), "begin/shadow": median(beginShadow),
				"first/shadow": first / shadowFirst, "space/shadow": float64(space) / float64(shadowSpace), "peak-MB": memory,
			} {
				b.ReportMetric(value, unit)
			}
		})
	}
}

// BenchmarkManySteps compares a call in a store of many steps with one in a new store, and weighs a step. Give it -benchtime 1000x.
func BenchmarkManySteps(b *testing.B) {
	s := newScratch(b, "true")
	names := s.fill(1000)
	call := func(store *Store, i int) float64 {
		start := time.Now()
		_, err := store.Begin(b.Context(), Call{Key: "k", Project: s.root})
		s.must(err)
		s.write(names[i%len(names)], fmt.Sprint("edit ", i))
		_, err = store.End(b.Context(), s.root, "k", time.Time{})
		s.must(err)
		return time.Since(start).Seconds()
	}
	call(s.Store, 0)
	start := s.Usage()
	for i := 1; b.Loop(); i++ {
		call(s.Store, i)
	}
	b.ReportMetric(float64(s.Usage()-start)/float64(b.N), "B/step")
	var ratios []float64
	for i, fresh := 0, Open(s.user+"/fresh", roomy); i < 40; i += 2 {
		ratios = append(ratios, call(s.Store, b.N+i+1)/call(fresh, b.N+i+2))
	}
	b.ReportMetric(median(ratios), "full/new")
}
