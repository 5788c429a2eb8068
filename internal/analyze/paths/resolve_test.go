//go:build unix

package paths

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

// tree makes folders and links in a scratch folder, deep enough that no test path leaves it.
func tree(t *testing.T) string {
	root := Resolve(t.TempDir(), true) + "/1/2/3/4/5/6"
	if err := os.MkdirAll(root+"/a/b", 0o700); err != nil {
		t.Fatal(err)
	}
	for link, target := range map[string]string{
		"deep": "a/b", "whole": root + "/a", "chain": "deep", "dangling": "a/new", "loop": "loop", "a/up": "..", "a/b/up": "../../whole", "a/dangling": "../dangling",
	} {
		if err := os.Symlink(target, filepath.Join(root, link)); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestResolveNamesTheFileThatTheKernelWouldWrite(t *testing.T) {
	root, random := tree(t), rand.New(rand.NewPCG(1, 2))
	parts := []string{"a", "b", "deep", "whole", "chain", "up", "loop", "..", ".", ""}
	opened := 0
	for range 3000 {
		name := root
		for range random.IntN(6) {
			name += "/" + parts[random.IntN(len(parts))]
		}
		name += []string{"/file", "/dangling"}[random.IntN(2)]
		predicted := Resolve(name, true)
		if os.WriteFile(name, []byte(name), 0o600) != nil {
			continue
		}
		opened++
		if actual, err := filepath.EvalSymlinks(name); err != nil || actual != predicted || os.Remove(actual) != nil {
			t.Fatalf("%s leads to %s (%v), not to %s", name, actual, err, predicted)
		}
	}
	if opened < 1000 {
		t.Errorf("only %d paths could be opened", opened)
	}
}

func TestResolveWhereNothingCanBeOpenedYet(t *testing.T) {
	root := tree(t)
	for name, want := range map[string]string{"/missing/../deep/new": "/a/b/new", "/dangling/more/file": "/a/new/more/file", "/loop/file": "/loop/file"} {
		if got := Resolve(root+name, true); got != root+want {
			t.Errorf("%s gave %s", name, got)
		}
	}
	if got := Resolve(root+"/whole/up", false); got != root+"/a/up" {
		t.Errorf("the last link was followed to %s", got)
	}
	if got := Resolve("/proc/1/root"+root+"/deep", true); got != root+"/a/b" {
		t.Errorf("a process's root gave %s", got)
	}
	if got := New(Options{Remote: true}).Resolve(root+"/deep", true); got != root+"/deep" {
		t.Errorf("this disk was asked about another machine: %s", got)
	}
}
