package experiments

import (
	"context"
	"time"

	"github.com/stampede/stampede/loadtest/finding"
	"github.com/stampede/stampede/storage/cache"
)

var leases = Experiment{
	Name:     "leases",
	Question: "What protects a hot item that is also written often?",
	Takes:    11 * time.Second, TakesQuick: 6 * time.Second,

	measure: func(ctx context.Context, t *trial) error {
		oftenWritten := func(p *armPlan) {
			p.Settings.TTL, p.Settings.LoadTime = time.Minute, 200*time.Millisecond
			p.Workload.Rate, p.Workload.Writes = 1000, 0.003
		}
		length := t.seconds(10, 5)
		return t.attack(ctx, 3, plan("simple", cache.Simple, length, oftenWritten), plan("leased", cache.Leased, length, oftenWritten))
	},

	judge: func(r *results) finding.Finding {
		simple, leased := r.arm("simple"), r.arm("leased")
		without, with := simple.steady().peakLoads(time.Second), leased.steady().peakLoads(time.Second)
		return finding.Finding{
			Title: sprintf("Leases cut the peak from %.0f loads a second to %.0f", without, with),
			Why: sprintf("Every write deletes the key, and so sets off a new stampede whatever the TTL. With leases each write costs one load, and the other readers wait for it. "+
				"They also stop old rows from being stored: simple gave %.0f outdated reads here, and leased %.0f. "+
				"The article cites a production fleet; this is 1,000 requests and about three writes a second, on three instances.", simple.outdated(), leased.outdated()),
			Strips: []string{"simple", "leased"},
			Claims: []finding.Claim{
				claim{id: "lease-cuts-peak", statement: "Leases cut the peak load of a hot, often written key", article: "17,000 → 1,300 a second: 13 ×"}.
					judged(atLeast(ratio(without, with), 10, "%v × or more"), "%.0f → %.0f a second: %.0f ×", without, with, ratio(without, with)),
			},
		}
	},
}
