package cron

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	robfig "github.com/robfig/cron/v3"
)

// The kinds of schedule.
const (
	kindInterval = "interval"
	kindCron     = "cron"
	kindOnce     = "once"
)

const (
	longestMinutes = 10 * 366 * 24 * 60
	// grace is how far in the past a new job's one run may be.
	grace = 120 * time.Second
)

// Schedule says when a job runs.
type Schedule struct {
	Kind    string  `json:"kind"`
	Minutes float64 `json:"minutes,omitempty"`
	Expr    string  `json:"expr,omitempty"`
	RunAt   string  `json:"run_at,omitempty"`
	Display string  `json:"display"`
}

// ParseSchedule reads any of Hermes' spellings. Times of day are in the zone of now.
func ParseSchedule(text string, now time.Time) (Schedule, error) {
	text = strings.Join(strings.Fields(text), " ")
	lower := strings.ToLower(text)
	var s Schedule
	if minutes, ok := parseMinutes(strings.TrimPrefix(lower, "every ")); ok {
		s = Schedule{Kind: kindInterval, Minutes: float64(minutes), Display: fmt.Sprintf("every %dm", minutes)}
	} else if minutes, ok := parseMinutes(strings.TrimPrefix(lower, "in ")); ok {
		s = once(now.Add(time.Duration(minutes) * time.Minute))
	} else if at, err := parseTime(text, now.Location()); err == nil {
		s = once(at)
	} else if expr, ok := parseDays(lower); ok {
		s = Schedule{Kind: kindCron, Expr: expr, Display: lower}
	} else if spaces := strings.Count(text, " "); spaces == 4 || spaces == 5 {
		s = Schedule{Kind: kindCron, Expr: text, Display: text}
	} else {
		return s, fmt.Errorf(`%q is no schedule; try "every 30m", "weekdays at 9am", "0 9 * * *", "in 2h" or "2030-01-31T09:00"`, text)
	}
	_, err := s.Next(now)
	return s, err
}

func once(at time.Time) Schedule {
	return Schedule{Kind: kindOnce, RunAt: stamp(at), Display: "once at " + at.Format("2006-01-02 15:04")}
}

func parseMinutes(text string) (int, bool) {
	unit := strings.TrimLeft(text, "0123456789")
	count, err := strconv.Atoi(text[:len(text)-len(unit)])
	if unit == text {
		count, err = 1, nil
	}
	if err != nil || count > longestMinutes {
		return 0, false
	}
	switch strings.TrimSpace(unit) {
	case "m", "min", "mins", "minute", "minutes":
		return count, true
	case "h", "hr", "hrs", "hour", "hours":
		return count * 60, true
	case "d", "day", "days":
		return count * 24 * 60, true
	}
	return 0, false
}

// parseDays turns "every monday and friday at 9:30 pm" into a cron expression.
func parseDays(text string) (string, bool) {
	text = strings.NewReplacer(",", " ", " am", "am", " pm", "pm").Replace(text)
	words := slices.DeleteFunc(strings.Fields(text), func(w string) bool { return w == "every" || w == "at" || w == "and" || w == "on" })
	if len(words) < 2 {
		return "", false
	}
	var days []string
	for _, word := range words[:len(words)-1] {
		days = append(days, dayField(word))
	}
	at, ok := timeOfDay(words[len(words)-1])
	return fmt.Sprintf("%d %d * * %s", at.Minute(), at.Hour(), strings.Join(days, ",")), ok && !slices.Contains(days, "")
}

func dayField(word string) string {
	switch word = strings.TrimSuffix(word, "s"); word {
	case "day", "daily":
		return "*"
	case "weekday":
		return "1-5"
	case "weekend":
		return "0,6"
	}
	for day := range 7 {
		if len(word) >= 3 && strings.HasPrefix(strings.ToLower(time.Weekday(day).String()), word) {
			return strconv.Itoa(day)
		}
	}
	return ""
}

func timeOfDay(word string) (time.Time, bool) {
	word = strings.NewReplacer("noon", "12pm", "midnight", "12am").Replace(word)
	for _, layout := range []string{"3pm", "3:04pm", "15:04", "15"} {
		if at, err := time.Parse(layout, word); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}

func (s *Schedule) interval() time.Duration { return time.Duration(s.Minutes * float64(time.Minute)) }

// Next returns the first run after now, in the zone of now.
func (s *Schedule) Next(now time.Time) (time.Time, error) {
	switch s.Kind {
	case kindInterval:
		if s.Minutes < 1 || s.Minutes > longestMinutes {
			return time.Time{}, errors.New("an interval has to be between a minute and ten years")
		}
		return now.Add(s.interval()), nil
	case kindOnce:
		at, err := parseTime(s.RunAt, now.Location())
		if err == nil && now.Sub(at) > grace {
			err = fmt.Errorf("%s is in the past", s.RunAt)
		}
		return at, err
	case kindCron:
		spec, err := parseExpr(s.Expr)
		if err != nil {
			return time.Time{}, fmt.Errorf("the cron expression %q: %w", s.Expr, err)
		}
		if next := nextMatch(spec, now); !next.IsZero() {
			return next, nil
		}
		return time.Time{}, fmt.Errorf("the cron expression %q matches no time in the next five years", s.Expr)
	}
	return time.Time{}, fmt.Errorf("the schedule is of an unknown kind, %q", s.Kind)
}

// parseExpr leaves out a sixth field, which is the seconds.
func parseExpr(expr string) (robfig.Schedule, error) {
	parts := strings.Fields(expr)
	if len(parts) != 5 && len(parts) != 6 || strings.ContainsAny(expr, "=@") {
		return nil, errors.New("it needs five fields: minute, hour, day, month and weekday")
	}
	if len(parts) == 6 && strings.Trim(parts[5], "0123456789*/,-") != "" {
		return nil, errors.New("its sixth field has to be seconds")
	}
	days := strings.Split(parts[4], ",")
	for i, day := range days { // the library knows Sunday only as 0
		if day == "7" {
			days[i] = "0"
		} else if first, ok := strings.CutSuffix(day, "-7"); ok {
			days[i] = first + "-6,0"
		}
	}
	return robfig.ParseStandard(strings.Join(parts[:4], " ") + " " + strings.Join(days, ","))
}

// nextMatch runs a job with fixed hours once on a day whose clock skips or repeats its time.
func nextMatch(schedule robfig.Schedule, now time.Time) time.Time {
	const allHours = 1<<24 - 1
	if spec, ok := schedule.(*robfig.SpecSchedule); ok && spec.Hour&allHours == allHours {
		return schedule.Next(now)
	}
	for wall := schedule.Next(sameReading(now, time.UTC)); !wall.IsZero(); wall = schedule.Next(wall) {
		next := sameReading(wall, now.Location())
		if next = next.Add(max(0, wall.Sub(sameReading(next, time.UTC)))); next.After(now) {
			return next
		}
	}
	return time.Time{}
}

// sameReading returns the time at which a clock in zone reads what t does.
func sameReading(t time.Time, zone *time.Location) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, zone)
}
