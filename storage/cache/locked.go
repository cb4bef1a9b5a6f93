package cache

import (
	"context"
	"crypto/rand"
	"time"
)

// Locked lets one reader in the whole fleet load a missing key, under a Redis
// lock with a token and a TTL.
//
// Everybody else waits, at every expiry; one who waits longer than
// Options.Timeout gets [ErrWaitTimeout], never a trip to the origin. The lock
// saves loads but does not order writes, which race with loads as in [Simple].
// A hit costs a round trip and a decode.
const Locked Strategy = "locked"

var lockedProfile = Profile{
	Strategy:       Locked,
	How:            "On a miss, one reader in the whole fleet takes a lock in Redis and loads the item. Everyone else waits until the value appears.",
	LoadsPerExpiry: "one",
	WhoWaits:       "everyone who misses",
	Staleness:      staleAfterRace,
	WithoutRedis:   everyReadLoads,
	Cost:           roundTripAndDecode,
	Guarantees:     OneLoadPerInstance | OneLoadPerFleet | SharedWrites | DurableWrites,
	tier:           plainRedis,
}

type locked[V any] struct {
	*store[V]
	flights *flights[V] // one reader per instance contends for the lock
}

func newLocked[V any](c *core[V]) strategy[V] {
	return &locked[V]{newStore(c), newFlights[V](c.tasks)}
}

func (l *locked[V]) get(ctx context.Context, key string) answer[V] {
	cached, err := l.lookup(ctx, key)
	switch {
	case err != nil:
		return l.withoutRedis(ctx, key, err)
	case cached != nil:
		return cached.as(Hit)
	}
	return l.flights.do(ctx, key, func(ctx context.Context, _ *flight[V]) answer[V] {
		return l.loadOrWait(ctx, key)
	})
}

func (l *locked[V]) loadOrWait(ctx context.Context, key string) answer[V] {
	lockKey, token := l.redisKey(key, 0)+":lock", rand.Text()
	for began := time.Now(); time.Since(began) < l.Timeout; {
		mine, err := l.setIfAbsent(ctx, lockKey, token, l.LockTTL)
		if err != nil {
			return l.withoutRedis(ctx, key, err)
		}
		if mine {
			defer l.unlock(ctx, lockKey, token)
			defer l.keepLocked(ctx, lockKey, token)()
			return l.fillUnlessCached(ctx, key)
		}
		if !sleep(ctx, pollPause(began)) {
			return failed[V](ErrClosed)
		}
		if cached, _ := l.lookup(ctx, key); cached != nil {
			return cached.as(Waited)
		}
	}
	return failed[V](ErrWaitTimeout)
}
