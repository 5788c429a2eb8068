package preview

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/display"
)

// Odds says how sure it is that the command touches a path.
type Odds uint8

// The odds, longest first.
const (
	never    Odds = iota
	Possible      // part of a superset
	Certain
)

// Victim is one path that a command destroys or changes.
type Victim struct {
	Path string      // absolute, with no link above its last component
	Info fs.FileInfo // nil if nothing is there yet, and the command puts something there
	Odds Odds

	Replaced bool // other content takes its place
}

// Walker lists what findings would destroy. It only reads.
type Walker struct {
	// Visit is called once for each path that exists.
	Visit func(Victim)
	// Skip, if set, says that a folder which goes as a whole needs no visit, nor does what is in it.
	Skip func(dir string) bool

	Repos   []*RepoLoss // what git would lose apart from files
	Doubts  []string    // why the command may destroy more than was listed
	Remote  bool        // a push changes a remote repository
	Commits int         // commits that no ref would lead to any more
	Stashes int

	ctx context.Context
	// seen holds the paths visited one by one, and (as true) the roots of
	// whole trees, whose content so costs no memory.
	seen           map[string]bool
	ignoresChanged bool // a .gitignore is among the victims
}

// Walk visits the victims of every loss. It fails if ctx ends it early.
func (w *Walker) Walk(ctx context.Context, losses []action.Loss) error {
	w.ctx, w.seen = ctx, map[string]bool{}
	// git comes last, since what it cleans depends on whether a .gitignore goes.
	for _, isGit := range []bool{false, true} {
		for i := 0; i < len(losses) && w.going(); i++ {
			if isGit == (losses[i].Kind == action.Git) {
				w.loss(&losses[i])
			}
		}
	}
	return ctx.Err()
}

func (w *Walker) loss(loss *action.Loss) {
	if loss.Listed {
		w.doubt("the names come from another program's output")
	}
	if loss.Unsure {
		w.doubt("the command can change what its own paths mean")
	}
	switch loss.Kind {
	case action.Unlink, action.UnlinkTree, action.Overwrite:
		for _, pattern := range loss.Paths {
			for _, found := range w.expand(loss.Dir, pattern) {
				w.named(loss.Kind, found)
			}
			w.listed(loss.Kind, pattern)
		}
	case action.Find:
		w.find(loss)
	case action.Sync:
		w.sync(loss)
	case action.Git:
		w.git(loss)
	default:
		w.doubt("herma does not know this kind of loss")
	}
}

func (w *Walker) named(kind action.LossKind, found expansion) {
	v, ok := w.locate(found.text, false)
	if !ok {
		return
	}
	v.Odds = found.odds
	switch kind {
	case action.Overwrite:
		w.overwrite(v)
	case action.UnlinkTree:
		w.tree(v)
	default:
		w.one(v) // rm -d takes a folder that is empty by then
	}
}

// listed visits what "find ROOT -name NAME" may hand to another program, which the
// analysis spells ROOT/?/NAME. That is a guess, so the doubt about the pattern stands.
func (w *Walker) listed(kind action.LossKind, pattern string) {
	root, name, ok := strings.Cut(pattern, "/"+word.Some+"/")
	if !ok || !path.IsAbs(root) || !word.IsLiteral(root) || word.HasHole(name) || strings.Contains(name, "/") {
		return
	}
	var search func(dir string)
	search = func(dir string) {
		w.children(dir, func(info fs.FileInfo) {
			child := join(dir, info.Name())
			if matches(name, info.Name()) != never {
				w.named(kind, expansion{child, Possible})
			}
			if info.IsDir() {
				search(child)
			}
		})
	}
	search(root)
}

func (w *Walker) overwrite(v Victim) {
	if v.Info.Mode()&fs.ModeSymlink != 0 {
		target, ok := w.locate(v.Path, true)
		if !ok {
			return
		}
		v.Path, v.Info = target.Path, target.Info
	}
	v.Replaced = true
	if v.Info.IsDir() {
		v.Odds = Possible
	}
	w.tree(v)
}

func (w *Walker) going() bool { return w.ctx.Err() == nil }

func (w *Walker) doubt(reason string) {
	const most = 8
	if w.going() && len(w.Doubts) < most && !slices.Contains(w.Doubts, reason) {
		w.Doubts = append(w.Doubts, reason)
	}
}

// failed reports whether there is an error, and notes one that may hide something.
func (w *Walker) failed(err error) bool {
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		w.doubt(display.Visible(err.Error()))
	}
	return err != nil
}

// covered reports whether name is in a tree that was visited whole.
func (w *Walker) covered(name string) bool {
	for ; len(name) > 1; name = path.Dir(name) {
		if w.seen[name] {
			return true
		}
	}
	return false
}

// visit reports whether to go on below v.
func (w *Walker) visit(v Victim) bool {
	if !w.going() {
		return false
	}
	w.ignoresChanged = w.ignoresChanged || path.Base(v.Path) == ".gitignore"
	if v.Info != nil {
		w.Visit(v)
	}
	return true
}

// one visits a path without what is below it.
func (w *Walker) one(v Victim) {
	if _, seen := w.seen[v.Path]; !seen && !w.covered(v.Path) {
		w.seen[v.Path] = false
		w.visit(v)
	}
}

// tree visits a path with all that is below it, and follows no link.
func (w *Walker) tree(v Victim) {
	if v.Info == nil || !v.Info.IsDir() {
		w.one(v)
	} else if !w.covered(v.Path) {
		w.descend(v)
		w.seen[v.Path] = true
	}
}

func (w *Walker) descend(v Victim) {
	whole, seen := w.seen[v.Path]
	if whole || w.Skip != nil && v.Info.IsDir() && w.Skip(v.Path) || !seen && !w.visit(v) || !v.Info.IsDir() {
		return
	}
	w.children(v.Path, func(info fs.FileInfo) {
		w.descend(Victim{Path: join(v.Path, info.Name()), Info: info, Odds: v.Odds, Replaced: v.Replaced})
	})
}

// children reads a folder in batches, so that its size does not matter.
func (w *Walker) children(dir string, each func(fs.FileInfo)) {
	f, err := os.OpenFile(dir, os.O_RDONLY|onlyFolder, 0)
	if w.failed(err) {
		return
	}
	defer f.Close()
	for w.going() {
		infos, err := f.Readdir(256)
		for _, info := range infos {
			each(info)
		}
		if errors.Is(err, io.EOF) || w.failed(err) {
			return
		}
	}
}

func join(dir, name string) string {
	if dir != "" && dir[len(dir)-1] == '/' {
		return dir + name
	}
	return dir + "/" + name
}

func (w *Walker) unknown(format string, args ...any) {
	w.doubt(display.Visible(display.Clip(fmt.Sprintf(format, args...), 200)))
}
