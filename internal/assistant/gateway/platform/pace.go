package platform

import (
	"context"
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const chatBurst = 3

// lane is one chat's turn and allowance.
type lane struct {
	turn  chan struct{}
	pace  *rate.Limiter
	users int
}

// lanes holds a lane for each chat that was written to lately.
type lanes struct {
	mutex   sync.Mutex
	byChat  map[string]*lane
	sweepAt int
}

// enter waits until nobody else is writing to a chat.
func (l *lanes) enter(ctx context.Context, chat string, gap time.Duration) (pace *rate.Limiter, leave func(), err error) {
	mine := l.join(chat, gap)
	quit := func() {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		mine.users--
	}
	select {
	case mine.turn <- struct{}{}:
		return mine.pace, func() { <-mine.turn; quit() }, nil
	case <-ctx.Done():
		quit()
		return nil, nil, ctx.Err()
	}
}

func (l *lanes) join(chat string, gap time.Duration) *lane {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.byChat == nil {
		l.byChat = map[string]*lane{}
	}
	if len(l.byChat) > l.sweepAt {
		maps.DeleteFunc(l.byChat, func(_ string, old *lane) bool { return old.users == 0 && old.pace.Tokens() >= chatBurst })
		l.sweepAt = 2*len(l.byChat) + 64
	}
	if l.byChat[chat] == nil {
		l.byChat[chat] = &lane{turn: make(chan struct{}, 1), pace: rate.NewLimiter(rate.Every(gap), chatBurst)}
	}
	l.byChat[chat].users++
	return l.byChat[chat]
}
