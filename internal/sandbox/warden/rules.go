// Package warden refuses a confined command's writes by name, where no mount can: to a path that is
// missing or has been replaced, and to the hooks and settings of any repository.
//
// Seccomp holds each call that writes or makes a name, and the warden makes it in the caller's stead. If the kernel
// went on with it, it would read the path again, which a program could swap meanwhile. Some opens only the kernel can
// do, such as a terminal's. So Landlock leaves the command itself no right to write anything else.
//
// Beside a secret that only its own mount hides, the warden opens what the command reads too.
package warden

import (
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/herma-guard/herma/internal/analyze/paths"
	"github.com/herma-guard/herma/internal/sandbox/shadow"
	"github.com/herma-guard/herma/internal/secrets"
)

// Rules say what one command cannot change. Their paths have their links resolved.
type Rules struct {
	Guarded map[string]bool     // by path in lower case, since some disks ignore it; the nearest above decides
	Hollow  []string            // guarded folders that can be made, for the sake of something in them that is not
	Lent    map[string][]string // the same, with the only programs that may change each
	Plain   map[string]bool     // those of them that are git's settings, and may gain only plain ones
	Pinned  map[string]bool     // the same; they cannot be moved or removed
	Secrets []string            // hidden again if they are replaced from outside, or appear
	Swaps   []string            // writable only while a mount shows another file there
	Mirrors map[string]*Mirror  // by path
	Exposed map[string]Exposed  // by path in lower case
	Apart   []string            // a folder cannot be moved into one of these from a place that is in none
	Shadows shadow.Store        // takes what git writes to the guarded paths of a work tree

	// What the command is seen to do to repositories, and so has been judged for.
	Changes               []string
	GitSettings, GitHooks bool

	Board string // a file, beside those of other commands, in which the warden posts what it suspects
}

// Mirror is a folder whose entries are shown one by one, those that come later too. It may be missing.
type Mirror struct {
	Writable bool
	Keys                     // entries that are never shown, bar those that the command makes
	IsStore  bool            // all of its entries are such
	Fixed    map[string]bool // entries that are left as they were at the start
}

// Withholds reports whether what the person puts under a name stays out of sight.
func (m *Mirror) Withholds(name string) bool { return m.IsStore || m.resemble(name) }

// Exposed is a folder that holds a secret or its drafts, and cannot be a mirror. It may be missing. Its names are in lower case.
type Exposed struct {
	Keys
	Listed map[string]bool // its entries at the start
}

// Keys are the names of the secrets in one folder.
type Keys []string

// resemble reports whether a name is a secret's, or like that of its backup or its draft.
func (k Keys) resemble(name string) bool {
	return k.isCopy(name) || k.extends(name, func(suffix string) bool {
		suffix = strings.TrimLeft(suffix, "-_")
		return suffix == "" || !unicode.IsLetter(rune(suffix[0])) && !secrets.IsTemplate(suffix)
	})
}

// IsDraft reports whether tools write a secret's next version under a name.
func (k Keys) IsDraft(name string) bool {
	return k.extends(name, func(suffix string) bool {
		suffix, _, _ = strings.Cut(strings.TrimLeft(suffix, ".-_"), ".")
		return suffix != "" && (unicode.IsDigit(rune(suffix[0])) || slices.Contains([]string{"lock", "tmp", "temp", "new", "part", "swp"}, suffix))
	})
}

// isCopy reports a name that only a secret's draft or backup would have.
func (k Keys) isCopy(name string) bool {
	return k.IsDraft(name) || k.extends(name, func(suffix string) bool {
		return suffix == "#" || suffix != "" && paths.Original("key"+suffix) == "key"
	})
}

func (k Keys) extends(name string, fits func(suffix string) bool) bool {
	return slices.ContainsFunc(k, func(secret string) bool {
		prefix, suffix, isFound := strings.Cut(name, secret)
		return isFound && strings.Trim(prefix, ".#") == "" && fits(suffix)
	})
}

// Extras are the calls that a warden is asked about only if it has to be.
type Extras struct{ Removals, Locks, Reads bool }

// Post is what a warden works with. Another process can take it over.
type Post struct {
	Listener   *os.File // seccomp's
	Root       *os.File // of the command's files
	Unmirrored *os.File // of the same, bar that a second view has no mirrors
	Skeleton   *os.File // holds the mirrors' own folders
	Mounts     *os.File // its namespace
	Table      *os.File // that namespace's mountinfo
	Notes
}

// Notes are what a warden leaves for the next.
type Notes struct {
	Waiting []Call           // opens that are tried again until they would not block
	Cleared map[string]birth // in exposed folders: what the command has made, and names that have proved to be no draft's
}

// birth tells a file from an earlier one of its name. Disks reuse an inode's number at once.
type birth struct {
	Inode uint64
	Time  int64 // in nanoseconds, or 0 if the disk keeps none
}

// Call is struct seccomp_notif.
type Call struct {
	ID        uint64
	Thread    uint32
	_         uint32
	Number    uint32
	Arch      uint32
	_         uint64
	Arguments [6]uint64
}

// Files lists them in the order in which they are sent.
func (p *Post) Files() [6]**os.File {
	return [...]**os.File{&p.Listener, &p.Root, &p.Unmirrored, &p.Skeleton, &p.Mounts, &p.Table}
}

// Close makes every call fail that the warden would have been asked about.
func (p *Post) Close() {
	for _, file := range p.Files() {
		(*file).Close()
	}
}
