package cron

import (
	"cmp"
	"time"

	"github.com/herma-guard/herma/internal/display"
)

// Table returns jobs as rows under a heading. The cells may hold any character.
func Table(jobs []*Job) [][]string {
	rows := [][]string{{"ID", "STATE", "SCHEDULE", "NEXT", "NAME", "LAST"}}
	for _, job := range jobs {
		state, next, last := cmp.Or(job.State, Scheduled), "-", cmp.Or(job.LastError, job.LastStatus, "-")
		if at, err := parseTime(job.NextRunAt, time.Local); err == nil && job.active() {
			if next = at.Format("2006-01-02 15:04"); next != at.Local().Format("2006-01-02 15:04") {
				next += at.Format(" -07:00")
			}
		}
		switch {
		case job.Fault != "":
			state, last = "unreadable", job.Fault
		case job.RunningSince != "":
			state = "running"
		case !job.Enabled && state == Scheduled:
			state = Paused
		case job.LastError == "" && job.LastDeliveryError != "":
			last = "not delivered: " + job.LastDeliveryError
		}
		rows = append(rows, []string{job.ID, state, cmp.Or(job.Schedule.Display, job.Display), next, display.Clip(job.Name, 30), display.Clip(last, 60)})
	}
	return rows
}
