package experiments

import (
	"context"
	"time"

	"github.com/stampede/stampede/loadtest/attack"
	"github.com/stampede/stampede/loadtest/finding"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage/cache"
)

var coalescing = Experiment{
	Name:     "coalescing",
	Question: "Can the readers of a missing item share one load?",
	Takes:    14 * time.Second, TakesQuick: 10 * time.Second,

	measure: func(ctx context.Context, t *trial) error {
		// Open the pool's connections first, so that the readers really arrive together.
		if err := together(100, func(int) error { return t.Backends.Redis.Ping(ctx).Err() }); err != nil {
			return err
		}
		for _, crowd := range []struct {
			name               string
			strategy           cache.Strategy
			instances, readers int
		}{
			{"naive", cache.Simple, 1, 100},
			{"singleflight", cache.Singleflight, 1, 100},
			{"singleflight_fleet", cache.Singleflight, 50, 100},
			{"lock_fleet", cache.Locked, 50, 50},
		} {
			r := t.rig(crowd.strategy, time.Minute, 50*time.Millisecond)
			caches, err := r.instances(crowd.instances)
			if err != nil {
				return err
			}
			if err := together(crowd.readers, func(i int) error { _, err := price(ctx, caches[i%len(caches)]); return err }); err != nil {
				return err
			}
			t.run.Values[crowd.name] = float64(r.loads.Load())
		}

		pair, err := t.fleet(ctx, 2, "")
		if err != nil {
			return err
		}
		if err := t.attackFleet(ctx, pair, plan("locked", cache.Locked, t.seconds(8, 5))); err != nil {
			return err
		}
		// The first request goes to the second instance, so that instance takes the lock.
		return t.attackFleet(ctx, pair, plan("holder-killed", cache.Locked, 4*time.Second,
			func(p *armPlan) { p.Workload.Rate = 10 },
			withFaults(attack.KillInstance(1, pair[1].Kill).During(250*time.Millisecond, 0))))
	},

	judge: func(r *results) finding.Finding {
		naive, single, perInstance, lock := r.value("naive"), r.value("singleflight"), r.value("singleflight_fleet"), r.value("lock_fleet")
		locked, killed := r.arm("locked").all(), r.arm("holder-killed")
		var longestWait float64
		for _, b := range killed.Buckets {
			longestWait = max(longestWait, b.P99MS/1000)
		}
		const slackPercent = 20
		limit := (1 + slackPercent/100.0) * (killed.options().LockTTL + killed.Settings.LoadTime).Seconds()
		tookOver := killed.loads() >= 2 && killed.all().count(run.Waited) > 0 && killed.steady().count(run.ServerError) == 0
		return finding.Finding{
			Title: sprintf("Sharing turns %.0f loads into %.0f, but the readers wait", naive, single),
			Why: sprintf("Singleflight shares a load inside one process, so a fleet still loads once per instance. A lock in Redis shares it across the fleet. "+
				"Neither makes the item arrive sooner: under the first article's load, %.0f%% of locked's requests waited. "+
				"If the holder dies, the others wait until its lock expires; the errors in that plot are the requests that the killed process had open.",
				100*ratio(locked.count(run.Waited), locked.count())),
			Strips: []string{"locked", "holder-killed"},
			Bars: []finding.Bars{bars("Loads of one cold item that takes 50 ms", "loads",
				bar("simple, 100 readers", naive), bar("singleflight, 100 readers", single),
				bar("singleflight, 50 instances", perInstance), bar("locked, 50 instances", lock))},
			Claims: []finding.Claim{
				claim{id: "naive-100", statement: "100 simultaneous readers all load", article: "100 loads"}.
					judged(between(naive, 95, 100, "%v to %v"), "%.0f loads", naive),
				claim{id: "singleflight-1", statement: "Singleflight makes that one load", article: "1 load"}.
					judged(exactly(single, 1, "%v"), "%.0f", single),
				claim{id: "singleflight-per-instance", statement: "With 50 instances each may still load", article: "up to 50 loads"}.
					judged(between(perInstance, 2, 50, "%v to %v"), "%.0f loads", perInstance),
				claim{id: "lock-1", statement: "A lock in Redis leaves one load for 50 readers", article: "1 load"}.
					judged(exactly(lock, 1, "%v"), "%.0f", lock),
				claim{id: "lock-holder-dies", statement: "The lock's TTL frees the key from a dead holder", article: "not blocked for ever"}.
					judged(band{sprintf("served within lock TTL + load + %v%%", slackPercent), tookOver && longestWait <= limit}, "served after %.2f s of %.1f s allowed", longestWait, limit),
			},
		}
	},
}
