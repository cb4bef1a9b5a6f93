package cache_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strconv"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/storage/cache"
)

// exampleRedis stands in for cache.Connect("redis://your-server:6379").
func exampleRedis() (client redis.UniversalClient, stop func()) {
	server := must(miniredis.Run())
	client = must(cache.Connect(server.Addr()))
	return client, func() {
		_ = client.Close()
		server.Close()
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// priceTable stands in for a database. It suits one caller at a time.
func priceTable(prices map[string]int) cache.Source[int] {
	return cache.Source[int]{
		Load: func(_ context.Context, key string) (int, error) {
			if price, ok := prices[key]; ok {
				return price, nil
			}
			return 0, cache.ErrNotFound
		},
		Save: func(_ context.Context, key string, price int) (int, error) {
			prices[key] = price
			return price, nil
		},
	}
}

// Two instances of a service share a Redis. Once a write returns, neither
// serves the old value.
func Example() {
	ctx := context.Background()
	client, stop := exampleRedis()
	defer stop()

	config := cache.Config[int]{Name: "prices", TTL: time.Hour, Redis: client, Source: priceTable(map[string]int{"tea": 250})}
	a, b := must(cache.New(cache.Coherent, config)), must(cache.New(cache.Coherent, config))
	defer a.Close(ctx)
	defer b.Close(ctx)

	fmt.Println(a.Get(ctx, "tea"))
	fmt.Println(b.Get(ctx, "tea"))
	fmt.Println(a.Put(ctx, "tea", 275))
	fmt.Println(b.Get(ctx, "tea"))
	// Output:
	// 250 miss <nil>
	// 250 hit <nil>
	// 275 <nil>
	// 275 miss <nil>
}

// Code that writes to the origin itself invalidates after its commit.
func ExampleCache_Invalidate() {
	ctx, prices := context.Background(), map[string]int{"tea": 250}
	c := must(cache.New(cache.Memory, cache.Config[int]{Name: "prices", TTL: time.Hour, Source: priceTable(prices)}))
	defer c.Close(ctx)

	fmt.Println(c.Get(ctx, "tea"))
	prices["tea"] = 275
	fmt.Println(c.Get(ctx, "tea"))
	fmt.Println(c.Invalidate(ctx, "tea"))
	fmt.Println(c.Get(ctx, "tea"))
	// Output:
	// 250 miss <nil>
	// 250 hit <nil>
	// <nil>
	// 275 miss <nil>
}

// WriteBehind keeps a write in Redis until the next flush, or Close.
func ExampleCache_Close() {
	ctx, prices := context.Background(), map[string]int{"tea": 250}
	client, stop := exampleRedis()
	defer stop()
	c := must(cache.New(cache.WriteBehind, cache.Config[int]{
		Name: "prices", TTL: time.Hour, Redis: client, Source: priceTable(prices),
		Options: cache.Options{FlushEvery: time.Minute},
	}))

	must(c.Put(ctx, "tea", 275))
	fmt.Println("before:", prices["tea"])
	fmt.Println(c.Close(ctx))
	fmt.Println("after:", prices["tea"])
	// Output:
	// before: 250
	// <nil>
	// after: 275
}

// Negative caching remembers an absent key. An add-on that does not fit the
// strategy is refused.
func ExampleAddOns() {
	ctx := context.Background()
	config := cache.Config[int]{
		Name: "prices", TTL: time.Hour, Source: priceTable(nil),
		AddOns: cache.AddOns{NegativeTTL: time.Minute},
	}
	c := must(cache.New(cache.Memory, config))
	defer c.Close(ctx)
	for range 2 {
		_, outcome, err := c.Get(ctx, "ambrosia")
		fmt.Println(outcome, errors.Is(err, cache.ErrNotFound))
	}

	_, err := cache.New(cache.Direct, config)
	fmt.Println(err)
	// Output:
	// miss true
	// hit true
	// direct cannot use negative caching: it caches nothing
}

// A Bloom filter keeps reads of absent keys from the origin.
func ExampleNewBloom() {
	ctx := context.Background()
	client, stop := exampleRedis()
	defer stop()
	filter := cache.NewBloom(client, "prices", 1000, func(context.Context) ([]string, error) { return []string{"tea"}, nil })
	defer filter.Close()
	fmt.Println(filter.Build(ctx))

	c := must(cache.New(cache.Leased, cache.Config[int]{
		Name: "prices", TTL: time.Hour, Redis: client, AddOns: cache.AddOns{Bloom: filter},
		Source: cache.Source[int]{Load: func(_ context.Context, key string) (int, error) {
			fmt.Println("loading", key)
			return 250, nil
		}},
	}))
	defer c.Close(ctx)
	fmt.Println(c.Get(ctx, "tea"))
	fmt.Println(c.Get(ctx, "ambrosia"))
	// Output:
	// <nil>
	// loading tea
	// 250 miss <nil>
	// 0 miss not found
}

// cents has no exported field, so JSON would lose it.
type cents struct{ amount int }

type centsCodec struct{}

func (centsCodec) Encode(c cents) ([]byte, error) { return []byte(strconv.Itoa(c.amount)), nil }

func (centsCodec) Decode(data []byte) (cents, error) {
	amount, err := strconv.Atoi(string(data))
	return cents{amount}, err
}

func ExampleCodec() {
	ctx := context.Background()
	client, stop := exampleRedis()
	defer stop()
	c := must(cache.New(cache.Leased, cache.Config[cents]{
		Name: "prices", TTL: time.Hour, Redis: client, Codec: centsCodec{},
		Source: cache.Source[cents]{Load: func(context.Context, string) (cents, error) { return cents{250}, nil }},
	}))
	defer c.Close(ctx)

	fmt.Println(c.Get(ctx, "tea"))
	fmt.Println(c.Get(ctx, "tea"))
	// Output:
	// {250} miss <nil>
	// {250} hit <nil>
}
