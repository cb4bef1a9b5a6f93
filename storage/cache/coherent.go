package cache

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/stampede/stampede/storage/cache/internal/clock"
	"github.com/stampede/stampede/storage/cache/internal/writelog"
)

// Coherent answers hits from local memory, loads each value once per fleet, and
// never serves a value that a write has replaced. It has three parts:
//
//   - Instances share values through Redis under fill leases, as in [Leased], and
//     refresh them in the background shortly before they expire.
//   - Each instance follows a log of writes, and uses its memory only while it
//     holds a short read lease (internal/writelog).
//   - A writer holds its key, and commits only when every instance has dropped
//     its copy or has run out of lease (fenced.go).
//
// The guarantee: reads and writes of a key are linearizable across the fleet,
// and a writer that dies at any step leaves no outdated value. That holds through
// cut links, paused or dead instances, and a Redis that restarts or fails over.
// It assumes that the instances' monotonic clocks and Redis's clock advance within
// 5% of each other, and that after a failover every instance leaves the old master
// within half a lease. It does not cover a write that returns [ErrUnconfirmed] or
// that the cache never hears of. docs/strategies.md lists the limits.
//
// The cost is a slower write: a few round trips, or up to Options.ReadLease when
// an instance has just died or Redis has just started.
//
// By default it has 10% jitter, negative caching for one TTL, stale-if-error, and
// at most 256 loads at once. Without Redis it reads the origin within that limit.
const Coherent Strategy = "coherent"

var coherentProfile = Profile{
	Strategy:       Coherent,
	How:            "Hits come from local memory under a short lease, and one instance refreshes each item in the background. A write commits only when every instance has dropped its copy.",
	LoadsPerExpiry: "one, early and in the background",
	WhoWaits:       "nobody, unless the key is cold or just written",
	Staleness:      neverOutdated,
	OutsideWrite:   "2 s at most with Config.Changes; else one TTL",
	WithoutRedis:   "readers share loads, within a limit",
	Cost:           "a copy per instance; a write waits for every instance",
	Guarantees:     leaseGuarantees | Linearizable | StaleIfError | BackgroundRefresh | GroupInvalidation | DurableWrites | LocalCopies,
	tier:           fencedRedis,
	encodes:        true,
	defaults:       coherentDefaults,
}

func coherentDefaults(a AddOns, ttl time.Duration) AddOns {
	a.Jitter = cmp.Or(a.Jitter, 0.1)
	a.NegativeTTL = cmp.Or(a.NegativeTTL, ttl)
	if a.SharedLimit == nil {
		// The wait lets the limit smooth a cold start instead of failing it.
		a.OriginLimit, a.OriginWait = cmp.Or(a.OriginLimit, 256), cmp.Or(a.OriginWait, 2*time.Second)
	}
	return a
}

type coherent[V any] struct {
	log    *writelog.Log
	memory *localMemory[V]
	*leases[V]
	relay *relay[V] // nil without Config.Changes
}

func newCoherent[V any](core *core[V]) strategy[V] {
	core.useLocalMemory()
	c := &coherent[V]{memory: core.local, leases: newLeases(core)}
	c.grace = max(core.StaleIfError, 0)
	config := writelog.Config{
		Link: core.link, Prefix: core.prefix, Lease: core.ReadLease, Timeout: core.Timeout,
		Keep:   time.Minute + 2*max(core.TTL, core.NegativeTTL, core.ReadLease),
		Memory: core.local, Tasks: core.tasks, Warn: core.warn,
	}
	if core.Changes != nil {
		config.MaxLag = core.MaxLag
	}
	c.log = writelog.Start(config)
	core.stamp = c.log.Stamp
	c.announce = func(ctx context.Context, keys []string) error {
		return c.log.Announce(ctx, writelog.Change{Keys: keys})
	}
	if core.Changes != nil {
		c.relay = startRelay(c)
		c.committed = c.relay.skipEcho
	}
	return c
}

func (c *coherent[V]) peek(key string, now clock.Instant) *entry[V] {
	// The lease comes first, then the copy. The other way round, a renewal in
	// between could vouch for a copy that it has just dropped.
	if now >= c.log.TrustedUntil() {
		return nil
	}
	cached := c.memory.get(key)
	if cached == nil || now >= clock.Instant(cached.plainUntil.Load()) {
		return nil
	}
	if cached.checkedAt.Load() != c.log.TagVersion() && !c.checkTags(cached) {
		return nil
	}
	return &cached.entry
}

// get answers a read that peek could not. Each turn of its loop judges the best
// copy that is known, and fetches another if that one will not do.
func (c *coherent[V]) get(ctx context.Context, key string) answer[V] {
	c.relay.awaitStart(ctx)
	now := clock.Now()
	if !c.log.Leased(now) {
		if err := c.log.CatchUp(ctx); err != nil {
			return c.withoutLog(ctx, key, err)
		}
	}
	arrived, cached, outcome := c.arrival(now), c.memory.get(key), Hit
	for clock.Now() < now+c.Timeout {
		var stale *localCopy[V]
		if cached != nil && c.tagsValid(cached, arrived) {
			withinMaxLag := c.feedVouchesFor(cached.loadedAt, arrived)
			if withinMaxLag && (now < cached.freshUntil || outcome != Hit) {
				if outcome == Hit && c.refreshIfDue(ctx, key, cached, now) {
					outcome = Early
				}
				return cached.as(outcome)
			}
			if arrived.feedCurrent && c.relay != nil && cached.mayBeStale() {
				// The feed has reported no change to it, so nobody need wait for the refresh.
				c.refreshIfDue(ctx, key, cached, now)
				return cached.as(Stale)
			}
			if c.coversErrors(&cached.entry, now-cached.freshUntil) {
				stale = cached
			}
		}

		a, loaded := c.awaitFetch(ctx, key, cached, stale, now)
		if errors.Is(a.err, errBackingOff) { // That fetch was for readers with a copy to fall back on.
			continue
		}
		if a.err != nil || a.outcome == Stale || loaded {
			return a
		}
		cached, outcome = a.copy, a.outcome
	}
	return failed[V](ErrWaitTimeout)
}

// withoutLog answers while there is no news of writes.
func (c *coherent[V]) withoutLog(ctx context.Context, key string, cause error) answer[V] {
	if ctx.Err() == nil && !errors.Is(cause, writelog.ErrSettling) {
		c.warnOfBypass(cause)
	}
	return c.loadAfterArrival(ctx, key).from(Bypass)
}

func (c *coherent[V]) lease() (leased, feedCurrent bool) {
	now := clock.Now()
	return c.log.Leased(now), c.relay != nil && c.log.FeedCurrent(now)
}

func (c *coherent[V]) check(ctx context.Context) error {
	if err := c.fenced.check(ctx); err != nil {
		return err
	}
	if err := c.log.Check(ctx); err != nil || c.relay == nil {
		return err
	}
	return c.relay.check(ctx)
}

func (c *coherent[V]) close(ctx context.Context) error {
	c.log.Leave(ctx)
	return nil
}
