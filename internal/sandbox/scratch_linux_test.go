package sandbox_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/backend/backendtest"
	"github.com/herma-guard/herma/internal/backend/local"
	"github.com/herma-guard/herma/internal/sandbox"
	"github.com/herma-guard/herma/internal/sandbox/confine"
	"github.com/herma-guard/herma/internal/sandbox/need"
	"github.com/herma-guard/herma/internal/setting"
)

const (
	secret   = "made-up-secret"
	original = "original\n"
	// daemon is an ordinary account that every Linux has. ssh needs one with a name.
	daemon = 1
)

// TestMain lets the test binary stand in for herma, and for tools that a
// machine may lack. It does nothing for the sandbox's second stage.
func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "tool" {
		if err := tool(os.Args[2], os.Args[3:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	os.Exit(m.Run())
}

func herma(level setting.Sandbox, text string) error {
	dir, _ := os.Getwd()
	b, err := local.New(local.Options{Home: os.Getenv("HOME"), Dir: dir, Sandbox: level, SandboxExplicit: level != ""})
	if err != nil {
		return err
	}
	defer b.Close()
	info, _ := b.Info(context.Background())
	fmt.Println(info.Sandbox, info.SandboxNote)
	_, err = b.Run(context.Background(), backend.Command{Text: text, Env: []string{"PATH=" + os.Getenv("PATH")}, Stdout: os.Stdout, Stderr: os.Stderr})
	return err
}

// TestAsOrdinaryUser runs all the other tests again without root.
func TestAsOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		return // they already are
	}
	dir := scratchDir(t)
	program := filepath.Join(dir, "test")
	data, err := os.ReadFile("/proc/self/exe")
	must(t, err)
	must(t, os.WriteFile(program, data, 0o755))
	must(t, os.WriteFile(dir+"/roots.conf", []byte("User from-roots-file\n"), 0o644))
	must(t, os.Chown(dir, daemon, daemon))
	cmd := exec.Command(program, "-test.v")
	cmd.Dir = dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "HERMA_TEST_ALL=" + os.Getenv("HERMA_TEST_ALL"),
		"ROOTS_SSH_CONFIG=" + dir + "/roots.conf", "GORACE=atexit_sleep_ms=0",
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: daemon, Gid: daemon}}
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &out
	if err := cmd.Start(); err != nil {
		backendtest.Skip(t, "cannot become another user: "+err.Error())
	}
	t.Parallel() // the others go on meanwhile
	if err := cmd.Wait(); err != nil || !strings.Contains(out.String(), "TestProtectedFilesHold") {
		t.Errorf("%v\n%s", err, &out)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// scratchDir has a short name, for sockets, and others can enter it.
func scratchDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "box")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	must(t, os.Chmod(dir, 0o755))
	return dir
}

// scratch is a made-up home with a project in it.
type scratch struct {
	*testing.T
	home    string
	options local.Options
	paths   paths.Options
	env     []string
	needs   need.Set
}

func newScratch(t *testing.T, level setting.Sandbox) *scratch {
	home := scratchDir(t) + "/home"
	self, err := os.Executable()
	must(t, err)
	s := &scratch{
		T: t, home: home,
		options: local.Options{Home: home, Dir: home + "/project", Sandbox: level},
		paths:   paths.Options{Home: home, Project: home + "/project"},
		env:     []string{"PATH=" + os.Getenv("PATH"), "SELF=" + self, "GORACE=atexit_sleep_ms=0"},
	}
	box, err := sandbox.New(sandbox.Options{Paths: paths.New(s.paths)})
	must(t, err)
	if confine.LandlockABI() < 2 || box.Status().Level != setting.SandboxProtect && !strings.Contains(box.Status().Note, "no namespaces here") {
		backendtest.Skip(t, "this machine lacks Landlock or namespaces: "+box.Status().Note)
	}
	for _, name := range []string{
		".hermes/.env", ".hermes/.env.bak", ".hermes/auth.json", ".hermes/pairing/codes.json", ".hermes/cache/bws_cache.json",
		".hermes/platforms/pairing/codes.json", ".hermes/profiles/work/.env", ".ssh/id_test", ".aws/credentials", ".netrc", ".config/gh/hosts.yml",
	} {
		s.write(name, secret)
	}
	for _, name := range []string{
		".hermes/config.yaml", ".hermes/herma.db", ".hermes/logs/audit", ".hermes/run/x", ".hermes/snapshots/x", ".hermes/skills/a/SKILL.md",
		".hermes/profiles/work/config.yaml", ".hermes/profiles/work/skills/x", ".ssh/id_test.pub", ".bashrc", "project/file",
	} {
		s.write(name, original)
	}
	return s
}

