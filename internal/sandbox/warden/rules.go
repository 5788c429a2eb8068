// Package warden refuses a confined command's writes by name, where no mount can: to a path that is
// missing or has been replaced, and to the hooks and settings of any repository.
//
// Seccomp holds each call that writes or makes a name, and the warden makes it in the caller's stead. If the kernel
// went on with it, it would read the path again, which a program could swap meanwhile. Some opens only the kernel can
// do, such as a terminal's. So Landlock leaves the command itself no right to write anything else.
package warden

import (
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/herma-guard/herma/internal/sandbox/shadow"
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
	Keys     []string        // entries that are never shown, bar those that the command makes
	IsStore  bool            // all of its entries are such
	Fixed    map[string]bool // entries that are left as they were at the start
}

// Withholds reports whether what the person puts under a name stays out of sight: a secret, or what is named like its backup or its draft.
func (m *Mirror) Withholds(name string) bool {
	return m.IsStore || m.extends(name, func(suffix string) bool {
		suffix = strings.TrimLeft(suffix, "-_")
		return suffix == "" || !unicode.IsLetter(rune(suffix[0]))
	})
}

// IsDraft reports whether tools write a secret's next version under a name.
func (m *Mirror) IsDraft(name string) bool {
	return m.extends(name, func(suffix string) bool {
		suffix, _, _ = strings.Cut(strings.TrimLeft(suffix, ".-_"), ".")
		return suffix != "" && (unicode.IsDigit(rune(suffix[0])) || slices.Contains([]string{"lock", "tmp", "temp", "new", "part", "swp"}, suffix))
	})
}

func (m *Mirror) extends(name string, fits func(suffix string) bool) bool {
	return slices.ContainsFunc(m.Keys, func(secret string) bool {
		prefix, suffix, isFound := strings.Cut(name, secret)
		return isFound && strings.Trim(prefix, ".#") == "" && fits(suffix)
	})
}

// Post is what a warden works with. Another process can take it over.
type Post struct {
	Listener   *os.File // seccomp's
	Root       *os.File // of the command's files
	Unmirrored *os.File // of the same, bar that a second view has no mirrors
	Skeleton   *os.File // holds the mirrors' own folders
	Mounts     *os.File // its namespace
	Table      *os.File // that namespace's mountinfo
	Waiting    []Call   // opens that are tried again until they would not block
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
