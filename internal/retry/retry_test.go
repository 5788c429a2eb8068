package retry

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestPauses(t *testing.T) {
	const s = time.Second
	cause := errors.New("busy")
	for name, tc := range map[string]struct {
		err  error
		want []time.Duration
	}{
		"success":          {nil, nil},
		"a lasting fault":  {cause, nil},
		"a passing fault":  {&Later{Cause: cause}, []time.Duration{s, 2 * s, 3 * s}},
		"a wait asked for": {&Later{Cause: cause, After: After("2.5")}, []time.Duration{5 * s / 2, 5 * s / 2, 5 * s / 2}},
		"too long a wait":  {&Later{Cause: cause, After: After("Fri, 01 Jan 2100 00:00:00 GMT")}, nil},
	} {
		synctest.Test(t, func(t *testing.T) {
			var waits []time.Duration
			policy := Policy{Tries: 4, First: s, Longest: 3 * s, Notify: func(_ error, wait time.Duration) { waits = append(waits, wait) }}
			calls := 0
			got, err := Do(t.Context(), policy, func() (int, error) { calls++; return calls, tc.err })
			if !errors.Is(err, tc.err) || !slices.Equal(waits, tc.want) || got != len(waits)+1 {
				t.Errorf("%s: %v after %d calls and the pauses %v", name, err, got, waits)
			}
		})
	}
}
