//go:build unix

package atomicfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, path, content string, mode fs.FileMode) {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	info, err := os.Lstat(path)
	must(t, err)
	if string(data) != content || info.Mode() != mode {
		t.Errorf("%s holds %q with mode %v, want %q with %v", path, data, info.Mode(), content, mode)
	}
}

func TestWriteKeepsTheModeAndLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "file")
	must(t, Write(path, []byte("one"), 0o640))
	expect(t, path, "one", 0o640)
	must(t, Write(path, []byte("two"), 0o600))
	expect(t, path, "two", 0o640)

	must(t, os.Mkdir(filepath.Join(dir, "folder"), 0o700))
	must(t, os.Symlink("loop", filepath.Join(dir, "loop")))
	for _, name := range []string{"folder", "loop", "missing/file"} {
		if Write(filepath.Join(dir, name), nil, 0o600) == nil {
			t.Errorf("writing %s succeeded", name)
		}
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 3 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestWriteGoesThroughLinks(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.MkdirAll("real/deep", 0o700))
	must(t, os.Symlink("real/deep", "folder"))
	must(t, os.Symlink("folder/../target", "link"))
	for _, content := range []string{"through a dangling link", "through a live one"} {
		must(t, Write("link", []byte(content), 0o600))
		expect(t, "real/target", content, 0o600)
	}
}

func TestRootKeepsFilesTheirOwners(t *testing.T) {
	dir := t.TempDir()
	if os.Geteuid() != 0 || os.Chown(dir, 1234, 5678) != nil {
		t.Skip("only root can give files away")
	}
	path := filepath.Join(dir, "a", "b", "file")
	owned := func(path string, uid, gid int) {
		t.Helper()
		info, err := os.Stat(path)
		must(t, err)
		if u, g := owner(info); u != uid || g != gid {
			t.Errorf("%s belongs to %d:%d, want %d:%d", path, u, g, uid, gid)
		}
	}
	must(t, MkdirAll(filepath.Dir(path), 0o700))
	unlock, err := Lock(path)
	must(t, err)
	defer unlock()
	must(t, Write(path, nil, 0o600))
	owned(path, 1234, 5678)
	owned(path+".lock", 1234, 5678)

	must(t, os.Chown(path, 42, 43))
	must(t, Write(path, nil, 0o600))
	owned(path, 42, 43)
}

func TestLockExcludesUntilReleased(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.Symlink("file", "link"))
	unlock, err := Lock("file")
	must(t, err)
	if _, err := lockWithin("link", 20*time.Millisecond); err == nil || !strings.Contains(err.Error(), "another process") {
		t.Errorf("a second lock gave %v", err)
	}
	unlock()
	unlock, err = Lock("link")
	must(t, err)
	unlock()
}
