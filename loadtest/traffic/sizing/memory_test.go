package sizing

import (
	"context"
	"math"
	"testing"
	"time"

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

	stats, predicted := items.Stats(), model{ctx: t.Context(), log: readText(t, asCSV(requests))}.atSize(entries, otterBudget)
	if math.Abs(stats.HitRatio()-predicted.HitRatio) > 0.01 || stats.HitRatio() < predicted.LRUHitRatio {
		t.Errorf("the real cache hit %.3f, and the model gave %+v", stats.HitRatio(), predicted)
	}
	each := float64(stats.Bytes) / float64(stats.Entries)
	if overhead := each - float64(item.Size()); math.Abs(each/itemBytes-1) > 0.05 || math.Abs(overhead/localOverhead-1) > 0.05 {
		t.Errorf("an item counts for %.0f bytes, %.0f of them overhead: update itemBytes and localOverhead", each, overhead)
	}
}
