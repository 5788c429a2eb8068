// Package thread sets one apart, for changes that Linux makes to a single thread.
package thread

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// Apart starts work on a thread that ends with it, so that it may change the thread.
func Apart(work func()) {
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != unix.Getpid() {
			work()
			return
		}
		// The main thread cannot end, and /proc/self describes it.
		started := make(chan struct{})
		Apart(func() { close(started); work() })
		<-started
		runtime.UnlockOSThread()
	}()
}
