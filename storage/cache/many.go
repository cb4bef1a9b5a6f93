package cache

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/stampede/stampede/storage/cache/internal/clock"
	"github.com/stampede/stampede/storage/cache/internal/loads"
	"github.com/stampede/stampede/storage/cache/internal/tally"
)

const (
	// maxPage is the most keys that one call of Source.LoadMany is given.
	maxPage = 1000
	// maxSingleLoads is how many keys are read at once without Source.LoadMany.
	maxSingleLoads = 64
)

// GetMany returns the values of keys, and leaves out those that the origin
// lacks. Each key is read as by [Cache.Get], with the same guarantees, but those
// that need a load share one call of Source.LoadMany. If any read fails, so does GetMany.
func (c *Cache[V]) GetMany(ctx context.Context, keys []string) (map[string]V, error) {
	values, missing := make(map[string]V, len(keys)), keys
	if c.memory != nil && !c.core.tasks.Stopped() {
		missing = c.peekMany(keys, values)
	}
	if len(missing) == 0 {
		return values, nil
	}
	err := c.readMany(ctx, missing, 1, func(key string, e *entry[V]) {
		if !e.absent {
			values[key] = e.value
		}
	})
	if err != nil {
		return nil, err
	}
	return values, nil
}

// peekMany adds the plain hits to values, and returns the other keys.
func (c *Cache[V]) peekMany(keys []string, values map[string]V) (missing []string) {
	now := clock.Now()
	for _, key := range keys {
		if e := c.memory.peek(key, now); e == nil {
			missing = append(missing, key)
		} else if !e.absent {
			values[key] = e.value
		}
	}
	ticket := c.core.counts.hits.Add(uint64(len(keys) - len(missing)))
	for i, key := range keys {
		if tally.Sampled(ticket-uint64(i)) && i < len(keys)-len(missing) {
			c.core.counts.hot.Add(key, now)
		}
	}
	return missing
}

// Warm loads keys before traffic asks for them, as [Cache.GetMany] would. Keys
// that the origin lacks are skipped.
func (c *Cache[V]) Warm(ctx context.Context, keys ...string) error {
	reads := 1
	if s, ok := c.strategy.(warmer); ok {
		reads = s.readsToWarm()
	}
	return c.readMany(ctx, keys, reads, func(string, *entry[V]) {})
}

// readMany reads each distinct key so many times, a page at a time, and passes
// the results to visit.
func (c *Cache[V]) readMany(ctx context.Context, keys []string, times int, visit func(string, *entry[V])) error {
	for page := range slices.Chunk(distinct(keys), maxPage) {
		var entries []*entry[V]
		for range times {
			var err error
			if entries, err = c.readPage(ctx, page); err != nil {
				return err
			}
		}
		for i, key := range page {
			visit(key, entries[i])
		}
	}
	return nil
}

// readPage reads the keys concurrently, so that their trips to Redis are shared too.
func (c *Cache[V]) readPage(ctx context.Context, keys []string) ([]*entry[V], error) {
	readers, readCtx := errgroup.WithContext(ctx)
	join := func(ctx context.Context) context.Context { return ctx }
	if c.core.Source.LoadMany != nil {
		detached := c.core.tasks.Detach(ctx)
		join = loads.NewPage(len(keys), func(keys []string) (map[string]V, error) { return c.core.loadMany(detached, keys) }).Join
	} else if limit := c.core.origin.Limit; limit != nil {
		readers.SetLimit(min(limit.Size(), maxSingleLoads))
	} else {
		readers.SetLimit(maxSingleLoads)
	}

	entries := make([]*entry[V], len(keys))
	for i, key := range keys {
		readers.Go(func() error {
			ctx := join(readCtx)
			defer loads.Pass(ctx)
			if err := ctx.Err(); err != nil {
				return err
			}
			a := c.read(ctx, key)
			if a.err != nil {
				return fmt.Errorf("read %q: %w", key, a.err)
			}
			entries[i] = a.entry
			return nil
		})
	}
	return entries, readers.Wait()
}

// distinct returns a copy of keys without repeats, in their first order.
func distinct(keys []string) []string {
	if len(keys) < 2 {
		return slices.Clone(keys)
	}
	seen := make(map[string]bool, len(keys))
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		repeat := seen[key]
		seen[key] = true
		return repeat
	})
}
