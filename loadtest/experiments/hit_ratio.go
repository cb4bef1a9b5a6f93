package experiments

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/stampede/stampede/loadtest/finding"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage/cache"
)

var hitRatio = Experiment{
	Name:     "hit-ratio",
	Question: "How much does it matter if the hit ratio slips from 99% to 95%?",
	Takes:    21 * time.Second, TakesQuick: 11 * time.Second,

	measure: func(ctx context.Context, t *trial) error {
		missing := func(name string, share float64) armPlan {
			return plan(name, cache.Simple, t.seconds(20, 10), func(p *armPlan) {
				p.Settings.TTL, p.Settings.LoadTime, p.Settings.Warm = time.Hour, 100*time.Millisecond, 1
				p.Workload.Rate, p.Workload.Absent = 1500, share
			})
		}
		// Each item is read 100 times a second, so about one read in 100 or in 20 finds it expired.
		expiring := func(name string, ttl time.Duration) armPlan {
			return plan(name, cache.Singleflight, t.seconds(20, 10), func(p *armPlan) {
				p.Settings.TTL, p.Settings.LoadTime, p.Workload.Keys = ttl, 0, 5
			})
		}
		return t.attack(ctx, 1, expiring("long-ttl", 990*time.Millisecond), expiring("short-ttl", 190*time.Millisecond),
			missing("all-hits", 0), missing("99-percent", 0.01), missing("95-percent", 0.05))
	},

	judge: func(r *results) finding.Finding {
		high, low := r.arm("99-percent"), r.arm("95-percent")
		long, short := high.steady(), low.steady() // Runs saved by the first release have no others.
		if slices.ContainsFunc(r.run.Arms, func(a run.Arm) bool { return a.Name == "long-ttl" }) {
			long, short = r.arm("long-ttl").steady(), r.arm("short-ttl").steady()
		}
		// A read that shared a load was spared the database too.
		hits := func(w window) float64 { return 100 * ratio(w.count(run.Hit, run.Waited), w.count()) }
		hits99, hits95, factor := hits(long), hits(short), ratio(short.loads(), long.loads())
		cacheMS := r.arm("all-hits").Totals.Steady.MeanMS
		predicted := func(a arm) float64 {
			return cacheMS + ratio(a.steady().count(run.Miss), a.steady().count())*a.Settings.LoadTime.Seconds()*1000
		}
		highMS, lowMS := high.Totals.Steady.MeanMS, low.Totals.Steady.MeanMS
		return finding.Finding{
			Title: sprintf("Losing four points of hit ratio puts %.1f times the load on the database", factor),
			Why: "The database sees only the misses, so going from 1% of them to 5% multiplies its work, while the mean latency moves by a few milliseconds. " +
				"For the load, the same traffic meets two TTLs; the hit ratios are read from the answers, and the loads are counted at the database. " +
				"For the latency, the misses are ids that are never cached, spaced evenly among the hits. " +
				"The article has 50,000 requests a second and a 20 ms database; this has 1,500 and 100 ms, which keeps the database's part of the mean above the machine's noise.",
			Bars: []finding.Bars{
				bars("Load on the database", "loads per second",
					bar(sprintf("%.1f%% hits", hits99), ratio(long.loads(), long.seconds())), bar(sprintf("%.1f%% hits", hits95), ratio(short.loads(), short.seconds()))),
				bars("Mean latency", "ms",
					bar("99% hits, measured", highMS), bar("99% hits, by the formula", predicted(high)),
					bar("95% hits, measured", lowMS), bar("95% hits, by the formula", predicted(low))),
			},
			Claims: []finding.Claim{
				claim{id: "fivefold", statement: "From 99% to 95% hits, the database's load grows fivefold", article: "5 ×"}.
					judged(between(factor, 4.5, 5.5, "%v to %v").provided(math.Round(hits99) == 99 && math.Round(hits95) == 95), "%.2f ×, from %.1f%% to %.1f%% hits", factor, hits99, hits95),
				r.aboutSpeed(claim{id: "latency-formula", statement: "Mean latency is the cache's plus the misses' share of the database's", article: "t_cache + (1 − h) × t_db"}.
					judged(near(20, ratio(highMS, predicted(high)), ratio(lowMS, predicted(low))),
						"%.2f and %.2f ms, for %.2f and %.2f by the formula", highMS, lowMS, predicted(high), predicted(low))),
			},
		}
	},
}
