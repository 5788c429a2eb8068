package paths

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
)

// findLinked finds the protected places that are links, as in a home whose
// dotfiles live in a repository: what they point to is protected as well.
func (p *Policy) findLinked() []Entry {
	var linked []Entry
	p.eachTable(func(base string, table []Entry) {
		mayBeLink := linkFilter(base)
		if base == p.Home {
			table = withAgentSettings(table)
		}
		for _, entry := range table {
			if isSystem := entry.Class != OwnState && entry.Class != UserProtected && base == "/"; isSystem || !mayBeLink(entry.Path) {
				continue
			}
			name := path.Join(base, entry.Path)
			if _, err := os.Readlink(name); err == nil {
				entry.Path = fold(p.Resolve(name, true))
				linked = append(linked, entry)
			}
		}
	})
	return linked
}

// withAgentSettings adds the files that are otherwise known by their names alone.
func withAgentSettings(table []Entry) []Entry {
	table = append(make([]Entry, 0, len(table)+len(agentSettings)), table...)
	for _, name := range agentSettings {
		table = append(table, Entry{Path: name, Class: AgentSettings})
	}
	return table
}

// linkFilter rules out most names below a home with one listing, where every
// hook would otherwise make a system call for each. It rules out none in a
// folder that is large or cannot be listed.
func linkFilter(home string) func(name string) bool {
	const most = 200
	var listing []fs.DirEntry
	err := errors.ErrUnsupported
	if home != "/" {
		listing, err = list(home, most)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return func(string) bool { return true }
	}
	return func(name string) bool {
		first, _, deeper := strings.Cut(name, "/")
		return slices.ContainsFunc(listing, func(entry fs.DirEntry) bool {
			return (deeper || entry.Type()&fs.ModeSymlink != 0) && strings.EqualFold(entry.Name(), first)
		})
	}
}

func list(folder string, most int) ([]fs.DirEntry, error) {
	dir, err := os.OpenFile(folder+"/.", os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	listing, err := dir.ReadDir(most)
	switch {
	case len(listing) == most:
		return nil, errors.ErrUnsupported
	case errors.Is(err, io.EOF):
		return nil, nil
	}
	return listing, err
}
