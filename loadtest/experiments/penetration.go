package experiments

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/stampede/stampede/loadtest/caches"
	"github.com/stampede/stampede/loadtest/finding"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/catalog"
)

var penetration = Experiment{
	Name:     "penetration",
	Question: "What keeps requests for ids that do not exist away from the database?",
	Takes:    10 * time.Second, TakesQuick: 7 * time.Second,

	measure: func(ctx context.Context, t *trial) error {
		absent := func(name string, distinct int, negativeTTL time.Duration, bloom bool) armPlan {
			return plan(name, cache.Simple, t.seconds(6, 3), func(p *armPlan) {
				p.Settings.LoadTime, p.Settings.NegativeTTL, p.Settings.Bloom = 5*time.Millisecond, negativeTTL, bloom
				p.Workload.Absent, p.Workload.AbsentKeys = 1, distinct
			})
		}
		if err := countHidden(ctx, t); err != nil {
			return err
		}
		return t.attack(ctx, 1,
			absent("repeated", 20, 0, false), absent("repeated-negative", 20, 3*time.Second, false),
			absent("new-negative", 0, 3*time.Second, false), absent("new-bloom", 0, 0, true))
	},

	judge: func(r *results) finding.Finding {
		reaching := func(name string) float64 { return 100 * ratio(r.arm(name).loads(), r.arm(name).all().count()) }
		cut := ratio(r.arm("repeated").loads(), r.arm("repeated-negative").loads())
		bloom, hidden, checked := reaching("new-bloom"), r.value("hidden"), r.value("checked")
		return finding.Finding{
			Title: sprintf("Negative caching cuts repeated absent ids %.0f times; a Bloom filter lets %.1f%% of new ones through", cut, bloom),
			Why: "A cache stores what it found, so an id that does not exist misses every time. Remembering the absence helps only if the same id comes back. " +
				"A Bloom filter knows every id that exists and so rejects ids it has never seen. " +
				"To see that it hides nothing, one instance creates 100 items and another then asks for those and for every small item.",
			Bars: []finding.Bars{bars("Requests for absent ids that reached the database", "%",
				bar("20 ids, plain", reaching("repeated")), bar("20 ids, negative caching", reaching("repeated-negative")),
				bar("new ids, negative caching", reaching("new-negative")), bar("new ids, Bloom filter", bloom))},
			Claims: []finding.Claim{
				claim{id: "negative-caching", statement: "Caching absence stops repeated absent ids", article: "stops them"}.
					judged(atLeast(cut, 10, "loads cut %v × or more"), "loads cut %.0f ×", cut),
				claim{id: "bloom", statement: "A Bloom filter stops ever-new absent ids", article: "stops them"}.
					judged(under(bloom, 2, "under %v%% reach the database; no false 404").provided(hidden == 0 && r.arm("new-bloom").servedAll()), "%.2f%% reach it; %.0f false 404s in %.0f items", bloom, hidden, checked),
			},
		}
	},
}

// countHidden counts the items that exist but that a Bloom filter calls absent.
func countHidden(ctx context.Context, t *trial) (err error) {
	r := t.rig(cache.Direct, time.Minute, 0)
	existing := catalog.Keys(1, catalog.SmallItems)
	existing = slices.DeleteFunc(existing, func(key string) bool { // a user may have deleted some
		_, err := r.database.Load(ctx, key)
		return errors.Is(err, cache.ErrNotFound)
	})
	var instances [2]*storage.ItemCache
	for i := range instances {
		if r.config.Bloom, err = caches.NewBloom(ctx, t.Backends, r.config, catalog.SmallItems); err != nil {
			return err
		}
		t.atEnd(r.config.Bloom.Close)
		if instances[i], err = r.instance(); err != nil {
			return err
		}
	}
	created := catalog.Keys(5_000_000, 100)
	if err := forEach(created, func(key string) error { _, err := instances[0].Put(ctx, key, priced(key, 1)); return err }); err != nil {
		return err
	}
	var hidden atomic.Int64
	existing = append(existing, created...)
	err = forEach(existing, func(key string) error {
		_, _, err := instances[1].Get(ctx, key)
		if errors.Is(err, cache.ErrNotFound) {
			hidden.Add(1)
			return nil
		}
		return err
	})
	t.run.Values["hidden"], t.run.Values["checked"] = float64(hidden.Load()), float64(len(existing))
	return err
}
