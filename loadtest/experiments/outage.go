package experiments

import (
	"context"
	"slices"
	"time"

	"github.com/stampede/stampede/loadtest/attack"
	"github.com/stampede/stampede/loadtest/finding"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage/cache"
)

// inTime is how quick an answer must be to count, in the finite database's arms.
const inTime = 250 * time.Millisecond

var outage = Experiment{
	Name:     "outage",
	Question: "What happens to the database when the cache goes away, and what protects it?",
	Takes:    14 * time.Second, TakesQuick: 11 * time.Second,

	measure: func(ctx context.Context, t *trial) error {
		gutter, err := t.extraRedis(ctx)
		if err != nil {
			return err
		}
		instance, err := t.fleet(ctx, 1, gutter)
		if err != nil {
			return err
		}
		cutOff := func(name string, changes ...func(*armPlan)) armPlan {
			p := plan(name, cache.Simple, t.seconds(8, 6), changes...)
			p.Settings.TTL, p.Settings.LoadTime, p.Settings.Warm, p.Workload.Keys = time.Minute, 50*time.Millisecond, 10, 10
			p.Faults = append(p.Faults, attack.CutRedis().During(1500*time.Millisecond, t.seconds(3, 2)))
			p.NoGutter = name != "gutter"
			return p
		}
		finite := func(p *armPlan) { p.Workload.DBCapacity = 10 }
		err = t.attackFleet(ctx, instance, cutOff("redis-cut"), cutOff("gutter"), cutOff("no-limit", finite),
			cutOff("limit", finite, func(p *armPlan) { p.Settings.OriginLimit = 10 }))
		if err != nil {
			return err
		}
		restarted := func(name string, warm int) armPlan {
			return plan(name, cache.Simple, t.seconds(3, 2), func(p *armPlan) {
				p.Settings.TTL, p.Settings.Warm = time.Minute, warm
				p.Workload.Rate, p.Workload.Keys, p.Workload.Zipf, p.Workload.DBCapacity = 1000, 1000, 1.2, 200
			})
		}
		return t.attackFleet(ctx, instance, restarted("cold-start", 0), restarted("warm-start", 100))
	},

	judge: func(r *results) finding.Finding {
		cut := r.arm("redis-cut").duringMark()
		share := 100 * ratio(cut.loads(), cut.count())
		spared := ratio(cut.loads(), r.arm("gutter").duringMark().loads())
		answered := func(name string) float64 {
			quick := slices.DeleteFunc(r.arm(name).duringMark(), func(b run.Bucket) bool { return b.P99MS > float64(inTime.Milliseconds()) })
			return quick.count() - quick.count(run.ServerError, run.GeneratorError)
		}
		without, with := answered("no-limit"), answered("limit")
		cold, warm := r.arm("cold-start").peak(), r.arm("warm-start").peak()
		return finding.Finding{
			Title: sprintf("Without Redis the database takes %.0f%% of the traffic; a gutter cuts that %.0f times", share, spared),
			Why: "A database that was sized for the misses suddenly gets every request. One that can do 200 loads a second then slows down, and soon answers nobody in time; " +
				"a limit refuses what it cannot do, and the rest stays quick. An answer counts as in time if the p99 of its 100 ms was under 250 ms. " +
				"A gutter is a small spare cache for the outage. An empty cache is an outage too. Here skewed traffic over 1,000 items meets a database that takes 200 loads at once, " +
				"cold or with only the hottest 100 items warmed. The warm-up's own loads count in its peak.",
			Strips: []string{"redis-cut", "gutter", "no-limit", "limit"},
			Bars:   []finding.Bars{bars("Most loads at once, starting with an empty cache", "loads", bar("traffic at once", cold), bar("warmed first", warm))},
			Claims: []finding.Claim{
				claim{id: "database-takes-all", statement: "With the cache down the database gets the whole stream", article: "100%"}.
					judged(atLeast(share, 95, "%v%% or more"), "%.0f%%", share),
				claim{id: "limit-protects", statement: "A limit on loads keeps a finite database serving", article: "some fail instead of all"}.
					judged(band{"more answers in time than without", with > without}, "%.0f in time, against %.0f", with, without),
				claim{id: "cold-restart", statement: "Warm the cache before it takes traffic", article: "avoids the outage"}.
					judged(atLeast(ratio(cold, warm), 5, "peak loads cut %v × or more").provided(r.arm("warm-start").servedAll()), "%.0f → %.0f: %.1f ×", cold, warm, ratio(cold, warm)),
				claim{id: "gutter", statement: "A small spare cache with a short TTL takes over", article: "spares the database"}.
					judged(atLeast(spared, 5, "loads cut %v × or more"), "loads cut %.1f ×", spared),
			},
		}
	},
}
