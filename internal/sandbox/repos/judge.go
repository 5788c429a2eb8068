package repos

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/gitrepo"
	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox/rooted"
)

// judge deals with a file that is new or has changed.
type judge func(name string, now Content)

// judgePointer lets a work tree or a submodule lead only to a repository that is watched too.
func (w *Watch) judgePointer(name string, to Content) {
	has := func(child string) bool { _, err := os.Lstat(to.Text + "/" + child); return err == nil }
	if root, _ := w.rootOf(to.Text); root == nil || strings.ContainsRune(to.Text, 0) || !word.IsLiteral(to.Text) || has("objects") && !has("HEAD") {
		w.moveAside(name)
	}
}

// putBack sets a file aside, and restores the one that it has replaced.
func (w *Watch) putBack(name string, _ Content) {
	root, rest := w.rootOf(name)
	w.moveAside(name)
	if was, ok := w.Trusted[name]; ok && was.Kind == fs.ModeSymlink {
		_ = root.Symlink(was.Text, rest) // without it nothing runs
	} else if ok && was.Kind.IsRegular() {
		_ = root.WriteFile(rest, []byte(was.Text), was.Kind)
	}
}

func (w *Watch) moveAside(name string) {
	root, rest := w.rootOf(name)
	rooted.Allow(root, path.Dir(rest), 0o300)
	w.SetAside = append(w.SetAside, rooted.MoveAside(root, rest))
}

// judgeSettings takes the new settings that are not plain out of a file, and keeps a copy of it.
func (w *Watch) judgeSettings(name string, now Content) {
	undo, err := w.unplain(path.Dir(name), w.Trusted[name].Text, now.Text)
	text := now.Text
	if err == nil && len(undo) > 0 {
		text, err = w.Git.edit(now.Text, undo)
	}
	root, rest := w.rootOf(name)
	if err == nil && now.IsLinked {
		err = rooted.Replace(root, rest, now.Text, now.Kind)
	}
	if err != nil || !now.Kind.IsRegular() || text != now.Text && w.replace(root, rest, now.Text, text) != nil {
		w.putBack(name, now)
		return
	}
	w.Trusted[name] = Content{Kind: now.Kind, Text: text}
}

// IsPlain reports whether a repository's settings gain only plain ones by a new text.
func (w *Watch) IsPlain(gitDir, old, text string) bool {
	undo, err := w.unplain(gitDir, old, text)
	return err == nil && len(undo) == 0
}

// unplain returns the old values of the keys that have gained one that is not plain.
func (w *Watch) unplain(gitDir, old, text string) (settings, error) {
	before, _ := w.Git.list(old) // then none of it is trusted
	after, err := w.Git.list(text)
	undo := settings{}
	for key, values := range after {
		if slices.ContainsFunc(values, func(value string) bool { return !slices.Contains(before[key], value) && !w.allows(gitDir, key, value) }) {
			undo[key] = before[key]
		}
	}
	return undo, err
}

func (w *Watch) replace(root *os.Root, name, old, text string) error {
	aside := rooted.AsideName(root, name)
	if err := root.WriteFile(aside, []byte(old), 0o600); err != nil {
		return err
	}
	w.SetAside = append(w.SetAside, path.Join(root.Name(), aside))
	return rooted.Overwrite(root, name, text)
}

func (w *Watch) allows(gitDir, key, value string) bool {
	if !w.Strict {
		return !gitrepo.RunsProgram(key, value)
	}
	return isPlain(key, value) || w.isLocal(gitDir, key, value) || strings.HasPrefix(key, "remote.") && strings.HasSuffix(key, ".mirror")
}

// isLocal allows the paths that git notes when it clones from this machine, or sets up a submodule.
func (w *Watch) isLocal(gitDir, key, value string) bool {
	if key == "core.worktree" {
		if !path.IsAbs(value) {
			value = gitDir + "/" + value
		}
		root, _ := w.rootOf(paths.Resolve(value, true))
		return root != nil
	}
	return isAddressKey(key) && (path.IsAbs(value) || strings.HasPrefix(value, ".") || strings.HasPrefix(value, "file://"))
}
