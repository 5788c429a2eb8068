package supervisor

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/herma-guard/herma/internal/analyze/paths"
)

// hideOtherProjects keeps the program from their transcripts and memory, which no checkpoint holds.
func (r *run) hideOtherProjects() error {
	own := []string{r.project}
	for _, name := range r.controls {
		if tree, ok := strings.CutSuffix(name, "/.git/config"); ok { // a linked work tree shares the main one's memory
			own = append(own, tree)
		}
	}
	entries, err := os.ReadDir(r.agent.Projects)
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // an earlier run may have shut it, to open it in this one
		return err
	}
	for _, entry := range entries {
		isOwn := func(dir string) bool {
			return isNamedAfter(entry.Name(), dir) || isNamedAfter(entry.Name(), paths.Resolve(dir, true))
		}
		if entry.IsDir() && !slices.ContainsFunc(own, isOwn) {
			r.tree.Hidden = append(r.tree.Hidden, path.Join(r.agent.Projects, entry.Name()))
		}
	}
	return nil
}

// isNamedAfter counts the folders below dir too. A long name is cut, and then has a dash and a hash.
func isNamedAfter(name, dir string) bool {
	const longest = 200
	var dashed []byte
	for _, unit := range utf16.Encode([]rune(dir)) {
		if lower := unit | 0x20; lower >= 'a' && lower <= 'z' || unit >= '0' && unit <= '9' {
			dashed = append(dashed, byte(unit))
		} else {
			dashed = append(dashed, '-')
		}
	}
	return strings.HasPrefix(name+"-", string(dashed[:min(len(dashed), longest)])+"-")
}
