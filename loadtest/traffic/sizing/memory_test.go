package sizing

import (
	"context"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/catalog"
)

// The model repeats what it knows of the cache package, so this keeps the two in step.
func TestTheModelMatchesARealCache(t *testing.T) {
	const entries = 2000
	item := &catalog.Item{Name: "Item 1234"}
	items, err := cache.New(cache.Memory, cache.Config[*catalog.Item]{
		Name: "items", TTL: time.Hour, Weigh: (*catalog.Item).Size, Options: cache.Options{MaxMemory: entries * itemBytes},
		Source: cache.Source[*catalog.Item]{Load: func(context.Context, string) (*catalog.Item, error) { return item, nil }},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer items.Close(t.Context())
	requests := shop(50_000, 1, 50_000)
	for _, r := range requests {
		if r.write {
			err = items.Invalidate(t.Context(), r.key)
		} else {
			_, _, err = items.Get(t.Context(), r.key)
		}
		if err != nil {
			t.Fatal(err)
		}
	}

	stats, predicted := items.Stats(), model{ctx: t.Context(), log: readText(t, asCSV(requests))}.atSize(entries, localBudget)
	if math.Abs(stats.HitRatio()-predicted.HitRatio) > 0.01 || stats.HitRatio() < predicted.LRUHitRatio {
		t.Errorf("the real cache hit %.3f, and the model gave %+v", stats.HitRatio(), predicted)
	}
	each := float64(stats.Bytes) / float64(stats.Entries)
	if overhead := each - float64(item.Size()); math.Abs(each/itemBytes-1) > 0.05 || math.Abs(overhead/localOverhead-1) > 0.05 {
		t.Errorf("an item counts for %.0f bytes, %.0f of them overhead: update itemBytes and localOverhead", each, overhead)
	}
}

// Where all the popular keys change at once, an LRU is the better policy: it has no
// past to unlearn. There ours need only keep up with otter.
func TestOurPolicyKeepsUpWithOtterAndAnLRU(t *testing.T) {
	steady, drifting, scanned := shop(60_000, 1, 20_000), shop(60_000, 1, 20_000), shop(60_000, 1, 20_000)
	for i := range steady {
		drifting[i].key = fmt.Sprint(i/5000, "/", drifting[i].key)
		if i/1000%5 == 4 {
			scanned[i].key = fmt.Sprint("once/", i)
		}
	}
	for name, requests := range map[string][]request{"steady": steady, "drifting": drifting, "scanned": scanned} {
		log := readText(t, asCSV(requests))
		for _, entries := range []int{50, 500, 2000} {
			plain, hits := otter.Must(&otter.Options[string, bool]{MaximumSize: entries, Executor: func(task func()) { task() }}), 0.0
			for _, r := range requests {
				if r.write {
					plain.Invalidate(r.key)
				} else if _, hit := plain.GetIfPresent(r.key); hit {
					hits++
				} else {
					plain.Set(r.key, true)
				}
			}
			got, otters := model{ctx: t.Context(), log: log}.atSize(entries, localBudget), hits/float64(log.Reads)
			t.Logf("%s, %d entries: ours %.3f, LRU %.3f, otter %.3f", name, entries, got.HitRatio, got.LRUHitRatio, otters)
			if (got.HitRatio < got.LRUHitRatio && name != "drifting") || got.HitRatio < otters-0.01 {
				t.Error("want no less than the LRU, and within a point of otter")
			}
		}
	}
}
