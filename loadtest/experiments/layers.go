package experiments

import (
	"context"
	"time"

	"github.com/stampede/stampede/loadtest/attack"
	"github.com/stampede/stampede/loadtest/finding"
	"github.com/stampede/stampede/storage/cache"
)

// These are the article's TTLs of 300 s and 5 s, scaled down.
const (
	layersRedisTTL = 2 * time.Second
	layersLocalTTL = time.Second
)

var layers = Experiment{
	Name:     "layers",
	Question: "With a local cache over Redis, how long can a change stay unseen?",
	Takes:    3 * time.Second, TakesQuick: 3 * time.Second,

	measure: func(ctx context.Context, t *trial) error {
		r := t.rig(cache.Layered, layersRedisTTL, 0)
		r.config.LocalTTL = layersLocalTTL
		caches, err := r.instances(2)
		if err != nil {
			return err
		}
		old, err := price(ctx, caches[0])
		if err != nil {
			return err
		}
		// The invalidation is lost, and the other instance takes its copy just
		// before the value leaves Redis.
		if _, err := r.database.Save(ctx, hotItem, priced(hotItem, int64(old)+1)); err != nil {
			return err
		}
		changed, wait := time.Now(), layersRedisTTL*85/100
		t.run.Values["unseen"] = 0
		for ; time.Since(changed) < 2*(layersRedisTTL+layersLocalTTL); wait = 5 * time.Millisecond {
			if err := attack.Sleep(ctx, wait); err != nil {
				return err
			}
			asked := time.Since(changed)
			if now, err := price(ctx, caches[1]); err != nil || now != old {
				return err
			}
			t.run.Values["unseen"] = asked.Seconds()
		}
		return nil
	},

	judge: func(r *results) finding.Finding {
		unseen, larger, both := r.value("unseen"), layersRedisTTL.Seconds(), (layersRedisTTL + layersLocalTTL).Seconds()
		return finding.Finding{
			Title: sprintf("TTLs of 2 s and 1 s hid a change for %.1f s", unseen),
			Why: "A local copy starts its own TTL when it is taken, however old the value in Redis already is. " +
				"So the worst case is the sum of the layers' TTLs, not the largest. The article's 300 s and 5 s are scaled here to 2 s and 1 s.",
			Bars: []finding.Bars{bars("How long the old value was served", "s",
				bar("local TTL", layersLocalTTL.Seconds()), bar("Redis TTL", larger), bar("measured", unseen), bar("sum of both", both))},
			Claims: []finding.Claim{
				claim{id: "staleness-adds", statement: "The staleness of layers adds up", article: "5 s + 300 s = 305 s"}.
					judged(band{"over the larger TTL, at most the sum", unseen > larger && unseen <= both}, "%.2f s, with 1 s + 2 s", unseen),
			},
		}
	},
}
