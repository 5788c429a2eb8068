package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/sandbox/confine"
	"github.com/herma-guard/herma/internal/sandbox/need"
	"github.com/herma-guard/herma/internal/setting"
)

// planner works out the view of one command.
type planner struct {
	*view
	disk
	kernel    kernel
	policy    *paths.Policy
	entries   []paths.Entry
	workspace bool
	tree      *Tree
	needs     need.Set
	approved  []string            // with links resolved
	absent    []string            // guarded, though no mount can cover them
	lent      map[string][]string // as in warden.Rules
	plain     map[string]bool     // the same
	strays    map[string]bool     // a tree's masks that are
	secrets   []string            // hidden, or to be if they appear
	leads     []string            // the links on the way to those
	devices   []string            // those of the two that are disks or daemons' sockets, and hold no text
	unborn    []string            // missing caches in missing stores, which a command may make
	errs      []error
}

func (l *Launch) plan(program *exec.Cmd, needs need.Set) (*view, error) {
	s := l.owner
	l.dir, l.withheld = program.Dir, needs.Withheld
	needs.Keys = s.options.Paths.WithMoved(needs.Keys...)
	p := &planner{
		view: newView(confine.Writable), disk: disk{}, lent: map[string][]string{}, plain: map[string]bool{}, strays: map[string]bool{}, kernel: s.kernel, policy: s.options.Paths,
		entries: s.options.Paths.Protected(), workspace: s.options.Level == setting.SandboxWorkspace, tree: s.options.Tree, needs: needs,
	}
	if err := p.resolveApproved(needs.Approved); err != nil {
		return nil, err
	}
	if p.workspace {
		p.confineToRoots()
		p.allowWrites(s.options.Writable...)
		p.hideSockets(program.Env)
	}
	var watched []string
	if p.tree != nil {
		p.openTree()
		watched = p.tree.ReadOnly
	} else if err := l.Keep(); err != nil { // before any placeholder is made
		return nil, err
	} else {
		if p.kernel.hasWarden() && !p.workspace {
			l.prepareSkeletons()
			p.reservePodman()
		}
		watched = p.guardLater()
	}
	p.reserveHomes()
	p.guardCredentials()
	if p.tree == nil {
		p.showNpmSettings()
		p.maskSettings()
	}
	p.guardMachine("/dev")
	for _, name := range p.approved {
		p.open(name)
	}
	for _, name := range p.policy.NeverReadNow() {
		p.cover(p.locate(name), confine.Hidden)
	}
	if p.tree != nil {
		p.guardTree()
	}
	p.guardOwn() // so late that nothing above opens it
	if p.tree != nil {
		p.swap()
		p.maskSettings()
		p.mask()
	} else {
		p.maskWithheld(program.Env)
	}
	if s.kernel.namespaces == oneUser || s.kernel.namespaces == onlyRoot {
		p.copySSHConfig()
	}
	if s.kernel.namespaces != noNamespaces {
		secrets := p.allSecrets()
		p.mirror(secrets)
		p.expose(secrets)
	}
	if err := errors.Join(p.errs...); err != nil {
		return nil, err
	}
	return p.view, l.lookOut(p, watched)
}

func (p *planner) confineToRoots() {
	p.access["/"] = confine.ReadOnly
	p.allowWrites("/tmp", "/var/tmp", "/dev/shm")
	if !word.Within(p.policy.Home, path.Clean(p.policy.TempDir)) {
		p.allowWrites(p.policy.TempDir)
	}
	// A home that lives in a temporary folder is not temporary.
	if home := p.locate(p.policy.Home); home.info != nil && p.at(home.path) == confine.Writable {
		p.access[home.path] = confine.ReadOnly
	}
	p.allowWrites(p.policy.Project)
	p.allowWrites(p.policy.SafeRoots...)
	p.allowWrites(p.repositoryElsewhere())
}

func (p *planner) allowWrites(roots ...string) {
	for _, root := range roots {
		if found := p.locate(root); path.IsAbs(root) && found.info != nil && !found.shut {
			p.access[found.path] = confine.Writable
		}
	}
}

