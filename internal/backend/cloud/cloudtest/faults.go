//go:build unix

package cloudtest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/herma-guard/herma/internal/backend"
	"github.com/herma-guard/herma/internal/backend/backendtest"
)

// Fault is what goes wrong with one call.
type Fault func(w http.ResponseWriter, r *http.Request, next http.Handler)

// Refuse answers with a status, and does nothing.
func Refuse(status int) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(status) }
}

// LoseReply does what was asked, and then answers as a failing proxy would.
func LoseReply(w http.ResponseWriter, r *http.Request, next http.Handler) {
	next.ServeHTTP(httptest.NewRecorder(), r)
	w.WriteHeader(http.StatusBadGateway)
}

// Faulty serves a handler, with faults on request.
type Faulty struct {
	Next http.Handler

	mutex   sync.Mutex
	pattern string
	faults  []Fault
}

// Inject gives these faults, in turn, to the next calls whose path ends so. A nil one lets a call pass.
func (f *Faulty) Inject(ending string, faults ...Fault) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.pattern, f.faults = ending, faults
}

func (f *Faulty) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var fault Fault
	f.mutex.Lock()
	if len(f.faults) > 0 && strings.HasSuffix(r.URL.Path, f.pattern) {
		fault, f.faults = f.faults[0], f.faults[1:]
	}
	f.mutex.Unlock()
	if fault == nil {
		f.Next.ServeHTTP(w, r)
	} else {
		fault(w, r, f.Next)
	}
}

// Routes names the endings of a service's paths.
type Routes struct{ Create, Launch, Upload, Logs string }

// NeverTwice checks that a command runs once, whichever call fails on the way.
func (f *Faulty) NeverTwice(t *testing.T, b backend.Backend, routes Routes) {
	busy, broken := Refuse(http.StatusTooManyRequests), Refuse(http.StatusServiceUnavailable)
	for i, c := range []struct {
		route  string
		faults []Fault
	}{
		{routes.Create, []Fault{busy, LoseReply}},
		{routes.Launch, []Fault{busy, busy}},
		{routes.Launch, []Fault{LoseReply}},
		{routes.Upload, []Fault{LoseReply, broken, nil, LoseReply}},
		{routes.Logs, []Fault{broken, broken}},
	} {
		f.Inject(c.route, c.faults...)
		backendtest.Expect(t, b, "echo x >>runs; sleep 0.3; echo $(wc -l <runs)", fmt.Sprintln(i+1))
		if f.mutex.Lock(); len(f.faults) > 0 {
			t.Errorf("case %d: %d faults did not happen", i, len(f.faults))
		}
		f.mutex.Unlock()
	}

	// The word to begin arrives, but herma is told that it did not.
	f.Inject(routes.Upload, nil, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(httptest.NewRecorder(), r)
		w.WriteHeader(http.StatusBadRequest)
	})
	if _, err := b.Run(t.Context(), backend.Command{Text: "echo x >>doubt; sleep 30"}); err == nil || !strings.Contains(err.Error(), "not tried again") {
		t.Errorf("Run = %v", err)
	}
	backendtest.Expect(t, b, "touch doubt; (($(wc -l <doubt) <= 1))", "")
}
