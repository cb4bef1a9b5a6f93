package experiments

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/stampede/stampede/loadtest/attack"
	"github.com/stampede/stampede/loadtest/finding"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/catalog"
)

const (
	hotShards    = 8
	hotInstances = 50
	hotLocalTTL  = time.Second
	hotReads     = 20_000
)

var hotKey = Experiment{
	Name:     "hot-key",
	Question: "What helps when one key is too hot for the Redis server that holds it?",
	Takes:    9 * time.Second, TakesQuick: 7 * time.Second,

	measure: func(ctx context.Context, t *trial) error {
		shards, err := t.shards(ctx, hotShards)
		if err != nil {
			return err
		}
		return steps(
			func() error { return readThroughLocalCopies(ctx, t, shards) },
			func() error { return readCopies(ctx, t, shards) },
			func() error { return readTaggedCopies(ctx, t, shards) },
			func() error { return readBigKey(ctx, t, shards[:1]) },
		)
	},

	judge: func(r *results) finding.Finding {
		served, redisReads, expected := r.value("served_per_second"), r.value("redis_reads_per_second"), hotInstances/hotLocalTTL.Seconds()
		hottest := func(name string) float64 { return 100 * slices.Max(r.series(name)) / hotReads }
		const factor = 2
		copies, tagged := hottest("copies"), hottest("tagged")
		traffic, product := r.value("big_bytes_per_second")/1e6, r.value("big_size")*r.value("big_reads_per_second")/1e6
		spread := bars("Reads of eight copies, by shard", "% of reads")
		for i, reads := range r.series("copies") {
			spread.Bars = append(spread.Bars, bar(fmt.Sprint("shard ", i+1), 100*reads/hotReads))
		}
		return finding.Finding{
			Title: sprintf("Local copies turn %.0f reads a second into %.0f at Redis; eight copies leave %.0f%% on the hottest shard", served, redisReads, copies),
			Why: "Shards spread keys, not requests, so a hot key stays on one server. A short local copy is the strongest cure: each of 50 instances asks Redis once a second. " +
				"Copies under different names land on shards by chance, so some shards get several and some none. " +
				"With the key in braces, all copies hash alike; the eight servers here are sharded by the client, which follows Redis Cluster's rule for braces.",
			Bars: []finding.Bars{spread},
			Claims: []finding.Claim{
				claim{id: "local-cache", statement: "Local copies leave instances ÷ local TTL reads a second", article: "about 50 a second"}.
					judged(band{sprintf("within %v ×", factor), redisReads >= expected/factor && redisReads <= expected*factor}, "%.0f a second", redisReads),
				claim{id: "copies", statement: "Eight copies spread a key over eight shards, unevenly", article: "the hottest takes 37%"}.
					judged(between(copies, 12, 51, "%v%% to %v%%"), "the hottest takes %.0f%%", copies),
				claim{id: "hash-tag", statement: "{post:42}#n puts all copies in one place", article: "100%"}.
					judged(exactly(tagged, 100, "%v%%"), "%.0f%%", tagged),
				claim{id: "big-key-traffic", statement: "A big key's traffic is its size × its rate", article: "size × rate"}.
					judged(near(15, ratio(traffic, product)), "%.1f MB/s, for %.1f by the formula", traffic, product),
			},
		}
	},
}

// warmedOn returns instances whose Redis is the given shards, with key already stored.
func (r *rig) warmedOn(ctx context.Context, shards []*shard, count int, key string) ([]*storage.ItemCache, error) {
	r.config.Redis = r.trial.ring(shards, nil)
	caches, err := r.instances(count)
	if err == nil {
		err = caches[0].Warm(ctx, key)
	}
	takeReads(shards)
	return caches, err
}

// readSteadily reads key once per gap through each cache, and returns the seconds and the reads.
func readSteadily(ctx context.Context, caches []*storage.ItemCache, key string, gap, length time.Duration) (seconds, reads float64, err error) {
	var count atomic.Int64
	began := time.Now()
	err = together(len(caches), func(i int) (err error) {
		for ; err == nil && time.Since(began) < length; count.Add(1) {
			if _, _, err = caches[i].Get(ctx, key); err == nil {
				err = attack.Sleep(ctx, gap)
			}
		}
		return err
	})
	return time.Since(began).Seconds(), float64(count.Load()), err
}

func readThroughLocalCopies(ctx context.Context, t *trial, shards []*shard) error {
	r := t.rig(cache.Layered, time.Minute, 0)
	r.config.LocalTTL = hotLocalTTL
	caches, err := r.warmedOn(ctx, shards, hotInstances, hotItem)
	if err != nil {
		return err
	}
	seconds, reads, err := readSteadily(ctx, caches, hotItem, time.Millisecond, t.seconds(4, 3))
	t.run.Values["served_per_second"], t.run.Values["redis_reads_per_second"] = reads/seconds, slices.Max(takeReads(shards))/seconds
	return err
}

func readCopies(ctx context.Context, t *trial, shards []*shard) error {
	r := t.rig(cache.Simple, time.Minute, 0)
	r.config.Copies = hotShards
	caches, err := r.warmedOn(ctx, shards, 1, hotItem)
	if err != nil {
		return err
	}
	err = forEach(slices.Repeat([]string{hotItem}, hotReads), func(string) error { _, err := price(ctx, caches[0]); return err })
	t.run.Series["copies"] = takeReads(shards)
	return err
}

// readTaggedCopies reads copies whose keys share a hash tag, and so land on one shard. The
// product's own copies avoid this mistake.
func readTaggedCopies(ctx context.Context, t *trial, shards []*shard) error {
	ring := t.ring(shards, nil)
	var names []string
	for n := range hotShards {
		names = append(names, fmt.Sprint("{post:42}#", n))
	}
	err := steps(
		func() error {
			return forEach(names, func(name string) error { return ring.Set(ctx, name, "a copy", time.Minute).Err() })
		},
		func() error {
			return forEach(slices.Repeat(names, hotReads/hotShards), func(name string) error { return ring.Get(ctx, name).Err() })
		},
	)
	t.run.Series["tagged"] = takeReads(shards)
	return err
}

func readBigKey(ctx context.Context, t *trial, shards []*shard) error {
	r, key := t.rig(cache.Simple, time.Minute, 0), catalog.Key(catalog.FirstLargeID)
	caches, err := r.warmedOn(ctx, shards, 1, key)
	if err != nil {
		return err
	}
	item, err := r.database.Load(ctx, key)
	if err != nil {
		return err
	}
	encoded, err := r.config.Codec.Encode(item)
	if err != nil {
		return err
	}
	shards[0].bytesRead.Store(0)
	seconds, reads, err := readSteadily(ctx, caches, key, 3*time.Millisecond, t.seconds(2, 1))
	t.run.Values["big_size"], t.run.Values["big_reads_per_second"] = float64(len(encoded)), reads/seconds
	t.run.Values["big_bytes_per_second"] = float64(shards[0].bytesRead.Load()) / seconds
	return err
}
