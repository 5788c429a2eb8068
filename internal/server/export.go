package server

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/herma-guard/herma/internal/server/db"
	"github.com/herma-guard/herma/internal/server/markup"
)

// export streams all that a search finds.
func (s *Server) export(c *call) error {
	format := cmp.Or(c.query("format"), "csv")
	q, err := c.search()
	if err != nil {
		return err
	} else if format != "csv" && format != "jsonl" {
		return refuse(http.StatusBadRequest, "format has to be csv or jsonl.")
	}
	if err := s.index.catchUp(c.Context()); err != nil {
		return err
	}
	c.w.Header().Set("Content-Type", map[string]string{"csv": "text/csv; charset=utf-8", "jsonl": "application/x-ndjson"}[format])
	c.w.Header().Set("Content-Disposition", `attachment; filename="herma-activity.`+format+`"`)
	c.w.WriteHeader(http.StatusOK)
	table, lines := csv.NewWriter(c.w), json.NewEncoder(c.w)
	defer table.Flush()
	write := func(r *db.Record) error { return lines.Encode(r) }
	if format == "csv" {
		write = func(r *db.Record) error { return table.Write(cellsOf(r)) }
		err = table.Write(strings.Fields("time class machine user via session project cwd tool command verdict by answer answered_by rules outcome exit_code"))
	}
	for q.Limit = maxPageSize; err == nil; {
		var records []db.Record
		c.w.allowWriting()
		records, q.Before, err = s.db.Search(c.Context(), q)
		for i := 0; i < len(records) && err == nil; i++ {
			err = write(&records[i])
		}
		if q.Before == (db.Cursor{}) {
			break
		}
	}
	return err
}

func cellsOf(r *db.Record) []string {
	exit := ""
	if r.ExitCode != nil {
		exit = strconv.Itoa(*r.ExitCode)
	}
	cells := []string{r.Time.Format(time.RFC3339Nano), string(r.Class), cmp.Or(r.MachineName, r.Host), r.User, r.Via, r.Session, r.Project, r.Dir,
		cmp.Or(r.Tool, string(r.Event)), r.Command + r.Detail, r.Verdict, r.By, r.Answer, r.AnsweredBy, strings.Join(r.Rules, " "), r.Outcome, exit}
	for i := range cells {
		cells[i] = markup.Cell(cells[i])
	}
	return cells
}
