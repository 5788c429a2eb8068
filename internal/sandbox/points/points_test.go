//go:build unix

package points

import (
	"os"
	"testing"
)

func TestTheLastRunRemovesMountPoints(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/own.json", []byte("{}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	var first, second Set
	for _, points := range []*Set{&first, &second} {
		for _, name := range []string{"/own.json", "/skills/", "/hooks/deep/herma.json"} {
			if err := points.Need(dir + name); err != nil {
				t.Fatal(err)
			}
		}
	}
	first.Release()
	if _, err := os.Stat(dir + "/hooks/deep/herma.json"); err != nil {
		t.Errorf("the second run has lost its mount point: %v", err)
	}
	second.Release()
	if left, _ := os.ReadDir(dir); len(left) != 1 || left[0].Name() != "own.json" {
		t.Errorf("left: %v", left)
	}
}
