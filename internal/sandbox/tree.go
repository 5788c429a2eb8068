package sandbox

import (
	"cmp"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox/confine"
	"github.com/herma-guard/herma/internal/sandbox/points"
	"github.com/herma-guard/herma/internal/sandbox/repos"
	"github.com/herma-guard/herma/internal/sandbox/shadow"
	"github.com/herma-guard/herma/internal/setting"
)

// Tree is what a whole program may do beyond the workspace level. It gets processes and a network
// of its own, and no placeholder is made for it. A path that is replaced from outside is covered again.
type Tree struct {
	Writable []string // with the credentials that they hold
	ReadOnly []string
	Hidden   []string
	Pinned   []string // links that cannot be moved or removed
	Swaps    []Swap
	Links    []Link
	Masks    []Mask
	Shadows  shadow.Store
	Points   points.Set   // the caller releases them, or the keeper if the caller is killed
	Repos    *repos.Watch // from WatchRepositories, if the caller checks them all
}

// Link has a file that exists seem to be a link.
type Link struct {
	Path, To string
	IsSecret bool // the file itself is
}

// Mask shows a file with another text, read-only, unless it is hidden or swapped anyway.
type Mask struct {
	Path, Text string
	IsStray    bool // one of many outside the project, so its folder is neither mirrored nor screened
}

// Swap shows one file or folder in place of another. Both exist. One that is read-only may stand for a secret.
type Swap struct {
	Path, From string
	Writable   bool
}

func newForTree(options Options) (*Sandbox, error) {
	if runtime.GOOS != "linux" {
		return nil, fmt.Errorf("%w: a whole program is confined with Linux's namespaces, so use a Linux machine, virtual or not", ErrUnavailable)
	}
	options.Level, options.NoNetwork = setting.SandboxWorkspace, true
	s := &Sandbox{options: options, kernel: findKernel(&options)}
	switch s.status = s.kernel.status(options.Level); {
	case s.kernel.namespaces == noNamespaces:
		return nil, fmt.Errorf("%w: %s.\n%s", ErrUnavailable, s.kernel.lack, remedy(s.kernel.lack))
	case s.kernel.landlock == 0:
		return nil, fmt.Errorf("%w: the kernel lacks Landlock.\nUse Linux 5.19 or later, with landlock in its lsm= list", ErrUnavailable)
	}
	return s, nil
}

func remedy(lack string) string {
	switch {
	case strings.Contains(lack, "apparmor"):
		return "Install herma's .deb, which has an AppArmor profile that allows userns, or run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0"
	case strings.Contains(lack, "unprivileged_userns_clone"):
		return "Run: sudo sysctl kernel.unprivileged_userns_clone=1"
	case strings.Contains(lack, "max_user_namespaces"):
		return "Run: sudo sysctl user.max_user_namespaces=15000"
	}
	return "Run herma outside any container or sandbox, on Linux 5.19 or later"
}

func (p *planner) openTree() {
	p.allowWrites(p.tree.Writable...)
	own := p.ownState()
	p.entries = slices.DeleteFunc(p.entries, func(e paths.Entry) bool { // by whatever link its folder is reached
		return e.Class == paths.Credential && e.Cache && (withinAny(e.Path, p.tree.Writable) || !e.Dir && withinAny(p.locate(path.Dir(e.Path)).path, own))
	})
}

func (p *planner) ownState() (dirs []string) {
	for _, dir := range p.tree.Writable {
		dirs = append(dirs, p.locate(dir).path)
	}
	return dirs
}

func (p *planner) guardTree() {
	for _, entry := range p.entries {
		if entry.Class == paths.Startup { // one can be a link into the project
			p.coverOrWard(p.locate(entry.Path))
		}
	}
	for _, name := range slices.Concat(p.tree.ReadOnly, p.onPath(), p.namedByGit()) {
		p.coverOrWard(p.locate(name))
	}
	for _, name := range p.tree.Hidden {
		p.cover(p.locate(name), confine.Hidden)
	}
	if p.kernel.landlock < abiConnect {
		p.hideBoundSockets()
	}
}

func (p *planner) swap() {
	for _, name := range p.tree.Pinned {
		p.keepLinks(p.locate(name))
	}
	for _, link := range p.tree.Links {
		if found := p.locate(link.Path); p.at(found.path) == confine.ReadOnly && p.at(path.Dir(found.path)) == confine.Writable {
			if p.linkTo[found.path] = link.To; link.IsSecret {
				p.withhold(found)
			}
		}
	}
	for _, swap := range p.tree.Swaps {
		found := p.locate(swap.Path)
		if found.info == nil || found.shut {
			p.errs = append(p.errs, fmt.Errorf("%q is missing, or out of reach", swap.Path))
			continue
		}
		p.cover(found, confine.ReadOnly)
		p.links[path.Dir(found.path)] = true // or another folder could take its place
		if p.from[found.path] = p.locate(swap.From).path; swap.Writable {
			p.loosen(found.path)
			p.access[found.path] = confine.Writable
		} else {
			p.access[found.path] = confine.ReadOnly
			p.withhold(found)
		}
	}
}

func (p *planner) mask() {
	for _, mask := range p.tree.Masks {
		found := p.locate(mask.Path)
		switch access := p.at(found.path); {
		case found.info == nil || found.shut || access > confine.ReadOnly || word.Nearest(p.from, found.path) != "" || p.linkTo[found.path] != "":
			continue
		case !mask.IsStray:
			p.showCopy(found)
		case access == confine.Writable:
			continue
		default:
			p.access[found.path], p.strays[found.path] = confine.Copied, true
		}
		p.text[found.path] = cmp.Or(mask.Text, "\n")
	}
}

// hideBoundSockets hides every socket that is served now, where Landlock cannot. Among them is the resolver's.
func (p *planner) hideBoundSockets() {
	table, err := os.ReadFile("/proc/self/net/unix")
	if err != nil {
		p.errs = append(p.errs, err)
	}
	for row := range strings.Lines(string(table)) {
		if _, name, ok := strings.Cut(strings.TrimSuffix(row, "\n"), " /"); ok {
			if found := p.locate("/" + name); found.is(fs.ModeSocket) && found.path != p.agent {
				p.hideDevice(found)
			}
		}
	}
}

// Stops gives the signal each time that a Tree's program is stopped.
func (l *Launch) Stops() <-chan syscall.Signal { return l.line.stops }

// Dial connects to a loopback port inside a Tree.
func (l *Launch) Dial(port uint16) (net.Conn, error) { return l.line.dial(port) }
