package gitrepo

import (
	"context"
	"slices"
	"strconv"
	"strings"
)

// Symbolic starts the value of a ref that names another ref.
const Symbolic = "ref: "

// Resolve returns the id of the object that revision names, or "" if it names none.
func (r *Repo) Resolve(ctx context.Context, revision string) (string, error) {
	return r.lookUp(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", revision)
}

// FullName returns the ref that a short name such as main or @{-1} stands for, or "".
func (r *Repo) FullName(ctx context.Context, name string) (string, error) {
	return r.lookUp(ctx, "rev-parse", "--quiet", "--verify", "--symbolic-full-name", "--end-of-options", name)
}

// Ref returns what a ref holds: an id, [Symbolic] and a name, or "" if there is no such ref.
func (r *Repo) Ref(ctx context.Context, name string) (string, error) {
	target, err := r.lookUp(ctx, "symbolic-ref", "--quiet", "--", name)
	if err != nil {
		return "", err
	}
	if target != "" {
		return Symbolic + target, nil
	}
	return r.Resolve(ctx, name)
}

// Refs returns the id in each ref that is not symbolic, by full name.
func (r *Repo) Refs(ctx context.Context) (map[string]string, error) {
	out, err := r.Text(ctx, "for-each-ref", "--format=%(objectname) %(refname) %(symref)")
	refs := map[string]string{}
	for line := range strings.Lines(out) {
		if fields := strings.Fields(line); len(fields) == 2 {
			refs[fields[1]] = fields[0]
		}
	}
	return refs, err
}

// CountCommits counts the commits in a range: ids to include, and ids after a ^ to leave out.
func (r *Repo) CountCommits(ctx context.Context, revisions []string) (int, error) {
	var out strings.Builder
	if err := r.Run(ctx, strings.NewReader(strings.Join(revisions, "\n")+"\n"), &out, "rev-list", "--count", "--stdin"); err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(out.String()))
}

// Stash is one entry in the list of stashes.
type Stash struct{ ID, Message string }

// Stashes lists the stashes, oldest first.
func (r *Repo) Stashes(ctx context.Context) ([]Stash, error) {
	if top, err := r.Resolve(ctx, "refs/stash"); top == "" {
		return nil, err
	}
	records, err := r.Records(ctx, "log", "--walk-reflogs", "-z", "--no-patch", "--no-notes", "--format=%H %gs", "refs/stash", "--")
	var stashes []Stash
	for _, record := range slices.Backward(records) {
		id, message, _ := strings.Cut(record, " ")
		stashes = append(stashes, Stash{id, message})
	}
	return stashes, err
}
