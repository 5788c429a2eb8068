package cron

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

// friday is the time at which the tests start.
var friday = time.Date(2026, 1, 2, 10, 0, 0, 0, time.UTC)

func TestSpellings(t *testing.T) {
	for text, want := range map[string]string{
		"every 30m":                       "interval  01-02 10:30",
		"30m":                             "interval  01-02 10:30",
		"Every  hour":                     "interval  01-02 11:00",
		"every 2 days":                    "interval  01-04 10:00",
		"in 90 minutes":                   "once  01-02 11:30",
		"2026-03-01T08:15":                "once  03-01 08:15",
		"2026-03-01 08:15:00.5+02:00":     "once  03-01 06:15",
		"2026-01-02T09:59:00":             "once  01-02 09:59",
		"0 9 * * *":                       "cron 0 9 * * * 01-03 09:00",
		"0 9 * feb MON 30":                "cron 0 9 * feb MON 30 02-02 09:00",
		"0 9 * * 7":                       "cron 0 9 * * 7 01-04 09:00",
		"0 9 * * 6-7":                     "cron 0 9 * * 6-7 01-03 09:00",
		"every monday 9am":                "cron 0 9 * * 1 01-05 09:00",
		"weekdays at 9am":                 "cron 0 9 * * 1-5 01-05 09:00",
		"every day at noon":               "cron 0 12 * * * 01-02 12:00",
		"weekends at midnight":            "cron 0 0 * * 0,6 01-03 00:00",
		"every tues and thurs at 9:30 pm": "cron 30 21 * * 2,4 01-06 21:30",
	} {
		s, err := ParseSchedule(text, friday)
		next, _ := s.Next(friday)
		if got := s.Kind + " " + s.Expr + " " + next.UTC().Format("01-02 15:04"); err != nil || got != want {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestBadSchedules(t *testing.T) {
	for text, want := range map[string]string{
		"": "is no schedule", "soon": "is no schedule", "every -5m": "is no schedule", "every 99999999999999999999d": "is no schedule",
		"every monday 25:00": "is no schedule", "every 0m": "between a minute", "every 9000d": "between a minute",
		"2026-01-02T09:57": "in the past", "61 * * * *": "above maximum", "0 0 30 2 *": "matches no time",
		"TZ=UTC 0 9 * * *": "five fields", "* * * * * x": "seconds",
	} {
		if _, err := ParseSchedule(text, friday); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestDaylightSaving(t *testing.T) {
	for _, tc := range []struct{ zone, expr, from, want string }{
		{"America/New_York", "30 2 * * *", "2026-03-07T12:00", "08 03:30, 09 02:30, 10 02:30"},
		{"America/New_York", "30 1 * * *", "2026-10-31T12:00", "01 01:30, 02 01:30, 03 01:30"},
		{"Europe/Berlin", "30 2 * * *", "2026-03-28T12:00", "29 03:30, 30 02:30, 31 02:30"},
		{"Europe/Berlin", "30 2 * * *", "2026-10-24T12:00", "25 02:30, 26 02:30, 27 02:30"},
		{"Europe/Berlin", "30 * * * *", "2026-10-25T01:45", "25 02:30, 25 02:30, 25 03:30"},
	} {
		zone, err := time.LoadLocation(tc.zone)
		if err != nil {
			t.Fatal(err)
		}
		now, _ := parseTime(tc.from, zone)
		var runs []string
		for range 3 {
			now, _ = (&Schedule{Kind: kindCron, Expr: tc.expr}).Next(now)
			runs = append(runs, now.Format("02 15:04"))
		}
		if got := strings.Join(runs, ", "); got != tc.want {
			t.Errorf("%v: got %s", tc, got)
		}
	}
}
