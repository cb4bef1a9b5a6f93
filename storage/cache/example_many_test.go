package cache_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stampede/stampede/storage/cache"
)

// Update makes the caller's own transaction one write to all the keys that it changes.
func ExampleCache_Update() {
	ctx, prices := context.Background(), map[string]int{"tea": 250, "milk": 100}
	client, stop := exampleRedis()
	defer stop()
	c := must(cache.New(cache.Leased, cache.Config[int]{Name: "prices", TTL: time.Hour, Redis: client, Source: priceTable(prices)}))
	defer c.Close(ctx)

	fmt.Println(c.Get(ctx, "tea"))
	fmt.Println(c.Update(ctx, []string{"tea", "milk"}, func(context.Context) error {
		prices["tea"], prices["milk"] = 275, 110 // Begin, change and commit the transaction here.
		return nil
	}))
	fmt.Println(c.Get(ctx, "tea"))
	// Output:
	// 250 miss <nil>
	// <nil>
	// 275 miss <nil>
}

// With LoadMany, the keys that are not cached share one query.
func ExampleCache_GetMany() {
	ctx, prices := context.Background(), map[string]int{"tea": 250, "milk": 100}
	source := priceTable(prices)
	source.LoadMany = func(_ context.Context, keys []string) (map[string]int, error) {
		fmt.Println("one query for", slices.Sorted(slices.Values(keys)))
		found := map[string]int{}
		for _, key := range keys {
			if price, ok := prices[key]; ok {
				found[key] = price
			}
		}
		return found, nil
	}
	c := must(cache.New(cache.Memory, cache.Config[int]{Name: "prices", TTL: time.Hour, Source: source}))
	defer c.Close(ctx)

	fmt.Println(c.Get(ctx, "tea"))
	fmt.Println(c.GetMany(ctx, []string{"tea", "milk", "ambrosia"}))
	// Output:
	// 250 miss <nil>
	// one query for [ambrosia milk]
	// map[milk:100 tea:250] <nil>
}

// An import commits first, and then invalidates every key that it changed.
func ExampleCache_InvalidateMany() {
	ctx, prices := context.Background(), map[string]int{"tea": 250, "milk": 100}
	c := must(cache.New(cache.Memory, cache.Config[int]{Name: "prices", TTL: time.Hour, Source: priceTable(prices)}))
	defer c.Close(ctx)
	keys := []string{"tea", "milk"}

	fmt.Println(c.GetMany(ctx, keys))
	prices["tea"], prices["milk"] = 275, 110
	fmt.Println(c.InvalidateMany(ctx, keys))
	fmt.Println(c.GetMany(ctx, keys))
	// Output:
	// map[milk:100 tea:250] <nil>
	// <nil>
	// map[milk:110 tea:275] <nil>
}

// A tag drops one tenant's values without a list of their keys. Clear drops everybody's.
func ExampleCache_InvalidateTag() {
	ctx := context.Background()
	client, stop := exampleRedis()
	defer stop()
	c := must(cache.New(cache.Coherent, cache.Config[int]{
		Name: "prices", TTL: time.Hour, Redis: client, Source: priceTable(map[string]int{"north/tea": 250, "south/tea": 200}),
		Tags: func(key string, _ int) []string {
			tenant, _, _ := strings.Cut(key, "/")
			return []string{tenant}
		},
	}))
	defer c.Close(ctx)

	fmt.Println(c.Warm(ctx, "north/tea", "south/tea"), c.InvalidateTag(ctx, "north"))
	fmt.Println(c.Get(ctx, "north/tea"))
	fmt.Println(c.Get(ctx, "south/tea"))
	fmt.Println(c.Clear(ctx))
	fmt.Println(c.Get(ctx, "south/tea"))
	// Output:
	// <nil> <nil>
	// 250 miss <nil>
	// 200 hit <nil>
	// <nil>
	// 200 miss <nil>
}

// A value that knows when it ends, such as a token, is cached until then and no longer.
func ExampleConfig_ttlFor() {
	ctx := context.Background()
	ends := map[string]time.Time{"valid": time.Now().Add(time.Minute), "expired": time.Now().Add(-time.Minute)}
	c := must(cache.New(cache.Memory, cache.Config[time.Time]{
		Name: "tokens", TTL: time.Hour,
		Source: cache.Source[time.Time]{Load: func(_ context.Context, token string) (time.Time, error) { return ends[token], nil }},
		TTLFor: func(_ string, ends time.Time) time.Duration { return time.Until(ends) },
	}))
	defer c.Close(ctx)

	for _, token := range []string{"valid", "valid", "expired", "expired"} {
		_, outcome, _ := c.Get(ctx, token)
		fmt.Println(token, outcome)
	}
	// Output:
	// valid miss
	// valid hit
	// expired miss
	// expired miss
}

// Stats counts what this instance has done.
func ExampleCache_Stats() {
	ctx := context.Background()
	c := must(cache.New(cache.Memory, cache.Config[int]{Name: "prices", TTL: time.Hour, Source: priceTable(map[string]int{"tea": 250})}))
	defer c.Close(ctx)
	for range 1000 {
		_, _, _ = c.Get(ctx, "tea")
	}

	s := c.Stats()
	fmt.Println(s.Hits, "hits,", s.Loads, "load, ratio", s.HitRatio(), "and hottest", s.HotKeys[0].Key)
	// Output: 999 hits, 1 load, ratio 0.999 and hottest tea
}

// Two caches in front of one database run at most 20 loads between them.
func ExampleNewLimit() {
	ctx := context.Background()
	database := cache.AddOns{SharedLimit: cache.NewLimit(20, time.Second)}
	prices := must(cache.New(cache.Memory, cache.Config[int]{Name: "prices", TTL: time.Hour, AddOns: database, Source: priceTable(map[string]int{"tea": 250})}))
	stock := must(cache.New(cache.Memory, cache.Config[int]{Name: "stock", TTL: time.Second, AddOns: database, Source: priceTable(map[string]int{"tea": 7})}))
	defer prices.Close(ctx)
	defer stock.Close(ctx)

	fmt.Println(prices.Get(ctx, "tea"))
	fmt.Println(stock.Get(ctx, "tea"))
	// Output:
	// 250 miss <nil>
	// 7 miss <nil>
}

// A service checks its Redis when it starts. An outage passes, but an unsuitable server stays so.
func ExampleCache_Check() {
	ctx := context.Background()
	client, stop := exampleRedis()
	defer stop()
	c := must(cache.New(cache.Coherent, cache.Config[int]{Name: "prices", TTL: time.Hour, Redis: client, Source: priceTable(nil)}))
	defer c.Close(ctx)

	switch err := c.Check(ctx); {
	case errors.Is(err, cache.ErrUnsuitable):
		fmt.Println("refusing to start:", err)
	case err != nil:
		fmt.Println("starting without Redis for now:", err)
	default:
		fmt.Println("ready")
	}
	// Output: ready
}
