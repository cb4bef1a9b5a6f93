package cache

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"time"

	"golang.org/x/time/rate"
)

// keyFormat is part of every Redis key. Raise it when what a key holds changes.
const keyFormat = "v1"

// core is what all strategies share: settings, the origin and background work.
type core[V any] struct {
	Config[V]
	name     Strategy
	prefix   string
	origin   loadFunc[V] // Source.Load behind its add-ons
	tasks    *tasks
	warnings rate.Sometimes
}

func newCore[V any](name Strategy, config Config[V]) *core[V] {
	origin := config.Source.Load
	if config.OriginLimit > 0 {
		origin = limited(origin, config.OriginLimit, config.OriginWait)
	}
	if config.Bloom != nil {
		origin = filtered(origin, config.Bloom)
	}
	return &core[V]{
		Config:   config,
		name:     name,
		prefix:   config.Name + ":" + keyFormat + ":" + string(name) + ":",
		origin:   origin,
		tasks:    newTasks(),
		warnings: rate.Sometimes{Interval: 5 * time.Second},
	}
}

// redisKey names one copy of key. The braces put a value and its lock in one
// cluster slot, and each copy in its own.
func (c *core[V]) redisKey(key string, copyNumber int) string {
	return c.prefix + "{" + strconv.Itoa(copyNumber) + ":" + key + "}"
}

// load asks the origin, and times it. An absent key is an entry, not an error.
func (c *core[V]) load(ctx context.Context, key string) answer[V] {
	began := time.Now()
	value, err := guarded(ctx, c.Timeout, func(ctx context.Context) (V, error) { return c.origin(ctx, key) })
	absent := errors.Is(err, ErrNotFound)
	if err != nil && !absent {
		return failed[V](err)
	}
	return c.newEntry(value, absent, time.Since(began)).as(Miss)
}

// bypass answers from the origin because Redis failed.
func (c *core[V]) bypass(ctx context.Context, key string, cause error) answer[V] {
	if ctx.Err() != nil {
		return failed[V](ctx.Err()) // the caller left; Redis is not to blame
	}
	c.warn("reading from the origin because Redis failed", cause)
	a := c.load(ctx, key)
	a.outcome = Bypass
	return a
}

func (c *core[V]) newEntry(value V, absent bool, loadTime time.Duration) *entry[V] {
	e := &entry[V]{value: value, absent: absent, loadTime: loadTime, expires: time.Now()}
	if c.keeps(e) {
		e.expires = e.expires.Add(c.jittered(c.lifetime(e)))
	}
	return e
}

// lifetime is the TTL that applies to e, before jitter.
func (c *core[V]) lifetime(e *entry[V]) time.Duration {
	if e.absent {
		return c.NegativeTTL
	}
	return c.TTL
}

// keeps reports whether e is to be cached. Errors never are.
func (c *core[V]) keeps(e *entry[V]) bool { return e != nil && c.lifetime(e) > 0 }

func (c *core[V]) jittered(ttl time.Duration) time.Duration {
	return Jittered(ttl, c.Jitter, rand.Float64())
}

// warn logs a failure that no caller will hear of.
func (c *core[V]) warn(what string, err error) {
	if err == nil || c.tasks.stopped.Load() {
		return
	}
	c.warnings.Do(func() { c.Logger.Warn(what, "cache", c.Name, "strategy", c.name, "error", err) })
}
