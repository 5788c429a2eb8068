//go:build unix

package remote

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/herma-guard/herma/internal/backend"
)

func TestStreamFindsMarksWhereverWritesEnd(t *testing.T) {
	piece := rapid.SampledFrom([]string{"a", "\036", "\036MA", "\036MARKx;", "\036MARK" + strings.Repeat("1", 30), ";", "\x00"})
	rapid.Check(t, func(t *rapid.T) {
		output := strings.Join(rapid.SliceOf(piece).Draw(t, "output"), "")
		var out bytes.Buffer
		var before Log
		s := newStream("MARK", &before, &out)
		for chunk := range slices.Chunk([]byte("motd\036MARK12;"+output+"\036MARK-3;late"), rapid.IntRange(1, 40).Draw(t, "size")) {
			_, _ = s.Write(chunk)
		}
		if len(s.end) != 1 || <-s.begin != 12 || <-s.end != -3 || out.String() != output || before.String() != "motd" {
			t.Fatalf("got %q after %q", &out, &before)
		}
	})
}

func TestQuoteSurvivesBash(t *testing.T) {
	var all []byte
	for c := 1; c < 256; c++ {
		all = append(all, byte(c), '1')
	}
	for _, locale := range []string{"C", "C.UTF-8"} {
		cmd := exec.Command("sh", "-c", ShellLine(bash("printf %s "+quote(string(all)))))
		cmd.Env = []string{"LC_ALL=" + locale, "PATH=" + os.Getenv("PATH")}
		if got, err := cmd.Output(); !bytes.Equal(got, all) {
			t.Errorf("%s: %q, %v", locale, got, err)
		}
	}
}

// here is a Place on this machine whose input ends after limit bytes, if that is set.
type here struct {
	dir   string
	limit int64
}

func (*here) Check(context.Context) (string, error) { return "", nil }
func (*here) Start(context.Context) error           { return nil }
func (*here) Stop(context.Context) error            { return nil }
func (h *here) Traits() Traits                      { return Traits{Name: "here", Dir: h.dir} }

func (h *here) Exec(ctx context.Context, process Process) error {
	if h.limit > 0 {
		process.Stdin = io.LimitReader(process.Stdin, h.limit)
	}
	cmd := exec.CommandContext(ctx, process.Args[0], process.Args[1:]...)
	cmd.Env = []string{"HOME=" + h.dir, "PATH=" + os.Getenv("PATH")}
	return RunProgram(ctx, cmd, process)
}

func TestWhatIsCutShortHasNoEffect(t *testing.T) {
	dir := t.TempDir()
	b := New(&here{dir: dir, limit: 20_000}, Options{})
	defer b.Close()
	if _, err := b.Run(t.Context(), backend.Command{Text: ": >ran #" + strings.Repeat("x", 30_000)}); !errors.Is(err, errNotBegun) {
		t.Errorf("Run = %v", err)
	}
	if err := WriteFile(t.Context(), b, dir+"/file", make([]byte, 30_000)); err == nil || !strings.Contains(err.Error(), "cut short") {
		t.Errorf("WriteFile = %v", err)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestBadCommandsAreRefused(t *testing.T) {
	for _, command := range []backend.Command{
		{Dir: "relative"}, {Dir: "/a\x00"}, {Env: []string{"A"}}, {Env: []string{"=a"}}, {Env: []string{"1A=a"}},
		{Env: []string{"A;B=a"}}, {Env: []string{"A[$(b)]C=a"}}, {Env: []string{"A=\x00"}},
	} {
		if validate(command) == nil {
			t.Errorf("accepted %+v", command)
		}
	}
}

func TestCloseEndsWhatRuns(t *testing.T) {
	b := New(&here{dir: t.TempDir()}, Options{})
	pid, closed := "", make(chan error)
	_, err := b.Run(t.Context(), backend.Command{Text: "echo $$; exec sleep 50", Stdout: writerFunc(func(data []byte) (int, error) {
		pid = strings.TrimSpace(string(data))
		go func() { closed <- b.Close() }()
		return len(data), nil
	})})
	if closeErr := <-closed; err == nil || !strings.Contains(err.Error(), "is closed") || closeErr != nil {
		t.Errorf("Run = %v, Close = %v", err, closeErr)
	}
	if exec.Command("sh", "-c", "kill -0 "+pid).Run() == nil {
		t.Error("the command still runs")
	}
	if _, err := b.Info(t.Context()); err == nil {
		t.Error("Info succeeded after Close")
	}
}

func TestOpenFoldersHaveAPrivateParent(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(os.Chmod(dir, 0o755), MakeFolders(dir, 0o777, "home")); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("got %v, %v", info, err)
	}
}

func TestLinksAreNotMounted(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink(t.TempDir(), filepath.Join(dir, "home")); err != nil {
		t.Fatal(err)
	}
	if err := MakeFolders(dir, 0o777, "home"); err == nil {
		t.Error("a link was accepted")
	}
}
