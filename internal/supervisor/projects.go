package supervisor

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox"
)

// longestName is where a folder's name is cut. It then has a dash and a hash.
const longestName = 200

// hideOtherProjects keeps the program from their transcripts and memory, which no checkpoint holds.
// It gets a private folder that shows only this project's, so one that is begun meanwhile is out of sight too.
func (r *run) hideOtherProjects() error {
	if r.agent.Projects == "" {
		return nil
	}
	names, err := r.ownProjects()
	if err = errors.Join(err, r.keepPrivate(r.agent.Projects+"/")); err != nil {
		return err
	}
	private, err := os.OpenRoot(r.privateDir() + "/" + path.Base(r.agent.Projects))
	if err != nil {
		return err
	}
	defer private.Close()
	for _, name := range names {
		actual := path.Join(r.agent.Projects, name)
		r.tree.Swaps = append(r.tree.Swaps, sandbox.Swap{Path: actual, From: actual, Writable: true})
		err = errors.Join(err, r.tree.Points.Need(actual+"/"), private.MkdirAll(name, 0o700))
	}
	return err
}

// withoutOtherProjects drops their entries from an agent's state, since those hold their MCP servers' keys.
func (r *run) withoutOtherProjects(text string) string {
	var state, projects map[string]json.RawMessage
	key := path.Base(r.agent.Projects)
	if json.Unmarshal([]byte(text), &state) != nil || json.Unmarshal(state[key], &projects) != nil {
		return text
	}
	own := r.ownFolders()
	for dir, text := range projects {
		var entry map[string]json.RawMessage
		switch {
		case slices.ContainsFunc(own, func(own string) bool { return word.Within(dir, own) }):
		case slices.ContainsFunc(own, func(own string) bool { return word.Within(own, dir) }) && json.Unmarshal(text, &entry) == nil: // trust in a folder holds below it
			maps.DeleteFunc(entry, func(_ string, value json.RawMessage) bool { return string(value) != "true" })
			projects[dir], _ = json.Marshal(entry) // it has just been parsed
		default:
			delete(projects, dir)
		}
	}
	state[key], _ = json.Marshal(projects) // they have just been parsed
	kept, _ := json.MarshalIndent(state, "", "  ")
	return string(kept)
}

func (r *run) ownFolders() []string {
	own := []string{r.Session.Dir, r.project}
	for _, name := range r.controls {
		if tree, ok := strings.CutSuffix(name, "/.git/config"); ok { // a linked work tree shares the main one's memory
			own = append(own, tree)
		}
	}
	for _, dir := range own {
		own = append(own, paths.Resolve(dir, true))
	}
	return own
}

// ownProjects names this project's folders: those that exist, and those that the run will write.
func (r *run) ownProjects() (names []string, err error) {
	own := r.ownFolders()
	for _, dir := range own {
		if name := dashed(paths.Resolve(dir, true)); len(name) <= longestName {
			names = append(names, name)
		}
	}
	entries, err := os.ReadDir(r.agent.Projects)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		isOwn := func(dir string) bool { return isNamedAfter(entry.Name(), dir) }
		if entry.IsDir() && slices.ContainsFunc(own, isOwn) {
			names = append(names, entry.Name())
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), nil
}

// isNamedAfter counts the folders below dir too.
func isNamedAfter(name, dir string) bool {
	prefix := dashed(dir)
	return strings.HasPrefix(name+"-", prefix[:min(len(prefix), longestName)]+"-")
}

func dashed(dir string) string {
	var name []byte
	for _, unit := range utf16.Encode([]rune(dir)) {
		if lower := unit | 0x20; lower >= 'a' && lower <= 'z' || unit >= '0' && unit <= '9' {
			name = append(name, byte(unit))
		} else {
			name = append(name, '-')
		}
	}
	return string(name)
}
