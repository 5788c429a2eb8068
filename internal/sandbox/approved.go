package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox/confine"
)

// maxNeighbours bounds the folder around an approved path. Each costs a mount.
const maxNeighbours = 4000

func (p *planner) resolveApproved(names []string) error {
	for _, name := range names {
		if !path.IsAbs(name) || strings.ContainsRune(name, 0) {
			return fmt.Errorf("the approved path %q is not an absolute path", name)
		}
		target := p.locate(name)
		if target.shut {
			continue // out of this user's reach, inside or outside
		}
		// The name itself may be a link, which the command replaces or writes through.
		dir, base := path.Split(strings.TrimRight(name, "/"))
		for _, resolved := range []string{path.Join(p.locate(dir).path, base), target.path} {
			if ownAccess(p.policy.ClassifyResolved(word.Literal(resolved).Text)) != confine.Writable {
				return fmt.Errorf("%q is herma's own, and no approval opens it", name)
			}
			p.approved = append(p.approved, resolved)
		}
	}
	slices.Sort(p.approved)
	p.approved = slices.Compact(p.approved)
	return nil
}

// open lets the command at an approved path. To create, replace or remove a
// file is to write its folder, so that is opened, and all else in it covered.
func (p *planner) open(name string) {
	p.loosen(name)
	info, err := p.lstat(name)
	if name == "/" || p.kernel.seatbelt || err == nil && info.Mode()&(fs.ModeDevice|fs.ModeSocket) != 0 || isKernelSetting(name) {
		if err == nil || p.kernel.seatbelt {
			p.access[name] = confine.Writable
		}
		return
	}
	dir := path.Dir(name)
	for !p.locate(dir).is(fs.ModeDir) {
		dir = path.Dir(dir)
	}
	if p.at(dir) == confine.Writable {
		return
	}
	p.reserveIn(dir)
	neighbours, err := os.ReadDir(dir)
	if err == nil && len(neighbours) > maxNeighbours {
		err = fmt.Errorf("its folder has %d entries, and the limit is %d", len(neighbours), maxNeighbours)
	}
	if err != nil {
		p.errs = append(p.errs, fmt.Errorf("opening %q: %w", name, err))
		return
	}
	for _, neighbour := range neighbours {
		if other := path.Join(dir, neighbour.Name()); !withinAny(other, p.approved) {
			p.access[other] = p.at(other)
		}
	}
	p.access[dir] = confine.Writable
	p.reserveHomes()
}
