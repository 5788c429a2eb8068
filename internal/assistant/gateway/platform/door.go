package platform

import (
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/herma-guard/herma/internal/audit"
)

// The limits on failed sign-ins.
const (
	sourceBurst    = 10   // failures of one address or sender, and then one a minute
	linesBurst     = 100  // lines of one platform, and then one a minute
	forwardedBurst = 1000 // failures of all forwarded addresses, which a local program can make up, and then one a second
	unguessable    = 24   // bytes of a secret
	maxSources     = 4096
	sumEvery       = time.Minute
)

// Door throttles and records one platform's failed sign-ins.
type Door struct {
	name string
	note func(audit.Event)

	mutex     sync.Mutex
	sources   map[string]*rate.Limiter
	lines     *rate.Limiter
	forwarded *rate.Limiter
	unlisted  audit.Event // the attempts that have no line yet
	summed    time.Time
}

// Doors holds a [Door] for each platform. The zero value records nothing.
type Doors struct {
	Note func(audit.Event)
	all  sync.Map
}

// Of returns a platform's door.
func (d *Doors) Of(name string) *Door {
	door, known := d.all.Load(name)
	if !known {
		door, _ = d.all.LoadOrStore(name, &Door{
			name: name, note: d.Note, sources: map[string]*rate.Limiter{}, lines: rate.NewLimiter(rate.Every(time.Minute), linesBurst),
			forwarded: rate.NewLimiter(1, forwardedBurst), summed: time.Now(),
		})
	}
	return door.(*Door)
}

// Sum writes a line for each platform's unlisted attempts: once a minute at most, unless it is the last call.
func (d *Doors) Sum(last bool) {
	for _, door := range d.all.Range {
		door.(*Door).sum(last)
	}
}

func (d *Door) sum(last bool) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.unlisted.Count > 0 && (last || time.Since(d.summed) >= sumEvery) {
		d.write(d.unlisted)
		d.unlisted, d.summed = audit.Event{}, time.Now()
	}
}

func (d *Door) write(event audit.Event) {
	if event.Kind, event.Via = audit.SignIn, d.name; d.note != nil {
		d.note(event)
	}
}

// Check answers a request that has or has not proved that it knows a secret. An address that has failed too often gets 429
// whatever it sends, so that it learns nothing from guessing on. Only a secret too long to guess still lets it in:
// a stranger can make GitHub's or Telegram's own addresses fail.
func (d *Door) Check(w http.ResponseWriter, r *http.Request, right bool, secret, reason string) *Refusal {
	if right && len(secret) >= unguessable {
		return nil
	}
	source, forwarded := sourceOf(r)
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if allowance := d.sources[source]; allowance != nil && allowance.Tokens() < 1 || forwarded && d.forwarded.Tokens() < 1 {
		d.count(source)
		w.Header().Set("Retry-After", "60")
		return &Refusal{http.StatusTooManyRequests, "this address has failed to sign in too often"}
	} else if right {
		return nil
	}
	if d.fail(source, reason); forwarded {
		d.forwarded.Allow()
	}
	return &Refusal{http.StatusUnauthorized, reason}
}

// Refused records a sender who was not let in.
func (d *Door) Refused(sender, reason string) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.fail(d.name+":"+strings.Clone(sender[:min(len(sender), 200)]), reason)
}

func (d *Door) fail(source, reason string) {
	if d.sources[source] == nil {
		for other := range d.sources { // any one, so that nobody can choose which
			if len(d.sources) < maxSources {
				break
			}
			delete(d.sources, other)
		}
		d.sources[source] = rate.NewLimiter(rate.Every(time.Minute), sourceBurst)
	}
	if d.sources[source].Allow() && d.lines.Allow() {
		d.write(audit.Event{User: source, Detail: reason})
	} else {
		d.count(source)
	}
}

func (d *Door) count(source string) {
	if d.unlisted.Count > 0 && d.unlisted.User != source {
		source = "several"
	}
	d.unlisted = audit.Event{User: source, Detail: "more attempts were refused", Count: d.unlisted.Count + 1}
}

// sourceOf returns a request's address, or its IPv6 network. Behind a proxy on this machine, it is the
// address that the proxy has added: otherwise one stranger would shut out all who come that way.
func sourceOf(r *http.Request) (source string, forwarded bool) {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // the server has set it
	address := peer.Addr().Unmap()
	chain := strings.Join(r.Header.Values("X-Forwarded-For"), ",")
	if client, err := netip.ParseAddr(strings.TrimSpace(chain[strings.LastIndexByte(chain, ',')+1:])); err == nil && address.IsLoopback() {
		address, forwarded = client.Unmap(), true
	}
	if network, err := address.Prefix(64); err == nil && !address.IsLoopback() {
		return network.String(), forwarded
	}
	return address.String(), forwarded
}
