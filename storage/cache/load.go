package cache

import (
	"context"
	"errors"
	"time"

	"github.com/stampede/stampede/storage/cache/internal/clock"
	"github.com/stampede/stampede/storage/cache/internal/loads"
	"github.com/stampede/stampede/storage/cache/internal/writelog"
)

// load asks the origin, and times it. An absent key is an entry, not an error.
func (c *core[V]) load(ctx context.Context, key string) answer[V] {
	var stamp writelog.Stamp
	if c.stamp != nil {
		stamp = c.stamp()
	}
	began := clock.Now()
	value, found, err := c.query(ctx, key)
	if err != nil {
		return failed[V](err)
	}
	loadTime := clock.Now() - began
	c.lastLoadTime.Store(int64(loadTime))
	e := c.newEntry(key, value, !found, loadTime)
	e.stamp = stamp
	return e.as(Miss)
}

func (c *core[V]) query(ctx context.Context, key string) (value V, found bool, err error) {
	// The filter may not have heard of a key whose invalidation is still owed.
	if c.Bloom != nil && !c.dirty.has(key) && c.Bloom.excludes(ctx, key, c.warn) {
		return value, false, nil
	}
	if seat := loads.SeatOf[V](ctx); seat != nil {
		return seat.Load(ctx, key)
	}
	value, err = loads.Call(ctx, c.origin, []string{key}, func(ctx context.Context) (V, error) { return c.Source.Load(ctx, key) })
	if errors.Is(err, ErrNotFound) {
		var none V
		return none, false, nil
	}
	c.countFailure(err)
	return value, err == nil, err
}

func (c *core[V]) loadMany(ctx context.Context, keys []string) (map[string]V, error) {
	values, err := loads.Call(ctx, c.origin, keys, func(ctx context.Context) (map[string]V, error) { return c.Source.LoadMany(ctx, keys) })
	c.countFailure(err)
	return values, err
}

// bypass answers from the origin because Redis failed.
func (c *core[V]) bypass(ctx context.Context, key string, cause error) answer[V] {
	if ctx.Err() != nil {
		return failed[V](ctx.Err()) // The caller left, and Redis is not to blame.
	}
	c.warnOfBypass(cause)
	return c.load(ctx, key).from(Bypass)
}

func (c *core[V]) warnOfBypass(cause error) {
	c.warn("reading from the origin because Redis failed", cause)
}

// loadAfterArrival answers a reader for whom nothing vouches that a load is
// current, unless that load begins after the reader arrived. So the reader lets
// a running load pass, and shares the next one with everyone who came meanwhile.
func (c *core[V]) loadAfterArrival(ctx context.Context, key string) answer[V] {
	if running := c.uncached.Find(key); running != nil {
		loads.Pass(ctx)
		await(ctx, running)
	}
	if ctx.Err() != nil {
		return failed[V](ctx.Err())
	}
	return c.uncached.do(ctx, key, func(ctx context.Context, _ *fetch[V]) answer[V] { return c.load(ctx, key) })
}

// writerPatience is how long a reader waits for a write to end before it loads
// a value that cannot be cached. Most writes take less than a load would.
func (c *core[V]) writerPatience() time.Duration {
	return 50*time.Millisecond + time.Duration(c.lastLoadTime.Load())/2
}
