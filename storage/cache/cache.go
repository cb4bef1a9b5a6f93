package cache

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"
)

// Cache is one strategy in front of one Source. It is safe for concurrent use.
// Caches with the same strategy, Name and Redis form a fleet.
type Cache[V any] struct {
	core     *core[V]
	strategy strategy[V]
	repairs  *repairs
}

// strategy is what each strategy's file implements.
type strategy[V any] interface {
	get(ctx context.Context, key string) answer[V]
	// invalidate runs after the origin changed.
	invalidate(ctx context.Context, key string) error
}

// closer is a strategy with something to do once its background work has ended.
type closer interface {
	close(ctx context.Context) error
}

// New returns a cache that uses the given strategy. It refuses settings that
// make no sense for that strategy, with the reason. It does not wait for Redis.
func New[V any](name Strategy, config Config[V]) (*Cache[V], error) {
	row, err := lookUp[V](name)
	if err != nil {
		return nil, err
	}
	if err := config.check(row.profile); err != nil {
		return nil, err
	}
	c := &Cache[V]{core: newCore(name, config.WithDefaults(name))}
	c.strategy = row.build(c.core)
	c.repairs = newRepairs(c.core.tasks, c.invalidate)
	return c, nil
}

// Strategy is the one that the cache was made with.
func (c *Cache[V]) Strategy() Strategy { return c.core.name }

// Get returns the value for key and says where it came from. The error is
// [ErrNotFound] if the origin has no such key. Cancelling ctx ends the wait for
// a load, which still fills the cache for others. A Redis command that is under
// way may first run to its timeout.
func (c *Cache[V]) Get(ctx context.Context, key string) (value V, outcome Outcome, err error) {
	if c.core.tasks.stopped.Load() {
		return value, Miss, ErrClosed
	}
	a := c.strategy.get(ctx, key)
	switch {
	case a.err != nil:
		return value, a.outcome, a.err
	case a.absent:
		return value, a.outcome, ErrNotFound
	}
	return a.value, a.outcome, nil
}

const warmConcurrency = 64

// Warm loads keys before traffic asks for them, a few at a time. Keys that the
// origin lacks are skipped.
func (c *Cache[V]) Warm(ctx context.Context, keys ...string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(warmConcurrency, cmp.Or(c.core.OriginLimit, warmConcurrency)))
	for _, key := range keys {
		group.Go(func() error {
			_, _, err := c.Get(ctx, key)
			if err == nil && c.core.name == Hybrid {
				_, _, err = c.Get(ctx, key) // its first fill never counts
			}
			if err != nil && !errors.Is(err, ErrNotFound) {
				return fmt.Errorf("warm %q: %w", key, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// Close ends the cache's background work. [WriteBehind] also flushes its
// accepted writes, and keeps trying until ctx ends. The Redis client stays open.
func (c *Cache[V]) Close(ctx context.Context) error {
	if first := c.core.tasks.stop(); !first {
		return nil
	}
	if s, ok := c.strategy.(closer); ok {
		return s.close(ctx)
	}
	return nil
}
