// Package stack takes a goroutine's stack to its final size while it is still
// shallow, which is much cheaper than doubling it several times deep in a call.
package stack

// With no imports, this comes before the libraries that compile regular expressions as they start.
func init() { Grow() }

// Grow makes room for the hook's work.
func Grow() { reach(0) }

//go:noinline
func reach(i int) byte {
	var room [20 << 10]byte
	return room[i]
}
