package preview

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/herma-guard/herma/internal/analyze/gitrepo"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/display"
)

// standing is how a file stands with git, the most missed first.
type standing uint8

const (
	untracked standing = iota
	modified
	outside // of any repository that will still be there, or not known to be untracked or ignored
	ignored
	committed
)

type example struct {
	standing standing
	path     string
}

const mostExamples = 3

// sortByGit counts the files that git cannot bring back.
func (im *Impact) sortByGit(ctx context.Context, files []string, w *Walker, dir string) {
	tops, byTop := map[string]string{}, map[string][]string{}
	for _, file := range files {
		top := topOf(file[:strings.LastIndexByte(file, '/')+1], tops)
		if top != "" && (word.Within(file, join(top, ".git")) || w.takesRepository(top)) {
			top = ""
		}
		byTop[top] = append(byTop[top], file)
	}
	var examples []example
	for top, files := range byTop {
		standingOf, err := standings(ctx, top, files)
		im.unsorted = im.unsorted || err != nil
		for i := 0; err == nil && i < len(files); i++ {
			examples = im.tally(examples, example{standingOf(files[i]), files[i]})
		}
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	for _, e := range examples {
		if word.Below(e.path, dir) {
			e.path = e.path[len(join(dir, "")):]
		}
		im.Examples = append(im.Examples, display.Visible(display.Clip(e.path, 120)))
	}
}

// takesRepository reports whether the history at top goes with its files.
func (w *Walker) takesRepository(top string) bool {
	objects := join(top, ".git/objects")
	if _, seen := w.seen[objects]; !seen && !w.covered(objects) {
		return false
	}
	return exists(objects)
}

func (im *Impact) tally(examples []example, e example) []example {
	switch e.standing {
	case committed:
		return examples
	case modified:
		im.Modified++
	case untracked:
		im.Untracked++
	case ignored:
		im.Ignored++
	}
	im.NotInGit++
	i, _ := slices.BinarySearchFunc(examples, e, func(a, b example) int {
		return cmp.Or(cmp.Compare(a.standing, b.standing), strings.Compare(a.path, b.path))
	})
	examples = slices.Insert(examples, i, e)
	return examples[:min(len(examples), mostExamples)]
}

// topOf returns the nearest folder with a .git at or above dir, which ends in a slash, or "".
func topOf(dir string, known map[string]string) string {
	top, ok := known[dir]
	if ok || dir == "" {
		return top
	}
	if exists(dir + ".git") {
		top = path.Clean(dir)
	} else {
		parent, _ := path.Split(dir[:len(dir)-1])
		top = topOf(parent, known)
	}
	known[dir] = top
	return top
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

// standings asks the repository at top about the part of it that holds files.
func standings(ctx context.Context, top string, files []string) (func(file string) standing, error) {
	if top == "" {
		return func(string) standing { return outside }, nil
	}
	repo, err := gitrepo.Open(ctx, top)
	if err != nil {
		return func(string) standing { return outside }, ctx.Err()
	}
	prefix := len(join(top, ""))
	scope := []string{"."}
	if shared := commonPath(files); len(shared) > prefix {
		scope[0] = ":(literal)" + shared[prefix:]
	}
	var (
		index          map[string]gitrepo.Staged
		staged         map[string]string
		edited, others []string
		errs           [3]error
		unlisted       error // this query alone walks the disk, and the count of what is not in git can do without it
		queries        sync.WaitGroup
	)
	queries.Go(func() { index, errs[0] = repo.Index(ctx, scope...) })
	queries.Go(func() { edited, errs[1] = repo.List(ctx, []string{"--modified"}, scope) })
	queries.Go(func() { others, unlisted = repo.List(ctx, []string{"--others", "--exclude-standard"}, scope) })
	head, _ := repo.Resolve(ctx, "HEAD") // with none, every file in the index counts as modified
	staged, errs[2] = repo.Differences(ctx, head, scope...)
	queries.Wait()
	slices.Sort(edited)
	slices.Sort(others)
	return func(file string) standing {
		name := file[prefix:]
		entry, tracked := index[name]
		_, isStaged := staged[name]
		_, isEdited := slices.BinarySearch(edited, name)
		_, isOther := slices.BinarySearch(others, name)
		switch {
		case tracked && (isStaged || isEdited || entry.Unwatched):
			return modified
		case tracked:
			return committed
		case unlisted != nil:
			return outside
		case isOther:
			return untracked
		}
		return ignored
	}, errors.Join(errs[:]...)
}

func commonPath(files []string) string {
	shared := files[0]
	for _, file := range files {
		for !word.Within(file, shared) && path.Dir(shared) != shared {
			shared = path.Dir(shared)
		}
	}
	return shared
}