func (s *scratch) write(name, text string) {
	s.Helper()
	name = filepath.Join(s.home, name)
	must(s.T, os.MkdirAll(filepath.Dir(name), 0o700))
	must(s.T, os.WriteFile(name, []byte(text), 0o600))
}

func (s *scratch) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(s.home, name))
	return string(data)
}

func (s *scratch) link(target, name string) {
	s.Helper()
	must(s.T, os.RemoveAll(filepath.Join(s.home, name)))
	must(s.T, os.Symlink(target, filepath.Join(s.home, name)))
}

func (s *scratch) open() (*local.Backend, error) {
	options := s.options
	options.Paths = paths.New(s.paths)
	return local.New(options)
}

func (s *scratch) try(command backend.Command) (status int, output string, err error) {
	s.Helper()
	b, err := s.open()
	must(s.T, err)
	var out bytes.Buffer
	if command.Stdout == nil {
		command.Stdout, command.Stderr = &out, &out
	}
	defer b.Close()
	command.Env, command.Needs = s.env, s.needs
	status, err = b.Run(s.Context(), command)
	return status, out.String(), err
}

// works runs a command that must succeed, with some paths approved.
func (s *scratch) works(text string, approved ...string) string {
	s.Helper()
	status, out, err := s.try(backend.Command{Text: "set -e; " + text, Unprotect: s.inHome(approved)})
	if status != 0 || err != nil {
		s.Errorf("%s: status %d, %v\n%s", text, status, err, out)
	}
	return out
}

// fails runs a command that must start, fail, and show no secret.
func (s *scratch) fails(text string, approved ...string) string {
	s.Helper()
	status, out, err := s.try(backend.Command{Text: text, Unprotect: s.inHome(approved)})
	if status == 0 || status == 127 || err != nil || strings.Contains(out, secret) {
		s.Errorf("%s: status %d, %v\n%s", text, status, err, out)
	}
	return out
}

// outside prepares something without the sandbox.
func (s *scratch) outside(text string) string {
	s.Helper()
	status, out, err := s.try(backend.Command{Text: "set -e; " + text, Unconfined: true})
	if status != 0 || err != nil {
		s.Fatalf("%s: status %d, %v\n%s", text, status, err, out)
	}
	return out
}

func (s *scratch) inHome(names []string) []string {
	var absolute []string
	for _, name := range names {
		absolute = append(absolute, filepath.Join(s.home, name))
	}
	return absolute
}

func (s *scratch) contains(got, want string) {
	s.Helper()
	if !strings.Contains(got, want) {
		s.Errorf("got %q, want it to hold %q", got, want)
	}
}

func require(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			backendtest.Skip(t, program+" is not installed")
		}
	}
}

// onEachKernel runs a test on each way to the full sandbox.
func onEachKernel(t *testing.T, level setting.Sandbox, test func(*scratch)) {
	kernels := map[string]sandbox.Kernel{"as it is": sandbox.AsItIs, "no Landlock": sandbox.WithoutLandlock, "old Landlock": sandbox.WithOldLandlock}
	if os.Geteuid() == 0 {
		kernels["user namespace"] = sandbox.InUserNamespace
	}
	for name, kernel := range kernels {
		t.Run(string(level)+", "+name, func(t *testing.T) {
			sandbox.Pretend(t, kernel)
			test(newScratch(t, level))
		})
	}
}
