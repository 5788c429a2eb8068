package paths

import (
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/herma-guard/herma/internal/analyze/word"
)

// Options describes one machine as one session sees it. Paths are absolute.
type Options struct {
	Home        string   // the user's home
	HermesHomes []string // the active home, its root, and the managed folder
	Project     string   // "" when the session has none
	TempDir     string   // besides the usual ones
	Programs    []string // herma's own executables, with links resolved
	Protected   []string // the user's own additions
	Policies    []string // the policy folders that hold for the session
	NeverRead   []string // patterns of paths, which may start at the project or at ~
	SafeRoots   []string // where file tools may write; none means anywhere
	Moves       []Move
	// InstructionNames are the patterns of file names that steer an agent.
	InstructionNames []string
	// Remote says that the paths are another machine's, so this disk says nothing about them.
	Remote bool
	// Shared says that other people's sessions use the home too, which makes its records secret.
	Shared bool
}

// Policy classifies paths. It is safe for concurrent use.
type Policy struct {
	Options

	own    []Entry // the places in a Hermes home
	places func() *places
	linked func() []Entry
	git    func() GitPlaces
}

// places holds folded paths, each both as configured and with links resolved.
type places struct {
	homes, hermesHomes []string
	neverRead          []string
	extra              []Entry
	projects, temps    []string // not folded: a near miss must not widen them
}

// New returns the policy for a machine. It does not touch the disk until asked.
func New(options Options) *Policy {
	p := &Policy{Options: options, own: inHermesHome[:]}
	if options.Shared {
		p.own = slices.Clone(p.own)
		for i, entry := range p.own {
			if slices.Contains(records, entry.Path) {
				p.own[i].Class = OwnSecret
			}
		}
	}
	p.places = sync.OnceValue(p.findPlaces)
	p.linked = sync.OnceValue(p.findLinked)
	p.git = sync.OnceValue(p.GitPlaces)
	return p
}

func (p *Policy) findPlaces() *places {
	found := &places{
		homes:       foldAll(p.spellings(p.Home)),
		hermesHomes: foldAll(p.spellings(p.hermesHomes()...)),
		neverRead:   foldAll(p.spellings(p.neverRead()...)),
		extra:       inRuntime(),
		projects:    p.spellings(p.Project),
		temps:       []string{"/tmp", "/var/tmp", "/dev/shm", "/private/tmp", "/private/var/tmp", "/var/folders", "/private/var/folders"},
	}
	if temp := path.Clean(p.TempDir); path.IsAbs(temp) && !word.Within(p.Home, temp) {
		found.temps = append(found.temps, p.spellings(temp)...)
	}
	for _, entry := range p.moved() {
		for _, entry.Path = range foldAll(p.spellings(entry.Path)) {
			found.extra = append(found.extra, entry)
		}
	}
	for _, name := range foldAll(slices.Clone(p.Programs)) {
		found.extra = append(found.extra, Entry{Path: name, Class: OwnState})
	}
	for _, name := range foldAll(p.spellings(p.Options.Protected...)) {
		found.extra = append(found.extra, Entry{Path: name, Class: UserProtected, Dir: true})
	}
	return found
}

// hermesHomes includes the default one, which an unset variable would bring back.
func (p *Policy) hermesHomes() []string {
	homes := slices.Clone(p.HermesHomes)
	if p.Home != "" {
		homes = append(homes, path.Join(p.Home, ".hermes"))
	}
	slices.Sort(homes)
	return slices.DeleteFunc(slices.Compact(homes), func(home string) bool { return home == "" })
}

func (p *Policy) spellings(names ...string) []string {
	var all []string
	for _, name := range names {
		if name == "" {
			continue
		}
		name = path.Clean(name)
		all = append(all, name)
		if resolved := p.Resolve(name, true); resolved != name {
			all = append(all, resolved)
		}
	}
	return all
}

// Protected lists every protected place that has a fixed path, whether or not
// it exists. Where entries nest, the inner one decides.
func (p *Policy) Protected() []Entry {
	var entries []Entry
	p.eachTable(func(base string, table []Entry) {
		for _, entry := range table {
			entry.Path = path.Join(base, entry.Path)
			entries = append(entries, entry)
		}
	})
	return entries
}

// eachTable visits the protected places, with the folder that their paths start from.
func (p *Policy) eachTable(visit func(base string, table []Entry)) {
	for _, home := range p.AllHermesHomes() {
		visit(home, p.own)
	}
	if p.Home != "" {
		visit(p.Home, inUserHome[:])
	}
	visit("/", onSystem[:])
	extra := append(inRuntime(), p.moved()...)
	for _, name := range p.Programs {
		extra = append(extra, Entry{Path: name, Class: OwnState})
	}
	for _, name := range p.Options.Protected {
		info, err := os.Stat(name)
		extra = append(extra, Entry{Path: name, Class: UserProtected, Dir: err == nil && info.IsDir()})
	}
	for _, name := range p.Policies {
		extra = append(extra, Entry{Path: name, Class: ProjectPolicy, Dir: true})
	}
	visit("/", extra)
}

// AllHermesHomes lists the Hermes homes together with the profiles that they hold now.
func (p *Policy) AllHermesHomes() []string {
	homes := p.hermesHomes()
	for _, home := range slices.Clone(homes) {
		profiles, _ := os.ReadDir(path.Join(home, "profiles")) // most homes have none
		for _, profile := range profiles {
			if dir := path.Join(home, "profiles", profile.Name()); !slices.Contains(homes, dir) {
				homes = append(homes, dir)
			}
		}
	}
	return homes
}

// InProject reports whether name is inside the project. The project's own
// folder and its repository are not.
func (p *Policy) InProject(name string) bool {
	for _, project := range p.places().projects {
		if word.Below(name, project) {
			first, _, _ := strings.Cut(name[len(project)+1:], "/")
			return !word.MatchName(word.Lower(first), ".git") || word.IsUnknown(first)
		}
	}
	return false
}

// IsProject reports whether name is the project's own folder.
func (p *Policy) IsProject(name string) bool { return slices.Contains(p.places().projects, name) }

// InTemp reports whether name is inside a temporary folder. A home or a project
// that lives in one is not temporary.
func (p *Policy) InTemp(name string) bool {
	found := p.places()
	if !slices.ContainsFunc(found.temps, func(temp string) bool { return word.Below(name, temp) }) {
		return false
	}
	overlaps := func(name string) func(string) bool {
		return func(dir string) bool { return dir != "/" && (word.Within(name, dir) || word.Within(dir, name)) }
	}
	return !slices.ContainsFunc(found.homes, overlaps(fold(name))) && !slices.ContainsFunc(found.projects, overlaps(name))
}

// Temps lists the temporary folders.
func (p *Policy) Temps() []string { return p.places().temps }

// InSkills reports whether name is a Hermes home's folder of skills, or inside one.
func (p *Policy) InSkills(name string) bool {
	name = fold(name)
	return slices.ContainsFunc(p.places().hermesHomes, func(home string) bool {
		rest, ok := word.CutPath(name, home)
		return ok && strings.HasPrefix(cutProfile(rest)+"/", "skills/")
	})
}

// InSafeRoot reports whether file tools may write to the resolved path name.
func (p *Policy) InSafeRoot(name string) bool {
	return len(p.SafeRoots) == 0 ||
		slices.ContainsFunc(p.spellings(p.SafeRoots...), func(root string) bool { return word.Within(name, root) })
}
