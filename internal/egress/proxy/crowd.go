package proxy

import (
	"runtime/debug"
	"sync"
)

// crowd counts the process's connections whose TLS is opened. Each holds 70 KB, and Go lets
// the heap grow to twice what is held, so while there are many it is told to collect sooner.
var crowd struct {
	sync.Mutex
	size    int
	isLarge bool
	usual   int // the collector's percentage before
}

func joinCrowd() (leave func()) {
	resizeCrowd(1)
	return func() { resizeCrowd(-1) }
}

func resizeCrowd(by int) {
	const large, small, tight = 300, 150, 15
	crowd.Lock()
	defer crowd.Unlock()
	switch crowd.size += by; {
	case !crowd.isLarge && crowd.size >= large:
		crowd.isLarge, crowd.usual = true, debug.SetGCPercent(tight)
	case crowd.isLarge && crowd.size <= small:
		crowd.isLarge = false
		debug.SetGCPercent(crowd.usual)
	}
}
