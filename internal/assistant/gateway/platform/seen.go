package platform

import (
	"crypto/sha256"
	"sync"
	"time"
)

// SeenCapacity is how many deliveries a [Seen] remembers.
const SeenCapacity = 50_000

type digest [16]byte

// Seen remembers the latest deliveries, in about 3 MB however long their ids
// are. The zero value is ready.
type Seen struct {
	For time.Duration // 0 means until newer ones push it out

	mutex sync.Mutex
	times map[digest]int64
	ring  []digest
	next  int
}

// First records a delivery, and reports whether it is new.
func (s *Seen) First(id string) bool {
	key, now := digestOf(id), time.Now().UnixNano()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	when, known := s.times[key]
	switch {
	case when != 0 && (s.For == 0 || now-when < int64(s.For)):
		return false
	case known:
	case len(s.ring) < SeenCapacity:
		s.ring = append(s.ring, key)
	default:
		delete(s.times, s.ring[s.next])
		s.ring[s.next], s.next = key, (s.next+1)%SeenCapacity
	}
	if s.times == nil {
		s.times = map[digest]int64{}
	}
	s.times[key] = now
	return true
}

// Forget makes a delivery new again.
func (s *Seen) Forget(id string) {
	key := digestOf(id)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if _, known := s.times[key]; known {
		s.times[key] = 0 // It keeps its place in the ring.
	}
}

func digestOf(id string) digest {
	sum := sha256.Sum256([]byte(id))
	return digest(sum[:])
}
