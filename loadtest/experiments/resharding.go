package experiments

import (
	"context"
	"hash/crc32"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/loadtest/finding"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/catalog"
)

const (
	reshardTo   = 5
	reshardKeys = 3000
)

var resharding = Experiment{
	Name:     "resharding",
	Question: "How much of the cache is lost when a Redis server is added?",
	Takes:    3 * time.Second, TakesQuick: 3 * time.Second,

	measure: func(ctx context.Context, t *trial) error {
		shards, err := t.shards(ctx, reshardTo)
		if err != nil {
			return err
		}
		keys := catalog.Keys(1, reshardKeys)
		for name, placement := range map[string]func([]string) redis.ConsistentHash{"modulo": newModulo, "consistent": nil} {
			r := t.rig(cache.Simple, time.Minute, 0)
			for _, servers := range [][]*shard{shards[:reshardTo-1], shards} {
				r.loads.Store(0)
				r.config.Redis = t.ring(servers, placement)
				c, err := r.instance()
				if err == nil {
					err = c.Warm(ctx, keys...)
				}
				if err != nil {
					return err
				}
			}
			t.run.Values[name] = float64(r.loads.Load()) / reshardKeys
		}
		return nil
	},

	judge: func(r *results) finding.Finding {
		modulo, consistent := 100*r.value("modulo"), 100*r.value("consistent")
		return finding.Finding{
			Title: sprintf("A fifth server costs %.0f%% of the cache with modulo, and %.0f%% with consistent hashing", modulo, consistent),
			Why: "3,000 items are cached on four servers and then read through five. With hash modulo N nearly every key now maps elsewhere, and misses. " +
				"Consistent hashing moves only the new server's share.",
			Bars: []finding.Bars{bars("Items that had to be loaded again", "%", bar("hash modulo N", modulo), bar("consistent hashing", consistent))},
			Claims: []finding.Claim{
				claim{id: "modulo-moves-most", statement: "With hash modulo N, a new server moves most keys", article: "(N − 1) ÷ N: 80%"}.
					judged(near(20, modulo/(100.0*(reshardTo-1)/reshardTo)), "%.1f%%", modulo),
				claim{id: "consistent-moves-1-nth", statement: "With consistent hashing it moves only its share", article: "1 ÷ N: 20%"}.
					judged(near(20, consistent/(100.0/reshardTo)), "%.1f%%", consistent),
			},
		}
	},
}

// modulo places a key on the shard numbered by its hash modulo their count.
type modulo []string

func newModulo(names []string) redis.ConsistentHash {
	return modulo(slices.Sorted(slices.Values(names)))
}

// Get implements redis.ConsistentHash.
func (m modulo) Get(key string) string {
	if len(m) == 0 {
		return ""
	}
	return m[crc32.ChecksumIEEE([]byte(key))%uint32(len(m))]
}
