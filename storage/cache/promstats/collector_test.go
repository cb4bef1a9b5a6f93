package promstats_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/cache/promstats"
)

func TestCollectorsOfSeveralCachesShareARegistry(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	for name, keys := range map[string][]string{"products": {"a", "a", "a", "b"}, "users": {"broken"}} {
		c, err := cache.New(cache.Memory, cache.Config[int]{Name: name, TTL: time.Hour, Source: cache.Source[int]{
			Load: func(_ context.Context, key string) (int, error) {
				if key == "broken" {
					return 0, errors.New("the origin is down")
				}
				return 1, nil
			},
		}})
		if err != nil {
			t.Fatal(err)
		}
		defer c.Close(t.Context())
		registry.MustRegister(promstats.New(c))
		for _, key := range keys {
			_, _, _ = c.Get(t.Context(), key) // The figures show how each read ended.
		}
	}

	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]float64{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			series := family.GetName()
			for _, label := range m.GetLabel() {
				series += " " + label.GetValue()
			}
			got[series] = m.GetCounter().GetValue() + m.GetGauge().GetValue()
		}
	}
	for series, want := range map[string]float64{
		"stampede_cache_reads_total products hit memory":   2,
		"stampede_cache_reads_total products miss memory":  2,
		"stampede_cache_reads_total users error memory":    1,
		"stampede_cache_loads_total products memory":       2,
		"stampede_cache_entries products memory":           2,
		"stampede_cache_load_errors_total products memory": 0,
		"stampede_cache_load_errors_total users memory":    1,
	} {
		if value, found := got[series]; !found || value != want {
			t.Errorf("%s is %v (found: %v), want %v", series, value, found, want)
		}
	}
}
