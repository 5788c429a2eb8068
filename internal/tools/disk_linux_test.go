package tools_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/herma-guard/herma/internal/backend/backendtest"
)

func TestAFullDiskChangesNothing(t *testing.T) {
	s := newSession(t, "")
	if err := syscall.Mount("none", s.path("old"), "tmpfs", 0, "size=64k"); err != nil {
		backendtest.Skip(t, "cannot mount a small file system: "+err.Error())
	}
	defer func() { s.must(syscall.Unmount(s.path("old"), syscall.MNT_DETACH)) }()
	s.write("old/file", "kept")
	s.write("other", "kept")
	large := strings.Repeat("x", 100_000)
	s.want(s.save("old/file", large), "no space left", "nothing was changed")
	s.want(s.apply("*** Delete File: other\n*** Add File: old/new/a\n+"+large), "no space left")
	s.holds("old/file", "kept")
	s.holds("other", "kept")
	if entries, _ := os.ReadDir(s.path("old")); len(entries) != 1 {
		t.Errorf("left behind: %v", entries)
	}
}
