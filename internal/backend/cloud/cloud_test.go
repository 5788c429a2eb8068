package cloud

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/herma-guard/herma/internal/backend/remote"
)

// breakingLog delivers three more bytes each time that it is read.
type breakingLog struct{ reads int }

func (l *breakingLog) Follow(_ context.Context, stdout, stderr io.Writer) error {
	const out, err = "aGVs\nbG8=\n-\n", "bash: oh\n/wA=\n-\n"
	l.reads++
	_, _ = io.WriteString(stdout, out[:min(3*l.reads, len(out))])
	_, _ = io.WriteString(stderr, err[:min(3*l.reads, len(err))])
	return io.ErrUnexpectedEOF
}

func (*breakingLog) Forget(context.Context) {}

func TestBrokenLogIsResumedWithoutRepeats(t *testing.T) {
	var stdout, stderr strings.Builder
	err := follow(t.Context(), &breakingLog{}, remote.Process{Stdout: &stdout, Stderr: &stderr})
	if err != nil || stdout.String() != "hello" || stderr.String() != "bash: oh\n\xff\x00" {
		t.Errorf("got %q, %q, %v", &stdout, &stderr, err)
	}
}

func TestWhichCallsAreRepeated(t *testing.T) {
	for _, c := range []struct {
		status     int
		retryAfter string
		once       bool
		calls      int32
	}{
		{503, "", false, 2}, {503, "", true, 1}, {429, "", true, 2}, {429, "3600", false, 1}, {400, "", false, 1}, {307, "", false, 1},
	} {
		var calls atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if calls.Add(1) == 1 {
				w.Header().Set("Retry-After", c.retryAfter)
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(c.status)
			}
		}))
		err := API{}.Call(t.Context(), Request{Method: http.MethodPost, URL: server.URL, Once: c.once}, nil)
		if server.Close(); calls.Load() != c.calls || (err == nil) != (c.calls == 2) {
			t.Errorf("%+v: %d calls, %v", c, calls.Load(), err)
		}
	}
}

func TestTokenNeverTravelsInTheClear(t *testing.T) {
	for address, want := range map[string]bool{
		"https://a.test/api": true, "http://127.0.0.1:1": true, "http://[::1]": true,
		"http://a.test": false, "http://127.0.0.1.a.test": false, "": false, "https:": false,
	} {
		if err := CheckURL(address); (err == nil) != want {
			t.Errorf("%q: %v", address, err)
		}
	}
}

func TestAPauseThatNamesItsLimit(t *testing.T) {
	header := http.Header{}
	header.Set("Retry-After-sandbox-create", "42")
	if got := askedPause(header); got != 42*time.Second {
		t.Errorf("got %v", got)
	}
}
