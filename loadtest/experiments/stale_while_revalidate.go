package experiments

import (
	"context"
	"math"
	"time"

	"github.com/stampede/stampede/loadtest/attack"
	"github.com/stampede/stampede/loadtest/finding"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage/cache"
)

var staleWhileRevalidate = Experiment{
	Name:     "stale-while-revalidate",
	Question: "What if an expired item is still served while it reloads?",
	Takes:    11 * time.Second, TakesQuick: 9 * time.Second,

	measure: func(ctx context.Context, t *trial) error {
		length := t.seconds(10, 8)
		return t.attack(ctx, 1,
			plan("healthy", cache.SWR, length),
			plan("database-fails", cache.SWR, length,
				func(p *armPlan) {
					p.Settings.TTL, p.Settings.LoadTime = 400*time.Millisecond, 100*time.Millisecond
				},
				withFaults(attack.FailDatabase().During(1800*time.Millisecond, 0))),
		)
	},

	judge: func(r *results) finding.Finding {
		healthy, failing := r.arm("healthy").steady(), r.arm("database-fails")
		waits, stale := healthy.count(run.Waited, run.Miss), healthy.count(run.Stale)

		var expired time.Duration // when the last value expired: the bucket of the last fresh hit
		for _, b := range failing.Buckets {
			if b.Outcomes[run.Hit] > 0 {
				expired = b.Start()
			}
		}
		limit := expired + failing.options().StaleIfError
		// Requests go by the time they were due, so the buckets next to the limit can fall either way.
		inside := failing.during(0, limit-run.BucketWidth)
		after := failing.during(limit+2*run.BucketWidth, math.MaxInt64)
		errorsInside, errorsAfter := inside.count(run.ServerError), after.count(run.ServerError)
		return finding.Finding{
			Title: sprintf("%.0f requests waited after warm-up; %.0f got the expired item instead", waits, stale),
			Why: "Past its TTL the item is answered at once, marked stale, while one load replaces it in the background. " +
				"If that load fails the old item keeps the service up, until a hard limit of ten more TTLs. " +
				"The second arm has a 400 ms TTL so that the limit falls inside the run.",
			Strips: []string{"healthy", "database-fails"},
			Claims: []finding.Claim{
				claim{id: "nobody-waits", statement: "No reader waits for the database", article: "never"}.
					judged(exactly(waits, 0, "%v waits after warm-up").provided(r.arm("healthy").servedAll() && stale > 0), "%.0f waits", waits),
				claim{id: "stale-if-error", statement: "It serves through a failure, up to the hard limit", article: "served until the limit"}.
					judged(exactly(errorsInside, 0, "%v errors inside, errors after").provided(inside.count(run.Stale) > 0 && errorsAfter > 0),
						"%.0f errors inside, %.0f of %.0f requests after", errorsInside, errorsAfter, after.count()),
			},
		}
	},
}
