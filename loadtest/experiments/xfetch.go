package experiments

import (
	"context"
	"time"

	"github.com/stampede/stampede/loadtest/finding"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage/cache"
)

var xfetch = Experiment{
	Name:     "xfetch",
	Question: "Does refreshing early, by chance, prevent the stampede?",
	Takes:    32 * time.Second, TakesQuick: 17 * time.Second,

	measure: func(ctx context.Context, t *trial) error {
		length := t.seconds(30, 15)
		return t.attack(ctx, 1,
			plan("beta-1", cache.Probabilistic, length),
			plan("beta-2", cache.Probabilistic, length, func(p *armPlan) { p.Settings.Beta = 2 }),
			plan("prewarmed", cache.Probabilistic, length, func(p *armPlan) { p.Settings.Warm = 1 }),
			plan("rarely-read", cache.Probabilistic, length, func(p *armPlan) { p.Workload.Rate = 2 }),
		)
	},

	judge: func(r *results) finding.Finding {
		misses := r.arm("beta-1").steady().count(run.Miss)
		early, earlier := r.arm("beta-1").all().count(run.Early), r.arm("beta-2").all().count(run.Early)
		prewarmed, rare := r.arm("prewarmed").all().count(run.Miss), r.arm("rarely-read").steady().count(run.Miss)
		return finding.Finding{
			Title: sprintf("XFetch leaves %.0f misses after warm-up, for %.0f early refreshes", misses, early),
			Why: "Every hit may refresh the item, and the chance climbs steeply as the expiry nears. On a hot key somebody always does so in time. " +
				"A larger beta starts earlier and so refreshes more often. A key that is read twice a second gets few chances, and often runs out. " +
				"Nothing here helps a cold key: only storing it before traffic arrives does.",
			Strips: []string{"beta-1", "beta-2", "prewarmed", "rarely-read"},
			Claims: []finding.Claim{
				claim{id: "no-miss-after-warmup", statement: "With beta 1 nothing misses after warm-up", article: "no misses"}.
					judged(exactly(misses, 0, "%v").provided(r.arm("beta-1").servedAll()), "%.0f misses, %.0f early refreshes", misses, early),
				claim{id: "beta-2-refreshes-more", statement: "Beta 2 refreshes far more often", article: "much more often"}.
					judged(over(ratio(earlier, early), 3, "over %v × beta 1"), "%.0f against %.0f: %.1f ×", earlier, early, ratio(earlier, early)),
				claim{id: "prewarm", statement: "Storing the value first removes the cold burst", article: "no cold burst"}.
					judged(exactly(prewarmed, 0, "%v misses").provided(r.arm("prewarmed").servedAll()), "%.0f misses", prewarmed),
				claim{id: "rare-key", statement: "It does little for a rarely read key", article: "little help"}.
					judged(band{"some miss after warm-up", rare > 0}, "%.0f misses after warm-up at 2 req/s", rare),
			},
		}
	},
}
