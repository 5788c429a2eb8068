package sandbox

import (
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/herma-guard/herma/internal/analyze/paths"
)

// HardLinked lists the protected files that have another name somewhere. The
// sandbox guards names, so a command can reach such a file by the other one. In
// a protected folder only the top level is looked at.
func HardLinked(policy *paths.Policy) []string {
	var linked []string
	check := func(name string, info fs.FileInfo, err error) {
		if err == nil && info.Mode().IsRegular() && hasOtherNames(info) {
			linked = append(linked, name)
		}
	}
	for _, entry := range policy.Protected() {
		if entry.Class < paths.CredentialSetting || entry.Cache || slices.Contains(policy.Programs, entry.Path) {
			continue
		}
		info, err := os.Stat(entry.Path)
		check(entry.Path, info, err)
		if entry.Dir && entry.Class != paths.OwnState {
			for _, child := range children(entry.Path) {
				info, err := child.Info()
				check(path.Join(entry.Path, child.Name()), info, err)
			}
		}
	}
	slices.Sort(linked)
	return slices.Compact(linked)
}
