// Package warden refuses a confined command's writes by name, where no mount can: to a path that is
// missing or has been replaced, and to the hooks and settings of any repository.
//
// Seccomp holds each call that writes or makes a name, and the warden makes it in the caller's stead. If the kernel
// went on with it, it would read the path again, which a program could swap meanwhile. Some opens only the kernel can
// do, such as a terminal's. So Landlock leaves the command itself no right to write anything else.
package warden

import (
	"os"

	"github.com/herma-guard/herma/internal/sandbox/shadow"
)

// Rules say what one command cannot change. Their paths have their links resolved.
type Rules struct {
	Guarded map[string]bool     // by path in lower case, since some disks ignore it; the nearest above decides
	Lent    map[string][]string // the same, with the only programs that may change each
	Plain   map[string]bool     // those of them that are git's settings, and may gain only plain ones
	Pinned  map[string]bool     // the same; they cannot be moved or removed
	Secrets []string            // hidden again if they are replaced from outside, or appear
	Mirrors []Mirror
	Shadows shadow.Store // takes what git writes to the guarded paths of a work tree

	// What the command is seen to do to repositories, and so has been judged for.
	Changes               []string
	GitSettings, GitHooks bool

	Board string // a file, beside those of other commands, in which the warden posts what it suspects
}

// Mirror is a hidden folder whose entries are shown one by one, those that come later too.
type Mirror struct {
	Path   string
	Shown  []string // at the start
	Fixed  []string // entries that are left as they were then
	Secret []string // those of them whose lock files and backups are too
}

// Post is what a warden works with. Another process can take it over.
type Post struct {
	Listener *os.File // seccomp's
	Root     *os.File // of the command's files
	Mounts   *os.File // its namespace
	Table    *os.File // that namespace's mountinfo
	Waiting  []Call   // opens that are tried again until they would not block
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

// Close makes every call fail that the warden would have been asked about.
func (p Post) Close() {
	p.Listener.Close()
	p.Root.Close()
	p.Mounts.Close()
	p.Table.Close()
}
