// Package promstats exports the Stats of caches to Prometheus. It is a package
// of its own so that a program without Prometheus does not link it.
package promstats

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/stampede/stampede/storage/cache"
)

// Cache is a [cache.Cache] of any value type.
type Cache interface {
	Name() string
	Strategy() cache.Strategy
	Stats() cache.Stats
}

// New returns a collector of the caches' figures, each labelled with its cache
// and strategy. Any number of collectors can be registered, for different caches.
//
// The hottest keys are not exported, since each key would be a new series and may
// hold private data. Only the reads of the hottest one are.
func New(caches ...Cache) prometheus.Collector {
	var all collector
	for _, c := range caches {
		labels, one := prometheus.Labels{"cache": c.Name(), "strategy": string(c.Strategy())}, exported{cache: c}
		one.reads = prometheus.NewDesc("stampede_cache_reads_total", "Reads, by how they were answered.", []string{"outcome"}, labels)
		for _, f := range figures {
			one.figures = append(one.figures, prometheus.NewDesc("stampede_cache_"+f.name, f.help, nil, labels))
		}
		all = append(all, one)
	}
	return all
}

var figures = []struct {
	name, help string
	kind       prometheus.ValueType
	of         func(cache.Stats) float64
}{
	{"loads_total", "Calls of the origin.", prometheus.CounterValue, func(s cache.Stats) float64 { return float64(s.Loads) }},
	{"load_seconds_total", "Time spent in calls of the origin.", prometheus.CounterValue, func(s cache.Stats) float64 { return s.LoadTime.Seconds() }},
	{"load_errors_total", "Calls of the origin that failed.", prometheus.CounterValue, func(s cache.Stats) float64 { return float64(s.LoadErrors) }},
	{"loads_shed_total", "Loads that the limit refused.", prometheus.CounterValue, func(s cache.Stats) float64 { return float64(s.Shed) }},
	{"loads_in_flight", "Calls of the origin that are under way.", prometheus.GaugeValue, func(s cache.Stats) float64 { return float64(s.LoadsInFlight) }},
	{"evictions_total", "Entries dropped from local memory to make room.", prometheus.CounterValue, func(s cache.Stats) float64 { return float64(s.Evictions) }},
	{"entries", "Entries in local memory.", prometheus.GaugeValue, func(s cache.Stats) float64 { return float64(s.Entries) }},
	{"bytes", "Bytes in local memory.", prometheus.GaugeValue, func(s cache.Stats) float64 { return float64(s.Bytes) }},
	{"leased", "1 while the instance holds its read lease.", prometheus.GaugeValue, func(s cache.Stats) float64 { return oneIf(s.Leased) }},
	{"feed_current", "1 while the feed of commits is within its bound.", prometheus.GaugeValue, func(s cache.Stats) float64 { return oneIf(s.FeedCurrent) }},
	{"owed_keys", "Keys whose invalidation failed and is being retried.", prometheus.GaugeValue, func(s cache.Stats) float64 { return float64(s.Owed) }},
	{"owes_everything", "1 while every key waits to be invalidated.", prometheus.GaugeValue, func(s cache.Stats) float64 { return oneIf(s.OwesEverything) }},
	{"hottest_key_reads", "Estimated reads of the hottest key in the last minute or two.", prometheus.GaugeValue, hottestKeyReads},
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func hottestKeyReads(s cache.Stats) float64 {
	if len(s.HotKeys) == 0 {
		return 0
	}
	return float64(s.HotKeys[0].Reads)
}

type collector []exported

type exported struct {
	cache   Cache
	reads   *prometheus.Desc
	figures []*prometheus.Desc // in the order of the table
}

func (all collector) Describe(descriptions chan<- *prometheus.Desc) {
	prometheus.DescribeByCollect(all, descriptions)
}

func (all collector) Collect(metrics chan<- prometheus.Metric) {
	for _, one := range all {
		s := one.cache.Stats()
		for outcome, reads := range map[string]int64{
			cache.Hit.String(): s.Hits, cache.Miss.String(): s.Misses, cache.Waited.String(): s.Waited,
			cache.Stale.String(): s.Stale, cache.Early.String(): s.Early, cache.Bypass.String(): s.Bypassed, "error": s.Errors,
		} {
			metrics <- metric(one.reads, prometheus.CounterValue, float64(reads), outcome)
		}
		for i, f := range figures {
			metrics <- metric(one.figures[i], f.kind, f.of(s))
		}
	}
}

// metric turns an error, such as a Name that is not UTF-8, into one that the registry reports.
func metric(description *prometheus.Desc, kind prometheus.ValueType, value float64, labels ...string) prometheus.Metric {
	m, err := prometheus.NewConstMetric(description, kind, value, labels...)
	if err != nil {
		return prometheus.NewInvalidMetric(description, err)
	}
	return m
}
