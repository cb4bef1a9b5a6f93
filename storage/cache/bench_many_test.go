package cache_test

import (
	"context"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

// BenchmarkMany times the calls that take many keys or none, for one caller of
// Coherent on real Redis. The origin answers at once.
func BenchmarkMany(b *testing.B) {
	for _, shape := range []struct {
		size  string
		bytes int
		keys  int
	}{
		{"small", 250, 1}, {"small", 250, 50}, {"small", 250, 10_000},
		// Ten thousand large values would be 2.5 GB, so those have a tenth of the size.
		{"large", 250_000, 1}, {"large", 250_000, 50}, {"large", 25_000, 10_000},
	} {
		b.Run(fmt.Sprintf("%s/keys=%d", shape.size, shape.keys), func(b *testing.B) {
			benchmarkMany(b, newProduct(shape.bytes), shape.keys)
		})
	}
}

func benchmarkMany(b *testing.B, value *product, keyCount int) {
	ctx, keys := b.Context(), make([]string, keyCount)
	for i := range keys {
		keys[i] = strconv.Itoa(i)
	}
	c := startPair(b, cache.Coherent, value, func(config *cache.Config[*product]) {
		config.MaxMemory = 1 << 30
		config.Tags = func(string, *product) []string { return []string{"tag"} }
		config.Source.LoadMany = func(_ context.Context, keys []string) (map[string]*product, error) {
			values := make(map[string]*product, len(keys))
			for _, key := range keys {
				values[key] = value
			}
			return values, nil
		}
	})
	getMany := func() error {
		_, err := c.GetMany(ctx, keys)
		return err
	}
	invalidateMany := func() error { return c.InvalidateMany(ctx, keys) }
	testbed.Must(b, invalidateMany()) // On a new Redis, the first write waits for a lease to end.

	for _, call := range []struct {
		name          string
		prepare, call func() error
	}{
		{"GetMany-cold", invalidateMany, getMany},
		{"GetMany-warm", getMany, getMany},
		{"Stats", getMany, func() error { c.Stats(); return nil }},
		{"InvalidateMany", getMany, invalidateMany},
		{"Update", getMany, func() error { return c.Update(ctx, keys, func(context.Context) error { return nil }) }},
		{"InvalidateTag", getMany, func() error { return c.InvalidateTag(ctx, "tag") }},
		{"Clear", getMany, func() error { return c.Clear(ctx) }},
	} {
		b.Run(call.name, func(b *testing.B) {
			// Stopping the benchmark's own timer would cost more than the quick calls do.
			var took time.Duration
			for b.Loop() {
				testbed.Must(b, call.prepare())
				began := time.Now()
				testbed.Must(b, call.call())
				took += time.Since(began)
			}
			b.ReportMetric(float64(took)/float64(b.N), "ns/op")
		})
	}
}
