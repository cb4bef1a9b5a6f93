package experiments

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/stampede/stampede/loadtest/attack"
	"github.com/stampede/stampede/loadtest/finding"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/loadtest/traffic"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/catalog"
)

const (
	evictionKeys = 1000
	evictionRate = 200
	// Values are large so that they, and not Redis's own buffers, fill its memory.
	evictionValueBytes = 15 << 10
	smallRedis         = "3mb"
	roomyRedis         = "64mb"
)

// evictionTTLs are in seconds. The clock of Redis's LRU counts whole seconds, so time
// cannot be scaled down much further.
var evictionTTLs = []float64{0.5, 2, 4, 8}

// evictionCase is one Redis server, with one cache in front of it.
type evictionCase struct {
	memory, policy string
	ttl            float64
}

func (c evictionCase) name(figure string) string {
	return fmt.Sprintf("%s %s ttl %v %s", c.memory, c.policy, c.ttl, figure)
}

var (
	longestTTL = evictionTTLs[len(evictionTTLs)-1]
	smallLRU   = evictionCase{smallRedis, "allkeys-lru", longestTTL}
	smallLFU   = evictionCase{smallRedis, "allkeys-lfu", longestTTL}
	smallFull  = evictionCase{smallRedis, "noeviction", longestTTL}
	roomyLRU   = evictionCase{roomyRedis, "allkeys-lru", longestTTL}
)

// eviction has no claims, because the second article states the rule but gives no figure.
var eviction = Experiment{
	Name:     "eviction",
	Question: "Redis is too small for the keys in use. Does a longer TTL help?",
	Takes:    13 * time.Second, TakesQuick: 9 * time.Second,

	measure: func(ctx context.Context, t *trial) error {
		if !t.hasRedisPrograms() {
			return nil
		}
		cases := []evictionCase{smallLFU, smallFull}
		for _, ttl := range evictionTTLs {
			cases = append(cases, evictionCase{smallRedis, smallLRU.policy, ttl}, evictionCase{roomyRedis, roomyLRU.policy, ttl})
		}
		return readSideBySide(ctx, t, cases)
	},

	judge: func(r *results) finding.Finding {
		if r.run.Values[lacksRedis] > 0 {
			return withoutRedisPrograms
		}
		hits := func(c evictionCase) float64 { return 100 * r.value(c.name("hit ratio")) }
		overTTLs := func(label string, c evictionCase) finding.Curve {
			line := finding.Curve{Label: label, X: evictionTTLs}
			for _, c.ttl = range evictionTTLs {
				line.Y = append(line.Y, hits(c))
			}
			return line
		}
		small, roomy := overTTLs("3 MB", smallLRU), overTTLs("64 MB", roomyLRU)
		gain := func(line finding.Curve) float64 { return line.Y[len(line.Y)-1] - line.Y[1] }
		return finding.Finding{
			Title: sprintf("Raising the TTL from %v s to %v s adds %.0f points of hits in a roomy Redis, and %.0f in one that evicts",
				evictionTTLs[1], longestTTL, gain(roomy), gain(small)),
			Why: sprintf("A TTL says when a value is too old, and eviction what to drop when memory is full. Here simple reads %d items of 15 KB, with Zipf 0.8 and %.0f times a second, "+
				"on each of ten Redis servers at once. With the longest TTL the small one under LRU evicted %.0f fresh keys while %.0f expired, and the roomy one evicted %.0f. "+
				"Once keys leave before their TTL ends, only more memory or a better policy adds hits. "+
				"Under noeviction Redis keeps the keys that came first and refuses new ones: it refused %.0f commands, and the cache failed %.0f reads.",
				evictionKeys, r.value("reads_per_second"), r.value(smallLRU.name("evicted")), r.value(smallLRU.name("expired")), r.value(roomyLRU.name("evicted")),
				r.value(smallFull.name("refused")), r.value(smallFull.name("failed"))),
			Curves: []finding.Curves{{Title: "Hits against the TTL, under LRU", XLabel: "TTL in seconds", YLabel: "% of reads", Curves: []finding.Curve{small, roomy}}},
			Bars: []finding.Bars{bars("Hits with the longest TTL", "% of reads",
				bar("3 MB, LRU", hits(smallLRU)), bar("3 MB, LFU", hits(smallLFU)), bar("3 MB, noeviction", hits(smallFull)), bar("64 MB", hits(roomyLRU)))},
		}
	},
}

// readSideBySide sends every case each request before the next, so that a slow machine slows all alike.
func readSideBySide(ctx context.Context, t *trial, cases []evictionCase) error {
	rigs, caches := make([]*rig, len(cases)), make([]*storage.ItemCache, len(cases))
	for i, c := range cases {
		r, _, err := t.rigOnOwnRedis(ctx, cache.Simple, time.Duration(c.ttl*float64(time.Second)), "maxmemory "+c.memory, "maxmemory-policy "+c.policy)
		if err != nil {
			return err
		}
		r.padItems(evictionValueBytes)
		r.config.Logger = slog.New(slog.DiscardHandler) // A full Redis is the point here.
		if caches[i], err = r.instance(); err != nil {
			return err
		}
		rigs[i] = r
	}

	requests, began := traffic.Draw(run.Workload{Rate: evictionRate, Keys: evictionKeys, Zipf: 0.8, Seed: 1}), time.Now()
	for request, _ := requests.Next(); time.Since(began) < t.seconds(12, 8); request, _ = requests.Next() {
		if err := attack.Sleep(ctx, request.Due-time.Since(began)); err != nil {
			return err
		}
		t.run.Values["reads_per_second"] += 1 / t.seconds(12, 8).Seconds()
		_ = together(len(caches), func(i int) error { // Stats counts the failures.
			_, _, err := caches[i].Get(ctx, catalog.Key(request.ID))
			return err
		})
	}

	for i, c := range cases {
		stats := caches[i].Stats()
		if stats.LoadErrors > 0 {
			return fmt.Errorf("the database failed %d loads", stats.LoadErrors)
		}
		t.run.Values[c.name("hit ratio")], t.run.Values[c.name("failed")] = stats.HitRatio(), float64(stats.Errors)
		for figure, field := range map[string]string{"evicted": "evicted_keys", "expired": "expired_keys", "refused": "errorstat_OOM"} {
			text, err := redisInfo(ctx, rigs[i].config.Redis, field)
			if err == nil { // Redis leaves out an error that never happened.
				t.run.Values[c.name(figure)], err = strconv.ParseFloat(cmp.Or(strings.TrimPrefix(text, "count="), "0"), 64)
			}
			if err != nil {
				return fmt.Errorf("read Redis's %s: %w", field, err)
			}
		}
	}
	return nil
}

// padItems makes each loaded item about this many bytes larger.
func (r *rig) padItems(bytes int) {
	load, padding := r.config.Source.Load, strings.Repeat("x", bytes)
	r.config.Source.Load = func(ctx context.Context, key string) (*catalog.Item, error) {
		item, err := load(ctx, key)
		if err == nil {
			item.Name += padding
		}
		return item, err
	}
}
