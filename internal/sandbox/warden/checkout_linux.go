package warden

import (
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
	to := &c.to
	isCheckouts := c.kind == opens && c.isExclusive() || c.kind == makesLink || c.kind == makesFolder && to.isMissing() || c.kind == removes && !to.isMissing()
	if w.Shadows.Dir == "" || !isCheckouts || !word.Below(to.path, w.Shadows.Project) {
		return ""
	}
	if to.is(unix.S_IFLNK) && w.isPinned(to) || c.kind == makesLink && w.isAboveGuarded(to.path) {
		root = to.path
	}
	for name := to.path; w.guards(name) && name != w.Shadows.Project; name = path.Dir(name) {
		root = name
	}
	if root == "" || root == to.path && to.is(unix.S_IFDIR) || slices.ContainsFunc(strings.Split(to.path[len(w.Shadows.Project):], "/"), repos.IsDotGit) {
		return ""
	}
	if control, _ := repos.ControlOf(to.path, w.near(to)); control != repos.None || !w.caller.isGit() {
		return ""
	}
	return root
}

// shade makes a call in a shadow. It goes there by a way of its own, so the person's files are safe whatever is mounted.
func (w *Warden) shade(call *Call, c *change, root string) (result int, err error) {
	isRoot := c.to.path == root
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
	return result, err
}
