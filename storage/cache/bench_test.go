package cache_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

// product is many small parts, so that decoding costs what it does in practice.
type product struct {
	Name  string
	Parts []part
}

type part struct {
	Label      string
	PriceCents int
}

// partSize is about what a part takes, in memory and as JSON.
const partSize = 125

func newProduct(bytes int) *product {
	p := &product{Name: "product"}
	for i := range bytes / partSize {
		p.Parts = append(p.Parts, part{strings.Repeat("x", 98), i})
	}
	return p
}

// BenchmarkCache times one caller on real Redis. The origin answers at once, so
// the figures are the cache's own cost.
func BenchmarkCache(b *testing.B) {
	small, large := newProduct(250), newProduct(250_000)
	for _, profile := range cache.Profiles() {
		for _, shape := range []struct {
			size  string
			value *product
			keys  int
		}{
			{"small", small, 1}, {"small", small, 10_000},
			{"large", large, 1}, {"large", large, 200}, // as many as fit the default MaxMemory
		} {
			b.Run(fmt.Sprintf("%s/%s/keys=%d", profile.Strategy, shape.size, shape.keys), func(b *testing.B) {
				benchmarkOperations(b, profile.Strategy, shape.value, shape.keys)
			})
		}
	}
}

func benchmarkOperations(b *testing.B, strategy cache.Strategy, value *product, keyCount int) {
	ctx, c, keys := b.Context(), startPair(b, strategy, value), make([]string, keyCount)
	for i := range keys {
		keys[i] = strconv.Itoa(i)
	}
	testbed.Must(b, c.Warm(ctx, keys...))

	b.Run("hit", func(b *testing.B) {
		want := cache.Hit
		if strategy == cache.Direct {
			want = cache.Miss
		}
		for i := 0; b.Loop(); i++ {
			if _, outcome, err := c.Get(ctx, keys[i%keyCount]); outcome != want || err != nil {
				b.Fatal(outcome, err)
			}
		}
	})
	// Each miss takes a new key beside the cached ones: emptying one would be timed too.
	unread := keyCount
	b.Run("miss", func(b *testing.B) {
		for ; b.Loop(); unread++ {
			if _, outcome, err := c.Get(ctx, strconv.Itoa(unread)); outcome != cache.Miss || err != nil {
				b.Fatal(outcome, err)
			}
		}
	})
	b.Run("write", func(b *testing.B) {
		testbed.Must(b, c.Invalidate(ctx, "")) // on a new Redis, Coherent first waits out a lease
		for i := 0; b.Loop(); i++ {
			if _, err := c.Put(ctx, keys[i%keyCount], value); err != nil {
				b.Fatal(err)
			}
		}
	})
}

// startPair returns one of two instances on a new Redis. The other is idle, but
// Coherent's writes must hear from it.
func startPair(b *testing.B, strategy cache.Strategy, value *product, changes ...func(*cache.Config[*product])) *cache.Cache[*product] {
	config := cache.Config[*product]{
		Name: "bench", TTL: never, Options: cache.Options{LocalTTL: never},
		Weigh: func(p *product) int { return len(p.Parts) * partSize },
		Source: cache.Source[*product]{
			Load: func(context.Context, string) (*product, error) { return value, nil },
			Save: func(_ context.Context, _ string, p *product) (*product, error) { return p, nil },
		},
	}
	for _, change := range changes {
		change(&config)
	}
	server := testbed.Redis(b)
	start := func() *cache.Cache[*product] {
		config.Redis = dial(b, server)
		c, err := cache.New(strategy, config)
		testbed.Must(b, err)
		b.Cleanup(func() { _ = c.Close(b.Context()) }) // nothing needs draining
		return c
	}
	start()
	return start()
}
