package server

import (
	"cmp"
	"errors"
	"net/http"
	"time"

	"github.com/herma-guard/herma/internal/server/db"
)

// summary is the counts of a day, a week or a month.
type summary struct {
	Range   string      `json:"range"`
	Periods []db.Period `json:"periods"`
	Rules   []db.Count  `json:"rules"` // that ask most
	Hosts   []db.Count  `json:"hosts"`
}

func (s *Server) summarize(c *call) (*summary, error) {
	const ranked = 8
	sum, now := &summary{Range: cmp.Or(c.query("range"), "week")}, time.Now()
	shape, known := map[string]struct{ hours, n int }{"day": {1, 24}, "week": {6, 28}, "month": {24, 30}}[sum.Range]
	if !known {
		return nil, refuse(http.StatusBadRequest, "range has to be day, week or month.")
	}
	if err := s.index.catchUp(c.Context()); err != nil {
		return nil, err
	}
	length := time.Duration(shape.hours) * time.Hour
	last := time.Date(now.Year(), now.Month(), now.Day(), now.Hour()/shape.hours*shape.hours, 0, 0, 0, time.Local)
	from := last.Add(-time.Duration(shape.n-1) * length)
	var errs [3]error
	sum.Periods, errs[0] = s.db.Periods(c.Context(), from, length, shape.n)
	sum.Rules, errs[1] = s.db.Top(c.Context(), db.AskingRules, from, ranked)
	sum.Hosts, errs[2] = s.db.Top(c.Context(), db.ReachedHosts, from, ranked)
	return sum, errors.Join(errs[:]...)
}

func (s *Server) showSummary(c *call) error {
	sum, err := s.summarize(c)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, sum)
}

// chart is stacked bars in a box that is 10 wide for each, and 100 high.
type chart struct {
	Total db.Period
	Width int
	Bars  []bar
	Ticks []time.Time
}

type bar struct {
	db.Period
	X      int
	Pieces []piece
}

type piece struct {
	Class     db.Class
	Y, Height float64
}

func chartOf(periods []db.Period) chart {
	const least = 2.0 // so that one refusal among thousands shows
	c, tallest := chart{Width: 10 * len(periods)}, int64(1)
	for _, p := range periods {
		tallest = max(tallest, p.Allowed+p.Asked+p.Refused)
		c.Total.Allowed, c.Total.Asked, c.Total.Refused = c.Total.Allowed+p.Allowed, c.Total.Asked+p.Asked, c.Total.Refused+p.Refused
	}
	for i, p := range periods {
		b, top := bar{Period: p, X: 10*i + 1}, 100.0
		for j, n := range []int64{p.Allowed, p.Asked, p.Refused} {
			if height := max(least, float64(n)/float64(tallest)*(100-2*least)); n > 0 {
				top -= height
				b.Pieces = append(b.Pieces, piece{[]db.Class{db.Allowed, db.Asked, db.Refused}[j], top, height})
			}
		}
		c.Bars = append(c.Bars, b)
	}
	c.Ticks = []time.Time{periods[0].Start, periods[len(periods)/2].Start, periods[len(periods)-1].Start}
	return c
}
