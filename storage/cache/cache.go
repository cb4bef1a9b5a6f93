package cache

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/stampede/stampede/storage/cache/internal/clock"
	"github.com/stampede/stampede/storage/cache/internal/loads"
	"github.com/stampede/stampede/storage/cache/internal/tally"
	"github.com/stampede/stampede/storage/cache/masters"
)

// Cache is one strategy in front of one Source. It is safe for concurrent use.
// Caches with the same strategy, Name and Redis form a fleet.
type Cache[V any] struct {
	core     *core[V]
	strategy strategy[V]
	memory   peeker[V] // the strategy, if it is one
	closing  sync.Once
}

// New returns a cache that uses the given strategy. It refuses settings that
// make no sense for that strategy, with the reason. It does not wait for Redis:
// see [Cache.Check].
func New[V any](name Strategy, config Config[V]) (*Cache[V], error) {
	row, err := lookUp[V](name)
	if err != nil {
		return nil, err
	}
	if err := config.check(row.profile); err != nil {
		return nil, err
	}
	if row.profile.UsesRedis() {
		if config.Redis, err = masters.Unwrap(config.Redis); err != nil {
			return nil, err
		}
		if config.Gutter, err = masters.Unwrap(config.Gutter); err != nil {
			return nil, err
		}
	}
	c := &Cache[V]{core: newCore(row.profile, config.WithDefaults(name))}
	c.core.dirty = newDirty(c.core.tasks, c.repair)
	c.strategy = row.build(c.core)
	c.memory, _ = c.strategy.(peeker[V])
	return c, nil
}

// Strategy is the one that the cache was made with.
func (c *Cache[V]) Strategy() Strategy { return c.core.profile.Strategy }

// Name is the one in the cache's Config.
func (c *Cache[V]) Name() string { return c.core.Name }

// Get returns the value for key and says where it came from. The error is
// [ErrNotFound] if the origin has no such key. Cancelling ctx ends the wait for
// a load, which still fills the cache for others. A Redis command that is under
// way may first run to its timeout.
func (c *Cache[V]) Get(ctx context.Context, key string) (value V, outcome Outcome, err error) {
	if c.memory != nil && !c.core.tasks.Stopped() {
		now := clock.Now()
		if e := c.memory.peek(key, now); e != nil {
			if tally.Sampled(c.core.counts.hits.Add(1)) {
				c.core.counts.hot.Add(key, now)
			}
			if e.absent {
				return value, Hit, ErrNotFound
			}
			return e.value, Hit, nil
		}
	}
	a := c.read(ctx, key)
	switch {
	case a.err != nil:
		return value, a.outcome, a.err
	case a.absent:
		return value, a.outcome, ErrNotFound
	}
	return a.value, a.outcome, nil
}

// read is every read that is more than a look at local memory.
func (c *Cache[V]) read(ctx context.Context, key string) (a answer[V]) {
	defer func() {
		// GetMany reads in goroutines of its own, where a panic would end the process.
		if cause := recover(); cause != nil {
			a = failed[V](fmt.Errorf("the Codec or TTLFor panicked: %v", cause))
		}
		c.core.count(key, a)
	}()
	if c.core.tasks.Stopped() {
		return failed[V](ErrClosed)
	}
	done, apart, err := c.core.origin.Nested(ctx, key)
	if err != nil {
		return failed[V](err)
	}
	defer done()
	if apart {
		return c.core.load(loads.Leave(ctx), key)
	}
	if c.core.dirty.has(key) {
		if s, ok := c.strategy.(queuer[V]); ok {
			if a, answered := s.getQueued(ctx, key); answered {
				return a
			}
		}
		return c.core.loadAfterArrival(ctx, key).from(Bypass)
	}
	return c.strategy.get(ctx, key)
}

// Check reports whether the cache can keep its promises on these servers. Call
// it when a service starts: on a Redis that does not suit it, a cache stays
// correct but reads everything from the origin. Such an error wraps [ErrUnsuitable].
func (c *Cache[V]) Check(ctx context.Context) error {
	var err error
	if c.core.Bloom != nil {
		err = c.core.Bloom.check(ctx)
	}
	if s, ok := c.strategy.(checker); ok && err == nil {
		err = s.check(ctx)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", c.Strategy(), err)
	}
	return nil
}

// Close finishes the invalidations that the cache still owes, and ends its
// background work. [WriteBehind] also flushes its accepted writes. Close keeps
// trying until ctx ends, for invalidations at most Options.Timeout, and then says
// what is left. The Redis client stays open.
func (c *Cache[V]) Close(ctx context.Context) (err error) {
	c.closing.Do(func() {
		repairing, cancel := context.WithTimeout(ctx, c.core.Timeout)
		defer cancel()
		err = c.core.dirty.drain(repairing)
		c.core.tasks.Stop()
		if s, ok := c.strategy.(closer); ok {
			err = errors.Join(err, s.close(ctx))
		}
		if c.core.link != nil {
			c.core.link.Close()
		}
	})
	return err
}
