// Package early has the second stage take over before most other packages are initialised, which would be a good part of its start.
//
// Go initialises a package only after its imports, and x/sys/unix comes late. What confine takes from it, and from
// strings, needs no initialisation, so this package calls confine without importing it. It imports the rest of what that uses.
package early
