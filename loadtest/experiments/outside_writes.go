package experiments

import (
	"context"
	"math"
	"time"

	"github.com/stampede/stampede/loadtest/attack"
	"github.com/stampede/stampede/loadtest/finding"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
)

// The last two arms are coherent again: with a TTL of an hour, and with no feed.
const (
	followingForAnHour = "coherent, TTL 1 h"
	notFollowing       = "coherent, no feed"
)

// outsideWrites has no claims: the articles give no figure for it.
var outsideWrites = Experiment{
	Name:     "outside-writes",
	Question: "After an UPDATE that goes past the cache, how long does each strategy stay wrong?",
	Takes:    12 * time.Second, TakesQuick: 7 * time.Second,

	measure: func(ctx context.Context, t *trial) error {
		ttl, names := t.seconds(0.5, 0.25), outsideArms()
		t.run.Values["ttl"] = ttl.Seconds()
		readers := make([]func() (time.Duration, error), len(names))
		for i, name := range names {
			var r *rig
			switch name {
			case followingForAnHour:
				r = t.rig(cache.Coherent, time.Hour, 0)
			case notFollowing:
				r = t.rig(cache.Coherent, ttl, 0)
				r.config.Changes = nil
			default:
				r = t.rig(cache.Strategy(name), ttl, 0)
			}
			c, err := r.instance()
			if err != nil {
				return err
			}
			readers[i] = func() (time.Duration, error) { return timeWrong(ctx, r, c, 30*ttl) }
		}
		wrong := make([]time.Duration, len(names))
		err := together(len(names), func(i int) (err error) {
			wrong[i], err = readers[i]()
			return err
		})
		for i, name := range names {
			t.run.Values[name] = wrong[i].Seconds()
		}
		return err
	},

	judge: func(r *results) finding.Finding {
		ttl := r.value("ttl")
		wrong := bars(sprintf("How long the old price was served, with a TTL of %.0f ms", 1000*ttl), "ms")
		for _, name := range outsideArms() {
			wrong.Bars = append(wrong.Bars, bar(name, math.Round(1000*r.value(name))))
		}
		return finding.Finding{
			Title: sprintf("Wrong for %.1f TTLs under simple, %.0f under hybrid, and %.0f ms under coherent with a TTL of an hour",
				ratio(r.value(string(cache.Simple)), ttl), ratio(r.value(string(cache.Hybrid)), ttl), 1000*r.value(followingForAnHour)),
			Why: sprintf("The row changes just after it was cached, and is then read every few milliseconds, with a TTL of %v s. "+
				"A strategy that hears only of its own writes serves the old row until it loads it again. "+
				"Hybrid renews a key's TTL at each read, so a hot key stays until it reaches its greatest age. "+
				"Coherent follows the database's commits, so its TTL does not matter; without that feed it is like the rest.", ttl),
			Bars: []finding.Bars{wrong},
		}
	},
}

func outsideArms() (names []string) {
	for _, profile := range cache.Profiles() {
		names = append(names, string(profile.Strategy))
	}
	return append(names, followingForAnHour, notFollowing)
}

// timeWrong caches the hot item, changes its row, and returns how long after the
// commit a read last began that got the old price. It gives up at limit.
func timeWrong(ctx context.Context, r *rig, c *storage.ItemCache, limit time.Duration) (wrong time.Duration, err error) {
	var old float64
	for range 3 { // Hybrid keeps its copy only from the second read on.
		if old, err = price(ctx, c); err != nil {
			return 0, err
		}
	}
	if _, err := r.database.Save(ctx, hotItem, priced(hotItem, int64(old)+1)); err != nil {
		return 0, err
	}
	for committed := time.Now(); wrong < limit; {
		asked := time.Since(committed)
		if now, err := price(ctx, c); err != nil || now != old {
			return wrong, err
		}
		wrong = asked
		if err := attack.Sleep(ctx, 4*time.Millisecond); err != nil {
			return wrong, err
		}
	}
	return wrong, nil
}
