package cache

import (
	"context"
	"errors"
	"fmt"

	"github.com/stampede/stampede/storage/cache/internal/fence"
	"github.com/stampede/stampede/storage/cache/internal/tasks"
)

type commitFunc = func(context.Context) error

// Put saves value in the origin, updates the cache as the strategy does, and
// returns what the origin stored. An error that wraps [ErrUnconfirmed] means
// that the origin has the value but other instances may still hold the old one.
//
// A write that has begun is not cut short by ctx, because a cancelled commit
// can still succeed. Options.Timeout bounds each of its steps.
func (c *Cache[V]) Put(ctx context.Context, key string, value V) (saved V, err error) {
	if err := c.admit(ctx, c.core.Source.Save != nil, "Save", []string{key}); err != nil {
		return saved, err
	}
	if s, ok := c.strategy.(putter[V]); ok {
		return s.put(ctx, key, value)
	}
	return c.core.save(ctx, key, value, func(ctx context.Context, commit commitFunc, _ *V) error {
		return c.update(ctx, []string{key}, commit)
	})
}

// Delete removes key from the origin and the cache. It fails as Put does.
func (c *Cache[V]) Delete(ctx context.Context, key string) error {
	if err := c.admit(ctx, c.core.Source.Delete != nil, "Delete", nil); err != nil {
		return err
	}
	if s, ok := c.strategy.(deleter); ok {
		return s.delete(ctx, key)
	}
	return c.update(ctx, []string{key}, func(ctx context.Context) error { return c.core.Source.Delete(ctx, key) })
}

// Update runs commit, the caller's own transaction, as one write to all of
// keys, with the guarantees of [Cache.Put]. The transaction must have ended when
// commit returns. It gets the values of ctx, and Options.Timeout as its deadline.
// If Update refuses the write, as with [ErrOverloaded], it does not call commit.
func (c *Cache[V]) Update(ctx context.Context, keys []string, commit func(context.Context) error) error {
	keys = distinct(keys)
	if err := c.admit(ctx, true, "", keys); err != nil {
		return err
	}
	return c.update(ctx, keys, commit)
}

// admit refuses a write that cannot succeed. The keys that it may create go
// into the Bloom filter now, so that no reader is told that they are absent.
func (c *Cache[V]) admit(ctx context.Context, supported bool, field string, mayCreate []string) error {
	switch {
	case !supported:
		return fmt.Errorf("cache: Source.%s is not set: %w", field, errors.ErrUnsupported)
	case c.core.tasks.Stopped():
		return ErrClosed
	case ctx.Err() != nil:
		return ctx.Err()
	}
	// Waiting for a turn, holding the keys and committing may each take up to one Timeout.
	return c.core.Bloom.expect(ctx, mayCreate, 3*c.core.Timeout+lateCommitMargin)
}

func (c *Cache[V]) update(ctx context.Context, keys []string, commit commitFunc) error {
	if s, ok := c.strategy.(updater); ok {
		return s.update(ctx, keys, commit)
	}
	invalidate := func(ctx context.Context) error { return c.strategy.invalidate(ctx, keys) }
	return c.core.commitThen(ctx, keys, commit, invalidate, invalidate)
}

// save runs Source.Save as the commit of write, and returns what it stored.
// The pointer that write is given holds that too, once the commit has succeeded.
func (c *core[V]) save(ctx context.Context, key string, value V, write func(context.Context, commitFunc, *V) error) (none V, err error) {
	var saved V
	err = write(ctx, func(ctx context.Context) (err error) {
		saved, err = c.Source.Save(ctx, key, value)
		return err
	}, &saved)
	if err != nil && !errors.Is(err, ErrUnconfirmed) {
		return none, err // The commit may still be running, and may write to saved.
	}
	return saved, err
}

// commit runs a write to the origin. If that outlasts the timeout it is
// abandoned, and late runs when it ends, since it may still have succeeded.
func (c *core[V]) commit(ctx context.Context, write commitFunc, late func(error)) (abandoned bool, err error) {
	_, abandoned, err = tasks.GuardedOrLate(ctx, c.Timeout, func(ctx context.Context) (struct{}, error) { return struct{}{}, write(ctx) }, late)
	return abandoned, err
}

// commitThen is the naive write: commit, and then bring the cache up to date.
// A failed commit is followed by invalidate, because one whose answer was lost
// looks the same as one that never happened.
func (c *core[V]) commitThen(ctx context.Context, keys []string, commit commitFunc, onSuccess, invalidate func(context.Context) error) error {
	_, err := c.commit(context.WithoutCancel(ctx), commit, func(error) { c.warn("a late write was not invalidated", c.confirm(ctx, keys, invalidate)) })
	if err != nil {
		c.warn("a failed write was not invalidated", c.confirm(ctx, keys, invalidate))
		return err
	}
	return c.confirm(ctx, keys, onSuccess)
}

// confirm brings the caches up to date with a commit, or else leaves the keys to be repaired.
func (c *core[V]) confirm(ctx context.Context, keys []string, update func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.Timeout)
	defer cancel()
	// The filter comes first, or a reader could cache "absent" after the invalidation.
	if err := errors.Join(c.Bloom.add(ctx, keys), update(ctx)); err != nil {
		c.markDirty(keys)
		return unconfirmed(err)
	}
	return nil
}

// markDirty leaves keys to be repaired. Until then this instance reads them from the origin.
func (c *core[V]) markDirty(keys []string) {
	c.dirty.add(keys)
	c.local.forgetEach(keys)
}

func unconfirmed(cause error) error { return fmt.Errorf("%w: %w", ErrUnconfirmed, cause) }

// repair makes up for failed invalidations: of keys, or with nil of everything.
func (c *Cache[V]) repair(ctx context.Context, keys []string) (err error) {
	defer func() { c.core.warn("an invalidation is still owed", err) }()
	if keys != nil {
		return errors.Join(c.core.Bloom.add(ctx, keys), c.strategy.invalidate(ctx, keys))
	}
	if err := c.core.Bloom.discard(ctx); err != nil {
		return err
	}
	if s, ok := c.strategy.(grouper); ok {
		return s.clear(ctx)
	}
	if c.core.link != nil {
		err = fence.Scan(ctx, c.core.link, c.core.prefix, func(keys []string) error { return c.strategy.invalidate(ctx, keys) })
	}
	if c.core.local != nil {
		c.core.local.ForgetAll()
	}
	return err
}
