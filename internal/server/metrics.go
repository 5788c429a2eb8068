package server

import (
	"cmp"
	"context"
	"crypto/subtle"
	"fmt"
	"math"
	"net/http"
	"time"

	"github.com/VictoriaMetrics/metrics"
)

const probeTimeout = 2 * time.Second

// meters are this replica's. No label holds a caller's text.
type meters struct{ *metrics.Set }

func newMeters(s *Server) *meters {
	m := &meters{metrics.NewSet()}
	m.NewCounter("herma_records_total")
	m.NewCounter("herma_broken_chains_total")
	m.NewGauge("herma_requests_waiting", func() float64 {
		ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
		defer cancel()
		if _, total, err := s.inbox.Waiting(ctx, 0, 0); err == nil {
			return float64(total)
		}
		return math.NaN()
	})
	return m
}

func (m *meters) count(name string, n int) { m.GetOrCreateCounter(name).Add(n) }

func (m *meters) observe(c *call, start time.Time) {
	m.count(fmt.Sprintf(`herma_http_requests_total{route=%q,code="%d"}`, c.Pattern, cmp.Or(c.w.status, 499)), 1)
	m.GetOrCreatePrometheusHistogram(fmt.Sprintf(`herma_http_request_duration_seconds{route=%q}`, c.Pattern)).UpdateDuration(start)
}

func (s *Server) showMetrics(c *call) error {
	if s.isExposed() && s.MetricsToken == "" || subtle.ConstantTimeCompare([]byte(c.bearer()), []byte(s.MetricsToken)) != 1 {
		return s.stranger(c, "The metrics take the token in HERMA_METRICS_TOKEN.")
	}
	c.w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	c.w.WriteHeader(http.StatusOK)
	s.metrics.WritePrometheus(c.w)
	metrics.WriteProcessMetrics(c.w)
	return nil
}

func (s *Server) health(c *call) error {
	type health struct {
		Status string `json:"status"`
	}
	ctx, cancel := context.WithTimeout(c.Context(), probeTimeout)
	defer cancel()
	if s.db.Ping(ctx) != nil {
		return reply(c, http.StatusServiceUnavailable, health{"no database"})
	}
	return reply(c, http.StatusOK, health{"ok"})
}
