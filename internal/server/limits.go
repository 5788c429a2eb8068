package server

import (
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	pageSize, maxPageSize = 50, 1000
	maxNote               = 2000 // bytes
	maxPolicy             = 256 << 10
	maxDiffLines          = 5000 // on one page
	sessionLifetime       = 12 * time.Hour
	linkLifetime          = 10 * time.Minute
	stopGrace             = 20 * time.Second
)

// limits are those of one replica.
type limits struct{ strangers, people, machines *limiter }

func newLimits() limits {
	return limits{strangers: &limiter{rate: 5, burst: 50}, people: &limiter{rate: 100, burst: 1000}, machines: &limiter{rate: 50, burst: 500}}
}

// limiter has a bucket for each caller. It forgets those that have been idle for a minute, and so are full.
type limiter struct {
	rate  rate.Limit
	burst int

	mutex        sync.Mutex
	newer, older map[string]*rate.Limiter
	turned       time.Time
}

func (l *limiter) take(caller string) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if time.Since(l.turned) > time.Minute {
		l.newer, l.older, l.turned = map[string]*rate.Limiter{}, l.newer, time.Now()
	}
	if l.newer[caller] == nil {
		if l.newer[caller] = l.older[caller]; l.newer[caller] == nil {
			l.newer[caller] = rate.NewLimiter(l.rate, l.burst)
		}
	}
	if !l.newer[caller].Allow() {
		return refuse(http.StatusTooManyRequests, "That is more than %v requests a second. Wait a moment.", l.rate)
	}
	return nil
}
