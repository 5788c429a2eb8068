package server

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/action"
	"github.com/herma-guard/herma/internal/server/db"
)

// A search looks at so many records for one reply, and says where to go on. The page then does so by itself.
const glance, fullEffort = 1000, 50_000

func (c *call) search() (q db.Query, err error) {
	q = db.Query{Words: strings.Fields(c.query("q")), Class: db.Class(c.query("class")), Rule: c.query("rule"), Host: c.query("host"), Effort: fullEffort}
	if !slices.Contains([]db.Class{"", db.Allowed, db.Asked, db.Refused, db.Event}, q.Class) {
		return q, refuse(http.StatusBadRequest, "class has to be allowed, asked, refused or event.")
	}
	if q.Machine, err = strconv.ParseInt(cmp.Or(c.query("machine"), "0"), 10, 64); err != nil {
		return q, refuse(http.StatusBadRequest, "machine has to be a machine's id.")
	}
	if q.Before, err = db.ParseCursor(c.query("before")); err != nil {
		return q, refuse(http.StatusBadRequest, "before has to be what an earlier reply gave as next.")
	}
	q.Limit, err = c.number("limit", pageSize, maxPageSize)
	q.Limit = max(q.Limit, 1)
	return q, err
}

type activityView struct {
	*summary
	Chart   chart
	Query   db.Query
	Search  string
	Records []db.Record
	// Older is the address of the next page. Reached is set if the search stopped there before this one was full.
	Older   string
	Reached time.Time
	With    func(pairs ...string) string
	Export  string
}

func (s *Server) activityPage(c *call) error {
	q, err := c.search()
	if err != nil {
		return err
	}
	if q.Before == (db.Cursor{}) {
		q.Effort = glance
	}
	view := activityView{Query: q, Search: c.query("q")}
	view.With = func(pairs ...string) string { return c.with(append(pairs, "before", "")...) }
	view.Export = "/api/v1/export" + strings.TrimPrefix(view.With(), c.URL.Path)
	if view.summary, err = s.summarize(c); err != nil {
		return err
	}
	var next db.Cursor
	if view.Records, next, err = s.db.Search(c.Context(), q); err != nil {
		return err
	}
	if view.Chart = chartOf(view.Periods); next != (db.Cursor{}) {
		if view.Older = c.with("before", next.String()); len(view.Records) < q.Limit {
			view.Reached = next.Time()
		}
	}
	return render(s, c, "activity", view)
}

func (s *Server) listRecords(c *call) error {
	q, err := c.search()
	if err == nil {
		err = s.index.catchUp(c.Context())
	}
	if err != nil {
		return err
	}
	records, next, err := s.db.Search(c.Context(), q)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, struct {
		Records []db.Record `json:"records"`
		Next    string      `json:"next,omitempty"`
	}{records, next.String()})
}

// ending says how a call ended, unless that is what its class lets one expect.
func ending(r db.Record) string {
	switch {
	case r.ExitCode != nil && *r.ExitCode != 0:
		return "exit " + strconv.Itoa(*r.ExitCode)
	case r.Outcome == string(action.Succeeded), r.Outcome == string(action.Ran), r.Class == db.Refused:
		return ""
	}
	return r.Outcome
}
