package gateway

import (
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/VictoriaMetrics/metrics"
)

// counts are of messages and presses.
type counts struct{ admitted, refused atomic.Uint64 }

// answerMetrics needs no key, so it gives only numbers.
func (g *gateway) answerMetrics(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	for _, l := range g.links {
		connected := uint64(0)
		if l.status().State == Connected {
			connected = 1
		}
		metrics.WriteGaugeUint64(w, fmt.Sprintf("herma_gateway_connected{platform=%q}", l.name), connected)
	}
	metrics.WriteGaugeUint64(w, "herma_gateway_sessions", uint64(g.sessions.count()))
	metrics.WriteGaugeUint64(w, "herma_gateway_requests_waiting", uint64(g.desk.Count()))
	metrics.WriteCounterUint64(w, "herma_gateway_admitted_total", g.counts.admitted.Load())
	metrics.WriteCounterUint64(w, "herma_gateway_refused_total", g.counts.refused.Load())
	metrics.WriteProcessMetrics(w)
}
