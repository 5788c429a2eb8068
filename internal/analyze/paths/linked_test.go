//go:build unix

package paths

import (
	"os"
	"path/filepath"
	"testing"
)

func TestEveryLinkedPlaceProtectsItsTarget(t *testing.T) {
	for _, entry := range inUserHome {
		root := Resolve(t.TempDir(), true)
		link := filepath.Join(root, "home", entry.Path)
		if os.MkdirAll(filepath.Dir(link), 0o700) != nil || os.Symlink(root+"/dotfiles/target", link) != nil {
			t.Fatal("cannot make", link)
		}
		if got := New(Options{Home: root + "/home"}).ClassifyResolved(root + "/dotfiles/target"); got != entry.Class {
			t.Errorf("the target of %s has class %v, want %v", entry.Path, got, entry.Class)
		}
	}
}