// guardOwn covers herma's own files. Each home is rebuilt, so a file that is
// missing cannot be made, and a secret stays hidden when herma replaces it.
func (p *planner) guardOwn() {
	for _, home := range p.policy.AllHermesHomes() {
		found := p.locate(home)
		if found.shut || !found.is(fs.ModeDir) {
			p.cover(found, confine.Hidden)
			continue
		}
		p.keepLinks(found)
		if profiles := p.locate(home + "/profiles"); profiles.is(fs.ModeDir) && !profiles.shut {
			p.keepLinks(profiles)
			p.rebuild(profiles.path, func(string) confine.Access { return confine.Writable })
		}
		p.rebuild(found.path, func(child string) confine.Access { return ownAccess(p.classify(home, child)) })
	}
	for _, entry := range p.entries {
		if access := ownAccess(entry.Class); access != confine.Writable {
			p.guard(entry, access)
		}
	}
}

func ownAccess(class paths.Class) confine.Access {
	switch class {
	case paths.OwnSecret:
		return confine.Hidden
	case paths.OwnState:
		return confine.ReadOnly
	}
	return confine.Writable
}

// rebuild hides a folder and shows what it holds now, each no more open than it was.
func (p *planner) rebuild(dir string, accessTo func(child string) confine.Access) {
	for _, child := range children(dir) {
		name := path.Join(dir, child.Name())
		p.access[name] = p.at(name)
		if access := accessTo(child.Name()); access != confine.Writable {
			p.tighten(name, access)
		}
	}
	p.access[dir] = confine.Hidden
}

// guard covers one entry of the policy, and reports whether there was anything to cover.
func (p *planner) guard(entry paths.Entry, access confine.Access) (place, bool) {
	found := p.locate(entry.Path)
	if ownAccess(entry.Class) == confine.Writable && withinAny(found.path, p.approved) {
		return found, false
	}
	if found.info == nil && p.at(found.path) == confine.Writable && p.wantsPlaceholder(entry, found) {
		found = p.makePlaceholder(found, entry.Dir, markFor(entry))
	}
	if found.info == nil && p.keepsMissing(entry) {
		p.absent = append(p.absent, found.path)
	}
	return found, p.cover(found, access)
}

// keepsMissing lets a command make the system's stores.
func (p *planner) keepsMissing(entry paths.Entry) bool {
	if entry.Class != paths.Credential {
		return entry.Class != paths.CredentialSetting
	}
	return p.isDotfile(entry.Path) && p.hides(entry.Path) && !p.isSeen(entry.Path)
}

func (p *planner) cover(found place, access confine.Access) bool {
	if p.keepLinks(found); access == confine.Hidden && !found.shut && !found.is(fs.ModeCharDevice) {
		p.withhold(found)
	}
	switch {
	case found.info == nil && p.tree != nil && access == confine.Hidden && p.at(found.path) == confine.ReadOnly: // it is covered when it appears
	case found.info == nil && !p.kernel.seatbelt: // only Seatbelt can name what is not there
		return false
	case found.is(fs.ModeCharDevice): // a link to /dev/null
		return false
	case found.shut:
		// The owner of a shut folder can open it again, so the whole of it is covered.
		if uid, _ := owner(found.info); uid != os.Geteuid() {
			return false
		}
	}
	p.tighten(found.path, access)
	return true
}

func (p *planner) withhold(secret place) {
	p.secrets, p.leads = append(p.secrets, secret.path), append(p.leads, secret.links...)
}

func (p *planner) keepLinks(found place) {
	for _, link := range found.links {
		if !withinAny(link, p.approved) {
			p.links[link] = true
		}
	}
}

func (p *planner) classify(dir, child string) paths.Class {
	return p.policy.Classify(word.Literal(path.Join(dir, child)).Text)
}

// children is empty for a folder that cannot be listed, so nothing in it is shown.
func children(dir string) []fs.DirEntry {
	entries, _ := os.ReadDir(dir)
	return entries
}
