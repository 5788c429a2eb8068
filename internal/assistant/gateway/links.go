package gateway

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/herma-guard/herma/internal/assistant/gateway/platform"
)

// link is a configured platform, and how it is doing.
type link struct {
	configured
	ready chan struct{} // closed once it has first connected

	mu    sync.Mutex
	state PlatformStatus
	once  sync.Once
}

// links does not change once the gateway runs.
type links []*link

func newLinks(platforms []configured) (all links) {
	for _, p := range platforms {
		l := &link{configured: p, ready: make(chan struct{}), state: PlatformStatus{Name: p.name, State: Connecting}}
		if p.fault != nil {
			l.set(Failed, p.fault)
		}
		all = append(all, l)
	}
	return all
}

// named returns nil for a platform that has no adapter.
func (all links) named(name string) *link {
	for _, l := range all {
		if l.name == name && l.adapter != nil {
			return l
		}
	}
	return nil
}

// set reports whether that is news.
func (l *link) set(state State, cause error) bool {
	next := PlatformStatus{Name: l.name, State: state}
	if cause != nil {
		next.Error = cause.Error()
	}
	if state == Connected {
		l.once.Do(func() { close(l.ready) })
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	news := l.state != next
	l.state = next
	return news
}

func (l *link) status() PlatformStatus {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state
}

// connect runs the adapters until the gateway hangs up, or all have given up.
func (g *gateway) connect() error {
	var running sync.WaitGroup
	faults := make([]error, len(g.links))
	for i, l := range g.links {
		if l.adapter == nil {
			faults[i] = fmt.Errorf("%s: %w", l.name, l.fault)
			continue
		}
		running.Go(func() {
			if faults[i] = l.adapter.Run(g.line, g); faults[i] != nil {
				l.set(Failed, faults[i])
				g.log.Error("gave up", "platform", l.name, "error", faults[i])
			}
		})
	}
	running.Wait()
	if len(g.links) == 0 {
		<-g.line.Done()
	}
	if g.line.Err() != nil {
		return g.line.Err()
	}
	return fmt.Errorf("%w:\n%w", ErrNoPlatform, errors.Join(faults...))
}

// State implements [platform.Handler].
func (g *gateway) State(name string, err error) {
	l := g.links.named(name)
	if err == nil && l.set(Connected, nil) {
		g.log.Info("connected", "platform", name)
	} else if err != nil && l.set(Connecting, err) {
		g.log.Warn("not connected", "platform", name, "error", err)
	}
}

// forward sends text to a chat that the settings name, as for a webhook's route or a cron job.
func (g *gateway) forward(ctx context.Context, to platform.Chat, text string) error {
	to, err := completeChat(g.config(), to)
	if err != nil {
		return err
	}
	return g.send(ctx, to, text)
}
