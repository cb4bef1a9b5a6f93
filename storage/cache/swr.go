package cache

import (
	"context"
	"errors"
)

// SWR is stale-while-revalidate with stale-if-error, as in RFC 5861. Past its
// TTL a value is still served, for Options.StaleWhileRevalidate, while one
// refresh in the fleet runs in the background; and for Options.StaleIfError while
// the origin fails.
//
// Nobody waits for a key that is read now and then. Stale means past the TTL,
// not past a write: refreshes run under a lease, as in [Leased]. A change made
// around the cache can stay unseen for the TTL plus those windows. A hit costs a
// script call and a decode.
const SWR Strategy = "swr"

var swrProfile = Profile{
	Strategy:       SWR,
	How:            "Past its TTL the item is still served, marked stale, while one background load replaces it. It is also served for a while if the database fails.",
	LoadsPerExpiry: "one, in the background",
	WhoWaits:       "nobody, unless the key is cold or just written",
	Staleness:      "never, but served past its TTL",
	OutsideWrite:   "one TTL, then stale during a refresh",
	WithoutRedis:   everyReadLoads,
	Cost:           scriptAndDecode,
	Guarantees:     leaseGuarantees | StaleIfError | BackgroundRefresh | DurableWrites,
	tier:           fencedRedis,
	encodes:        true,
}

type swr[V any] struct {
	*leases[V]
	refreshes flights[V] // by the entry that they replace
}

func newSWR[V any](c *core[V]) strategy[V] {
	s := &swr[V]{leases: newLeases(c), refreshes: newFlights[V](c.tasks)}
	s.grace = max(c.StaleWhileRevalidate, c.StaleIfError)
	return s
}

func (s *swr[V]) get(ctx context.Context, key string) answer[V] {
	cached := s.resolve(ctx, request[V]{key: key, maxOverdue: s.grace})
	if cached.outcome != Hit {
		return cached
	}
	switch overdue := cached.overdue(); {
	case overdue <= 0 || !cached.mayBeStale():
		return cached
	case overdue < s.StaleWhileRevalidate:
		s.refresh(ctx, key, cached.entry)
		return cached.as(Stale)
	case s.coversErrors(cached.entry, overdue):
		return awaitOrStale(ctx, s.refresh(ctx, key, cached.entry), cached.entry)
	}
	return s.resolve(ctx, request[V]{key: key, old: cached.entry})
}

// refresh replaces old in the background. Its readers have all just seen old in
// Redis, so no write has come between the refresh and any of them.
func (s *swr[V]) refresh(ctx context.Context, key string, old *entry[V]) *fetch[V] {
	f, _ := s.refreshes.start(ctx, string(old.header())+key, func(ctx context.Context, _ *fetch[V]) answer[V] {
		fresh := s.resolve(ctx, request[V]{key: key, old: old, backoff: s.backoff(old.overdue())})
		if !errors.Is(fresh.err, errBackingOff) {
			s.warn("serving a stale value because its refresh failed", fresh.err)
		}
		return fresh
	})
	return f
}
