package platform

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/herma-guard/herma/internal/audit"
)

func knock(d *Door, from, forwarded string, right bool) int {
	r := &http.Request{RemoteAddr: from, Header: http.Header{"X-Forwarded-For": {forwarded}}}
	if refusal := d.Check(httptest.NewRecorder(), r, right, "short", "wrong"); refusal != nil {
		return refusal.Status
	}
	return http.StatusOK
}

func TestAGuesserIsShutOutAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, c := range []struct{ from, forwarded, other, otherForwarded string }{
			{"192.0.2.1:%d", "198.51.100.%d", "192.0.2.2:1", ""},
			{"[2001:db8::%d]:1", "%d", "[2001:db8:1::1]:1", ""},
			{"127.0.0.1:%d", "198.51.100.%d, 192.0.2.1", "127.0.0.1:1", "192.0.2.2"},
		} {
			d := new(Doors).Of("test")
			try := func(i int, right bool) int {
				return knock(d, fmt.Sprintf(c.from, i), fmt.Sprintf(c.forwarded, i), right)
			}
			for i := range sourceBurst {
				if status := try(i+1, false); status != http.StatusUnauthorized {
					t.Errorf("%s: try %d got %d", c.from, i, status)
				}
			}
			shut, other := try(99, true), knock(d, c.other, c.otherForwarded, true)
			if time.Sleep(61 * time.Second); shut != http.StatusTooManyRequests || other != http.StatusOK || try(99, true) != http.StatusOK {
				t.Errorf("%s: got %d, and another address %d", c.from, shut, other)
			}
		}
	})
}

func TestAFloodIsCountedInBoundedSpace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lines, attempts := 0, 0
		doors := &Doors{Note: func(e audit.Event) { lines, attempts = lines+1, attempts+max(1, e.Count) }}
		for i := range 3 * maxSources {
			doors.Of("test").Refused(fmt.Sprint(i), "not admitted")
			doors.Sum(false)
		}
		if doors.Sum(true); lines != linesBurst+1 || attempts != 3*maxSources || len(doors.Of("test").sources) != maxSources {
			t.Errorf("%d lines for %d attempts", lines, attempts)
		}
	})
}

func TestMadeUpAddressesRunOutAndALongSecretStillOpens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := new(Doors).Of("test")
		for i := range forwardedBurst {
			knock(d, "127.0.0.1:1", fmt.Sprintf("10.0.%d.%d", i/256, i%256), false)
		}
		r := &http.Request{RemoteAddr: "127.0.0.1:1", Header: http.Header{"X-Forwarded-For": {"192.0.2.1"}}}
		if status := knock(d, r.RemoteAddr, "192.0.2.1", true); status != http.StatusTooManyRequests {
			t.Errorf("got %d", status)
		}
		if refusal := d.Check(httptest.NewRecorder(), r, true, strings.Repeat("x", unguessable), ""); refusal != nil {
			t.Errorf("got %+v", refusal)
		}
	})
}
