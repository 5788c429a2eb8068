package undo

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/preview"
	"github.com/herma-guard/herma/internal/preview/previewtest"
)

// inOwnMounts runs the test again in a mount namespace that ends with it, and reports whether this is that run.
func inOwnMounts(t *testing.T) bool {
	if os.Getenv("UNDO_TEST_MOUNTS") != "" {
		return true
	}
	cmd := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0", "UNDO_TEST_MOUNTS=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER, Unshareflags: syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	switch out, err := cmd.CombinedOutput(); {
	case cmd.ProcessState == nil || strings.Contains(string(out), "--- SKIP"):
		previewtest.Lack(t, fmt.Sprintf("cannot mount a tmpfs: %v %s", err, out))
	case err != nil:
		t.Errorf("%v\n%s", err, out)
	}
	return false
}

func (p *project) mountSmallDisk(dir string) {
	if err := unix.Mount("tmpfs", dir, "tmpfs", 0, "size=256k"); err != nil {
		p.Skip(err)
	}
	p.Cleanup(func() { _ = unix.Unmount(dir, unix.MNT_DETACH) })
}

func TestStoreOnFullDisk(t *testing.T) {
	if !inOwnMounts(t) {
		return
	}
	p := newProject(t, tree+" && head -c 400000 /dev/urandom > big")
	p.mountSmallDisk(p.Home)
	before := p.picture()

	findings := p.Judge("rm -r big d")
	if can, reason := p.store.Forecast(findings, preview.Assess(t.Context(), findings)); can {
		t.Errorf("the forecast is %v, %q", can, reason)
	}
	partial := p.take("rm -r big d")
	if partial.Complete || !strings.Contains(partial.Reason, "no space") || partial.Files != 2 {
		t.Errorf("with too little room: %+v", partial)
	}
	p.Must(partial.Discard())

	snapshot := p.hooked("rm -r d")
	p.Run("cat /dev/zero > ~/ballast || true")
	if snapshot.Finish() == nil {
		t.Error("Finish hid that the disk is full")
	}
	if _, err := p.store.Take(t.Context(), Command{}, p.Judge("truncate -s 0 f")); err == nil || p.listed() != "rm -r d;" {
		t.Errorf("with no room: %v, and the list is %q", err, p.listed())
	}
	p.undo()
	p.looksLike(before)
}

func TestRestoreOntoFullDisk(t *testing.T) {
	if !inOwnMounts(t) {
		return
	}
	p := newProject(t, "true")
	p.mountSmallDisk(p.Dir)
	p.Run("mkdir d && head -c 80000 /dev/urandom > d/a && head -c 80000 /dev/urandom > f")
	before := p.picture()
	p.guarded("rm -r d; truncate -s 0 f")
	p.Run("head -c 220000 /dev/zero > ballast")
	if result := p.restore("", Options{}); len(result.Failures) != 2 {
		t.Errorf("failures: %q", result.Failures)
	}
	p.holds("d/a", "<missing>")
	p.Run("rm ballast")
	p.undo()
	p.looksLike(before)
}

// BenchmarkSnapshot times a snapshot against the rm -r of the same files. Point TMPDIR at a tmpfs.
func BenchmarkSnapshot(b *testing.B) {
	for _, files := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			p := newProject(b, "true")
			var taking, removing time.Duration
			var heap uint64
			for b.Loop() {
				for i := range files {
					p.Write(fmt.Sprintf("old/%d/%d/%d", i/1000, i/20, i), strings.Repeat("x", 1024))
				}
				peak := watchHeap()
				start := time.Now()
				snapshot := p.take("rm -r old")
				taking += time.Since(start)
				heap = max(heap, peak())
				if !snapshot.Complete || snapshot.Files != files {
					b.Fatalf("%+v", snapshot)
				}
				p.Must(snapshot.Discard())
				start = time.Now()
				p.Run("rm -r old")
				removing += time.Since(start)
			}
			b.ReportMetric(float64(taking.Nanoseconds())/float64(b.N), "ns/op")
			b.ReportMetric(float64(taking)/float64(removing), "x-rm")
			b.ReportMetric(float64(heap)/(1<<20), "peak-heap-MB")
		})
	}
}

func watchHeap() (peak func() uint64) {
	runtime.GC()
	stop, result := make(chan struct{}), make(chan uint64)
	go func() {
		var most uint64
		for {
			var stats runtime.MemStats
			runtime.ReadMemStats(&stats)
			most = max(most, stats.HeapAlloc)
			select {
			case <-stop:
				result <- most
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
	}()
	return func() uint64 { close(stop); return <-result }
}
