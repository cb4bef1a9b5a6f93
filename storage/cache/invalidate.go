package cache

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// maxInvalidation is how many keys are invalidated within one Options.Timeout.
const maxInvalidation = 50_000

// Invalidate tells the cache that key changed in the origin. Call it after the
// commit; when it returns nil the write counts as acknowledged. Otherwise the
// error wraps [ErrUnconfirmed], and the cache keeps trying in the background.
//
// Prefer [Cache.Update], which also protects against dying before this call.
func (c *Cache[V]) Invalidate(ctx context.Context, key string) error {
	return c.InvalidateMany(ctx, []string{key})
}

// InvalidateMany is [Cache.Invalidate] for any number of keys, in few round trips.
func (c *Cache[V]) InvalidateMany(ctx context.Context, keys []string) (err error) {
	for some := range slices.Chunk(keys, maxInvalidation) {
		some = slices.Clone(some) // A request that has timed out may still be sent.
		if err != nil {
			c.core.markDirty(some)
		} else {
			err = c.core.confirm(ctx, some, func(ctx context.Context) error { return c.strategy.invalidate(ctx, some) })
		}
	}
	return err
}

// InvalidateTag is [Cache.Invalidate] for every value to which Config.Tags gives
// this tag, and for every cached absence. Its cost does not depend on their
// number. Only [Coherent] supports it.
func (c *Cache[V]) InvalidateTag(ctx context.Context, tag string) error {
	return c.invalidateGroup(ctx, func(ctx context.Context, s grouper) error { return s.invalidateTags(ctx, []string{tag}) })
}

// Clear is [Cache.Invalidate] for every key. Its cost does not depend on their
// number. Only [Coherent] supports it.
func (c *Cache[V]) Clear(ctx context.Context) error {
	return c.invalidateGroup(ctx, func(ctx context.Context, s grouper) error { return s.clear(ctx) })
}

func (c *Cache[V]) invalidateGroup(ctx context.Context, invalidate func(context.Context, grouper) error) error {
	s, ok := c.strategy.(grouper)
	if !ok {
		return fmt.Errorf("cache: %s keeps no log of writes, so it cannot stop a load under way from storing an old value of a key that it was not given; use %s: %w",
			c.Strategy(), Coherent, errors.ErrUnsupported)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.core.Timeout)
	defer cancel()
	// The write may have created keys that the Bloom filter has not heard of.
	if err := errors.Join(c.core.Bloom.discard(ctx), invalidate(ctx, s)); err != nil {
		c.core.dirty.addEverything()
		c.core.local.ForgetAll()
		return unconfirmed(err)
	}
	return nil
}

// Sync returns once every instance has heard of all that Config.Changes had
// committed before the call.
func (c *Cache[V]) Sync(ctx context.Context) error {
	s, ok := c.strategy.(follower)
	switch {
	case !ok || c.core.Changes == nil:
		return fmt.Errorf("cache: Sync needs Config.Changes, and so %s: %w", Coherent, errors.ErrUnsupported)
	case c.core.tasks.Stopped():
		return ErrClosed
	}
	return s.sync(ctx)
}
