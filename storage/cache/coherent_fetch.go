package cache

import (
	"context"
	"errors"
	"time"

	"github.com/stampede/stampede/storage/cache/internal/clock"
	"github.com/stampede/stampede/storage/cache/internal/local"
)

// awaitFetch replaces old, which may be nil. If stale is set, it answers in
// place of an error. It also reports whether this reader set off a load, whose
// result is then current for it whatever has happened since.
func (c *coherent[V]) awaitFetch(ctx context.Context, key string, old, stale *localCopy[V], now clock.Instant) (a answer[V], loaded bool) {
	if stale != nil && now < clock.Instant(stale.retryAt.Load()) {
		return stale.as(Stale), false
	}
	f, began := c.memory.flights.start(ctx, key, c.fetcher(key, old, stale != nil))
	if stale != nil {
		a = awaitOrStale(ctx, f, &stale.entry)
	} else {
		a = await(ctx, f)
	}
	if !began {
		return a.joined(), false
	}
	return a, a.outcome == Miss || a.outcome == Bypass
}

// refreshIfDue replaces the copy in the background, unless it is too early or a
// refresh has just failed. It reports whether this call set one off.
func (c *coherent[V]) refreshIfDue(ctx context.Context, key string, cached *localCopy[V], now clock.Instant) bool {
	if now < clock.Instant(cached.plainUntil.Load()) {
		return false
	}
	// While the refresh runs, other reads are plain hits again.
	cached.plainUntil.Store(int64(min(now+retryPause, cached.freshUntil)))
	if now < clock.Instant(cached.retryAt.Load()) {
		return false
	}
	_, began := c.memory.flights.start(ctx, key, c.fetcher(key, cached, true))
	return began
}

// fetcher brings a value other than old, which may be nil, into local memory.
// The fetch is optional if its readers can do with old.
func (c *coherent[V]) fetcher(key string, old *localCopy[V], optional bool) fetchFunc[V] {
	return func(ctx context.Context, f *fetch[V]) answer[V] {
		began := c.arrival(clock.Now())
		r := request[V]{key: key, fetch: f}
		r.accepts = func(e *entry[V]) bool {
			return c.entryTagsValid(key, e, began) && (old == nil || c.feedVouchesFor(c.loadedAt(e), began))
		}
		if old == nil {
			// An expired value in Redis gives this instance something to fall back on.
			r.maxOverdue = c.grace
		} else {
			r.old = &old.entry
		}
		if optional {
			r.backoff = c.backoff(began.at - old.freshUntil)
			if !began.feedCurrent {
				done, err := c.relay.queueWhileLate(ctx)
				if err != nil {
					return failed[V](err)
				}
				defer done()
			}
		}

		a := c.resolve(ctx, r)
		if a.err == nil {
			item := c.newItem(key, a.entry)
			c.memory.keep(f, key, item)
			a.copy = &item.Value
		} else if optional {
			old.retryAt.Store(int64(clock.Now() + r.backoff))
			if !errors.Is(a.err, errBackingOff) {
				c.warn("a refresh failed", a.err)
			}
		}
		return a
	}
}

func (c *coherent[V]) newItem(key string, e *entry[V]) *local.Item[localCopy[V]] {
	item := c.memory.newItem(key, e, e.remaining())
	cached := &item.Value
	cached.tags, cached.loadedAt = c.tagsOf(key, e), c.loadedAt(e)
	cached.plainUntil.Store(int64(cached.freshUntil - refreshLead(e)))
	return item
}

// refreshLead is how long before its expiry an entry is refreshed. It leaves time
// for a load half again as slow as the last, and for the other instances to pick it up.
func refreshLead[V any](e *entry[V]) time.Duration {
	return min(max(e.loadTime*3/2+25*time.Millisecond, e.ttl/10), e.ttl*3/4)
}
