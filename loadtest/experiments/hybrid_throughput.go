package experiments

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/stampede/stampede/loadtest/attack"
	"github.com/stampede/stampede/loadtest/finding"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage/cache"
)

var hybridThroughput = Experiment{
	Name:     "hybrid-throughput",
	Question: "How fast can a 250 KB object be served to 1,000 clients?",
	Takes:    65 * time.Second, TakesQuick: 30 * time.Second,

	measure: func(ctx context.Context, t *trial) error {
		// A thousand clients queue for the decoder on purpose. That takes about a second,
		// which the usual timeout would mistake for an outage of Redis.
		t.redisTimeout = 10 * time.Second
		instance, err := t.fleet(ctx, 1, "")
		if err != nil {
			return err
		}
		// round records an arm's steady rate, and keeps the arm of its first round.
		round := func(name string, strategy cache.Strategy, codec string, length time.Duration) error {
			arms, err := attack.SideBySide(ctx, plan(name, strategy, length, func(p *armPlan) {
				p.Settings.TTL, p.Settings.LoadTime, p.Settings.Warm, p.Settings.Codec = time.Hour, 0, 1, codec
				p.Workload.Clients, p.Workload.Large = 1000, true
			}).on(instance))
			if err = errors.Join(err, ctx.Err()); err != nil {
				return err
			}
			if t.run.Series[name] == nil {
				t.run.Arms = append(t.run.Arms, arms...)
			} else {
				t.run.Failures = append(t.run.Failures, arms[0].Failures...)
			}
			steady := arm{arms[0]}.steady()
			t.run.Series[name] = append(t.run.Series[name], ratio(steady.count()-steady.count(run.ServerError, run.GeneratorError), steady.seconds()))
			return nil
		}
		slow := t.seconds(5, 3)
		err = steps(
			func() error { return round("database", cache.Direct, "std", slow) },
			func() error { return round("json-in-redis", cache.Simple, "std", slow) },
			func() error { return round("fast-json-in-redis", cache.Simple, "goccy", slow) },
		)
		// These two are close in speed, so they take turns. That way changes in the machine's
		// noise affect both alike.
		rounds, pair := 9, []cache.Strategy{cache.Memory, cache.Hybrid}
		if t.Quick {
			rounds = 3
		}
		for range rounds {
			for _, strategy := range pair {
				if err == nil {
					err = round(string(strategy), strategy, "std", t.seconds(2.4, 2))
				}
			}
			slices.Reverse(pair)
		}
		return err
	},

	judge: func(r *results) finding.Finding {
		rate := func(name string) float64 { return run.Median(r.series(name)) }
		memory, database := rate("memory"), rate("database")
		json, fastJSON := 100*ratio(rate("json-in-redis"), memory), 100*ratio(rate("fast-json-in-redis"), memory)
		memories, hybrids := r.series("memory"), r.series("hybrid")
		var shares []float64
		for i := range min(len(memories), len(hybrids)) {
			shares = append(shares, 100*ratio(hybrids[i], memories[i]))
		}
		hybrid := run.Median(shares)
		return finding.Finding{
			Title: sprintf("Hybrid reaches %.0f%% of plain memory; JSON in Redis reaches %.0f%%", hybrid, max(json, fastJSON)),
			Why: "A value in Redis must be sent and decoded for every read, which for a large object costs about as much as the database. " +
				"Hybrid keeps the decoded object in memory and asks Redis only whether it is current; readers who arrive together share that round trip. " +
				"Its share is the median of alternated rounds. The generator runs on the same machine and takes much of it, which lowers the fast arms' rates and narrows their gap.",
			Bars: []finding.Bars{bars("Answers per second, 1,000 clients", "req/s",
				bar("database", database), bar("JSON in Redis", rate("json-in-redis")), bar("JSON in Redis, fast decoder", rate("fast-json-in-redis")),
				bar("hybrid", rate("hybrid")), bar("memory", memory))},
			Claims: []finding.Claim{
				r.aboutSpeed(claim{id: "memory-beats-database", statement: "Memory is several times faster than the database", article: "3,500 → 20,000 req/s: 5.7 ×"}.
					judged(atLeast(ratio(memory, database), 3, "%v × or more"), "%.0f → %.0f req/s: %.0f ×", database, memory, ratio(memory, database))),
				r.aboutSpeed(claim{id: "json-in-redis-gains-little", statement: "JSON in Redis gains little, even with a faster codec", article: "far from memory"}.
					judged(under(max(json, fastJSON), 25, "under %v%% of memory").provided(min(json, fastJSON) > 0), "%.1f%% of memory; %.1f%% with the fast decoder", json, fastJSON)),
				r.aboutSpeed(claim{
					id: "hybrid-near-memory", statement: "Hybrid is nearly as fast as memory", article: "19,000 req/s: 95% of memory",
					ifDiffers: "Every read waits for a round trip to Redis, and here Redis, the service and the generator compete for the same cores.",
				}.judged(atLeast(hybrid, 85, "%v%% or more"), "%.0f%% of memory", hybrid)),
			},
		}
	},
}
