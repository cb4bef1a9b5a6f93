package experiments

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/stampede/stampede/loadtest/attack"
	"github.com/stampede/stampede/loadtest/finding"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/catalog"
)

var hybridCoherence = Experiment{
	Name:     "hybrid-coherence",
	Question: "Do objects in local memory stay current when there are several instances?",
	Takes:    10 * time.Second, TakesQuick: 7 * time.Second,

	measure: func(ctx context.Context, t *trial) error {
		length := t.seconds(8, 5)
		quickLoads := func(p *armPlan) { p.Settings.LoadTime, p.Workload.Keys = 20*time.Millisecond, 10 }
		written := func(p *armPlan) { p.Workload.Writes = 0.02 }
		if err := weighInstances(ctx, t); err != nil {
			return err
		}
		return t.attack(ctx, 3,
			plan("memory", cache.Memory, length, quickLoads, written),
			plan("hybrid", cache.Hybrid, length, quickLoads, written),
			plan("hybrid-redis-cut", cache.Hybrid, length, quickLoads, withFaults(attack.CutRedis().During(length/4, length/3))))
	},

	judge: func(r *results) finding.Finding {
		memory, hybrid, cut := r.arm("memory"), r.arm("hybrid"), r.arm("hybrid-redis-cut").all()
		failed, bypassed := cut.count(run.ServerError), cut.count(run.Bypass)
		heap := r.series("heap_mb")
		held, grows := bars("Memory for the same 20 large items", "MB"), len(heap) > 1
		for i, megabytes := range heap {
			held.Bars = append(held.Bars, bar(fmt.Sprint("instances: ", i+1), megabytes))
			// Each instance must add at least half of its 20 items, or the heap's noise could pass.
			grows = grows && (i == 0 || megabytes-heap[i-1] > 20*0.25/2)
		}
		return finding.Finding{
			Title: sprintf("Plain memory gave %.0f outdated reads, and hybrid %.0f", memory.outdated(), hybrid.outdated()),
			Why: "A read is outdated if it returns an older version than a write that was acknowledged before the read was sent. " +
				"With plain memory a write reaches one instance of three, and the others keep their copy until the TTL. " +
				"Hybrid checks a UUID in Redis on every read. When it cannot, it trusts nothing and reads the database. Each instance pays for its own copy of every object.",
			Strips: []string{"memory", "hybrid", "hybrid-redis-cut"},
			Bars:   []finding.Bars{held},
			Claims: []finding.Claim{
				claim{id: "memory-goes-outdated", statement: "Plain memory fails on several instances", article: "cannot be used"}.
					judged(over(memory.outdated(), 0, "over %v outdated reads"), "%.0f outdated reads, up to %.1f s old", memory.outdated(), memory.Totals.OutdatedAgeMS/1000),
				claim{id: "hybrid-stays-current", statement: "Hybrid stays current", article: "never outdated"}.
					judged(exactly(hybrid.outdated(), 0, "%v outdated reads").provided(hybrid.all().count(run.Write) > 0 && hybrid.all().count(run.Hit) > 0), "%.0f outdated reads, with %.0f writes", hybrid.outdated(), hybrid.all().count(run.Write)),
				claim{id: "hybrid-without-redis", statement: "Without Redis it is slower but still serves", article: "served from the database"}.
					judged(exactly(failed, 0, "%v errors").provided(bypassed > 0), "%.0f errors; %.0f reads from the database", failed, bypassed),
				claim{id: "memory-per-instance", statement: "Each instance holds its own copy", article: "more memory"}.
					judged(band{"grows with instances", grows}, "%.1f MB for 1, %.1f MB for %d", heap[0], heap[len(heap)-1], len(heap)),
			},
		}
	},
}

// weighInstances records the live heap as each further instance caches the same items.
func weighInstances(ctx context.Context, t *trial) error {
	liveMB := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // The first collection does not free what sync.Pools hold.
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / 1e6
	}
	caches, err := t.rig(cache.Hybrid, time.Minute, 0).instances(4)
	before := liveMB()
	for _, c := range caches {
		if err := c.Warm(ctx, catalog.Keys(catalog.FirstLargeID, 20)...); err != nil {
			return err
		}
		t.run.Series["heap_mb"] = append(t.run.Series["heap_mb"], liveMB()-before)
	}
	return err
}
