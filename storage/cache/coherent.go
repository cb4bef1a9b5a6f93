package cache

import (
	"cmp"
	"context"
	"time"
)

// Coherent answers hits from local memory, loads each value once per fleet, and
// never serves a value that an acknowledged write replaced. It has three parts:
//
//   - Values are shared through Redis under fill leases, as in [Leased], and are
//     refreshed in the background shortly before they expire.
//   - Each instance follows a log of writes, and uses its memory only while it
//     holds a short read lease (coherent_reader.go).
//   - A write returns once every holder of a read lease has dropped the key or
//     run out (coherent_writer.go, with its messages in coherent_inbox.go).
//
// The guarantee: a Get that begins after Put, Delete or Invalidate returned nil
// on any instance does not return the older value. It holds through cut links,
// paused or dead instances, and a Redis that restarts empty or from a snapshot.
// It assumes that the instances' monotonic clocks and Redis's clock advance
// within 5% of each other (no step forward, no suspended machine), and that after
// a failover every instance leaves the old master within half a lease. A writer
// that dies between commit and invalidation was never acknowledged; the old value
// then lasts for its TTL.
//
// The cost is a slower write: a few round trips, or up to Options.ReadLease when
// an instance has just died or Redis has just started.
//
// By default it has 10% jitter, negative caching for one TTL, stale-if-error, and
// at most 256 loads at once. Without Redis it reads the origin within that limit.
const Coherent Strategy = "coherent"

var coherentProfile = Profile{
	Strategy:       Coherent,
	How:            "Hits come from local memory under a short lease, and one instance refreshes each item in the background. A write returns only when every instance has dropped its copy.",
	LoadsPerExpiry: "one, early and in the background",
	WhoWaits:       "nobody, unless the key is cold or just written",
	Staleness:      neverOutdated,
	WithoutRedis:   "readers share loads, within a limit",
	Cost:           "a copy per instance; a write waits for every instance",
	Guarantees:     leaseGuarantees | StaleIfError | DurableWrites,
	tier:           fencedRedis,
}

func coherentDefaults(a AddOns, ttl time.Duration) AddOns {
	a.Jitter = cmp.Or(a.Jitter, 0.1)
	a.NegativeTTL = cmp.Or(a.NegativeTTL, ttl)
	if a.OriginLimit == 0 {
		// A limit that the user did not choose should smooth a cold start, not fail it.
		a.OriginLimit, a.OriginWait = 256, cmp.Or(a.OriginWait, 2*time.Second)
	}
	return a
}

type coherent[V any] struct {
	*core[V]
	local    *local[V]
	shared   *leases[V]
	log      *writeLog
	bypasses *flights[V]
}

func newCoherent[V any](core *core[V]) strategy[V] {
	c := &coherent[V]{core: core, local: newLocal(core), shared: newLeases(core), bypasses: newFlights[V](core.tasks)}
	c.shared.withoutRedis = c.fromOrigin
	c.log = startWriteLog(core, c.local)
	return c
}

func (c *coherent[V]) get(ctx context.Context, key string) answer[V] {
	// The lease first, then the copy. The other way round, a renewal in between
	// could vouch for a copy that it has just dropped.
	now := clock()
	if !c.log.leasedAt(now) {
		return c.withoutLease(ctx, key)
	}
	held := c.local.get(key, now)
	if held == nil {
		return c.local.flights.do(ctx, key, c.fetch(key, nil))
	}
	if now < held.freshUntil {
		if now >= instant(held.refreshAt.Load()) && c.refresh(ctx, key, held, now) {
			return held.as(Early)
		}
		return held.as(Hit)
	}
	return c.expired(ctx, key, held, now)
}

// expired handles a copy that is past its TTL but that no write has replaced.
func (c *coherent[V]) expired(ctx context.Context, key string, held *localCopy[V], now instant) answer[V] {
	usable := now < held.freshUntil+c.StaleIfError
	if usable && held.failing.Load() { // do not wait for an origin that is known to fail
		c.refresh(ctx, key, held, now)
		return held.as(Stale)
	}
	fresh := c.local.flights.do(ctx, key, c.fetch(key, held))
	if usable && fresh.err != nil && ctx.Err() == nil {
		return held.as(Stale)
	}
	return fresh
}

// refresh replaces held in the background if that is due, and reports whether
// this call set it off.
func (c *coherent[V]) refresh(ctx context.Context, key string, held *localCopy[V], now instant) bool {
	due := held.refreshAt.Load()
	if now < instant(due) || !held.refreshAt.CompareAndSwap(due, int64(now+retryPause)) {
		return false
	}
	_, began := c.local.flights.start(ctx, key, c.fetch(key, held))
	return began
}

// fetch brings a value newer than old, which may be nil, into local memory.
func (c *coherent[V]) fetch(key string, old *localCopy[V]) fetchFunc[V] {
	return func(ctx context.Context, f *flight[V]) answer[V] {
		var replaced *entry[V]
		if old != nil {
			replaced = &old.entry
		}
		a := c.shared.get(ctx, key, replaced)
		if a.err == nil {
			// The expiry may be by the clock of another instance, which may be ahead.
			held := c.local.newCopy(key, a.entry, min(time.Until(a.expires), Jittered(c.lifetime(a.entry), c.Jitter, 1)))
			held.refreshAt.Store(int64(held.freshUntil - c.lead(a.entry)))
			c.local.keep(f, held)
		} else if old != nil {
			old.failing.Store(true)
			c.warn("a refresh failed", a.err)
		}
		return a
	}
}

// lead is how long before its expiry an entry is refreshed: time for a load
// half again as slow as the last, and for the other instances to pick it up.
func (c *coherent[V]) lead(e *entry[V]) time.Duration {
	ttl := c.lifetime(e)
	return min(max(e.loadTime*3/2+25*time.Millisecond, ttl/10), ttl*3/4)
}

// withoutLease answers while local memory cannot be trusted.
func (c *coherent[V]) withoutLease(ctx context.Context, key string) answer[V] {
	if c.log.awaitFirstRenewal(ctx) {
		return c.get(ctx, key)
	}
	if err := c.log.failure(); err != nil {
		return c.fromOrigin(ctx, key, err) // spare each reader a Redis timeout
	}
	return c.shared.get(ctx, key, nil)
}

// fromOrigin answers without Redis. With no news of writes, only a load that
// begins after a reader arrived is sure to be current for it.
func (c *coherent[V]) fromOrigin(ctx context.Context, key string, cause error) answer[V] {
	return c.bypasses.doNext(ctx, key, func(ctx context.Context, _ *flight[V]) answer[V] {
		return c.bypass(ctx, key, cause)
	})
}

func (c *coherent[V]) invalidate(ctx context.Context, key string) error {
	for {
		// Redis first: an instance that drops its copy must not find it there again.
		err := c.shared.invalidate(ctx, key)
		c.local.forget(key)
		if err != nil {
			return err
		}
		if heard, err := c.log.announce(ctx, key); heard || err != nil {
			return err
		}
	}
}

func (c *coherent[V]) close(ctx context.Context) error {
	c.log.leave(ctx)
	return nil
}
