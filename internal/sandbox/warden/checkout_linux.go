package warden

import (
	"errors"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox/repos"
	"github.com/herma-guard/herma/internal/sandbox/shadow"
)

// shadowed returns the guarded path in the work tree that a call of a checkout's would change, or "".
func (w *Warden) shadowed(c *change) (root string) {
	to, project := &c.to, w.Shadows.Project
	if project == "" || c.from.name != "" || !word.Below(to.path, project) {
		return ""
	}
	removesFolder := c.kind == removes && to.is(unix.S_IFDIR)
	if (to.is(unix.S_IFLNK) || removesFolder) && w.isPinned(to) || (c.kind == makesLink || removesFolder) && w.isAboveGuarded(to.path) {
		root = to.path
	}
	for name := to.path; name != project && w.guards(name); name = path.Dir(name) {
		root = name
	}
	switch {
	case root == "" || slices.ContainsFunc(strings.Split(root[len(project):], "/"), repos.IsDotGit):
		return ""
	case c.kind == removes && !to.isMissing(), c.kind == makesFolder && to.isMissing(), c.kind == opens && root != to.path:
	case to.is(unix.S_IFDIR) || c.kind != makesLink && !c.isExclusive(): // a file that git has removed is still there
		return ""
	}
	if control, _ := repos.ControlOf(root, w.near(to)); control != repos.None || !w.caller.isGit() {
		return ""
	}
	return root
}

// shade makes a call in a shadow. It goes there by a way of its own, so the person's files are safe whatever is mounted.
func (w *Warden) shade(call *Call, c *change, root string) (result int, err error) {
	isRoot := c.to.path == root
	if isRoot && c.to.is(unix.S_IFDIR) {
		return w.removeLater(call, c)
	}
	var cast *shadow.Shadow
	if asHerma(func() (err error) { cast, err = w.shadows.cast(root, isRoot, c.kind == removes); return err }) != nil {
		return 0, w.refusal(c)
	}
	if !isRoot || c.kind != removes {
		if err = w.hands.unbound(func() error { return c.to.moveInto(cast.Content(), root) }); err == nil {
			result, err = w.perform(call, c)
		}
	}
	if (isRoot || !w.shadows.isMounted(root)) && asHerma(w.shadows.show) != nil {
		return 0, w.refusal(c)
	}
	if isRoot && c.kind == removes { // a rebase may bring it back
		_ = asHerma(w.shadows.ignoreRemoved) // git then finds it untracked
	}
	return result, err
}

// removeLater lets git think that a folder has gone which is guarded, or leads to what is. It never looks at an empty one.
func (w *Warden) removeLater(call *Call, c *change) (int, error) {
	if w.guards(c.to.path) || w.isPinned(&c.to) {
		return 0, nil
	}
	if _, err := w.perform(call, c); !errors.Is(err, unix.ENOTEMPTY) {
		return 0, err
	}
	if !slices.Contains(w.shadows.emptied, c.to.path) {
		w.shadows.emptied = append(w.shadows.emptied, c.to.path)
	}
	return 0, nil
}

// expectIndex comes before a call, and done after it. They tell the shadows if it replaces the index.
func (w *Warden) expectIndex(c *change) (done func()) {
	if w.Shadows.Project == "" || c.kind != moves || path.Base(c.to.path) != "index" || w.Shadows.IsEmpty() {
		return func() {}
	}
	follow := asHerma(w.Shadows.Expect)
	return func() { doAsHerma(follow) }
}
