package handlers

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
)

// metrics holds the service's Prometheus series. Their labels are fixed, so that a client
// cannot create new series.
type metrics struct {
	registry *prometheus.Registry
	reads    *prometheus.CounterVec
}

// readCounters holds one strategy's counters, so that they are looked up once and not on
// every read.
type readCounters struct {
	byOutcome [len(answers)]prometheus.Counter
	failed    prometheus.Counter
}

func newMetrics(backends *storage.Backends) metrics {
	m := metrics{
		registry: prometheus.NewRegistry(),
		reads: prometheus.NewCounterVec(
			prometheus.CounterOpts{Name: "stampede_reads_total", Help: "Reads, by how they were answered."},
			[]string{"strategy", "outcome"}),
	}
	m.registry.MustRegister(m.reads, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	for _, profile := range cache.Profiles() {
		m.registry.MustRegister(prometheus.NewCounterFunc(prometheus.CounterOpts{
			Name:        "stampede_origin_loads_total",
			Help:        "Loads, counted at the origin.",
			ConstLabels: prometheus.Labels{"strategy": string(profile.Strategy)},
		}, func() float64 { return float64(backends.Loads(profile.Strategy)) }))
	}
	return m
}

func (m metrics) readCounters(strategy cache.Strategy) (counters readCounters) {
	for outcome, answer := range answers {
		counters.byOutcome[outcome] = m.reads.WithLabelValues(string(strategy), answer.xCache[0])
	}
	counters.failed = m.reads.WithLabelValues(string(strategy), "error")
	return counters
}

func (m metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}
