package cache

import (
	"context"
	"time"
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
	WithoutRedis:   everyReadLoads,
	Cost:           scriptAndDecode,
	Guarantees:     leaseGuarantees | StaleIfError | DurableWrites,
	tier:           fencedRedis,
}

type swr[V any] struct {
	*leases[V]
	refreshes *flights[V]
}

func newSWR[V any](c *core[V]) strategy[V] {
	s := &swr[V]{leases: newLeases(c), refreshes: newFlights[V](c.tasks)}
	s.grace = max(c.StaleWhileRevalidate, c.StaleIfError)
	return s
}

func (s *swr[V]) get(ctx context.Context, key string) answer[V] {
	cached := s.leases.get(ctx, key, nil)
	if cached.outcome != Hit {
		return cached
	}
	overdue := time.Since(cached.expires)
	switch {
	case overdue < 0 || cached.absent:
		return cached
	case overdue < s.StaleWhileRevalidate:
		s.refreshes.start(ctx, key, func(ctx context.Context, _ *flight[V]) answer[V] {
			fresh := s.leases.get(ctx, key, cached.entry)
			if fresh.err != nil {
				s.warn("serving a stale value because its refresh failed", fresh.err)
				sleep(ctx, retryPause) // or every read would try a failing origin again
			}
			return fresh
		})
		return cached.as(Stale)
	}
	fresh := s.leases.get(ctx, key, cached.entry)
	if fresh.err != nil && overdue < s.StaleIfError {
		return cached.as(Stale)
	}
	return fresh
}
