package gitrepo

import (
	"context"
	"strings"
)

// Paths in this file's results are relative to the top of the work tree.

// Staged is what the index holds for one path.
type Staged struct {
	// Entries has "mode id stage" on a line for each stage; several mean a conflict.
	Entries string
	// Unwatched says that git was told not to look for changes to the file.
	Unwatched bool
}

// Index returns the index entries that match the pathspecs.
func (r *Repo) Index(ctx context.Context, pathspecs ...string) (map[string]Staged, error) {
	records, err := r.List(ctx, []string{"--stage", "-v"}, pathspecs)
	index := make(map[string]Staged, len(records))
	for _, record := range records {
		entry, name, _ := strings.Cut(record, "\t")
		tag, entry, _ := strings.Cut(entry, " ")
		if earlier, ok := index[name]; ok {
			entry = earlier.Entries + "\n" + entry
		}
		index[name] = Staged{Entries: entry, Unwatched: tag != "H" && tag != "M"}
	}
	return index, err
}

// List runs git ls-files.
func (r *Repo) List(ctx context.Context, options, pathspecs []string) ([]string, error) {
	args := append([]string{"ls-files", "-z", "--full-name"}, options...)
	return r.Records(ctx, append(append(args, "--"), pathspecs...)...)
}

// Differences returns the paths at which the index differs from a tree, each
// with the tree's entry in the form of [Staged.Entries], or "" if it has none.
// The tree "" is the empty one.
func (r *Repo) Differences(ctx context.Context, tree string, pathspecs ...string) (map[string]string, error) {
	if tree == "" {
		var err error
		if tree, err = r.Text(ctx, "hash-object", "-t", "tree", "--stdin"); err != nil {
			return nil, err
		}
	}
	args := []string{"diff-index", "--cached", "--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=dirty", tree, "--"}
	records, err := r.Records(ctx, append(args, pathspecs...)...)
	differences := map[string]string{}
	for i := 0; i+1 < len(records); i += 2 {
		differences[records[i+1]] = ""
		if fields := strings.Fields(records[i]); len(fields) > 2 && fields[0] != ":000000" {
			differences[records[i+1]] = fields[0][1:] + " " + fields[2] + " 0"
		}
	}
	return differences, err
}
