package warden

import (
	"bytes"
	"maps"
	"os"
	"sync"
)

// activity is the threads that have been let make a call, and may not have finished it.
type activity struct {
	mutex   sync.Mutex
	threads map[int]int // with the number of their calls
}

func (a *activity) note(thread int) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.threads[thread]++
}

// HasRefused reports whether any call has been refused.
func (w *Warden) HasRefused() bool { return w.hasRefused.Load() }

// IsBusy reports whether the command may be writing, or have written since the last Settle.
func (w *Warden) IsBusy() bool {
	w.active.mutex.Lock()
	defer w.active.mutex.Unlock()
	return len(w.active.threads) > 0
}

// Settle is IsBusy, and then forgets the threads that have ended or gone to sleep, and so are out of their calls.
func (w *Warden) Settle() bool {
	a := &w.active
	a.mutex.Lock()
	before := maps.Clone(a.threads)
	a.mutex.Unlock()
	for thread, calls := range before {
		stat, _ := os.ReadFile(caller{thread: thread}.proc("stat")) // it has ended
		state := stat[bytes.LastIndexByte(stat, ')')+1:]
		a.mutex.Lock()
		if a.threads[thread] == calls && !bytes.HasPrefix(state, []byte(" R")) && !bytes.HasPrefix(state, []byte(" D")) {
			delete(a.threads, thread)
		}
		a.mutex.Unlock()
	}
	return len(before) > 0
}
