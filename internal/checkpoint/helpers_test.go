//go:build unix

package checkpoint

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

var roomy = Limits{MaxAge: time.Hour, MaxTotalBytes: 8 << 30, MaxFileBytes: 1 << 30}

// scratch is a project with a home and a store of its own. What runs in it stays in it.
type scratch struct {
	testing.TB
	*Store
	root, user string
}

func newScratch(t testing.TB, setup string) *scratch {
	t.Helper()
	dir := resolve(t.TempDir())
	s := &scratch{t, Open(dir+"/home/.hermes", roomy), dir + "/project", dir + "/home"}
	s.must(os.Mkdir(s.root, 0o755))
	s.must(os.Mkdir(s.user, 0o700))
	t.Cleanup(func() { _ = exec.Command("chmod", "-R", "u+rwx", dir).Run() })
	s.run(setup)
	return s
}

func lack(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("HERMA_TEST_ALL") != "" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

func (s *scratch) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scratch) command(script string) *exec.Cmd {
	if _, err := exec.LookPath("git"); err != nil && strings.Contains(script, "git ") {
		lack(s, "git is not installed")
	}
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = s.root
	cmd.Env = []string{"HOME=" + s.user, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=t", "GIT_AUTHOR_EMAIL=t@example.com",
		"GIT_COMMITTER_NAME=t", "GIT_COMMITTER_EMAIL=t@example.com", "GIT_CONFIG_COUNT=2", "GIT_CONFIG_KEY_0=init.defaultBranch", "GIT_CONFIG_VALUE_0=main",
		"GIT_CONFIG_KEY_1=gc.auto", "GIT_CONFIG_VALUE_1=0"}
	return cmd
}

func (s *scratch) run(script string) string {
	s.Helper()
	out, err := s.command(script).CombinedOutput()
	if err != nil {
		s.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func (s *scratch) path(name string) string {
	if rest, ok := strings.CutPrefix(name, "~"); ok {
		return s.user + rest
	}
	return s.root + "/" + name
}

func (s *scratch) write(name, content string) {
	s.Helper()
	s.must(os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
	s.must(os.WriteFile(s.path(name), []byte(content), 0o644))
}

func (s *scratch) holds(name, want string) {
	s.Helper()
	got, err := os.ReadFile(s.path(name))
	if err != nil {
		got = []byte("<missing>")
	}
	if string(got) != want {
		s.Errorf("%s holds %.80q, want %.80q", name, got, want)
	}
}

// begin opens a call of an agent, whose key is the command.
func (s *scratch) begin(agent, command string, names ...string) *Checkpoint {
	s.Helper()
	call := Call{Key: command, Project: s.root, Agent: agent, Session: agent, Command: command}
	for _, name := range names {
		call.Paths = append(call.Paths, s.path(name))
	}
	kept, err := s.Begin(s.Context(), call)
	s.must(err)
	return kept
}

func (s *scratch) end(key string) Outcome {
	s.Helper()
	outcome, err := s.End(s.Context(), s.root, key, time.Time{})
	s.must(err)
	return outcome
}

func (s *scratch) step(command string, names ...string) Outcome {
	s.Helper()
	s.begin("agent", command, names...)
	s.run(command)
	return s.end(command)
}

func (s *scratch) try(which Selection, options Options) *Result {
	s.Helper()
	which.Project = s.root
	result, err := s.Undo(s.Context(), which, options)
	s.must(err)
	return result
}

func (s *scratch) whole(result *Result) *Result {
	s.Helper()
	if !result.Whole() {
		s.Fatalf("%s: conflicts %q, failures %q", result.Step.Command, result.Conflicts, result.Failures)
	}
	return result
}

func (s *scratch) undo() *Result { s.Helper(); return s.whole(s.try(Selection{}, Options{})) }

func (s *scratch) redo() {
	s.Helper()
	result, err := s.Redo(s.Context(), s.root, Options{})
	s.must(err)
	s.whole(result)
}

func (s *scratch) list() []Step {
	s.Helper()
	steps, err := s.List(s.Context(), s.root)
	s.must(err)
	return steps
}

func (s *scratch) equal(got any, want string) {
	s.Helper()
	if text := strings.ReplaceAll(fmt.Sprint(got), s.root+"/", ""); text != want {
		s.Errorf("got %s, want %s", text, want)
	}
}

// picture is all that a restore must bring back, by path. It leaves out the times of folders, which change when anything in them does.
type picture map[string]string

func (s *scratch) picture() picture {
	s.Helper()
	seen, firstName := picture{}, map[uint64]string{}
	s.must(filepath.Walk(s.root, func(name string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		short := strings.TrimPrefix(name, s.root+"/")
		if info.Name() == ".git" {
			seen[short] = s.run("cd '" + filepath.Dir(name) + "'; export GIT_OPTIONAL_LOCKS=0; git ls-files -s; git status --porcelain -b; git for-each-ref; " +
				"git stash list --format='%H %gs'; git config --local -l | sort; git rev-parse -q --verify MERGE_HEAD || true; git fsck --no-dangling")
			if info.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		stat := info.Sys().(*syscall.Stat_t)
		text := fmt.Sprint(info.Mode(), stat.Uid)
		if !info.IsDir() {
			target, _ := os.Readlink(name)
			text += fmt.Sprint(" ", info.ModTime().UnixNano(), " ", target)
		}
		if info.Mode().IsRegular() {
			content, err := os.ReadFile(name)
			s.must(err)
			text += fmt.Sprintf("%x %q", sha256.Sum256(content), firstName[stat.Ino])
			firstName[stat.Ino] = short
		}
		seen[short] = text
		return nil
	}))
	return seen
}

func (s *scratch) looksLike(want picture) {
	s.Helper()
	got := s.picture()
	all := maps.Clone(want)
	maps.Copy(all, got)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if got[name] != want[name] {
			s.Errorf("%q is\n%s\nand should be\n%s", name, got[name], want[name])
		}
	}
	if s.Failed() {
		s.FailNow()
	}
}
