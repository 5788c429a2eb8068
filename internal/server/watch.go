package server

import (
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/herma-guard/herma/internal/retry"
	"github.com/herma-guard/herma/internal/server/db"
)

const (
	heartbeat = 2 * time.Second
	// presence outlasts the step from one page to the next, or agents would stop waiting at each.
	presence = 3 * heartbeat
	// calm is the least time between two looks, however busy the inbox is.
	calm = 200 * time.Millisecond
	// watchLifetime has the page come back, and show that it is still signed in.
	watchLifetime = time.Minute
)

// news is one line of a watch.
type news struct {
	Waiting  int       `json:"waiting"`
	Revision string    `json:"revision"` // changes with the first page, and with the count
	Newest   *headline `json:"newest,omitempty"`
}

type headline struct {
	Created time.Time `json:"created"`
	Via     string    `json:"via"`
	Title   string    `json:"title"`
}

// watch sends a line of JSON now, and after each change. While an approver watches, agents wait.
func (s *Server) watch(c *call) error {
	woken, cancel := s.db.Subscribe(db.InboxTopic)
	defer cancel()
	c.w.Header().Set("Content-Type", "application/x-ndjson")
	c.w.Header().Set("X-Accel-Buffering", "no")
	var told string
	var attended time.Time
	for end := time.Now().Add(watchLifetime); time.Now().Before(end); {
		if c.person.Role >= db.Approver && time.Since(attended) >= heartbeat {
			if err := s.inbox.Attend(c.Context(), presence); err != nil {
				return err
			}
			attended = time.Now()
		}
		if err := s.tell(c, &told); err != nil {
			return err
		}
		if err := retry.Sleep(c.Context(), calm); err != nil {
			return err
		}
		if !s.pause(c, woken, s.inbox.pace()) {
			break
		}
	}
	return nil
}

// pause reports false if the caller has gone, or the server is stopping.
func (s *Server) pause(c *call, woken <-chan struct{}, longest time.Duration) bool {
	select {
	case <-c.Context().Done():
		return false
	case <-s.stopping:
		return false
	case <-woken:
	case <-time.After(longest):
	}
	return true
}

func (s *Server) tell(c *call, told *string) error {
	first, total, err := s.inbox.Waiting(c.Context(), 0, pageSize)
	last := first
	if err == nil && total > pageSize {
		last, _, err = s.inbox.Waiting(c.Context(), total-1, 1)
	}
	latest := news{Waiting: total, Revision: revisionOf(total, slices.Concat(first, last))}
	if err != nil || latest.Revision == *told {
		return err
	}
	if len(last) > 0 {
		newest := last[len(last)-1]
		if latest.Newest = (&headline{Created: newest.Created, Via: newest.Via}); len(newest.Findings) > 0 {
			latest.Newest.Title = newest.Findings[0].Title
		}
	}
	if *told = latest.Revision; c.w.status == 0 {
		c.w.WriteHeader(http.StatusOK)
	}
	if err := json.NewEncoder(c.w).Encode(latest); err != nil {
		return err
	}
	return http.NewResponseController(c.w).Flush()
}

func revisionOf(total int, requests []db.Request) string {
	marks := []int64{int64(total)}
	for _, r := range requests {
		marks = append(marks, r.Created.UnixMicro(), r.Awaited.Unix())
	}
	return digestOf(marks)
}
