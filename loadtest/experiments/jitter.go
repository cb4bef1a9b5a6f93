package experiments

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/stampede/stampede/loadtest/finding"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/cache/expiry"
)

var jitter = Experiment{
	Name:     "jitter",
	Question: "What happens when items that were loaded together expire together?",
	Takes:    9 * time.Second, TakesQuick: 7 * time.Second,

	measure: func(ctx context.Context, t *trial) error {
		t.run.Values["peak_plain"], t.run.Values["peak_jittered"] = peakExpiries(0), peakExpiries(0.1)
		warmed := func(name string, jitter float64) armPlan {
			return plan(name, cache.Singleflight, t.seconds(8, 6), func(p *armPlan) {
				p.Settings.LoadTime, p.Settings.Jitter, p.Settings.Warm = 20*time.Millisecond, jitter, 100
				p.Workload.Rate, p.Workload.Keys = 1000, 100
			})
		}
		return t.attack(ctx, 1, warmed("no-jitter", 0), warmed("jitter", 0.5))
	},

	judge: func(r *results) finding.Finding {
		plain, jittered := r.value("peak_plain"), r.value("peak_jittered")
		livePeak := func(name string) float64 { return r.arm(name).steady().peakLoads(run.BucketWidth) }
		return finding.Finding{
			Title: sprintf("10%% of jitter cuts the peak from %.0f expiries a second to %.0f", plain, jittered),
			Why: sprintf("After a warm-up or a restart every key has the same deadline. A random spread on each TTL pulls those deadlines apart. "+
				"The verdict applies the product's jitter to 100,000 TTLs of an hour. The plots show it live, scaled to 100 items, a 3 s TTL and a spread of 50%%: "+
				"the worst 100 ms had %.0f loads without jitter and %.0f with it.", livePeak("no-jitter"), livePeak("jitter")),
			Strips: []string{"no-jitter", "jitter"},
			Claims: []finding.Claim{
				claim{id: "expiry-peak", statement: "± 10% on a 1 h TTL flattens 100,000 expiries", article: "100,000 → 177 a second"}.
					judged(between(jittered, 164, 210, "%v to %v"), "%.0f → %.0f a second", plain, jittered),
			},
		}
	},
}

// peakExpiries stores 100,000 keys at once with a TTL of an hour, and returns the most
// that expire in any one second.
func peakExpiries(jitter float64) (peak float64) {
	random, bySecond := rand.New(rand.NewPCG(1, 0)), map[time.Duration]float64{}
	for range 100_000 {
		second := expiry.Jittered(time.Hour, jitter, random.Float64()).Truncate(time.Second)
		bySecond[second]++
		peak = max(peak, bySecond[second])
	}
	return peak
}
