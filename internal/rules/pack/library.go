package pack

import (
	"fmt"
	"io/fs"
	"iter"
	"path"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/herma-guard/herma/internal/analyze/word"
	"github.com/herma-guard/herma/internal/config"
	"github.com/herma-guard/herma/internal/display"
)

// Library is the packs of one folder. A call is matched against its index alone, and a
// pack is parsed only once one of its rules has matched. It is safe for concurrent use.
//
// The index is sorted lines of tab-separated fields. A form's line holds its program, its phrase, its
// exceptions and its rule's id, which is empty for what is routine. A rule's holds nothing, its id and its file.
type Library struct {
	Origin Origin
	Dir    string // for messages

	files fs.FS
	index string

	mu     sync.Mutex
	parsed map[string]*Pack

	met       sync.RWMutex
	byProgram map[string][]Entry // filled in as programs are met
	kept      int                // names and entries in it
}

// anyProgram starts the lines of the forms whose program is a pattern.
const anyProgram = "*"

// New returns the library of the packs in files, for which [Library.Compile] has made index.
func New(files fs.FS, dir string, origin Origin, index string) *Library {
	return &Library{Origin: origin, Dir: dir, files: files, index: index}
}

// Entry is a form with its rule's id, or with "" if it is routine.
type Entry struct {
	Form
	ID string
}

// Forms returns those of a program, which the caller must not change.
func (l *Library) Forms(program string) []Entry {
	l.met.RLock()
	found, known := l.byProgram[program]
	l.met.RUnlock()
	if known || program == "" || strings.ContainsAny(program, "\t\n") {
		return found
	}
	found = l.search(program)
	const mostKept, longestName = 1 << 14, 64
	l.met.Lock()
	defer l.met.Unlock()
	if l.byProgram == nil || l.kept > mostKept {
		l.byProgram, l.kept = map[string][]Entry{}, 0
	}
	if len(program) <= longestName {
		l.byProgram[strings.Clone(program)], l.kept = found, l.kept+1+len(found)
	}
	return found
}

func (l *Library) search(program string) (found []Entry) {
	for _, start := range [...]string{program + "\t", anyProgram} {
		for line := range l.lines(start) {
			var e Entry
			e.Program, line, _ = strings.Cut(line, "\t")
			e.Says, line, _ = strings.Cut(line, "\t")
			e.Unless, e.ID, _ = strings.Cut(line, "\t")
			if start != anyProgram || word.MatchName(word.Glob(e.Program[1:]), program) {
				found = append(found, e)
			}
		}
	}
	return found
}

// lines yields those of the index that start with prefix.
func (l *Library) lines(prefix string) iter.Seq[string] {
	return func(yield func(string) bool) {
		first := sort.Search(len(l.index), func(i int) bool { return l.index[strings.LastIndexByte(l.index[:i], '\n')+1:] >= prefix })
		for line := range strings.Lines(l.index[first:]) {
			if !strings.HasPrefix(line, prefix) || !yield(strings.TrimSuffix(line, "\n")) {
				return
			}
		}
	}
}

// Defines reports whether a pack has a rule with this id.
func (l *Library) Defines(id string) bool {
	for range l.lines("\t" + id + "\t") {
		return true
	}
	return false
}

// Rule returns the entry that defines a rule, or nil if none does.
func (l *Library) Rule(id string) (*Rule, error) {
	for line := range l.lines("\t" + id + "\t") {
		p, err := l.pack(line[len(id)+2:])
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(p.Rules, func(r Rule) bool { return r.ID == id && !r.Extends }); i >= 0 {
			return &p.Rules[i], nil
		}
	}
	return nil, nil
}

// Packs parses every pack.
func (l *Library) Packs() (all []*Pack, err error) {
	names, err := l.names()
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		p, err := l.pack(name)
		if err != nil {
			return nil, err
		}
		all = append(all, p)
	}
	return all, nil
}

// Compile checks every pack, and returns their index. No rule may have an id that is taken.
func (l *Library) Compile(taken func(id string) bool) (string, error) {
	packs, err := l.Packs()
	if err != nil {
		return "", err
	}
	var lines []string
	defined := map[string]*Rule{}
	for _, p := range packs {
		for _, r := range slices.Concat(p.Rules, p.Routine) {
			for _, f := range r.Forms {
				if strings.Contains(f.Program, "*") {
					f.Program = anyProgram + f.Program
				}
				lines = append(lines, f.Program+"\t"+f.Says+"\t"+f.Unless+"\t"+r.ID+"\n")
			}
			if r.ID == "" || r.Extends {
				continue
			}
			if first := defined[r.ID]; first != nil {
				return "", &config.Error{File: r.File, Line: r.Line, Cause: fmt.Sprintf("the id %s is used already, at %s:%d", r.ID, first.File, first.Line)}
			} else if taken(r.ID) {
				return "", &config.Error{File: r.File, Line: r.Line, Cause: "the id " + r.ID + " is that of a built-in rule"}
			}
			defined[r.ID], lines = &r, append(lines, "\t"+r.ID+"\t"+filepath.Base(r.File)+"\n")
		}
	}
	slices.Sort(lines)
	return strings.Join(slices.Compact(lines), ""), nil
}

const (
	mostPacks   = 256
	largestPack = 1 << 20
)

// IsNamed tells a pack's name from that of, say, an editor's lock or backup.
func IsNamed(name string) bool {
	extension := word.Lower(path.Ext(name))
	return name[0] != '.' && (extension == ".yaml" || extension == ".yml")
}

// names lists the packs, once each is known to be a file that can be read in bounded time.
func (l *Library) names() (names []string, err error) {
	entries, err := fs.ReadDir(l.files, ".")
	if err != nil {
		return nil, l.fault("", err)
	}
	for _, entry := range entries {
		name := entry.Name()
		if !IsNamed(name) {
			continue
		}
		info, err := fs.Stat(l.files, name)
		switch {
		case l.refuses(entry.Type()):
			return nil, l.fault(name, errLink)
		case err != nil:
			return nil, l.fault(name, err)
		case !info.Mode().IsRegular() || display.Visible(name) != name || strings.ContainsAny(name, "\t\n"):
			return nil, l.fault(name, errNotPlain)
		case info.Size() > largestPack:
			return nil, l.fault(name, errTooLarge)
		case len(names) == mostPacks:
			return nil, l.fault("", errTooMany)
		}
		names = append(names, name)
	}
	return names, nil
}

func (l *Library) pack(name string) (*Pack, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if p := l.parsed[name]; p != nil {
		return p, nil
	}
	data, err := fs.ReadFile(l.files, name)
	if err != nil {
		return nil, l.fault(name, err)
	}
	p, err := Parse(filepath.Join(l.Dir, name), data, l.Origin)
	if err != nil {
		return nil, err
	}
	if l.parsed == nil {
		l.parsed = map[string]*Pack{}
	}
	l.parsed[name] = p
	return p, nil
}
