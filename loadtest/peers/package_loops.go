package main

import (
	"context"

	"github.com/maypok86/otter/v2"
	"github.com/viccon/sturdyc"

	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/catalog"
)

// hitLoop reads n times, cycling through its first keyCount keys from the index
// from. Each cache spells out the loop, so that no adapter's call is timed with it.
type hitLoop struct {
	name string
	read func(ctx context.Context, from, keyCount, n int) error
}

// next returns the following index. It avoids the modulo operator, whose division would be
// a large part of a hit's cost.
func next(i, keyCount int) int {
	if i+1 == keyCount {
		return 0
	}
	return i + 1
}

func strategyLoop(c *storage.ItemCache, keys []string) hitLoop {
	return hitLoop{string(c.Strategy()), func(ctx context.Context, i, keyCount, n int) error {
		for range n {
			if _, _, err := c.Get(ctx, keys[i]); err != nil {
				return err
			}
			i = next(i, keyCount)
		}
		return nil
	}}
}

// sturdycLoop builds the fetch functions beforehand. Most callers would allocate
// one for each read.
func sturdycLoop(name string, s setup, keys []string, options ...sturdyc.Option) hitLoop {
	client := newSturdyc(s, options...)
	fetches := make([]sturdyc.FetchFn[*catalog.Item], len(keys))
	for i, key := range keys {
		fetches[i] = sturdycFetch(&s, key)
	}
	return hitLoop{name, func(ctx context.Context, i, keyCount, n int) error {
		for range n {
			if _, err := client.GetOrFetch(ctx, keys[i], fetches[i]); err != nil {
				return err
			}
			i = next(i, keyCount)
		}
		return nil
	}}
}

// otterLoop is the least that a hit can cost: it reads a bounded map and never looks at
// the clock.
func otterLoop(s setup, keys []string) hitLoop {
	c := otter.Must(&otter.Options[string, *catalog.Item]{MaximumSize: 10 * len(keys)})
	return hitLoop{"otter, bare lookup", func(ctx context.Context, i, keyCount, n int) error {
		for range n {
			if _, ok := c.GetIfPresent(keys[i]); !ok {
				item, err := s.source.Load(ctx, keys[i])
				if err != nil {
					return err
				}
				c.Set(keys[i], item)
			}
			i = next(i, keyCount)
		}
		return nil
	}}
}
