package cache_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

// BenchmarkMany times the calls that take many keys or none, for one caller of
// Coherent on real Redis. The origin answers at once. Where plain cache-aside has
// such a call, the two take turns, and "x-plain" is the ratio of their times.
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

	plain := cacheAside{ctx, dial(b, testbed.Redis(b)), keys, value}
	update := func() error { return c.Update(ctx, keys, func(context.Context) error { return nil }) }

	for _, call := range []struct {
		name        string
		ours, plain steps
	}{
		{"GetMany-cold", steps{invalidateMany, getMany}, steps{plain.invalidate, plain.fill}},
		{"GetMany-warm", steps{getMany, getMany}, steps{}},
		{"Stats", steps{getMany, func() error { c.Stats(); return nil }}, steps{}},
		{"InvalidateMany", steps{getMany, invalidateMany}, steps{plain.fill, plain.invalidate}},
		{"Update", steps{getMany, update}, steps{plain.fill, plain.invalidate}},
		{"InvalidateTag", steps{getMany, func() error { return c.InvalidateTag(ctx, "tag") }}, steps{}},
		{"Clear", steps{getMany, func() error { return c.Clear(ctx) }}, steps{}},
	} {
		b.Run(call.name, func(b *testing.B) {
			var ours, plain time.Duration
			for b.Loop() {
				ours += call.ours.time(b)
				if call.plain.call != nil {
					plain += call.plain.time(b)
				}
			}
			b.ReportMetric(float64(ours)/float64(b.N), "ns/op")
			if plain > 0 {
				b.ReportMetric(float64(ours)/float64(plain), "x-plain")
			}
		})
	}
}

// steps is a call to time, and what must come before it.
type steps struct{ prepare, call func() error }

// time keeps its own clock. Stopping the benchmark's would cost more than the quick calls do.
func (s steps) time(b *testing.B) time.Duration {
	testbed.Must(b, s.prepare())
	began := time.Now()
	testbed.Must(b, s.call())
	return time.Since(began)
}

// cacheAside does the least that a cache in Redis can do for a page: it takes no
// lease, and has no copies to tell of a write.
type cacheAside struct {
	ctx    context.Context
	client redis.UniversalClient
	keys   []string
	value  *product
}

func (c cacheAside) fill() error {
	for page := range slices.Chunk(c.keys, 50) {
		found, err := c.client.MGet(c.ctx, page...).Result()
		if err != nil {
			return err
		}
		pipe := c.client.Pipeline()
		for i, key := range page {
			if found[i] == nil {
				pipe.Set(c.ctx, key, must(json.Marshal(c.value)), time.Hour)
			}
		}
		if _, err := pipe.Exec(c.ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c cacheAside) invalidate() error { return c.client.Del(c.ctx, c.keys...).Err() }
