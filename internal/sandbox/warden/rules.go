// Package warden refuses a confined command's writes by name, where no mount can: to a path that is
// missing or has been replaced, and to the hooks and settings of any repository.
//
// Seccomp holds each call that writes or makes a name until the warden has answered. The kernel reads the
// call's path again after that, so a program that swaps it meanwhile gets past. Only the mounts are a boundary.
package warden

import "os"

// Rules say what one command cannot change. Their paths have their links resolved.
type Rules struct {
	Guarded map[string]bool     // by path in lower case, since some disks ignore it; the nearest above decides
	Lent    map[string][]string // the same, with the only programs that may change each
	Secrets []string            // hidden again if they are replaced from outside, or appear

	// What the command is seen to do to repositories, and so has been judged for.
	Changes               []string
	GitSettings, GitHooks bool
}

// Post is what a warden works with. Another process can take it over.
type Post struct {
	Listener *os.File // seccomp's
	Root     *os.File // of the command's files
	Mounts   *os.File // its namespace
}

// Close makes every call fail that the warden would have been asked about.
func (p Post) Close() {
	p.Listener.Close()
	p.Root.Close()
	p.Mounts.Close()
}
