package db

import (
	"strings"
	"sync"
)

// InboxTopic is woken by each change to what waits. A request's id is a topic too.
const InboxTopic = "inbox"

// hub wakes this process's subscribers. A wake-up says only that it is worth looking again.
type hub struct {
	mutex  sync.Mutex
	topics map[string]map[chan struct{}]bool
}

func newHub() *hub { return &hub{topics: map[string]map[chan struct{}]bool{}} }

// Subscribe returns a channel that gets a value after a change, made on any replica.
func (d *DB) Subscribe(topic string) (woken <-chan struct{}, cancel func()) {
	h, signal := d.hub, make(chan struct{}, 1)
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.topics[topic] == nil {
		h.topics[topic] = map[chan struct{}]bool{}
	}
	h.topics[topic][signal] = true
	return signal, func() {
		h.mutex.Lock()
		defer h.mutex.Unlock()
		if delete(h.topics[topic], signal); len(h.topics[topic]) == 0 {
			delete(h.topics, topic)
		}
	}
}

// wake takes topics with spaces between them.
func (h *hub) wake(topics string) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	for topic := range strings.FieldsSeq(topics) {
		signalAll(h.topics[topic])
	}
}

func (h *hub) wakeAll() {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	for _, subscribers := range h.topics {
		signalAll(subscribers)
	}
}

func signalAll(subscribers map[chan struct{}]bool) {
	for signal := range subscribers {
		select {
		case signal <- struct{}{}:
		default:
		}
	}
}
