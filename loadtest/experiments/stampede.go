package experiments

import (
	"context"
	"time"

	"github.com/stampede/stampede/loadtest/finding"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage/cache"
)

var stampede = Experiment{
	Name:     "stampede",
	Question: "What happens when a popular item expires?",
	Takes:    31 * time.Second, TakesQuick: 11 * time.Second,

	measure: func(ctx context.Context, t *trial) error {
		length := t.seconds(30, 10)
		return t.attack(ctx, 1, plan("simple", cache.Simple, length), plan("probabilistic", cache.Probabilistic, length))
	},

	judge: func(r *results) finding.Finding {
		simple := r.arm("simple")
		bursts := run.Bursts(simple.Buckets)
		var cold, period float64
		if len(bursts) > 0 {
			cold = window(bursts[0]).count(run.Miss)
			period = ratio((bursts[len(bursts)-1][0].Start() - bursts[0][0].Start()).Seconds(), float64(len(bursts)-1))
		}
		return finding.Finding{
			Title: sprintf("Plain cache-aside stampedes every %.1f s: %.0f loads for one item", period, simple.loads()),
			Why: "While the item loads, every request misses too and starts its own load, so a burst is as wide as the rate times the load time. " +
				"Each of those loads then stores the item and restarts its TTL. " +
				"With probabilistic, a few readers refresh the item shortly before it expires, and only the cold burst is left.",
			Strips: []string{"simple", "probabilistic"},
			Claims: []finding.Claim{
				claim{id: "cold-burst", statement: "Every request of the first 500 ms misses", article: "about 250 misses"}.
					judged(between(cold, 225, 275, "%v to %v"), "%.0f misses", cold),
				claim{
					id: "burst-period", statement: "The burst repeats with the TTL", article: "every 3 s",
					ifDiffers: "The last reader of a burst misses one load time after the first, and stores the item one load time later still, " +
						"which restarts the TTL. So the period is the TTL plus twice the load time.",
				}.judged(around(period, 3, 0.15, "%v s ± %v"), "every %.2f s, %d bursts", period, len(bursts)),
			},
		}
	},
}
