package cache

import (
	"context"
	"errors"
	"fmt"
)

// Put saves value in the origin, updates the cache as the strategy does, and
// returns what the origin stored. An error that wraps [ErrUnconfirmed] means
// that the origin has the value but caches may still hold the old one.
//
// A write that has begun is not cut short by ctx, because a cancelled commit
// can still succeed. Options.Timeout bounds the commit, and then the invalidation.
func (c *Cache[V]) Put(ctx context.Context, key string, value V) (saved V, err error) {
	if err := c.admit(ctx, c.core.Source.Save != nil, "Save"); err != nil {
		return saved, err
	}
	if err := c.core.Bloom.add(ctx, key); err != nil {
		return saved, err
	}
	if behind, ok := c.strategy.(*writeBehind[V]); ok {
		return behind.put(ctx, key, value)
	}
	saved, err = c.commit(ctx, key, func(ctx context.Context) (V, error) { return c.core.Source.Save(ctx, key, value) })
	if through, ok := c.strategy.(*writeThrough[V]); ok && err == nil {
		return saved, c.confirm(ctx, key, func(ctx context.Context, key string) error {
			return errors.Join(c.core.Bloom.add(ctx, key), through.put(ctx, key, saved))
		})
	}
	return saved, c.afterWrite(ctx, key, err)
}

// Delete removes key from the origin and the cache. It fails as Put does.
func (c *Cache[V]) Delete(ctx context.Context, key string) error {
	if err := c.admit(ctx, c.core.Source.Delete != nil, "Delete"); err != nil {
		return err
	}
	if behind, ok := c.strategy.(*writeBehind[V]); ok {
		return behind.delete(ctx, key)
	}
	_, err := c.commit(ctx, key, func(ctx context.Context) (none V, err error) { return none, c.core.Source.Delete(ctx, key) })
	return c.afterWrite(ctx, key, err)
}

// Invalidate tells the cache that key changed in the origin. Call it after the
// commit; when it returns nil the write counts as acknowledged. Otherwise the
// error wraps [ErrUnconfirmed], and the cache keeps trying in the background.
func (c *Cache[V]) Invalidate(ctx context.Context, key string) error {
	return c.confirm(ctx, key, c.invalidate)
}

func (c *Cache[V]) admit(ctx context.Context, supported bool, field string) error {
	switch {
	case !supported:
		return fmt.Errorf("cache: Source.%s is not set: %w", field, errors.ErrUnsupported)
	case c.core.tasks.stopped.Load():
		return ErrClosed
	}
	return ctx.Err()
}

// commit runs a write to the origin. One that outlasts its timeout may still
// succeed, after its caller has invalidated and left, so it invalidates again.
func (c *Cache[V]) commit(ctx context.Context, key string, write func(context.Context) (V, error)) (V, error) {
	return guarded(context.WithoutCancel(ctx), c.core.Timeout, func(ctx context.Context) (V, error) {
		defer func() {
			if ctx.Err() != nil {
				c.core.warn("a late write was not invalidated", c.Invalidate(ctx, key))
			}
		}()
		return write(ctx)
	})
}

// afterWrite invalidates even if the write failed: a commit whose answer was
// lost looks the same as one that never happened.
func (c *Cache[V]) afterWrite(ctx context.Context, key string, writeErr error) error {
	invalidateErr := c.Invalidate(ctx, key)
	if writeErr != nil {
		return writeErr
	}
	return invalidateErr
}

func (c *Cache[V]) invalidate(ctx context.Context, key string) error {
	// The filter first, or a reader could cache "absent" after the invalidation.
	return errors.Join(c.core.Bloom.add(ctx, key), c.strategy.invalidate(ctx, key))
}

// confirm brings the caches up to date with a commit, or else leaves key to repairs.
func (c *Cache[V]) confirm(ctx context.Context, key string, update func(ctx context.Context, key string) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.core.Timeout)
	defer cancel()
	if err := update(ctx, key); err != nil {
		c.repairs.add(key)
		return fmt.Errorf("%w: %w", ErrUnconfirmed, err)
	}
	return nil
}
