package experiments

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/stampede/stampede/loadtest/attack"
	"github.com/stampede/stampede/loadtest/finding"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage/cache"
)

var (
	coherentRivals      = []cache.Strategy{cache.Coherent, cache.Simple, cache.Probabilistic, cache.Locked, cache.Hybrid}
	coherentFaultRivals = []cache.Strategy{cache.Coherent, cache.Layered}
)

// coherent has no claims: no article describes this strategy.
var coherent = Experiment{
	Name:     "coherent",
	Question: "Can one strategy have memory's speed, one load per fleet, and no outdated read?",
	Takes:    62 * time.Second, TakesQuick: 22 * time.Second,

	measure: func(ctx context.Context, t *trial) error {
		instances, err := t.fleet(ctx, 3, "")
		if err != nil {
			return err
		}
		var calm, troubled []armPlan
		for _, strategy := range coherentRivals {
			calm = append(calm, plan(string(strategy), strategy, t.seconds(30, 10)))
		}
		tick, kill := t.seconds(1.5, 0.5), sync.OnceValue(instances[2].Kill)
		for _, strategy := range coherentFaultRivals {
			troubled = append(troubled, plan(string(strategy)+"-faults", strategy, 20*tick,
				func(p *armPlan) {
					p.Settings.LoadTime, p.Workload.Keys, p.Workload.Writes = 20*time.Millisecond, 10, 0.02
				},
				withFaults(
					attack.CutRedis().On(0).During(2*tick, 2*tick),
					attack.FreezeRedis().During(6*tick, tick),
					attack.DelayRedis(20*time.Millisecond).During(9*tick, tick),
					attack.EmptyCache().On(0).During(12*tick, 0),
					attack.SlowDatabase(200*time.Millisecond).During(15*tick, tick),
					attack.KillInstance(2, kill).During(18*tick, 0),
				)))
		}
		if err := t.attackFleet(ctx, instances, calm...); err != nil {
			return err
		}
		return t.attackFleet(ctx, instances, troubled...)
	},

	judge: func(r *results) finding.Finding {
		loads, delayed := bars("Origin loads, three instances", "loads"), bars("Waits after the first second", "requests")
		for _, strategy := range coherentRivals {
			a := r.arm(string(strategy))
			slow := []run.Outcome{run.Miss, run.Waited, run.Bypass}
			if strategy == cache.Probabilistic {
				slow = append(slow, run.Early) // it refreshes inside the request
			}
			loads.Bars = append(loads.Bars, bar(a.Name, a.loads()))
			delayed.Bars = append(delayed.Bars, bar(a.Name, a.during(time.Second, math.MaxInt64).count(slow...)))
		}
		troubled, layered := r.arm("coherent-faults"), r.arm("layered-faults")
		return finding.Finding{
			Title: sprintf("Coherent: %.0f loads, %.0f waits after the first second, and %.0f outdated reads under faults",
				loads.Bars[0].Value, delayed.Bars[0].Value, troubled.outdated()),
			Why: sprintf("Each instance answers from memory under a short lease, and one of them refreshes the item for all shortly before each TTL ends. "+
				"Hybrid loads even less, because a read renews its TTL, but it pays a round trip on every hit. "+
				"The last two plots add writes and faults; layered, which also answers from memory, gave %.0f outdated reads there. "+
				"Coherent's price is the write, which waits for every instance: %.1f ms at the median against layered's %.1f ms, "+
				"and about one lease of 1 s when an instance falls silent. The errors are writes that could not be confirmed while Redis was out of reach.",
				layered.outdated(), troubled.Totals.Writes.P50MS, layered.Totals.Writes.P50MS),
			Strips: []string{"coherent", "hybrid", "coherent-faults", "layered-faults"},
			Bars:   []finding.Bars{loads, delayed},
		}
	},
}
